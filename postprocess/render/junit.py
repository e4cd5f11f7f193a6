"""A comparison for a CI system: a suite for each candidate, a test case for each series."""

import xml.etree.ElementTree as xml

from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.rows import Row, each_row
from shakedown.postprocess.comparison.series import describe_test
from shakedown.postprocess.comparison.verdicts import Verdict
from shakedown.postprocess.render import wording
from shakedown.text import figure, printable


def render(comparison: Comparison) -> str:
    root = xml.Element("testsuites", name="shakedown")
    for candidate in comparison.candidates:
        title = printable(f"{candidate} against {comparison.baseline}")
        suite = xml.SubElement(root, "testsuite", name=title)
        for row in each_row(comparison.rows[comparison.rows["candidate"] == candidate]):
            suite.append(_case(row, title, comparison.fails(row.verdict)))
        _count(suite)
        changes = wording.change_lines(comparison, candidate, show_all=True)
        lines = [wording.changes_heading(comparison, candidate), *changes]
        xml.SubElement(suite, "system-out").text = "\n".join(map(printable, lines))
    _count(root)
    xml.indent(root)
    document: bytes = xml.tostring(root, encoding="us-ascii", xml_declaration=True)
    return document.decode() + "\n"


def _case(row: Row, title: str, fails: bool) -> xml.Element:
    name = printable(": ".join(filter(None, [describe_test(vars(row)), row.metric])))
    case = xml.Element("testcase", classname=title, name=name)
    details = [row.verdict.value]
    if row.base is not None and row.new is not None:
        details.append(f"{figure(row.base)} -> {figure(row.new)} {row.unit}".strip())
    if row.ratio is not None:
        details.append(f"ratio {row.ratio:.3f}")
    message = printable("; ".join(filter(None, [*details, *wording.remarks(row)])))
    if fails:
        xml.SubElement(case, "failure", type=row.verdict.value, message=message).text = message
    elif row.verdict is Verdict.INCONCLUSIVE:
        xml.SubElement(case, "skipped", message=message)
    else:
        xml.SubElement(case, "system-out").text = message
    return case


def _count(element: xml.Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
