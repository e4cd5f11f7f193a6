import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import shakedown
from shakedown.postprocess.model.direction import infer_better
from support import around, both, save, shared_data, side

STEADY = around(100)


def only_row(table, **options):
    (row,) = shakedown.compare(table, **options).itertuples()
    return row


@pytest.mark.parametrize(
    ("before", "after", "verdict", "status"),
    [
        (STEADY, [None] * 10, "failed", 1),
        (STEADY, [None] * 5 + around(100, n=5), "failed", 1),
        (STEADY, around(115), "regressed", 1),
        (STEADY, around(85), "improved", 0),
        (STEADY, STEADY, "cleared", 0),
        (STEADY, [*around(100, n=8), 150, 200], "cleared", 0),
        (STEADY, around(103.5), "inconclusive", 0),
        (around(100, 0.2), around(110, 0.2), "inconclusive", 0),
        (around(100, 0.4), around(140, 0.4), "inconclusive", 0),
        ([None] * 10, STEADY, "new", 0),
        ([None] * 10, [None] * 10, "inconclusive", 0),
        ([100], [101], "inconclusive", 0),
        ([100], [200], "suspect", 1),
        ([0] * 5, [0] * 5, "inconclusive", 0),
        ([0] * 5, around(7, n=5), "new", 0),
        (around(-100), around(-80), "inconclusive", 0),
        ([100] * 5, [120] * 5, "regressed", 1),
    ],
)
def test_verdict_and_exit_status(command, before, after, verdict, status):
    done = command("compare", save("t.csv", both(before, after)), "--format", "json")
    assert [row["verdict"] for row in done.json["rows"]] == [verdict]
    assert done.status == status
    if verdict == "inconclusive":
        assert done.json["rows"][0]["note"]
        assert "clear" not in done.json["answer"].lower()
        assert command("compare", "t.csv", "--strict").status == 1


@pytest.mark.parametrize(
    ("before", "after"), [([0] * 5, around(7, n=5)), (around(-100), around(-80))]
)
def test_what_is_no_time_may_be_zero_or_negative(before, after):
    table = both(before, after, metric="error", unit="", better="lower")
    assert only_row(table).verdict == "regressed"


def test_a_significant_small_change_is_minor_and_exactly_the_margin_is_a_regression():
    assert only_row(both(STEADY, around(102)), method="welch").verdict == "minor"
    rates = both(STEADY, around(95), metric="bw", unit="MB/s")
    assert only_row(rates, method="welch").verdict == "regressed"
    assert only_row(rates, method="welch", margin_pct=10).verdict == "minor"


def test_ratio_points_one_way_and_change_follows_the_metric():
    table = pd.concat(
        [
            both(around(100), around(90), metric="bandwidth", unit="MB/s"),
            both(around(2.0), around(1.8), metric="latency", unit="us"),
        ]
    )
    rows = shakedown.compare(table).set_index("metric")
    assert list(rows["verdict"]) == ["regressed", "improved"]
    assert list(rows["change_pct"]) == pytest.approx([-10, -10])
    assert list(rows["ratio"]) == pytest.approx([0.9, 1 / 0.9])
    assert all((rows["ratio_low"] < rows["ratio"]) & (rows["ratio"] < rows["ratio_high"]))


def test_missing_and_new(command):
    gone, added = side("before", STEADY, test="gone"), side("after", STEADY, test="added")
    done = command("compare", save("t.csv", both(STEADY, STEADY), gone, added), "--format", "json")
    verdicts = {row["test"]: row["verdict"] for row in done.json["rows"]}
    assert verdicts == {"gone": "missing", "added": "new", "t": "cleared"}
    assert done.status == 1


def test_a_failure_holds_for_all_the_series_of_its_test():
    before = [side("before", STEADY, metric=metric) for metric in ("time", "io_time")]
    after = side("after", STEADY, metric="time")
    lost = side("after", [None] * 10).assign(metric="io_time")
    rows = shakedown.compare(pd.concat([*before, after, lost]))
    assert list(rows["verdict"]) == ["failed", "failed"]
    assert rows["note"][0] == "10 of 10 trials failed: it crashed"


