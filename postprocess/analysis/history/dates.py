"""When each machine ran: rows whose dates cannot be used, and series that are overdue."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess.analysis.history.timelines import Timeline
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.table import Results, take, utc
from shakedown.postprocess.model.times import Times
from shakedown.postprocess.stats.arrays import Mask
from shakedown.text import count, some

log = logging.getLogger(__name__)

#: A series is regular once it has run on so many days. Its last few intervals set its pace.
_REGULAR_DAYS, _RECENT_INTERVALS = 3, 10
#: It has stopped if it missed so many runs, and this multiple of its longest interval has passed.
_MISSED_RUNS, _OVERDUE = 2, 1.5


@dataclass(frozen=True)
class FutureRun:
    """Its fields are JSON keys: never rename one."""

    label: str
    run: str
    date: str


def dated(results: Results) -> tuple[Results, list[FutureRun]]:
    """The rows that have a place in time, and the runs of a machine whose clock was wrong."""
    has_time = results.table["time"].notna().to_numpy()
    if not has_time.any():
        raise InputError("a history needs times, and no row has one; add a `time` column")
    if not has_time.all():
        log.warning("left out of the history: %s with no time", count((~has_time).sum(), "row"))
        results = results.where(has_time)
    if not (future := _in_the_future(results.table)).any():
        return results, []
    rows = take(results.table, future)
    rows = rows.assign(date=rows["time"].dt.strftime("%Y-%m-%d"))[["label", "run", "date"]]
    runs = [FutureRun(*run) for run in rows.drop_duplicates(["label", "run"]).to_numpy().tolist()]
    log.warning(
        "left out of the history, being dated in the future: %s; correct the dates, or use "
        "`shakedown labels withdraw`",
        some(f"{run.run or run.label} ({run.date})" for run in runs),
    )
    return results.where(~future), runs


def _in_the_future(table: pd.DataFrame) -> Mask:
    """After tomorrow, and cut off from the runs before: a clock that is always fast hides none."""
    days = utc(table).astype("datetime64[D]")
    tomorrow = np.datetime64("now", "D") + 1
    if days.max() <= tomorrow:
        return np.zeros(len(days), bool)
    distinct = np.unique(days)
    gaps = np.diff(distinct).astype(int)
    jumps = np.flatnonzero((distinct[1:] > tomorrow) & (gaps > 2 * np.median(np.append(gaps, 1))))
    return np.asarray(days > distinct[jumps[0] if len(jumps) else -1])


class Calendar:
    """The start of every run on each machine."""

    def __init__(self, table: pd.DataFrame) -> None:
        # A perflog names no runs; there, a day stands for one.
        jobs = table.assign(day=table["time"].dt.floor("D").where(table["run"] == ""))
        runs, first = categories.number_groups(jobs, ["site", "system", "run", "day"])
        starts = pd.Series(utc(table)).groupby(runs).min().to_numpy()
        machines = table[["site", "system"]].iloc[first].astype(str)
        self._starts: dict[object, Times] = {
            machine: np.sort(starts[own])
            for machine, own in machines.groupby(["site", "system"]).indices.items()
        }

    def has_stopped(self, timeline: Timeline) -> bool:
        """The series ran regularly, and the machine has since gone on without it."""
        times = timeline.attempts.times
        starts = self._starts[timeline.name.site, timeline.name.system]
        if not len(times) or np.count_nonzero(starts > times[-1]) < _MISSED_RUNS:
            return False
        if len(np.unique(times.astype("datetime64[D]"))) < _REGULAR_DAYS:
            return False
        longest = np.diff(times)[-_RECENT_INTERVALS:].max()
        return bool((starts[-1] - times[-1]) / longest > _OVERDUE)
