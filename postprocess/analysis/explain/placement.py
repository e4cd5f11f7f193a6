"""Whether the slow trials share a node."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from statistics import median

import numpy as np

from shakedown.nodelists import expand, fold
from shakedown.postprocess.analysis.explain.trials import TrialEvidence

#: The slow jobs must lie this many standard deviations beyond the others.
_APART = 3
_MAD_TO_SD = 1.4826


class Pattern(Enum):
    """The values are those of the JSON key `pattern`: never change one."""

    #: Every slow job had these nodes, and no other job did.
    SHARED = "shared"
    #: Every slow job had one of these nodes, and no other job did.
    SEVERAL = "several"
    #: The slow jobs' nodes were also in jobs that were not slow.
    INTERMITTENT = "intermittent"
    #: Every job was slow, and all had these nodes.
    UNTOLD = "untold"
    #: Every job was slow, and no node was in all.
    EVERYWHERE = "everywhere"
    #: Every job was slow, but its interleaved trials of the baseline were not.
    SAME_JOBS = "same-jobs"
    NONE_SLOW = "none-slow"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Placement:
    """Its fields are JSON keys: never rename one."""

    pattern: Pattern
    nodelist: str = ""
    slow_jobs: int = 0
    other_jobs: int = 0
    #: Whether those others are also a margin slower than the baseline.
    others_lost: bool = False


@dataclass(frozen=True)
class _Job:
    nodes: frozenset[str]
    #: Logarithms of the values, turned so that higher is worse.
    costs: list[float]
    has_failure: bool

    @property
    def cost(self) -> float:
        return math.inf if self.has_failure else median(self.costs)


def placement(
    before: Sequence[TrialEvidence], after: Sequence[TrialEvidence], better: str, margin: float
) -> Placement:
    baseline = [job for job in _jobs(before, better) if not job.has_failure]
    jobs = sorted((job for job in _jobs(after, better) if job.nodes), key=lambda job: job.cost)
    if not jobs:
        return Placement(Pattern.UNKNOWN)
    least_loss = -math.log1p(-margin)
    passed = [job.cost for job in baseline or jobs if not job.has_failure]
    # With no baseline, the quicker half sets the standard.
    usual = (median(passed) if baseline else passed[(len(passed) - 1) // 2]) if passed else 0
    slow_from = usual + least_loss
    within = [abs(c - median(j.costs)) for j in (*baseline, *jobs) for c in j.costs if j.costs[1:]]
    noise = max(_MAD_TO_SD * median(within or [0]), _spread(baseline))

    if split := _split(jobs, slow_from, max(least_loss, _APART * noise)):
        others_lost = bool(baseline) and median(job.cost for job in jobs[:split]) >= slow_from
        return _of_slow_jobs(jobs[split:], jobs[:split], others_lost)
    if median(job.cost for job in jobs) < slow_from:
        return Placement(Pattern.NONE_SLOW, other_jobs=len(jobs))
    of_baseline = {(trial.run, trial.allocation) for trial in before if trial.allocation}
    if all((trial.run, trial.allocation) in of_baseline for trial in after):
        return Placement(Pattern.SAME_JOBS, slow_jobs=len(jobs))
    common = frozenset.intersection(*(job.nodes for job in jobs))
    if common:
        return Placement(Pattern.UNTOLD, fold(common), len(jobs))
    return Placement(Pattern.EVERYWHERE, slow_jobs=len(jobs))


def _jobs(trials: Sequence[TrialEvidence], better: str) -> list[_Job]:
    by_job = defaultdict(list)
    for trial in trials:
        by_job[trial.job].append(trial)
    sign, jobs = {"lower": 1, "higher": -1}.get(better, 0), []
    for own in by_job.values():
        costs = [sign * math.log(t.value) for t in own if t.value is not None and t.value > 0]
        # A test with no metric is never slow, but its passes still clear their nodes.
        costs += [0.0 for trial in own if trial.value is None and not trial.has_failed]
        has_failure = any(trial.has_failed for trial in own)
        if costs or has_failure:
            jobs.append(_Job(frozenset(expand(own[0].nodelist)), costs, has_failure))
    return jobs


def _spread(jobs: Sequence[_Job]) -> float:
    costs = np.array([job.cost for job in jobs])
    return _MAD_TO_SD * float(np.median(np.abs(costs - np.median(costs)))) if jobs else 0


def _split(jobs: Sequence[_Job], slow_from: float, least_gap: float) -> int:
    """Of jobs in order of cost, the first above the widest clear gap; 0 if there is none."""
    gaps = {
        index: jobs[index].cost - jobs[index - 1].cost
        for index in range(1, len(jobs))
        if jobs[index].cost >= slow_from and not jobs[index - 1].has_failure
    }
    widest = max(gaps, key=gaps.__getitem__, default=0)
    is_clear = widest and gaps[widest] >= max(least_gap, _APART * _spread(jobs[:widest]))
    return widest if is_clear else 0


def _of_slow_jobs(slow: Sequence[_Job], others: Sequence[_Job], others_lost: bool) -> Placement:
    cleared = frozenset().union(*(job.nodes for job in others))
    suspects = [job.nodes - cleared for job in slow]
    if common := frozenset.intersection(*suspects):
        pattern, nodes = Pattern.SHARED, common
    elif all(suspects):
        pattern, nodes = Pattern.SEVERAL, frozenset.union(*suspects)
    else:
        pattern, nodes = Pattern.INTERMITTENT, frozenset()
    return Placement(pattern, fold(nodes), len(slow), len(others), others_lost)
