"""How well `history` finds steps, beside Apache Otava, and what it costs beside `export`.

python benchmarks/history.py [PYTHON]

PYTHON is an interpreter that has `apache-otava`, whose pins differ from ours.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import SHAKEDOWN, cost

SERIES, RUNS, NOISE = 1000, 30, 0.02
OTAVA = """
import json, sys
from otava.series import Metric, Series
def steps(values):
    times = [604800 * run for run in range(len(values))]
    series = Series("t", None, times, {"m": Metric(-1, 1.0)}, {"m": values}, {})
    return [int(point.index) for point in series.analyze().change_points["m"]]
print(json.dumps([steps(values) for values in json.load(sys.stdin)]))
"""


def table(values: np.ndarray) -> pd.DataFrame:
    series, runs = values.shape
    times = pd.date_range("2016-01-04", periods=runs, freq="7D", tz="UTC")
    columns = {"test": np.arange(series).repeat(runs), "run": np.tile(range(runs), series)}
    return pd.DataFrame({**columns, "value": values.ravel()}).assign(
        time=times[columns["run"]], label="weekly", metric="time", unit="s"
    )


def ours(values: np.ndarray, directory: Path) -> tuple[list[list[int]], list[bool]]:
    """Each series' steps, and whether it has any change at all."""
    table(values).to_csv(directory / "t.csv", index=False)
    command = [SHAKEDOWN, "history", directory / "t.csv", "--store", directory, "--format", "json"]
    found = json.loads(subprocess.run(command, capture_output=True).stdout)["series"]
    changes = [each["changes"] for each in sorted(found, key=lambda each: int(each["test"]))]
    steps = [[int(c["run"]) for c in own if c["kind"] == "step"] for own in changes]
    return steps, list(map(bool, changes))


def otava(values: np.ndarray, python: str) -> tuple[list[list[int]], list[bool]]:
    printed = subprocess.check_output(
        [python, "-c", OTAVA], input=json.dumps(values.tolist()).encode()
    )
    steps = json.loads(printed)
    return steps, list(map(bool, steps))


def main(directory: Path) -> None:
    rng, run = np.random.default_rng(2018), np.arange(RUNS)
    at = rng.integers(5, RUNS - 4, SERIES)
    shapes = [1 + 0.1 * (run >= at[:, None]), 1, 1 + 0.08 * run / (RUNS - 1)]
    stepped, flat, drifting = (100 * x * rng.normal(1, NOISE, (SERIES, RUNS)) for x in shapes)
    finders = {"Shakedown": lambda values: ours(values, directory)}
    finders |= {"Otava": lambda values: otava(values, sys.argv[1])} if sys.argv[1:] else {}
    rates = {
        name: {
            "10% step dated to within one run": np.mean(
                [
                    any(abs(s - true) <= 1 for s in own)
                    for own, true in zip(find(stepped)[0], at, strict=True)
                ]
            ),
            "flat series flagged": np.mean(find(flat)[1]),
            "8% drift called a step": np.mean(list(map(bool, find(drifting)[0]))),
        }
        for name, find in finders.items()
    }
    print((100 * pd.DataFrame(rates)).round(1).to_string())

    steps = np.where(rng.random((SERIES, 500)) < 0.004, rng.normal(0, 0.1, (SERIES, 500)), 0)
    long = np.exp(steps.cumsum(axis=1) + rng.normal(0, NOISE, steps.shape))
    table(long).to_csv(directory / "long.csv", index=False)
    source = [directory / "long.csv", "--store", directory]
    history, export = (cost(SHAKEDOWN, name, *source).seconds for name in ("history", "export"))
    print(
        f"1,000 series of 500 runs: {history:.1f} s of CPU, {history / export:.2f} times export's"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
