"""What a comparison must never pass in silence."""

import numpy as np
import pandas as pd
import pytest

import shakedown
from shakedown.postprocess.model.direction import infer_better
from shakedown.postprocess.store import Store
from support import allocation, around, both, save, side, stored

STEADY = around(100)


def compared(command, *arguments):
    done = command("compare", *arguments, "--format", "json")
    return done.status, done.json


def stalling(trials, stalls, level):
    values = np.array(around(100, n=trials))
    values[np.linspace(0, trials - 1, stalls).astype(int)] = level
    return list(values)


@pytest.mark.parametrize(("trials", "stalls"), [(10, 3), (20, 6), (30, 7)])
@pytest.mark.parametrize(("unit", "level"), [("s", 1000), ("MB/s", 10), ("MB/s", 0)])
def test_frequent_stalls_fail(command, trials, stalls, unit, level):
    table = both(around(100, n=trials), stalling(trials, stalls, level), metric="x", unit=unit)
    status, answer = compared(command, save("t.csv", table))
    assert status == 1
    assert f"{stalls} of {trials} trials stalled" in answer["rows"][0]["note"]


@pytest.mark.parametrize("stalls", [1, 2])
def test_a_mild_outlier_or_two_is_no_alarm(stalls):
    assert shakedown.compare(both(STEADY, stalling(10, stalls, 140)))["verdict"][0] == "cleared"


def test_a_stall_among_many_series_comes_first_and_is_priced_by_its_mean(command):
    quiet = [both(STEADY, STEADY, test=f"t{n}") for n in range(40)]
    save("t.csv", *quiet, both(STEADY, stalling(10, 3, 1000), test="Stalls"))
    first = compared(command, "t.csv")[1]["rows"][0]
    assert (first["test"], first["ratio"]) == ("Stalls", pytest.approx(1 / 3.7, rel=0.02))
    assert "<failure" in command("compare", "t.csv", "--format", "junit").out


@pytest.mark.parametrize(
    ("before", "after", "unit", "verdict"),
    [
        (STEADY, [0] * 10, "s", "failed"),
        (STEADY, around(-5), "s", "failed"),
        (STEADY, [0] * 10, "MB/s", "failed"),
        ([0] * 10, [0] * 10, "MB/s", "inconclusive"),
    ],
)
def test_an_impossible_value_is_no_measurement(before, after, unit, verdict):
    (row,) = shakedown.compare(both(before, after, metric="x", unit=unit)).itertuples()
    assert (row.verdict, "no measurement" in row.note) == (verdict, True)


def test_a_time_of_zero_is_not_accepted(command, tmp_path):
    (tmp_path / "c.yaml").write_text("version: 1\ncriteria: [{metric: time, max: 10}]")
    assert command("accept", save("t.csv", side("x", [0] * 5)), "--criteria", "c.yaml").status == 1
    assert command("accept", save("t.csv", side("x", [5] * 5)), "--criteria", "c.yaml").status == 0


def test_the_first_line_says_that_the_work_changed(command):
    for day, (label, level) in enumerate([("before", 100), ("after", 50)]):
        facts = {"lammps.checksum": label, "lammps.input_checksum": label}
        stored(allocation(label, around(level), facts, day=day))
    answer = compared(command, "before", "after")[1]["answer"]
    assert answer.startswith("Not settled")
    assert "The executable of lammps and the input of lammps changed." in answer


def test_labels_that_were_used_for_two_windows(command):
    for day, label, level in [(0, "before", 100), (1, "after", 100), (60, "before", 100)]:
        stored(allocation(label, around(level), day=day))
    stored(allocation("after", around(130), day=61))
    status, answer = compared(command, "before", "after")
    assert (status, "before@latest after@latest" in answer["answer"]) == (1, True)
    assert answer["rows"][0]["change_pct"] == pytest.approx(30)


def test_a_baseline_that_is_the_later_side(command):
    stored(allocation("old", STEADY), allocation("new", around(120), day=1))
    done = command("compare", "new", "old")
    assert "is the later side" in done.err
    assert "All clear" not in done.out
    assert command("compare", "new", "old", "--baseline", "new").err == ""


def test_an_unfinished_run_is_not_cleared(command):
    stored(allocation("before", STEADY), allocation("after", STEADY, run="cut", day=1))
    Store().begin_run("cut")
    assert "unfinished" in compared(command, "before", "after")[1]["answer"]
    assert command("compare", "before", "after", "--strict").status == 1
    Store().end_run("cut")
    assert compared(command, "before", "after")[1]["answer"].startswith("All clear")


def test_some_failed_trials_fail_a_strict_comparison(command):
    save("t.csv", both(STEADY, [None] * 3 + around(100, n=7)))
    assert [command("compare", "t.csv", *more).status for more in ([], ["--strict"])] == [0, 1]


def test_the_first_line_names_what_fails_on_both_sides():
    broken, expected = (both([None] * 3, [None] * 3, test=name) for name in ("Ior", "Known"))
    expected["note"] = "an expected failure: a known bug"
    answer = shakedown.compare(pd.concat([both(STEADY, STEADY), broken, expected])).attrs["answer"]
    assert "Fails on both sides: Ior. Expected to fail (xfail): Known." in answer


@pytest.mark.parametrize(
    ("unit", "better"), [("J", "lower"), ("kWh", "lower"), ("eV", ""), ("kJ/mol", "")]
)
def test_energy_is_a_cost_unless_it_is_the_answer(unit, better):
    assert infer_better("energy", unit) == better
