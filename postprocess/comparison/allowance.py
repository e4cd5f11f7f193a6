"""The drift to allow for in each series, and where that figure came from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shakedown.postprocess import categories
from shakedown.postprocess.comparison.runs import order_by_run
from shakedown.postprocess.comparison.series import Series
from shakedown.postprocess.comparison.sides import Side
from shakedown.postprocess.stats import drift, levels
from shakedown.postprocess.stats.arrays import Arrays, Values
from shakedown.postprocess.table import SERIES, utc

#: The values of the key `drift_from`.
BASES = ("runs", "history", "pooled", "default", "option", "pairs", "none")
RUNS, HISTORY, POOLED, DEFAULT, OPTION, PAIRS, NONE = range(len(BASES))


@dataclass(frozen=True)
class Drift(Arrays):
    #: Of one run's level, as a share of it.
    variance: Values
    freedom: Values
    #: An index into `BASES`.
    basis: NDArray[np.int_]


def find_drift(
    series: Series, sides: Iterable[Side], history: pd.DataFrame | None, given_pct: float | None
) -> Drift:
    size = len(series)
    if given_pct is not None:
        return Drift(*(np.full(size, each) for each in ((given_pct / 100) ** 2, np.inf, OPTION)))
    nothing = drift.Scatter.filled(size, 0)
    now = sum((side.scatter for side in sides), nothing)
    earlier = nothing if history is None or history.empty else _from_history(history, series)
    variance, freedom = drift.estimate(now + earlier, series.test)
    others = POOLED if (now + earlier).freedom.any() else DEFAULT
    basis = np.select([earlier.freedom > now.freedom, now.freedom > 0], [HISTORY, RUNS], others)
    return Drift(variance, freedom, basis)


def _from_history(history: pd.DataFrame, series: Series) -> drift.Scatter:
    found, first = categories.number_groups(history, SERIES)
    theirs = history[SERIES].iloc[first].astype(object)
    ours = series.frame[SERIES].astype(object).assign(number=np.arange(len(series)))
    number = theirs.merge(ours, how="left", on=SERIES)["number"].fillna(-1).to_numpy(int)[found]
    # Interleaved trials alternate between patch sets, which is no drift.
    usable = (
        (number >= 0) & (history["value"] > 0) & (history["pair"] == "") & history["time"].notna()
    )
    rows = np.flatnonzero(usable)
    if not len(rows):
        return drift.Scatter.filled(len(series), 0)
    rows, begins = order_by_run(history, rows, number[rows])
    labels = categories.codes(history["label"])[rows]
    begins[1:] |= labels[1:] != labels[:-1]
    starts = np.flatnonzero(begins)
    logs = np.log(history["value"].to_numpy()[rows])
    runs = levels.of_groups(logs, np.diff(starts, append=len(rows)))[0]
    sample, n = number[rows[starts]], runs.freedom + 1
    in_time = np.lexsort([utc(history)[rows[starts]], sample])
    each = drift.Runs(sample, n, runs.centre, runs.variance * n * (n - 1))
    return drift.along_history(each[in_time], len(series))
