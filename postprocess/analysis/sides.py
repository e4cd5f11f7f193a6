"""One label's trials, summarised for each series."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shakedown.postprocess.model import categories
from shakedown.postprocess.model.runs import order_by_run
from shakedown.postprocess.model.series import Series
from shakedown.postprocess.model.table import FAIL, OUT_OF_BOUNDS
from shakedown.postprocess.stats import levels, run_variation
from shakedown.postprocess.stats.arrays import Arrays, Counts, Mask, Values, matrices
from shakedown.postprocess.stats.levels import Descriptives, Level


@dataclass(frozen=True)
class SampleDiagnostics(Arrays):
    """What else the values show."""

    outliers_below: Values
    outliers_above: Values
    #: The last decimal place, where values recur.
    tick: Values
    runs: Values
    #: The share of the run-to-run variance that is left in the level: 1/runs if they are equal.
    run_weight: Values


@dataclass(frozen=True)
class Side:
    """Each array has an element for every series of the table."""

    label: str
    spread: Descriptives
    #: Without the outliers or, for the method `best`, of the best trial. Of logarithms where the
    #: series has only positive values.
    level: Level
    diagnostics: SampleDiagnostics
    scatter: run_variation.RunScatter
    summarised: Mask
    passed: Values
    #: With the failures of the series' whole test, which have no metric of their own.
    failed: Values
    causes: pd.Categorical
    out_of_bounds: Values
    #: Trials that passed, but with a complaint from the launcher.
    disturbed: Values

    @property
    def present(self) -> Mask:
        return self.passed + self.failed > 0


def has_only_positive_values(table: pd.DataFrame, series: Series) -> Mask:
    """Zero and negative values have no logarithm."""
    return np.bincount(series.of_row[table["value"].to_numpy() <= 0], None, len(series)) == 0


def find_side(table: pd.DataFrame, label: str, series: Series, logged: Mask, best: bool) -> Side:
    in_side = categories.lookup(table["label"], label.__eq__)

    def count(rows: Mask) -> Values:
        return np.bincount(series.of_row[in_side & rows], None, len(series)).astype(float)

    def is_result(result: str) -> Mask:
        return categories.lookup(table["result"], result.__eq__)

    values = series.converted(table["value"])
    measured = np.flatnonzero(in_side & ~np.isnan(values)).astype(np.int32)
    spread, level, diagnostics, scatter = _measure(table, measured, values, series, logged, best)
    summaries = np.flatnonzero(in_side & np.isnan(values) & table["mean"].notna().to_numpy())
    summarised = np.bincount(series.of_row[summaries], None, len(series)) > 0
    if len(summaries):
        spread = spread.unless(summarised, _with_summaries(spread, table, summaries, series))

    failing = is_result(FAIL)
    failed, causes = _failures(table, np.flatnonzero(in_side & failing), series)
    return Side(
        *(label, spread, level, diagnostics, scatter, summarised),
        passed=np.where(np.isnan(spread.n), count(~failing), spread.n),
        failed=failed,
        causes=causes,
        out_of_bounds=count(is_result(OUT_OF_BOUNDS)),
        disturbed=count(~failing & categories.lookup(table["note"], bool)),
    )


def _measure(
    table: pd.DataFrame, rows: Counts, values: Values, series: Series, logged: Mask, best: bool
) -> tuple[Descriptives, Level, SampleDiagnostics, run_variation.RunScatter]:
    size = len(series)
    spread, level = Descriptives.filled(size), Level.filled(size)
    diagnostics = SampleDiagnostics.filled(size, 0)
    scatter = run_variation.RunScatter.filled(size, 0)
    highest = series.better("higher")
    sizes = np.bincount(series.of_row[rows], None, size)
    rows, begins = order_by_run(table, rows, series.of_row[rows])
    for chosen, positions in matrices(sizes):
        trials, is_logged = values[rows[positions]], logged[chosen, None]
        ordered = np.sort(trials, axis=1)
        scaled = np.where(is_logged, np.log(ordered), ordered)
        middle = levels.median(ordered)
        kept = levels.inliers(scaled, np.where(logged[chosen], 1, np.abs(middle)))
        spread.fill(chosen, levels.spread(ordered))
        estimate = (
            levels.best_level(scaled, highest[chosen]) if best else levels.kept_level(scaled, kept)
        )
        level.fill(chosen, estimate)

        below, above = kept.argmax(axis=1), kept[:, ::-1].argmax(axis=1)
        runs, weight = begins[positions].sum(axis=1), np.ones(len(chosen))
        if runs.max() > 1:
            ends = np.take_along_axis(ordered, np.column_stack([below, -1 - above]), axis=1)
            inside = (trials >= ends[:, :1]) & (trials <= ends[:, 1:])
            run_means = run_variation.runs_of(
                np.log(np.where(is_logged, trials, np.nan)), begins[positions], inside
            )
            scatter.fill(chosen, run_variation.among_runs(run_means, len(chosen)))
            counted = np.add.reduceat(
                inside.ravel(), np.flatnonzero(begins[positions]), dtype=float
            )
            weight = np.bincount(run_means.sample, counted**2) / inside.sum(axis=1) ** 2
        diagnostics.fill(
            chosen, SampleDiagnostics(below, above, levels.tick(ordered), runs, weight)
        )
    return spread, level, diagnostics, scatter


def _with_summaries(
    spread: Descriptives, table: pd.DataFrame, rows: Counts, series: Series
) -> Descriptives:
    measured = np.flatnonzero(spread.n > 0)
    n, mean, sd = levels.pool(
        np.concatenate([measured, series.of_row[rows]]),
        np.concatenate([spread.n[measured], table["n"].iloc[rows].to_numpy(float)]),
        np.concatenate([spread.mean[measured], series.converted(table["mean"])[rows]]),
        np.concatenate([np.nan_to_num(spread.sd[measured]), series.converted(table["sd"])[rows]]),
        len(series),
    )
    return replace(Descriptives.filled(len(series)), n=n, mean=mean, sd=sd)


def _failures(table: pd.DataFrame, rows: Counts, series: Series) -> tuple[Values, pd.Categorical]:
    """Each series' failed trials, and their commonest cause."""
    names = categories.names(table["note"])
    pairs, times = np.unique(
        series.of_row[rows].astype(int) * len(names) + categories.codes(table["note"])[rows],
        return_counts=True,
    )
    pairs = pairs[np.argsort(times, kind="stable")]
    direct = np.bincount(series.of_row[rows], None, len(series))
    cause = np.full(len(series), len(names))
    cause[pairs // len(names)] = pairs % len(names)

    bare = np.flatnonzero(~series.has_metric)
    bare_of_test = np.full(len(series), -1)
    bare_of_test[series.test[bare]] = bare
    bare_series = np.where(series.has_metric, bare_of_test[series.test], -1)
    shared = np.where(bare_series < 0, 0, direct[bare_series])
    cause = np.where(shared > direct, cause[bare_series], cause)
    return (direct + shared).astype(float), categories.from_codes(cause, [*names, ""])
