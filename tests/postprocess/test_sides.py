"""Choosing runs and sides, and sizes that are nearly the same."""

import pandas as pd
import pytest

import shakedown
from support import allocation, around, save, side, stored


@pytest.fixture
def weeks():
    for week, level in enumerate([100, 101, 130]):
        stored(allocation("weekly", around(level), run=f"r{week}", day=7 * week))
        stored(allocation(f"week-{week}", around(level), day=7 * week, test="Rhodo"))


@pytest.mark.usefixtures("weeks")
@pytest.mark.parametrize(
    ("source", "runs"),
    [
        ("weekly@latest", {"r2"}),
        ("weekly@r1", {"r1"}),
        ("weekly@2026-01-05..2026-01-12", {"r0", "r1"}),
        ("weekly@2026-01-06..", {"r1", "r2"}),
        ("week-*", {"week-0-0", "week-1-7", "week-2-14"}),
        ("week-*@latest", {"week-2-14"}),
    ],
)
def test_a_source_chooses_runs(command, source, runs):
    assert set(shakedown.load(source)["run"]) == runs
    assert {row["run"] for row in command("export", source).rows} == runs
    assert command("history", source).status == 0


@pytest.mark.usefixtures("weeks")
def test_one_labels_runs_are_compared(command):
    assert command("compare", "weekly@r0", "weekly@r1").status == 0
    rows = shakedown.compare("weekly@..2026-01-12", "weekly@latest")
    assert (rows["verdict"][0], rows["candidate"][0]) == ("regressed", "weekly@latest")
    assert "the runs are: r0, r1, r2" in command("export", "weekly@r9").err
    assert "no run began then" in command("export", "weekly@2027-01-01..").err


@pytest.mark.usefixtures("weeks")
def test_a_label_that_is_spelt_so_wins():
    stored(allocation("weekly@latest", [1], run="odd"))
    assert set(shakedown.load("weekly@latest")["run"]) == {"odd"}


def test_sides_from_a_tests_setting():
    levels = {"Gromacs %module_name=a": 100, "Gromacs %module_name=b": 125}
    table = pd.concat(side("x", around(level), test=test) for test, level in levels.items())
    (row,) = shakedown.compare(table, across="module_name").itertuples()
    assert (row.test, row.candidate, row.verdict) == ("Gromacs", "b", "regressed")
    with pytest.raises(shakedown.InputError, match="perhaps module_name"):
        shakedown.compare(table, across="module")


def test_patched_nodes_against_the_others(command):
    for n in range(6):
        kernel, level = ("6.1", 100) if n < 3 else ("6.2", 120)
        stored(allocation("x", around(level + n / 9), {"kernel.release": kernel}, nodelist=f"n{n}"))
    for options, candidate in [
        (["--across", "kernel.release"], "6.2"),
        (["--group", "old=n[0-2]", "--group", "new=n[3-5]"], "new"),
        (["--group", "patched=n[3-5]"], "patched"),
    ]:
        (row,) = command("compare", "x", *options, "--format", "json").json["rows"]
        assert (row["candidate"], row["verdict"]) == (candidate, "regressed")
    assert "two groups" in command("compare", "x", "--group", "a=n1", "--group", "b=n[1-2]").err


def test_sides_that_ran_on_different_nodes(command):
    stored(allocation("a", around(1)), allocation("b", around(1), day=1, nodelist="n2"))
    assert "ran on different nodes in 1 test: n1, then n2" in command("compare", "a", "b").words


def test_the_same_nodes_listed_another_way_are_not_different():
    def caveats(before, after):
        sides = side("a", around(1), nodelist=before), side("b", around(1), nodelist=after)
        alone = side("b", around(1), test="other", nodelist="n9")
        return [caveat["kind"] for caveat in shakedown.compare(*sides, alone).attrs["caveats"]]

    assert "other-nodes" not in caveats("n1,n2", "n[1-2]")
    assert "other-nodes" in caveats("n1,n2", "n[1-3]")


def test_sizes_within_one_per_cent_are_compared():
    def compared(nodes):
        sides = side("a", around(100), nodes=2000), side("b", around(120), nodes=nodes)
        steady = (side(label, around(1), test="other") for label in "ab")
        return shakedown.compare(save("t.csv", *sides, *steady)).query("test == 't'")

    (row,) = compared(1997).itertuples()
    assert (row.verdict, row.nodes, row.nodes_new) == ("regressed", 2000, 1997)
    assert "the sizes differ (2,000 nodes, then 1,997)" in row.note
    assert list(compared(1950)["verdict"]) == ["missing", "new"]
