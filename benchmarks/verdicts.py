"""False alarms and losses found on a seeded simulation, beside a bare threshold and plain Welch.

python benchmarks/verdicts.py [COMPARISONS]
"""

import sys
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

import shakedown
from shakedown.postprocess.analysis.compare import adaptive
from shakedown.postprocess.analysis.compare.comparison import compare_results
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.readers.tidy import read_frame

SERIES, TRIALS, LOSERS, LOSS = 200, 10, 10, 0.10
MAX_ROUNDS = 12
LABELS = ("before", "after")


class Machine:
    """Series of times, of which some quiet ones may lose."""

    def __init__(self, rng: np.random.Generator, losers: int, noisiest: float = 0.20) -> None:
        self.rng, self.noise = rng, np.geomspace(0.01, noisiest, SERIES)[:, None]
        self.drift = rng.uniform(0.01, 0.02, (SERIES, 1))
        self.truth = np.ones(SERIES)
        self.truth[rng.choice(np.flatnonzero(self.noise <= 0.03), losers, replace=False)] -= LOSS

    def times(self, label: str, trials: int, level: np.ndarray | None = None) -> np.ndarray:
        """One run, at a level of its own unless one is given."""
        level = self.rng.normal(0, self.drift) if level is None else level
        times = np.exp(level + self.rng.normal(0, self.noise, (SERIES, trials)))
        times *= np.where(
            self.rng.random(times.shape) < 0.05, self.rng.uniform(1.2, 2, times.shape), 1
        )
        return times / self.truth[:, None] if label == "after" else times


def rows(label: str, run: object, times: np.ndarray, paired: bool = False) -> pd.DataFrame:
    series, trial = (index.ravel() for index in np.indices(times.shape))
    columns = {"test": series, "value": times.ravel(), "pair": trial if paired else ""}
    return pd.DataFrame(columns).assign(label=label, run=run, metric="time", unit="s").dropna()


def in_runs(runs: int) -> Callable[[Machine], pd.DataFrame]:
    return lambda machine: pd.concat(
        rows(label, f"{label}{run}", machine.times(label, TRIALS // runs))
        for label in LABELS
        for run in range(runs)
    )


def in_pairs(machine: Machine) -> pd.DataFrame:
    """Both trials of a pair are at the same point of a random walk."""
    walk = machine.rng.normal(0, 0.06, (SERIES, TRIALS)).cumsum(axis=1)
    return pd.concat(rows(label, 0, machine.times(label, TRIALS, walk), True) for label in LABELS)


def in_rounds(machine: Machine, label: str, trials: list[int]) -> list[pd.DataFrame]:
    """One run's allocations, which have half their variation in common."""
    shared = machine.rng.normal(0, machine.drift)
    levels = ((shared + machine.rng.normal(0, machine.drift)) / np.sqrt(2) for _ in trials)
    return [
        rows(label, label, machine.times(label, size, level)).assign(allocation=number, nodes=1)
        for number, (size, level) in enumerate(zip(trials, levels, strict=True))
    ]


def against(machine: Machine) -> tuple[pd.DataFrame, pd.DataFrame, float]:
    """Two default runs; and the first with what `run --against` takes, and its allocations."""
    before, fixed = (in_rounds(machine, label, [4, 3, 3]) for label in LABELS)
    sizes = [adaptive.FIRST_TRIALS] + [adaptive.further_trials(TRIALS)] * MAX_ROUNDS
    stream, taken = in_rounds(machine, "after", sizes), np.ones(SERIES, int)
    looks, tests = adaptive.Looks(), [("", "", str(test), 1) for test in range(SERIES)]
    while True:
        after = (job[taken[job["test"]] > number] for number, job in enumerate(stream))
        table = pd.concat([*before, *after])
        final, interim = (
            compare_results(read_frame(table, "t"), None, rules)
            for rules in (Rules(), adaptive.interim_rules(Rules()))
        )
        tests = looks.take(final, interim, set(tests))
        if not (tests := [test for test in tests if taken[int(test[2])] <= MAX_ROUNDS]):
            return pd.concat([*before, *fixed]), table, taken.mean()
        taken[[int(name) for _, _, name, _ in tests]] += 1


def score(table: pd.DataFrame, machine: Machine, rule: str = "auto") -> dict[str, float]:
    verdicts = shakedown.compare(table, method="auto" if rule == "auto" else "welch")
    truth = machine.truth[verdicts["test"].astype(int)]
    alarm = {
        "auto": verdicts["verdict"].isin(["regressed", "suspect"]),
        "means differ by 5%": verdicts["change_pct"] >= 5,
        "Welch at 0.05": (verdicts["p_value"] < 0.05) & (verdicts["ratio"] < 1),
    }[rule]
    lost, clear = truth < 1, verdicts["verdict"].isin(["cleared", "minor"])
    if lost.any():
        figures = {"found %": 100 * alarm[lost].mean(), "passed %": 100 * clear[lost].mean()}
    else:
        figures = {"false alarms": alarm.sum(), "cleared %": 100 * clear.mean()}
    covered = (verdicts["ratio_low"] <= truth) & (truth <= verdicts["ratio_high"])
    figures |= {
        "covered %": 100 * covered.mean(),
        "trials": (table["label"] == "after").sum() / SERIES,
    }
    return figures if rule == "auto" else dict(list(figures.items())[:1])


def main(comparisons: int) -> None:
    rng, scores = np.random.default_rng(2018), defaultdict(list)
    for losers in [0, LOSERS] * comparisons:
        machine = Machine(rng, losers)
        table = in_runs(1)(machine)
        for rule in ("means differ by 5%", "Welch at 0.05"):
            scores[rule].append(score(table, machine, rule))
        scores["one run of ten"].append(score(table, machine))
        scores["five runs of two"].append(score(in_runs(5)(machine), machine))
        scores["ten pairs"].append(score(in_pairs(machine), machine))
        fixed, sequential, rounds = against(machine)
        scores["three rounds"].append(score(fixed, machine) | {"jobs": 3})
        scores["--against"].append(score(sequential, machine) | {"jobs": rounds})
    means = pd.DataFrame({name: pd.DataFrame(results).mean() for name, results in scores.items()}).T
    order = ["false alarms", "cleared %", "found %", "passed %", "covered %", "trials", "jobs"]
    print(means[order].round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
