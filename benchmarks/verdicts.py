"""False alarms and losses found, for each method and for a bare threshold, on a seeded simulation.

python benchmarks/verdicts.py [COMPARISONS]
"""

import sys

import numpy as np
import pandas as pd

import shakedown

SERIES, TRIALS, LOSERS, LOSS = 200, 10, 10, 0.10


def simulate(rng: np.random.Generator, with_loss: bool) -> tuple[pd.DataFrame, set[str]]:
    """One run a side of times, and the names of the series that really lost."""
    noise = np.geomspace(0.01, 0.20, SERIES)
    losers = rng.choice(np.flatnonzero(noise <= 0.03), LOSERS if with_loss else 0, replace=False)
    sides = []
    for label in ("before", "after"):
        drift = rng.normal(0, rng.uniform(0.01, 0.02, SERIES))
        times = np.exp(drift[:, None] + rng.normal(0, noise[:, None], (SERIES, TRIALS)))
        times *= np.where(rng.random(times.shape) < 0.05, rng.uniform(1.2, 2, times.shape), 1)
        if label == "after":
            times[losers] /= 1 - LOSS
        tests = np.repeat(np.arange(SERIES), TRIALS).astype(str)
        sides.append(pd.DataFrame({"label": label, "test": tests, "value": times.ravel()}))
    return pd.concat(sides).assign(metric="time", unit="s"), set(map(str, losers))


def alarms(table: pd.DataFrame) -> dict[str, set[str]]:
    """The series that each rule calls slower."""
    rows = {m: shakedown.compare(table, method=m) for m in ("welch", "best", "auto")}
    plain = rows["welch"]
    return {
        "means differ by 5%": set(plain.query("change_pct >= 5")["test"]),
        "Welch's test, uncorrected": set(plain.query("p_value < 0.05 and ratio < 1")["test"]),
        **{
            f"--method {m}": set(r.query("verdict == 'regressed'")["test"]) for m, r in rows.items()
        },
    }


def main(comparisons: int) -> None:
    rng = np.random.default_rng(2018)
    false_alarms, found = [], []
    for _ in range(comparisons):
        unchanged, _ = simulate(rng, with_loss=False)
        false_alarms.append({rule: len(tests) for rule, tests in alarms(unchanged).items()})
        changed, losers = simulate(rng, with_loss=True)
        found.append({rule: len(tests & losers) for rule, tests in alarms(changed).items()})
    report = {
        "false alarms a comparison": pd.DataFrame(false_alarms).mean().round(2),
        "10% losses found (%)": (100 * pd.DataFrame(found).mean() / LOSERS).round(1),
    }
    print(pd.DataFrame(report).to_string())


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
