"""What allocations show of run-to-run variation, and when a verdict is confirmed."""

import numpy as np
import pandas as pd

import shakedown
from support import allocation, around, side, stored, weekly


def in_rounds(label, levels, **columns):
    return pd.concat(
        side(label, around(level, n=3), run=label, allocation=f"{label}{n}", **columns)
        for n, level in enumerate(levels)
    )


def only_row(before, after):
    (row,) = shakedown.compare(in_rounds("a", before), in_rounds("b", after)).itertuples()
    return row


def test_one_allocation_a_side_is_unconfirmed(command):
    stored(allocation("before", around(100)), allocation("after", around(120), day=1))
    done = command("compare", "before", "after", "--format", "json")
    assert (done.status, done.json["rows"][0]["confirmed"]) == (1, False)
    assert "Unconfirmed" in done.json["answer"]
    advice = "shakedown run --label after --like before --rounds 3"
    assert advice in command("compare", "before", "after").out


def test_allocations_that_agree_confirm_a_loss():
    row = only_row([100, 101, 99], [110, 111, 109])
    assert (row.verdict, row.confirmed, row.allocations_new) == ("regressed", True, 3)


def test_the_same_loss_among_allocations_that_wander_is_no_alarm():
    row = only_row([100, 110, 90], [110, 121, 99])
    assert (row.verdict, row.drift_from) == ("inconclusive", "runs")
    assert row.drift_pct > 6


def test_one_slow_allocation_is_neither_an_alarm_nor_cleared():
    assert only_row([100, 101, 99], [100, 101, 150]).verdict == "inconclusive"


def test_runs_of_one_trial_learn_from_their_history(command):
    past = 100 * np.random.default_rng(3).lognormal(0, 0.01, 10)
    for day, value in enumerate([*past, 100, 115]):
        stored(allocation(f"day{day}", [value], day=day))
    (row,) = shakedown.compare("day10", "day11").itertuples()
    assert (row.verdict, row.drift_from, row.confirmed) == ("regressed", "history", True)


def test_a_move_that_a_series_often_makes_is_no_alarm(command, tmp_path):
    table = weekly([100, 140, 101, 99, 138, 100, 142, 100, 99, 140])
    table.assign(label=table["run"]).to_csv("t.csv", index=False)
    command("import", "t.csv")
    assert shakedown.compare("r8", "r9")["verdict"][0] == "inconclusive"


def test_series_that_scatter_widen_the_allowance_but_a_shared_loss_is_found():
    def alarms(moves):
        sides = (
            side(label, around(100 * np.exp(move * (label == "b")), 0.03), test=f"t{n}")
            for label in "ab"
            for n, move in enumerate(moves)
        )
        return (shakedown.compare(pd.concat(sides))["verdict"] == "regressed").sum()

    assert alarms(np.random.default_rng(4).normal(0, 0.07, 100)) <= 2
    assert alarms(np.full(100, 0.11)) == 100
