"""Drift as it is measured, and what a comparison says to do next."""

import numpy as np
import pandas as pd
import pytest

import shakedown
from support import around, both, save, side

STEADY = around(100)


def runs(label, drift, tests=40, count=5, seed=0, month=3):
    """Weekly runs of four trials, with 1% noise."""
    rng = np.random.default_rng(seed)
    return pd.concat(
        side(
            label,
            100 * rng.lognormal(rng.normal(0, drift), 0.01, 4),
            test=f"t{test}",
            run=f"{label}{run}",
            time=pd.Timestamp(2026, month, 1, tz="UTC") + pd.Timedelta(weeks=run),
        )
        for test in range(tests)
        for run in range(count)
    )


@pytest.mark.parametrize("drift", [0.008, 0.06])
def test_run_to_run_variation_is_measured_between_runs(drift):
    rows = shakedown.compare(runs("a", drift), runs("b", drift, seed=1))
    assert set(rows["drift_from"]) == {"runs"}
    assert rows["drift_pct"].median() == pytest.approx(100 * drift, rel=0.2)
    assert "regressed" not in set(rows["verdict"])


def test_a_series_with_one_run_borrows_the_others_drift():
    lone = both(STEADY, around(110), test="lone")
    rows = shakedown.compare(runs("before", 0.06), runs("after", 0.06, seed=1), lone)
    (row,) = rows.query("test == 'lone'").itertuples()
    assert (row.drift_from, row.verdict) == ("pooled", "inconclusive")
    assert shakedown.compare(lone)["verdict"][0] == "regressed"


def test_run_to_run_variation_is_measured_in_the_stores_history_unless_given(command):
    sides = [runs(label, 0.06, 10, 1, seed, month=9) for seed, label in enumerate("ab")]
    command("import", save("t.csv", *sides))
    assert "1.5%, assumed" in command("compare", "a", "b").out

    command("import", save("weekly.csv", runs("weekly", 0.06, 10, 12, seed=2)))
    rows = shakedown.compare("a", "b")
    assert set(rows["drift_from"]) == {"history"}
    assert rows["drift_pct"].median() == pytest.approx(6, rel=0.25)
    assert "3.0%, given with --drift" in command("compare", "a", "b", "--drift", "3%").out


def test_rows_with_no_run_are_grouped_by_time():
    times = [f"2026-03-0{day}T10:0{minute}Z" for day in (1, 2) for minute in range(5)]
    assert shakedown.compare(both(STEADY, STEADY, time=times))["runs_base"][0] == 2


@pytest.mark.parametrize(("noise", "options"), [(3.7, {}), (8, {"drift_pct": 1.5})])
def test_the_trials_that_are_advised_do_settle_it(noise, options):
    def noisy(n):
        values = np.array(around(100, 0.08, n))
        values = 100 + (values - 100) * noise / values.std(ddof=1)
        return shakedown.compare(both(values, values), **options).iloc[0]

    first = noisy(5)
    assert first.verdict == "inconclusive"
    assert f"{first.more_trials} more trials" in first.note
    assert noisy(5 + first.more_trials).verdict == "cleared"
    assert noisy(5 + first.more_trials // 2).verdict == "inconclusive"


def test_against_run_to_run_variation_only_more_runs_help():
    row = shakedown.compare(both(STEADY, around(103.5))).iloc[0]
    assert pd.isna(row.more_trials)
    assert row.more_runs >= 1
    assert "only more runs" in row.note


@pytest.mark.parametrize(
    ("before", "after", "flag"),
    [
        (STEADY, [100, 100.5, *around(115, 0.05, 8)], "best-held"),
        (STEADY, around(100, 0.03), "noisier"),
        (STEADY, [*around(100, n=9), 170], "disturbed"),
        (STEADY[:3], STEADY[:3], "few-trials"),
        ([3] * 10, [3] * 10, "coarse-timer"),
    ],
)
def test_flags(before, after, flag):
    assert flag in shakedown.compare(both(before, after))["flags"][0].split()
    assert shakedown.compare(both(STEADY, STEADY))["flags"][0] == ""


def test_a_coarse_timer_clears_nothing():
    assert shakedown.compare(both([3] * 10, [3] * 10))["verdict"][0] == "inconclusive"


def test_many_outliers_cannot_hide_a_loss():
    slow = [*around(100, n=28), *around(200, n=12)]
    assert shakedown.compare(both(around(100, n=40), slow))["verdict"][0] == "regressed"


def test_count_median_and_spread_come_together(command):
    save("t.csv", both([10, 10, 11, 11, 30], [10, 10, 11, 11, 30]))
    (row,) = command("compare", "t.csv", "--format", "json").json["rows"]
    assert [row[f"{key}_new"] for key in ("n", "min", "median", "max")] == [5, 10, 11, 30]
    assert (row["mean_new"], row["sd_new"]) == pytest.approx((14.4, 8.735), abs=1e-3)
    assert "5  10.00   11.00  14.40  30.00  8.735" in command("compare", "t.csv", "--spread").out
