"""The run-to-run variation to allow for in each series, and where that figure came from."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shakedown import units
from shakedown.postprocess.analysis.sides import Side
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.runs import order_by_allocation
from shakedown.postprocess.model.series import Series
from shakedown.postprocess.model.table import SERIES, utc
from shakedown.postprocess.stats import allocations, levels, run_variation
from shakedown.postprocess.stats.allocations import Replication
from shakedown.postprocess.stats.arrays import Arrays, Counts, Mask, Values
from shakedown.postprocess.stats.run_variation import RunScatter

#: The values of the key `drift_from`.
BASES = ("runs", "history", "pooled", "default", "option", "pairs", "none")
RUNS, HISTORY, POOLED, DEFAULT, OPTION, PAIRS, NONE = range(len(BASES))


@dataclass(frozen=True)
class RunVariation(Arrays):
    #: Of one allocation's level, as a share of it.
    variance: Values
    dof: Values
    #: An index into `BASES`.
    basis: NDArray[np.int_]
    #: Of one trial about its allocation's level, from both sides and the history; or 0.
    trial_variance: Values

    def comes_from(self, *bases: int) -> Mask:
        return np.isin(self.basis, bases)

    @property
    def is_measured(self) -> Mask:
        return self.comes_from(RUNS, HISTORY)

    def widened(self, addition: Values) -> "RunVariation":
        variance = run_variation.widened(self.variance, addition, self.trial_variance)
        return replace(self, variance=variance)


def scatter_of(side: Side, logged: Mask) -> RunScatter:
    scale = np.where(logged, 1, np.abs(side.replication.mean))
    return run_variation.within_side(side.replication, scale)


def find_run_variation(
    series: Series, now: RunScatter, earlier: RunScatter, given_pct: float | None
) -> RunVariation:
    """From the allocations that are compared, and from the runs before them."""
    size, scatter = len(series), now + earlier
    if given_pct is not None:
        variance, dof = np.full(size, (given_pct / 100) ** 2), np.full(size, np.inf)
        return RunVariation(variance, dof, np.full(size, OPTION), scatter.trial_variance)
    variance, dof = run_variation.estimate(scatter, series.test)
    others = POOLED if scatter.dof.any() else DEFAULT
    basis = np.select([earlier.dof > now.dof, now.dof > 0], [HISTORY, RUNS], others)
    return RunVariation(variance, dof, basis, scatter.trial_variance)


def from_history(history: pd.DataFrame | None, series: Series, baseline: Replication) -> RunScatter:
    """The baseline, whose level must be of logarithms or NaN, is the history's latest run."""
    if history is None or history.empty:
        return RunScatter.filled(len(series), 0)
    groups, first = categories.number_groups(history, SERIES)
    theirs = history[SERIES].iloc[first].astype(object)
    ours = series.frame[SERIES].astype(object).assign(number=np.arange(len(series)))
    number = theirs.merge(ours, how="left", on=SERIES)["number"].fillna(-1).to_numpy(int)[groups]
    # Interleaved trials alternate between patch sets, which is not run-to-run variation.
    usable = (
        (number >= 0) & (history["value"] > 0) & (history["pair"] == "") & history["time"].notna()
    )
    if not len(rows := np.flatnonzero(usable)):
        return RunScatter.filled(len(series), 0)
    runs, firsts = run_levels(
        history, rows, number[rows], np.log(_in_units_of(series, history, number))
    )
    owner = number[firsts]
    in_time = np.lexsort([utc(history)[firsts], owner])
    runs_from_end = np.cumsum(np.bincount(owner))[owner[in_time]] - np.arange(len(owner))
    in_time = in_time[runs_from_end <= run_variation.MAX_EARLIER_RUNS]

    measured = np.flatnonzero(np.isfinite(baseline.mean))
    # Its trials' noise is already counted with its side.
    latest = replace(baseline, trial_squares=0 * baseline.mean, trial_dof=0 * baseline.mean)
    owner = np.concatenate([owner[in_time], measured])
    order = np.argsort(owner, kind="stable")
    runs = Replication.joined([runs[in_time], latest[measured]])[order]
    return run_variation.along_history(runs, owner[order], len(series))


def _in_units_of(series: Series, history: pd.DataFrame, number: Counts) -> Values:
    pairs = pd.DataFrame({"unit": history["unit"], "into": series.frame["unit"].array.take(number)})
    kind, first = categories.number_groups(pairs, ["unit", "into"])
    factors = [units.factor(*pair) or 1 for pair in pairs.iloc[first].to_numpy().tolist()]
    return np.asarray(history["value"].to_numpy() * np.array(factors)[kind])


def run_levels(
    table: pd.DataFrame, rows: Counts, samples: Counts, logs: Values
) -> tuple[Replication, Counts]:
    """Each run of each sample, and a row of it. `logs` are of all the table's rows."""
    labels = categories.codes(table["label"])[rows]
    by_label = pd.factorize(samples.astype(np.int64) << 32 | labels)[0]
    rows, run_begins, begins = order_by_allocation(table, rows, by_label)
    starts = np.flatnonzero(begins)
    level = levels.of_groups(logs[rows], np.diff(starts, append=len(rows)))[0]
    run, n = np.cumsum(run_begins)[starts] - 1, level.dof + 1
    means = allocations.AllocationMeans(run, run, n, level.mean, level.variance * n * level.dof)
    return allocations.replication(means), rows[run_begins]
