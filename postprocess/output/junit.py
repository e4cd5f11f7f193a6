"""A view as JUnit XML, for a CI system."""

import sys
import xml.etree.ElementTree as xml
from collections.abc import Iterator

from shakedown.postprocess.model.status import Status
from shakedown.postprocess.views.view import Case, Kind, Label, Suite, Table, View
from shakedown.text import printable


def write(view: View, _show_all: bool) -> None:
    root = xml.Element("testsuites", name="shakedown")
    for suite in view.suites() if view.suites else _suites(view):
        element = xml.SubElement(root, "testsuite", name=printable(suite.name))
        element.extend(_case(case, suite) for case in suite.cases)
        _count(element)
        xml.SubElement(element, "system-out").text = "\n".join(map(printable, suite.log))
    _count(root)
    xml.indent(root)
    document: bytes = xml.tostring(root, encoding="us-ascii", xml_declaration=True)
    sys.stdout.write(document.decode() + "\n")


def _suites(view: View) -> Iterator[Suite]:
    """One case for the answer, which fails when the command does, and one for each judged row."""
    tables = view.tables()
    log = [" | ".join(table.texts(row)) for table in tables for row in table.rows]
    yield Suite(
        "answer", [Case("answer", Label(view.status.value, view.status), view.headline)], log
    )
    for table in tables:
        if cases := list(_judged_rows(table)):
            yield Suite(table.title, cases)


def _judged_rows(table: Table) -> Iterator[Case]:
    for row in table.rows:
        cells = [cell for cell in zip(table.columns, table.texts(row), strict=True) if cell[1]]
        name = ", ".join(text for column, text in cells if column.kind is Kind.NAME)
        details = "; ".join(f"{column.heading}: {text}" for column, text in cells)
        yield from (Case(name, cell, details) for cell in row if isinstance(cell, Label))


def _case(case: Case, suite: Suite) -> xml.Element:
    element = xml.Element("testcase", classname=printable(suite.name), name=printable(case.name))
    message = printable(case.message)
    if case.label.status is Status.ACTION_NEEDED:
        xml.SubElement(element, "failure", type=case.label.text, message=message).text = message
    elif case.label.status is Status.UNSETTLED:
        xml.SubElement(element, "skipped", message=message)
    else:
        xml.SubElement(element, "system-out").text = message
    return element


def _count(element: xml.Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