def test_an_odd_failed_trial_is_never_all_clear():
    rows = shakedown.compare(both(STEADY, [None, *around(100, n=9)]))
    assert rows["verdict"][0] == "cleared"
    assert "some trials failed" in rows.attrs["answer"]
    assert shakedown.compare(both(STEADY, STEADY)).attrs["answer"].startswith("All clear")


def test_a_test_with_no_metric():
    def result(after):
        cells = {"test": "simul", "metric": "", "value": None}
        return pd.DataFrame({"label": ["a", "b"], "result": ["pass", after], **cells})

    assert only_row(result("pass")).verdict == "cleared"
    assert only_row(result("fail")).verdict == "failed"


@pytest.mark.parametrize(
    ("better", "verdict"),
    [
        ([], "changed"),
        (["--better", "score=higher"], "improved"),
        (["--better", "sc*=lower"], "regressed"),
        (["--better", "higher"], "improved"),
    ],
)
def test_a_metric_with_no_direction(command, better, verdict):
    save("t.csv", both(STEADY, around(120), metric="score", unit=""))
    done = command("compare", "t.csv", "--format", "json", *better)
    assert done.json["rows"][0]["verdict"] == verdict
    assert done.status == (verdict != "improved")


@pytest.mark.parametrize(
    ("metric", "unit", "better"),
    [
        ("x", "GB/s", "higher"),
        ("x", "Gflops", "higher"),
        ("x", "MUpdate per Second", "higher"),
        ("x", "ns/day", "higher"),
        ("x", "days/ns", "lower"),
        ("x", "s/step", "lower"),
        ("x", "Seconds", "lower"),
        ("x", "µs", "lower"),
        ("bandwidth_test_time", "ms", "lower"),
        ("LINPACK Efficiency", "Percent", "higher"),
        ("avgLatency", "", "lower"),
        ("error_rate", "1/s", "lower"),
        ("iterations", "count", ""),
        ("temperature", "C", ""),
    ],
)
def test_direction_from_unit_and_name(metric, unit, better):
    assert infer_better(metric, unit) == better


def test_pairs_see_through_a_drifting_machine():
    machine = np.geomspace(100, 200, 10)
    before, after = list(machine), list(machine * around(1.1))
    assert only_row(both(before, after)).verdict == "inconclusive"

    table = both(before, after, run="r", pair=range(10)).sample(frac=1, random_state=1)
    row = only_row(table, baseline="before")
    assert (row.verdict, row.paired, row.n_base) == ("regressed", True, 10)
    assert row.change_pct == pytest.approx(10, abs=0.1)


def test_pairs_need_the_same_run_and_both_partners():
    apart = [side(label, STEADY, run=label, pair=range(10)) for label in ("before", "after")]
    assert not only_row(pd.concat(apart)).paired
    row = only_row(both(STEADY, [None, *STEADY[1:]], run="r", pair=range(10)))
    assert (row.paired, row.n_new, row.failed_new, row.ratio) == (True, 9, 1, 1)


def test_more_runs_narrow_the_drift_allowance():
    assert only_row(both(STEADY, around(102.5), run="one")).verdict == "inconclusive"
    assert only_row(both(STEADY, around(102.5), run=list("abcde") * 2)).verdict == "minor"


def test_best_ignores_a_busy_machine():
    busy = both(STEADY, [*STEADY[:4], *around(130, n=6)])
    assert only_row(busy, method="welch").verdict == "regressed"
    row = only_row(busy, method="best")
    assert (row.ratio, row.new) == pytest.approx((1, min(STEADY)))
    assert only_row(both(STEADY, around(115)), method="best").verdict == "regressed"


def test_several_candidates_share_one_correction():
    levels = {"base": 100, "kpti": 104, "retpoline": 106, "microcode": 120}
    table = pd.concat([side(label, around(level)) for label, level in levels.items()])
    rows = shakedown.compare(table)
    assert list(rows["candidate"]) == ["microcode", "retpoline", "kpti"]
    assert list(rows["q_value"]) == pytest.approx(stats.false_discovery_control(rows["p_value"]))
    assert set(shakedown.compare(table, baseline="microcode")["verdict"]) == {"improved"}


