"""Which losses are new, and the acknowledgements in the store that silence them."""

import json
from collections import defaultdict
from datetime import datetime, timezone
from typing import Any

import numpy as np

from shakedown.errors import InputError
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.history.traces import Change, Trace, iso
from shakedown.postprocess.store import Store, files
from shakedown.postprocess.table import SERIES
from shakedown.postprocess.times import parse_time

#: Later runs can move a step's date by this many runs, and it is still the same step.
_SAME_WITHIN_RUNS = 2

Loss = dict[str, Any]


def settle(traces: list[Trace], rules: Rules, store: Store, since: str | None) -> None:
    """Give every loss its status."""
    try:
        # ISO times in one zone sort as text.
        start = parse_time(since).isoformat(timespec="seconds") if since else ""
    except ValueError as error:
        raise InputError(f"--since {since!r} {error}") from error
    known = _read(store)
    for trace in traces:
        own = known[tuple(vars(trace.timeline.name)[column] for column in SERIES)]
        for change, position in zip(trace.changes, trace.positions, strict=True):
            if trace.loss_ratio(change.before, change.after) <= 1 - rules.margin:
                change.reason = _excuse(trace, change, position, own, rules.margin)
                change.status = _status(trace, change, start, rules.margin)
        if (failed := trace.timeline.failing_since) is not None:
            trace.failing = _of_moment("failure", iso(failed), own, start)
        elif rules.strict and trace.in_control is False and trace.limits:
            latest = trace.loss_ratio(sum(trace.limits) / 2, trace.timeline.values[-1])
            if latest <= 1 - rules.margin:
                trace.outside = _of_moment("run", iso(trace.timeline.times[-1]), own, start)


def _status(trace: Trace, change: Change, start: str, margin: float) -> str:
    if trace.loss_ratio(change.before, trace.fitted[-1]) > 1 - margin / 2:
        return "recovered"
    if change.reason is not None:
        return "acknowledged"
    return "new" if (change.until or change.time) >= start else "old"


def _excuse(
    trace: Trace, change: Change, position: int, own: list[Loss], margin: float
) -> str | None:
    """The reason given for this loss, unless it has grown by a margin since."""
    times = trace.timeline.times
    near = np.clip([position - _SAME_WITHIN_RUNS, position + _SAME_WITHIN_RUNS], 0, len(times) - 1)
    first = min(iso(times[near[0]]), change.time_earliest)
    last = max(iso(times[near[1]]), change.time_latest)
    for loss in reversed(own):
        same = loss["kind"] != "failure" and first <= loss["time"] <= last
        if same and trace.loss_ratio(loss["level"], change.after) > 1 - margin:
            return str(loss["reason"])
    return None


def _of_moment(kind: str, time: str, own: list[Loss], start: str) -> str:
    if any((loss["kind"], loss["time"]) == (kind, time) for loss in own):
        return "acknowledged"
    return "new" if time >= start else "old"


def acknowledge(traces: list[Trace], store: Store, reason: str, event: int | None) -> int:
    """Silence the new losses, or those of one event. Returns how many that was."""
    losses = []
    for trace in traces:
        line = trace.timeline
        found: list[tuple[str, str, float | None]] = [
            (change.kind, change.time, change.after)
            for change in trace.changes
            if change.status == "new" and event in (None, change.event)
        ]
        if event is None and trace.failing == "new" and line.failing_since is not None:
            found.append(("failure", iso(line.failing_since), None))
        if event is None and trace.outside == "new":
            found.append(("run", iso(line.times[-1]), float(line.values[-1])))
        series = {column: vars(line.name)[column] for column in SERIES}
        losses += [{**series, "kind": k, "time": time, "level": level} for k, time, level in found]
    if not losses:
        where = "" if event is None else f" in event {event}"
        raise InputError(f"there is no new loss{where} to acknowledge; see `shakedown history`")
    now = datetime.now(timezone.utc).isoformat(timespec="microseconds")
    content = json.dumps({"time": now, "reason": reason, "losses": losses}, indent=1)
    files.write(store.root / "acknowledgements", content.encode(), "json")
    return len(losses)


def _read(store: Store) -> dict[tuple[Any, ...], list[Loss]]:
    stored = (json.loads(files.read(f)) for f in files.listing(store.root / "acknowledgements"))
    known = defaultdict(list)
    for each in sorted(stored, key=lambda each: each["time"]):
        for loss in each["losses"]:
            known[tuple(loss[name] for name in SERIES)].append({**loss, "reason": each["reason"]})
    return known
