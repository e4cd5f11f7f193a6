from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import allocation, around, save, shared_data, side, stored, weekly

NOISE = np.random.default_rng(2).lognormal(0, 0.01, 30)
FLAT, WEEK = 100 * NOISE, np.arange(30)
STEP = FLAT * np.where(WEEK >= 20, 1.2, 1)


def history(command, *arguments):
    return command("history", *arguments, "--format", "json").json


def moves(series):
    return [(c["kind"], c["time"][:10], round(c["change_pct"])) for c in series["changes"]]


@pytest.mark.parametrize(
    ("factors", "expected", "status"),
    [
        (1, [], 0),
        (np.where(WEEK >= 20, 1.2, 1), [("step", "2026-05-25", 20)], 1),
        (np.where(WEEK >= 28, 1.2, 1), [("step", "2026-07-20", 20)], 1),
        (np.where(WEEK >= 20, 0.8, 1), [("step", "2026-05-25", -20)], 0),
        (np.geomspace(1, 1.15, 30), [("drift", "2026-01-05", 15)], 1),
        (np.where(WEEK == 12, 2, 1), [], 0),
        (np.where(WEEK == 0, 2, 1), [], 0),
        (np.where(WEEK == 29, 2, 1), [], 0),
        (
            np.where((WEEK >= 10) & (WEEK < 14), 1.25, 1),
            [("step", "2026-03-16", 25), ("step", "2026-04-13", -20)],
            0,
        ),
        (
            np.geomspace(1, 1.2, 30) * np.where(WEEK >= 15, 1.3, 1),
            [("drift", "2026-01-05", 9), ("step", "2026-04-20", 30), ("drift", "2026-04-20", 9)],
            1,
        ),
    ],
)
def test_steps_trends_and_outliers(command, factors, expected, status):
    done = command("history", save("t.csv", weekly(FLAT * factors)), "--format", "json")
    found = moves(done.json["series"][0])
    assert [each[:2] for each in found] == [each[:2] for each in expected]
    assert [each[2] for each in found] == pytest.approx([each[2] for each in expected], abs=2)
    assert done.status == status


def test_the_rates_of_a_seeded_simulation(command):
    rng, size = np.random.default_rng(7), 200
    shapes = {"flat": 0, "step": np.log(1.1) * (WEEK >= 11), "drift": np.log(1.08) * WEEK / 29}
    rows = (
        weekly(np.exp(shape + rng.normal(0, 0.02, 30)), test=f"{name} {n}")
        for name, shape in shapes.items()
        for n in range(size)
    )
    flagged, steps = dict.fromkeys(shapes, 0), {name: [] for name in shapes}
    for series in history(command, save("t.csv", *rows))["series"]:
        name = series["test"].split()[0]
        flagged[name] += bool(series["changes"])
        steps[name] += [c["run"] for c in series["changes"] if c["kind"] == "step"]
    assert flagged["flat"] <= 0.02 * size
    assert sum(run in ("r10", "r11", "r12") for run in steps["step"]) >= 0.95 * size
    assert len(steps["drift"]) <= 0.15 * size


def test_the_limits_are_learnt_since_the_last_step(command):
    (series,) = history(command, save("t.csv", weekly(STEP)))["series"]
    assert 110 < series["lower_limit"] < 120 < series["upper_limit"] < 130
    assert series["in_control"] is True

    save("t.csv", weekly([*FLAT, 120]))
    assert history(command, "t.csv")["series"][0]["in_control"] is False
    assert command("history", "t.csv").status == 0
    assert command("history", "t.csv", "--strict").status == 1


