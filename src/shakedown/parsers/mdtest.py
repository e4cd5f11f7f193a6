"""mdtest's summary of rates: the mean of each operation."""

import re

from shakedown.errors import BadOutput
from shakedown.parsers._reading import NUMBER, Reading, last, number, refuse, require, slug, stated
from shakedown.record import Figure

_ROW = rf"(?m)^ *((?:Directory|File|Tree) \w+) *:? +({NUMBER}(?:[ \t]+{NUMBER})*)[ \t]*$"


def parse(text: str) -> Reading:
    refuse(r"^.*(?:FAILED in|\bERROR:|verification error).*", text)
    require(r"^-- finished at", text, "'finished at' line")
    # With -P a table of times follows, which one version labels as rates too.
    tables = re.split(r"(?m)^SUMMARY", text)[1:]
    table = next((table for table in tables if not table.startswith(" time")), "")
    heading = require(r"^.* Mean\b.*", table, "summary of rates")[0]
    # Newer versions may put columns for single ranks before those for whole iterations.
    from_right = len(heading[heading.rindex("Mean") :].replace("Std Dev", "sd").split())
    figures = []
    for operation, cells in re.findall(_ROW, table):
        # A phase that was left out shows 0.
        if len(cells.split()) >= from_right and (rate := number(cells.split()[-from_right])):
            figures.append(Figure(slug(operation), rate, "ops/s", "higher"))
    if not figures:
        raise BadOutput("no rate in the summary")
    if items := last(r"^(\d+) tasks, (\d+) (?:files|directories)", text):
        figures += [Figure("ranks", int(items[1])), Figure("items", int(items[2]))]
    return Reading(figures, stated(r"^mdtest-(\S+) was launched", text))
