"""What one series did over time, in its own unit."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtr, stdtrit

from shakedown.postprocess.analysis.history.timelines import Timeline
from shakedown.postprocess.model.direction import performance_ratio
from shakedown.postprocess.stats import change_points
from shakedown.postprocess.stats.arrays import Mask, Values

#: A long history makes the tiniest change significant. One below this is not reported.
_SMALLEST = 0.01


def iso(time: np.datetime64) -> str:
    return f"{np.datetime_as_string(time, 's')}+00:00"


@dataclass
class Change:
    """A step, or a trend (of the kind `drift`). Its fields are JSON keys: never rename one."""

    kind: str
    #: Of a step's first run, or of a trend's first and last.
    time: str
    until: str | None
    #: The period in which a step may have happened.
    time_earliest: str
    time_latest: str
    run: str
    label: str
    before: float
    after: float
    change_pct: float | None
    change_pct_low: float | None
    change_pct_high: float | None
    ratio: float | None
    p_value: float
    #: For a loss of the margin or more: `new`, `acknowledged`, `recovered` or `old`.
    status: str | None = None
    reason: str | None = None
    event: int | None = None


@dataclass
class Trace:
    timeline: Timeline
    changes: list[Change] = field(default_factory=list)
    #: The position of each change's first run.
    positions: list[int] = field(default_factory=list)
    fitted: Values = field(default_factory=lambda: np.empty(0))
    outliers: Mask = field(default_factory=lambda: np.empty(0, bool))
    limits: tuple[float, float] | None = None
    #: As a change's, for a test that has begun to fail and for a latest run outside the limits.
    failing: str | None = None
    outside: str | None = None

    @property
    def in_control(self) -> bool | None:
        if self.timeline.failing_since is not None:
            return False
        return self.limits and bool(self.limits[0] <= self.timeline.values[-1] <= self.limits[1])

    @property
    def alarms(self) -> bool:
        return "new" in (self.failing, self.outside, *(change.status for change in self.changes))

    @property
    def worst_ratio(self) -> float:
        """For sorting: a failure, the largest loss, a run outside its limits, any other change."""
        if self.failing:
            return 0
        ratios = [self.loss_ratio(change.before, change.after) for change in self.changes]
        return min([*ratios, 1 if self.in_control is False else np.inf])

    def loss_ratio(self, before: float, after: float) -> float:
        """Performance after over before. With no direction, a change either way is a loss."""
        if not before:
            factor = np.inf if after > 0 else 0.0 if after else 1.0
        else:
            factor = max(1 + (after - before) / abs(before), 0)
        better = self.timeline.name.better
        return float(performance_ratio(factor, better == "lower" if better else factor > 1))


def follow(timeline: Timeline) -> Trace:
    values, times = timeline.values, timeline.times
    if not len(values):
        return Trace(timeline)
    # A run of zero, as from a dead file system, has no logarithm.
    logged, scale = values.min() > 0, np.abs(values).mean() or 1

    def restore(levels: Values | tuple[float, ...]) -> Values:
        return np.exp(np.clip(levels, -700, 700)) if logged else np.multiply(levels, scale)

    seconds = (times - times[0]) / np.timedelta64(1, "s")
    segmentation = change_points.segment(seconds, np.log(values) if logged else values / scale)
    trace = Trace(timeline, fitted=restore(segmentation.fitted), outliers=segmentation.outliers)
    if segmentation.limits:
        trace.limits = tuple(restore(segmentation.limits).tolist())
    for point in (m for m in segmentation.changes if abs(m.after - m.before) >= _SMALLEST):
        half_width = stdtrit(point.dof, 0.975) * point.error
        levels = (point.before, point.after, point.after - half_width, point.after + half_width)
        before, after, *ends = restore(levels).tolist()
        percents = [100 * (x - before) / abs(before) if before else None for x in (after, *ends)]
        ratio = trace.loss_ratio(before, after)
        t = abs(point.after - point.before) / point.error
        trace.positions.append(point.at)
        trace.changes.append(
            Change(
                kind="step" if point.is_step else "drift",
                time=iso(times[point.at]),
                until=None if point.is_step else iso(times[point.latest]),
                time_earliest=iso(times[point.earliest - point.is_step]),
                time_latest=iso(times[point.latest]),
                run=timeline.runs[point.at],
                label=timeline.labels[point.at],
                before=before,
                after=after,
                change_pct=percents[0],
                change_pct_low=percents[1],
                change_pct_high=percents[2],
                ratio=ratio if timeline.name.better and np.isfinite(ratio) else None,
                p_value=min(1.0, float(2 * stdtr(point.dof, -t)) * point.tries),
            )
        )
    return trace