def test_an_event_names_what_changed_and_can_be_acknowledged(command):
    def week(number, level, kernel):
        for test in ("Melt", "Rhodo"):
            values = around(level * NOISE[number], n=3)
            facts = {"kernel.release": kernel}
            stored(allocation(f"week-{number}", values, facts, day=7 * number, test=test))

    for number in range(12):
        week(number, *((100, "6.1") if number < 8 else (120, "6.2")))
    (event,) = history(command, "--code", "lammps", "--metric", "time")["events"]
    assert (event["series"], event["time"][:10]) == (2, "2026-03-02")
    assert "kernel.release: 6.1 -> 6.2" in command("history").words
    assert command("history", "--since", "2026-03-10").status == 0

    assert command("history", "--acknowledge", "the patch", "--test", "Melt").status == 0
    assert command("history").status == 1
    assert command("history", "--acknowledge", "the patch", "--event", 1).status == 0
    week(12, 120, "6.2")
    done = command("history")
    assert (done.status, "Acknowledged: the patch" in done.out) == (0, True)

    for number in (13, 14):
        week(number, 160, "6.3")
    assert command("history").status == 1


def test_steps_of_different_weeks_are_different_events(command):
    later = weekly(FLAT * np.where(WEEK >= 21, 1.2, 1), test="later")
    later["time"] -= pd.Timedelta(hours=2)
    events = history(command, save("t.csv", weekly(STEP), later))["events"]
    assert [event["tests"] for event in events] == [["t"], ["later"]]


def test_a_test_that_stopped_passing_alarms(command):
    done = command("history", save("t.csv", weekly([*FLAT, None, None])))
    assert done.status == 1
    assert "t fails: it crashed" in done.out
    assert command("history", "t.csv", "--acknowledge", "known").status == 0
    assert command("history", save("u.csv", weekly([*FLAT, None, 100]))).status == 0


@pytest.mark.parametrize("unit", ["s", "GB/s"])
@pytest.mark.parametrize(
    "factors",
    [
        [1] * 10 + [1.5, 3, 9],
        [1] * 5 + [1.2, 1.6],
        [1] * 10 + [3, 1.5, 4, 1.3],
        [1] * 10 + [2, 1] * 5,
        [1] * 14 + [1.4, 1.4, 1, 1] * 4,
        [1] + [2] * 12,
        [1] * 8 + [1.04] * 7 + [1.08] * 7 + [1.12] * 8,
    ],
)
def test_a_loss_that_is_no_flat_step(command, factors, unit):
    times = FLAT[: len(factors)] ** 0.3 * factors
    save("t.csv", weekly(times if unit == "s" else 1 / times, metric="x", unit=unit))
    assert command("history", "t.csv").status == 1
    assert command("history", "t.csv", "--acknowledge", "known").status == 0
    assert command("history", "t.csv").status == 0


@pytest.mark.parametrize(
    "factors",
    [
        np.where(WEEK % 5 == 4, 1.5, 1),
        np.where(np.isin(WEEK, [3, 9, 17, 28, 29]), 1.5, 1),
        np.where(np.isin(WEEK, [10, 12, 14]), 2, 1),
        np.select([WEEK >= 20, WEEK >= 10], [1.03, 1.3], 1),
    ],
)
def test_slow_runs_that_are_usual_or_over_are_no_alarm(command, factors):
    assert command("history", save("t.csv", weekly(FLAT * factors))).status == 0


def test_two_outliers_in_a_row_make_no_step_and_hide_none(command):
    spikes = np.select([WEEK == 5, WEEK == 11, WEEK == 24, WEEK == 25], [6, 4, 9, 8], 1)
    (series,) = history(command, save("t.csv", weekly(FLAT * spikes)))["series"]
    assert (series["changes"], series["alarm"]) == ([], False)
    (series,) = history(command, save("t.csv", weekly(STEP * spikes)))["series"]
    assert (moves(series), series["alarm"]) == ([("step", "2026-05-25", 21)], True)


def test_one_slow_latest_run_is_named_before_any_acknowledged_loss(command):
    known = [weekly(STEP * np.where(WEEK >= 20, 2, 1), test=f"known{n}") for n in range(30)]
    command(
        "import", save("t.csv", *known, weekly(FLAT * np.where(WEEK == 29, 1.5, 1), test="Hpl"))
    )
    command("history", "--acknowledge", "the patch")
    done = command("history")
    assert (done.status, "in Hpl: run it again" in done.words) == (0, True)
    assert history(command)["series"][0]["test"] == "Hpl"
    command("report", "weekly", "-o", "r.html")
    assert "Run Hpl again" in Path("r.html").read_text()


