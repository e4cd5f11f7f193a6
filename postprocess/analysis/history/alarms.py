"""Which losses are new, and which have been acknowledged or have recovered."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from shakedown.errors import InputError
from shakedown.postprocess.analysis.history.traces import Change, Trace, iso
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.stored import AcknowledgedLoss
from shakedown.postprocess.model.times import parse_option

#: Later runs can move a step's date by this many runs, and it is still the same step.
_SAME_WITHIN_RUNS = 2


def settle(
    traces: list[Trace], rules: Rules, acknowledged: Sequence[AcknowledgedLoss], since: str | None
) -> None:
    """Give every loss its status."""
    # ISO times in one zone sort as text.
    start = parse_option("--since", since).isoformat(timespec="seconds") if since else ""
    by_series = defaultdict(list)
    for loss in acknowledged:
        by_series[loss.series].append(loss)
    for trace in traces:
        accepted = by_series[trace.timeline.name.key]
        for change, position in zip(trace.changes, trace.positions, strict=True):
            if trace.loss_ratio(change.before, change.after) <= 1 - rules.margin:
                change.reason = _acknowledged_reason(
                    trace, change, position, accepted, rules.margin
                )
                change.status = _status(trace, change, start, rules.margin)
        if (failed := trace.timeline.failing_since) is not None:
            trace.failing = _of_moment("failure", iso(failed), accepted, start)
        elif rules.strict and trace.in_control is False and trace.limits:
            latest = trace.loss_ratio(sum(trace.limits) / 2, trace.timeline.values[-1])
            if latest <= 1 - rules.margin:
                trace.outside = _of_moment("run", iso(trace.timeline.times[-1]), accepted, start)


def _status(trace: Trace, change: Change, start: str, margin: float) -> str:
    if trace.loss_ratio(change.before, trace.fitted[-1]) > 1 - margin / 2:
        return "recovered"
    if change.reason is not None:
        return "acknowledged"
    return "new" if (change.until or change.time) >= start else "old"


def _acknowledged_reason(
    trace: Trace, change: Change, position: int, accepted: list[AcknowledgedLoss], margin: float
) -> str | None:
    """The reason given for this loss, unless it has grown by a margin since."""
    times = trace.timeline.times
    near = np.clip([position - _SAME_WITHIN_RUNS, position + _SAME_WITHIN_RUNS], 0, len(times) - 1)
    first = min(iso(times[near[0]]), change.time_earliest)
    last = max(iso(times[near[1]]), change.time_latest)
    for loss in reversed(accepted):
        if loss.level is None or not first <= loss.time <= last:
            continue
        if trace.loss_ratio(loss.level, change.after) > 1 - margin:
            return loss.reason
    return None


def _of_moment(kind: str, time: str, accepted: list[AcknowledgedLoss], start: str) -> str:
    if any((loss.kind, loss.time) == (kind, time) for loss in accepted):
        return "acknowledged"
    return "new" if time >= start else "old"


def new_losses(traces: list[Trace], reason: str, event: int | None) -> list[AcknowledgedLoss]:
    """All of them, or those of one event, ready to be acknowledged."""
    losses = []
    for trace in traces:
        line = trace.timeline
        moments: list[tuple[str, str, float | None]] = [
            (change.kind, change.time, change.after)
            for change in trace.changes
            if change.status == "new" and event in (None, change.event)
        ]
        if event is None and trace.failing == "new" and line.failing_since is not None:
            moments.append(("failure", iso(line.failing_since), None))
        if event is None and trace.outside == "new":
            moments.append(("run", iso(line.times[-1]), float(line.values[-1])))
        losses += [AcknowledgedLoss(line.name.key, *loss, reason) for loss in moments]
    if not losses:
        where = "" if event is None else f" in event {event}"
        raise InputError(f"there is no new loss{where} to acknowledge; see `shakedown history`")
    return losses