@pytest.mark.parametrize("column", ["site", "system", "partition", "environ", "nodes"])
def test_unlike_work_is_never_pooled(column):
    table = pd.concat(
        [both(STEADY, STEADY, **{column: 1}), both(around(50), around(60), **{column: 2})]
    )
    assert list(shakedown.compare(table)["verdict"]) == ["regressed", "cleared"]


def test_filters_and_split_at(command):
    days = [f"2026-03-{day:02}T12:00Z" for day in range(1, 21)]
    step = side("", STEADY + around(120), test="Slow %n=2", time=days)
    save("t.csv", step, side("", STEADY * 2, test="Flat", time=days))
    split = ["compare", "t.csv", "--split-at", "2026-03-11T00:00Z"]
    assert command(*split).status == 1
    assert command(*split, "--test", "Fl*").status == 0
    assert command(*split, "--test", "Slow", "--format", "json").json["rows"][0]["n_new"] == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.csv"], "only one side"),
        (["a.csv", "a.csv"], "given twice"),
        (["a.csv", "nope"], "neither a path nor a label"),
        (["a.csv", "other.csv"], "no test in common"),
        (["a.csv", "joules.csv"], "is in s and in J"),
        (["a.csv", "b.csv", "--baseline", "c"], "not one of the sides"),
        (["a.csv", "b.csv", "--test", "typo"], "no test matches 'typo'; there is: t"),
        (["a.csv", "b.csv", "other.csv", "--test", "t"], "other.csv has none"),
        (["a.csv", "b.csv", "--better", "typo=lower"], "the metrics are: time"),
        (["a.csv", "b.csv", "--better", "time=up"], "METRIC=higher"),
        (["a.csv", "b.csv", "--margin", "0.05"], "write 5% or 0.05%"),
        (["a.csv", "b.csv", "--margin", "nan"], "between 0% and 100%"),
        (["a.csv", "b.csv", "--alpha", "5"], "between 0 and 0.5"),
        (["a.csv", "--split-at", "2026-01-01"], "needs times"),
        (["a.csv", "--split-at", "01/02/2026"], "ISO 8601"),
    ],
)
def test_bad_input_exits_2(command, arguments, message):
    files = {"a": {}, "b": {}, "other": {"test": "u"}, "joules": {"unit": "J"}}
    for name, columns in files.items():
        save(f"{name}.csv", side("", STEADY, **columns))
    done = command("compare", *arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


trials = st.lists(
    st.one_of(st.none(), st.sampled_from([0.0, 1.0]), st.floats(-1e99, 1e99)),
    min_size=1,
    max_size=7,
)


@given(trials, trials, st.sampled_from(["auto", "welch", "best"]), st.booleans())
def test_any_values_get_a_verdict_and_valid_json(before, after, method, paired):
    sides = [
        side(label, values, pair=range(len(values)) if paired else "")
        for label, values in (("before", before), ("after", after))
    ]
    rows = shakedown.compare(pd.concat(sides), method=method)
    assert len(rows) == 1
    assert not np.isinf(rows.select_dtypes("float64")).any(axis=None)
    assert rows["p_value"].dropna().between(0, 1).all()
    assert json.dumps(rows.attrs, allow_nan=False)


def test_the_published_study_is_reproduced(command):
    studies = shared_data("studies")
    rows = command("compare", "--method", "welch", studies, "--format", "json").json["rows"]
    published = pd.concat(map(pd.read_csv, studies.glob("*.published.csv")))
    expected = {(r.test, r.nodes, r.metric): r.means_differ for r in published.itertuples()}
    assert len(expected) == 45
    assert {(r["test"], r["nodes"], r["metric"]): r["p_value"] < 0.05 for r in rows} == expected
    assert all(r["better"] == ("lower" if r["unit"] == "Second" else "higher") for r in rows)


def test_a_machine_too_busy_to_tell_is_inconclusive(command):
    pair = shared_data("before-after")
    done = command("compare", pair / "before", pair / "after", "--format", "json")
    assert [(r["verdict"], r["n_base"], r["n_new"]) for r in done.json["rows"]] == [
        ("inconclusive", 10, 10)
    ] * 3
    assert done.status == 0