def five_trials_a_week(failures, stalls=0, first=0, **fields):
    for week, failed in enumerate(failures, first):
        values = ["it crashed"] * failed + [1000] * stalls + around(100, n=5 - failed - stalls)
        stored(allocation("weekly", values, day=7 * week, **fields))


@pytest.mark.parametrize(
    ("failures", "status"),
    [
        ([0] * 10 + [4] * 8, 1),
        ([0] * 10 + [4], 1),
        ([0, 1, 0] * 5 + [3, 4, 3, 3], 1),
        ([0] * 10 + [1], 0),
        ([1, 0, 2, 0] * 5, 0),
        ([0] * 10 + [4, 4, 0, 0], 0),
        ([5] * 10, 0),
    ],
)
def test_failure_rates_are_shown_and_a_rise_is_an_alarm(command, failures, status):
    five_trials_a_week(failures)
    done = command("history")
    assert (done.status, f"{sum(failures)} of {5 * len(failures)}" in done.out) == (status, True)
    assert ("Has never passed: Melt" in done.words) == (min(failures) == 5)
    if status:
        assert command("history", "--acknowledge", "known").status == 0
        five_trials_a_week(failures[-1:], first=len(failures))
        assert command("history").status == 0


def test_trials_that_have_begun_to_stall_are_a_loss(command):
    five_trials_a_week([0] * 8)
    five_trials_a_week([0] * 3, stalls=1, first=8)
    assert moves(history(command)["series"][0]) == [("step", "2026-03-02", 180)]


def test_a_series_that_stops_alarms_until_it_is_acknowledged(command):
    five_trials_a_week([0] * 5, test="Ior")
    five_trials_a_week([0] * 6)
    for hour in range(3):
        stored(allocation("try", [100], run=f"try{hour}", day=29 + hour / 24))
    assert command("history").status == 0
    five_trials_a_week([0], first=6)
    done = command("history")
    assert (done.status, "Stopped: Ior (last ran 2026-02-02)" in done.words) == (1, True)
    assert command("history", "--test", "Ior", "--acknowledge", "retired").status == 0
    assert command("history").status == 0


def test_a_loss_at_nearly_the_same_size(command):
    save("t.csv", weekly(STEP, nodes=np.where(WEEK >= 20, 127, 128)))
    (series,) = history(command, "t.csv")["series"]
    assert (series["nodes"], series["alarm"]) == (128, True)


def test_a_run_dated_in_the_future_hides_nothing(command):
    table = weekly([*FLAT[:9], None, None, 100])
    table.loc[11, "time"] = pd.Timestamp("2136-01-12", tz="UTC")
    done = command("history", save("t.csv", table))
    assert (done.status, "r11 (2136-01-12)" in done.err) == (1, True)
    assert "Now fails: t." in done.words


def test_a_test_that_runs_without_a_pause_still_has_a_history(command):
    times = pd.date_range("2026-01-05", periods=60, freq="30min", tz="UTC")
    (series,) = history(command, save("t.csv", side("x", STEP.repeat(2), time=times)))["series"]
    assert (series["runs"], moves(series)[0][0]) == (30, "step")


@pytest.mark.parametrize("values", [[5], [0] * 9, [3] * 9, [5] * 5 + [0] * 5, [-1, 1] * 5, [None]])
def test_odd_values_get_an_answer(command, values):
    save("t.csv", weekly(values, unit="MB/s"))
    assert command("history", "t.csv").status == (values[-1] == 0 != values[0])
    assert len(history(command, "t.csv")["series"]) == 1


def test_without_times_there_is_no_history(command):
    assert "needs times" in command("history", save("t.csv", side("x", [1, 2]))).err
    assert "holds nothing" in command("history").err


def test_gromacs_on_alaska(command):
    logs = shared_data("perflogs/stackhpc/alaska")
    done = command("history", logs, "--code", "gromacs", "--metric", "ns_per_day")
    assert "██▁▁▁" in done.out
    assert "step 2020-09-09 5.580 to 4.276" in done.words
