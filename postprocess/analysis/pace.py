"""How long each test's jobs took, as a guide to the next."""

from statistics import fmean, median

import numpy as np
import pandas as pd

from shakedown.job.timing import USUAL_OVERHEAD_SECONDS, Pace
from shakedown.postprocess.model.diagnostics import from_cell
from shakedown.postprocess.model.table import FAIL, utc

#: The forecast follows the latest few jobs. What is taken for a hang must exceed many more.
JOBS_TO_FORECAST, JOBS_TO_BOUND = 3, 12


def paces(table: pd.DataFrame) -> dict[tuple[str, str, str, int], Pace]:
    """By partition, environment, test and node count."""
    trials = table.dropna(subset=["nodes", "trial", "time"]).sort_values("time")
    trials = trials.drop_duplicates(["allocation", "label", "trial"])
    measured = {}
    for key, rows in trials.groupby(["partition", "environ", "test", "nodes"], observed=True):
        # A job with a failure ended early, or late.
        whole = (job for _, job in rows.groupby("allocation", sort=False) if _all_passed(job))
        if jobs := list(filter(None, map(_of_job, whole)))[-JOBS_TO_BOUND:]:
            partition, environ, test, nodes = map(str, key)
            latest = jobs[-JOBS_TO_FORECAST:]
            # What every job needs anew is a fixture's run. The first one also builds.
            preparations = [job.build for job in latest]
            measured[partition, environ, test, int(nodes)] = Pace(
                source="store",
                trial=median(job.trial for job in latest),
                slowest=max(job.slowest or 0 for job in jobs),
                overhead=median(job.overhead for job in latest) + min(preparations),
                build=max(preparations) - min(preparations),
            )
    return measured


def _all_passed(job: pd.DataFrame) -> bool:
    return not (job["result"] == FAIL).any()


def _of_job(job: pd.DataFrame) -> Pace | None:
    diagnostics = list(map(from_cell, job["diagnostics"]))
    seconds = [trial.elapsed for trial in diagnostics if trial.elapsed is not None]
    # Rows from a bundle, or from format 1, tell only when each trial began.
    if not (seconds := seconds or (np.diff(utc(job)) / np.timedelta64(1, "s")).tolist()):
        return None
    gap, overhead = diagnostics[0].gap or 0, diagnostics[0].overhead
    overhead = USUAL_OVERHEAD_SECONDS if overhead is None else overhead
    preparation = diagnostics[0].preparation or 0
    return Pace("store", fmean(seconds) + gap, max(seconds), overhead, preparation)
