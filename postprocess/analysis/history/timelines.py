"""From the table to one value for each run of each series."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shakedown.errors import InputError
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.runs import order_by_run
from shakedown.postprocess.model.series import Series, SeriesName, find_series, names_of
from shakedown.postprocess.model.table import FAIL, take, utc
from shakedown.postprocess.model.times import Times
from shakedown.postprocess.stats import levels
from shakedown.postprocess.stats.arrays import Counts, Mask, Values
from shakedown.text import count

log = logging.getLogger(__name__)

#: Rows with no run that go on for longer without a pause are a test that is run all the time.
_LONGEST_RUN = np.timedelta64(12, "h")


@dataclass(frozen=True)
class Timeline:
    name: SeriesName
    #: For each run that gave a value, oldest first.
    times: Times
    values: Values
    runs: NDArray[np.object_]
    labels: NDArray[np.object_]
    #: When the test began to fail every trial, if it has since it last passed, and why.
    failing_since: np.datetime64 | None
    cause: str


def timelines(table: pd.DataFrame, rules: Rules) -> Iterator[Timeline]:
    table = _dated(table)
    rules.check_metrics(list(table["metric"].unique()))
    series = find_series(table, "", rules)
    values = np.fmax(series.converted(table["value"]), series.converted(table["mean"]))
    rows, begins = _by_run(table, np.flatnonzero(~np.isnan(values)), series)
    starts = np.flatnonzero(begins)
    sizes, firsts = np.diff(starts, append=len(rows)), rows[starts]
    scale = np.abs(values[firsts])
    means = levels.of_groups(values[rows], sizes, scale)[0].mean
    times = np.minimum.reduceat(utc(table)[rows], starts) if len(rows) else utc(table)[:0]
    order = np.lexsort([times, series.of_row[firsts]])
    ends = np.cumsum(np.bincount(series.of_row[firsts], minlength=len(series)))
    runs, labels = (np.asarray(table[name].array.take(firsts)) for name in ("run", "label"))

    failures = _failures(table, series)
    measured = np.bincount(series.test, series.has_metric) > 0
    for index, (name, in_time) in enumerate(
        zip(names_of(series), np.split(order, ends), strict=False)
    ):
        if name.metric or not measured[series.test[index]]:
            since, cause = failures.get(index, (None, ""))
            yield Timeline(
                name, times[in_time], means[in_time], runs[in_time], labels[in_time], since, cause
            )


def _dated(table: pd.DataFrame) -> pd.DataFrame:
    dated = table["time"].notna().to_numpy()
    if not dated.any():
        raise InputError("a history needs times, and no row has one; add a `time` column")
    if not dated.all():
        log.warning("left out of the history: %s with no time", count((~dated).sum(), "row"))
    return table if dated.all() else take(table, dated)


def _by_run(table: pd.DataFrame, rows: Counts, series: Series) -> tuple[Counts, Mask]:
    rows, begins = order_by_run(table, rows, series.of_row[rows])
    if not len(rows):
        return rows, begins
    times, starts = utc(table)[rows], np.flatnonzero(begins)
    lasted = np.maximum.reduceat(times, starts) - np.minimum.reduceat(times, starts)
    endless = (lasted > _LONGEST_RUN)[np.cumsum(begins) - 1]
    endless &= ~categories.lookup(table["run"], bool)[rows]
    hours = times.astype("datetime64[h]")
    begins[1:] |= endless[1:] & (hours[1:] != hours[:-1])
    return rows, begins


def _failures(table: pd.DataFrame, series: Series) -> dict[int, tuple[np.datetime64, str]]:
    """The series that once passed, and whose latest run gave nothing but failures."""
    failing = categories.lookup(table["result"], FAIL.__eq__)
    if not failing.any():
        return {}
    times = utc(table).view(np.int64)
    passed = np.flatnonzero(~failing)
    passed = passed[np.argsort(times[passed], kind="stable")]
    last_pass = np.full(len(series), -1)
    last_pass[series.of_row[passed]] = passed
    failed = np.flatnonzero(failing)
    failed = failed[np.argsort(times[failed], kind="stable")]
    tests = series.test[series.of_row[failed]]
    by_test = pd.Series(failed).groupby(tests).indices

    failures, bare = {}, ~series.has_metric
    for index in np.flatnonzero((last_pass >= 0) & np.isin(series.test, tests)).tolist():
        relevant = failed[by_test[series.test[index]]]
        relevant = relevant[(series.of_row[relevant] == index) | bare[series.of_row[relevant]]]
        relevant = np.append(last_pass[index], relevant[times[relevant] > times[last_pass[index]]])
        # A failed trial in the run of the last pass is no failed run.
        rows, begins = order_by_run(table, relevant, 0 * relevant)
        run = np.cumsum(begins)
        if len(later := rows[run != run[rows == relevant[0]]]):
            first = later[times[later].argmin()]
            failures[index] = utc(table)[first], str(table["note"].iloc[first])
    return failures
