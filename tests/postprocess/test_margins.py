"""A margin for each test, given or learnt, and the loss that is ruled out."""

from pathlib import Path

import numpy as np
import pytest

import shakedown
from support import ROOT, around, both, save, weekly


@pytest.fixture
def losses():
    hpl, ior = (both(around(100), around(108), test=f"{name} %n=1") for name in ("Hpl", "Ior"))
    return save("t.csv", hpl, ior)


def verdicts(rows):
    return {row["test"][:3]: (row["margin_pct"], row["verdict"]) for row in rows}


@pytest.mark.parametrize("pattern", ["Ior", "I*", "Ior:time", "Ior %n=1"])
def test_each_test_is_held_to_its_own_margin(command, losses, pattern):
    margins = ["--margin", "2%", "--margin", f"{pattern}=15%"]
    rows = command("compare", losses, *margins, "--format", "json").json["rows"]
    assert verdicts(rows) == {"Hpl": (2, "regressed"), "Ior": (15, "minor")}


def test_version_1_of_the_margins_file(losses):
    rows = shakedown.compare(losses, margins=ROOT / "tests/formats/1/margins.yaml")
    assert verdicts(rows.to_dict("records")) == {"Hpl": (5, "regressed"), "Ior": (15, "minor")}


def test_history_and_nodes_take_them_too(command):
    save("t.csv", weekly([*around(100, n=8), *around(110, n=8)]))
    assert [command("history", "t.csv", *m).status for m in ([], ["--margin", "t=20%"])] == [1, 0]
    save("t.csv", weekly([*around(100, n=8), 115], nodelist=list("abcdefghi")))
    assert [command("nodes", "t.csv", *m).status for m in ([], ["--margin", "t=20%"])] == [1, 0]


def test_learnt_margins_let_a_noisy_test_be_cleared(command):
    noise = np.random.default_rng(1).lognormal(0, [[0.002], [0.1]], (2, 20))
    save("past.csv", weekly(100 * noise[0], test="Hpl"), weekly(100 * noise[1], test="Ior"))
    assert command("references", "past.csv", "--format", "margins", "-o", "m.yaml").status == 0
    noisy = both(around(100, 0.15), around(100, 0.15), test="Ior")
    save("t.csv", both(around(100), around(100), test="Hpl"), noisy)
    assert command("compare", "t.csv").out.startswith("Not settled")
    done = command("compare", "t.csv", "--margins", "m.yaml", "--format", "json")
    assert done.json["answer"].startswith("All clear")
    found = verdicts(done.json["rows"])
    assert (found["Hpl"][0], found["Ior"][0]) == (5, pytest.approx(39, abs=10))


def test_the_loss_that_is_ruled_out_is_the_least_margin_that_clears():
    table = both(around(100, 0.1), around(102, 0.1))
    rows = shakedown.compare(table)
    pct = rows["ruled_out_pct"][0]
    assert f"Losses over {np.ceil(10 * pct) / 10:g}% are ruled out" in rows.attrs["answer"]
    found = [shakedown.compare(table, margin_pct=pct + more)["verdict"][0] for more in (-0.1, 0.1)]
    assert found == ["inconclusive", "cleared"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("margins: [{test: Ior}]", "has no margin"),
        ("margins: [{test: Ior, margin: 150%}]", "between 0% and 100%"),
        ("margins: [{tset: Ior, margin: 15%}]", "tset"),
        ("version: 2\nmargins: [{margin: 15%}]", "version"),
    ],
)
def test_a_bad_margins_file(command, losses, text, message):
    Path("m.yaml").write_text(text)
    done = command("compare", losses, "--margins", "m.yaml")
    assert (done.status, message in done.err, "m.yaml" in done.err) == (2, True, True)


def test_a_margin_for_no_test_is_refused(command, losses):
    assert "the tests are: Hpl, Ior" in command("compare", losses, "--margin", "Typo=9%").err


def test_a_misspelt_test_in_the_file_is_named(command, losses):
    Path("m.yaml").write_text("margins: [{test: hpll, margin: 2%}]")
    assert "match no series: hpll" in command("compare", losses, "--margins", "m.yaml").err
