"""One label's trials, boiled down to a few figures for each series."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shakedown.postprocess import categories
from shakedown.postprocess.comparison.runs import order_by_run
from shakedown.postprocess.comparison.series import Series
from shakedown.postprocess.stats import drift, levels
from shakedown.postprocess.stats.arrays import Arrays, Counts, Mask, Values, matrices
from shakedown.postprocess.stats.levels import Level, Spread
from shakedown.postprocess.table import FAIL, OUT_OF_BOUNDS


@dataclass(frozen=True)
class Texture(Arrays):
    """What else the values show."""

    strays_below: Values
    strays_above: Values
    #: The last decimal place, where values recur.
    tick: Values
    runs: Values
    #: How much of one run's drift variance is left in the level: 1 over the runs, if all are
    #: the same size.
    drift_weight: Values


@dataclass(frozen=True)
class Side:
    """Each array has an element for every series of the table."""

    label: str
    spread: Spread
    #: Without the strays or, for the method `best`, of the best trial. Of logarithms where the
    #: series has only positive values.
    level: Level
    texture: Texture
    scatter: drift.Scatter
    summarised: Mask
    passed: Values
    #: With the failures of the series' whole test, which have no metric of their own.
    failed: Values
    causes: pd.Categorical
    out_of_bounds: Values
    #: Trials that passed, but with a complaint from the launcher.
    remarked: Values

    @property
    def present(self) -> Mask:
        return self.passed + self.failed > 0


def has_only_positive_values(table: pd.DataFrame, series: Series) -> Mask:
    """Zero and negative values have no logarithm."""
    return np.bincount(series.of_row[table["value"].to_numpy() <= 0], None, len(series)) == 0


def find_side(table: pd.DataFrame, label: str, series: Series, logged: Mask, best: bool) -> Side:
    own = categories.lookup(table["label"], label.__eq__)

    def count(rows: Mask) -> Values:
        return np.bincount(series.of_row[own & rows], None, len(series)).astype(float)

    def is_result(result: str) -> Mask:
        return categories.lookup(table["result"], result.__eq__)

    values = series.converted(table["value"])
    measured = np.flatnonzero(own & ~np.isnan(values)).astype(np.int32)
    spread, level, texture, scatter = _measure(table, measured, values, series, logged, best)
    summaries = np.flatnonzero(own & np.isnan(values) & table["mean"].notna().to_numpy())
    summarised = np.bincount(series.of_row[summaries], None, len(series)) > 0
    if len(summaries):
        spread = spread.unless(summarised, _with_summaries(spread, table, summaries, series))

    failing = is_result(FAIL)
    failed, causes = _failures(table, np.flatnonzero(own & failing), series)
    return Side(
        *(label, spread, level, texture, scatter, summarised),
        passed=np.where(np.isnan(spread.n), count(~failing), spread.n),
        failed=failed,
        causes=causes,
        out_of_bounds=count(is_result(OUT_OF_BOUNDS)),
        remarked=count(~failing & categories.lookup(table["note"], bool)),
    )


def _measure(
    table: pd.DataFrame, rows: Counts, values: Values, series: Series, logged: Mask, best: bool
) -> tuple[Spread, Level, Texture, drift.Scatter]:
    size = len(series)
    spread, level = Spread.filled(size), Level.filled(size)
    texture, scatter = Texture.filled(size, 0), drift.Scatter.filled(size, 0)
    highest = series.better("higher")
    sizes = np.bincount(series.of_row[rows], None, size)
    rows, begins = order_by_run(table, rows, series.of_row[rows])
    for chosen, positions in matrices(sizes):
        trials, is_logged = values[rows[positions]], logged[chosen, None]
        ordered = np.sort(trials, axis=1)
        scaled = np.where(is_logged, np.log(ordered), ordered)
        middle = levels.median(ordered)
        kept = levels.undisturbed(scaled, np.where(logged[chosen], 1, np.abs(middle)))
        spread.fill(chosen, levels.spread(ordered))
        found = (
            levels.best_level(scaled, highest[chosen]) if best else levels.kept_level(scaled, kept)
        )
        level.fill(chosen, found)

        below, above = kept.argmax(axis=1), kept[:, ::-1].argmax(axis=1)
        runs, weight = begins[positions].sum(axis=1), np.ones(len(chosen))
        if runs.max() > 1:
            ends = np.take_along_axis(ordered, np.column_stack([below, -1 - above]), axis=1)
            inside = (trials >= ends[:, :1]) & (trials <= ends[:, 1:])
            each = drift.runs_of(
                np.log(np.where(is_logged, trials, np.nan)), begins[positions], inside
            )
            scatter.fill(chosen, drift.among_runs(each, len(chosen)))
            counted = np.add.reduceat(
                inside.ravel(), np.flatnonzero(begins[positions]), dtype=float
            )
            weight = np.bincount(each.sample, counted**2) / inside.sum(axis=1) ** 2
        texture.fill(chosen, Texture(below, above, levels.tick(ordered), runs, weight))
    return spread, level, texture, scatter


def _with_summaries(spread: Spread, table: pd.DataFrame, rows: Counts, series: Series) -> Spread:
    measured = np.flatnonzero(spread.n > 0)
    n, mean, sd = levels.pool(
        np.concatenate([measured, series.of_row[rows]]),
        np.concatenate([spread.n[measured], table["n"].iloc[rows].to_numpy(float)]),
        np.concatenate([spread.mean[measured], series.converted(table["mean"])[rows]]),
        np.concatenate([np.nan_to_num(spread.sd[measured]), series.converted(table["sd"])[rows]]),
        len(series),
    )
    return replace(Spread.filled(len(series)), n=n, mean=mean, sd=sd)


def _failures(table: pd.DataFrame, rows: Counts, series: Series) -> tuple[Values, pd.Categorical]:
    """Each series' failed trials, and their commonest cause."""
    names = categories.names(table["note"])
    pairs, times = np.unique(
        series.of_row[rows].astype(int) * len(names) + categories.codes(table["note"])[rows],
        return_counts=True,
    )
    pairs = pairs[np.argsort(times, kind="stable")]
    own = np.bincount(series.of_row[rows], None, len(series))
    cause = np.full(len(series), len(names))
    cause[pairs // len(names)] = pairs % len(names)

    bare = np.flatnonzero(~series.has_metric)
    bare_of_test = np.full(len(series), -1)
    bare_of_test[series.test[bare]] = bare
    whole = np.where(series.has_metric, bare_of_test[series.test], -1)
    shared = np.where(whole < 0, 0, own[whole])
    cause = np.where(shared > own, cause[whole], cause)
    return (own + shared).astype(float), categories.from_codes(cause, [*names, ""])
