"""Comparing two labels in a store of 2,000 runs, beside a store of two.

python benchmarks/store.py
"""

import tempfile

import numpy as np
import pandas as pd
from measuring import SHAKEDOWN, cost

from shakedown.postprocess.readers.tidy import read_frame
from shakedown.postprocess.store import Store

TESTS = 2


def add(store: Store, label: str, day: int) -> None:
    """A run: an allocation of ten trials for each test."""
    rng, time = (
        np.random.default_rng(day),
        pd.Timestamp("2020-01-01", tz="UTC") + pd.Timedelta(days=day),
    )
    for test in range(TESTS):
        cells = {"label": label, "run": f"r{day}", "time": time, "test": test, "metric": "time"}
        store.put(read_frame(pd.DataFrame({"value": rng.normal(100, 2, 10), **cells}), "run"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        store, compare = (
            Store(directory),
            [SHAKEDOWN, "compare", "before", "after", "--store", directory],
        )
        add(store, "before", 1998)
        add(store, "after", 1999)
        small = cost(*compare, repeats=5).seconds
        for day in range(1998):
            add(store, f"day-{day}", day)
        large = cost(*compare, repeats=5).seconds
    print(f"2 runs: {small:.2f} s of CPU; 2,000 runs: {large:.2f} s; ratio {large / small:.2f}")
