"""The run-to-run variation to allow for in each series, and where that figure came from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shakedown.postprocess.analysis.sides import Side
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.runs import order_by_run
from shakedown.postprocess.model.series import Series
from shakedown.postprocess.model.table import SERIES, utc
from shakedown.postprocess.stats import levels, run_variation
from shakedown.postprocess.stats.arrays import Arrays, Values

#: The values of the key `drift_from`.
BASES = ("runs", "history", "pooled", "default", "option", "pairs", "none")
RUNS, HISTORY, POOLED, DEFAULT, OPTION, PAIRS, NONE = range(len(BASES))


@dataclass(frozen=True)
class RunVariation(Arrays):
    #: Of one run's level, as a share of it.
    variance: Values
    dof: Values
    #: An index into `BASES`.
    basis: NDArray[np.int_]


def find_run_variation(
    series: Series, sides: Iterable[Side], history: pd.DataFrame | None, given_pct: float | None
) -> RunVariation:
    size = len(series)
    if given_pct is not None:
        return RunVariation(
            *(np.full(size, value) for value in ((given_pct / 100) ** 2, np.inf, OPTION))
        )
    nothing = run_variation.RunScatter.filled(size, 0)
    now = sum((side.scatter for side in sides), nothing)
    earlier = nothing if history is None or history.empty else _from_history(history, series)
    variance, dof = run_variation.estimate(now + earlier, series.test)
    others = POOLED if (now + earlier).dof.any() else DEFAULT
    basis = np.select([earlier.dof > now.dof, now.dof > 0], [HISTORY, RUNS], others)
    return RunVariation(variance, dof, basis)


def _from_history(history: pd.DataFrame, series: Series) -> run_variation.RunScatter:
    groups, first = categories.number_groups(history, SERIES)
    theirs = history[SERIES].iloc[first].astype(object)
    ours = series.frame[SERIES].astype(object).assign(number=np.arange(len(series)))
    number = theirs.merge(ours, how="left", on=SERIES)["number"].fillna(-1).to_numpy(int)[groups]
    # Interleaved trials alternate between patch sets, which is not run-to-run variation.
    usable = (
        (number >= 0) & (history["value"] > 0) & (history["pair"] == "") & history["time"].notna()
    )
    rows = np.flatnonzero(usable)
    if not len(rows):
        return run_variation.RunScatter.filled(len(series), 0)
    rows, begins = order_by_run(history, rows, number[rows])
    labels = categories.codes(history["label"])[rows]
    begins[1:] |= labels[1:] != labels[:-1]
    starts = np.flatnonzero(begins)
    logs = np.log(history["value"].to_numpy()[rows])
    runs = levels.of_groups(logs, np.diff(starts, append=len(rows)))[0]
    sample, n = number[rows[starts]], runs.dof + 1
    in_time = np.lexsort([utc(history)[rows[starts]], sample])
    run_means = run_variation.RunMeans(sample, n, runs.mean, runs.variance * n * (n - 1))
    return run_variation.along_history(run_means[in_time], len(series))
