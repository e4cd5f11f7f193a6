"""Every analysis in every format."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from shakedown.postprocess.output.formats import FORMATS
from support import around, both, save, side, weekly

NAME = "=<b>|x"
#: Each command, its exit status and words of its headline.
ANALYSES = {
    "compare sides.csv": (1, "Action needed"),
    "history weekly.csv": (1, "a new loss"),
    "nodes nodes.csv": (1, "1 slow"),
    "accept sides.csv --label after --criteria c.yaml": (1, "Not accepted"),
    "impact sides.csv": (0, "loses"),
    "sites sites.csv": (0, "disagree"),
}


@pytest.fixture(autouse=True)
def inputs():
    save("sides.csv", both(around(10), around(15), test=NAME))
    save("weekly.csv", weekly([*around(10), *around(15)], test=NAME))
    levels = {f"n{n}": 15 if n == 3 else 10 for n in range(8)}
    save("nodes.csv", *(side("x", around(v), NAME, nodelist=n) for n, v in levels.items()))
    levels = {"a": 10, "b": 15}
    save("sites.csv", *(both(around(10), around(v), test=NAME, site=s) for s, v in levels.items()))
    Path("c.yaml").write_text("criteria: [{max: 12}]")


@pytest.mark.parametrize("analysis", ANALYSES)
def test_each_format_gives_the_same_answer_and_keeps_names_as_text(command, analysis):
    status, headline = ANALYSES[analysis]
    done = {name: command(*analysis.split(), "--format", name) for name in FORMATS}
    assert {result.status for result in done.values()} == {status}
    assert headline in done["table"].out.splitlines()[0]
    assert headline in done["markdown"].out.splitlines()[0]
    assert NAME in done["table"].out
    assert NAME in str(done["json"].json)
    assert "=&lt;b>\\|x" in done["markdown"].out
    cells = [cell for row in done["csv"].rows for cell in row.values()]
    assert any(cell.startswith(f"'{NAME}") for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    junit = ElementTree.fromstring(done["junit"].out)
    assert (int(junit.get("failures")) > 0) == bool(status)
