"""A history as data, and as tables for people."""

from dataclasses import asdict
from typing import Any

import numpy as np

from shakedown.postprocess.history import History
from shakedown.postprocess.history.events import Event
from shakedown.postprocess.history.traces import Change, Trace, iso
from shakedown.postprocess.panel import Panel, left_out
from shakedown.postprocess.render.wording import Names, change_line
from shakedown.postprocess.stats.arrays import Values
from shakedown.text import count, figure, some

_BARS, _SPARK_WIDTH = "▁▂▃▄▅▆▇█", 20
_FEW_SERIES, _FEW_EVENTS, _FEW_FACTS = 25, 10, 4


def document(history: History) -> dict[str, Any]:
    events = [asdict(event) for event in history.events]
    for change in (change for event in events for change in event["environment_changes"] or []):
        del change["candidate"]
    return {
        "answer": answer(history),
        "failed": bool(history.alarming),
        "events": events,
        "series": list(map(_describe, history.traces)),
    }


def _describe(trace: Trace) -> dict[str, Any]:
    line, (low, high) = trace.timeline, trace.limits or (None, None)
    return {
        **vars(line.name),
        "runs": len(line.values),
        "strays": int(trace.strays.sum()),
        "latest": float(line.values[-1]) if len(line.values) else None,
        "latest_time": iso(line.times[-1]) if len(line.values) else None,
        "lower_limit": low,
        "upper_limit": high,
        "in_control": trace.in_control,
        "failing_since": None if line.failing_since is None else iso(line.failing_since),
        "alarm": trace.alarms,
        "changes": [vars(change) for change in trace.changes],
    }


def answer(history: History) -> str:
    traces = history.traces
    total, outside = count(len(traces), "series"), sum(t.in_control is False for t in traces)
    if history.alarming:
        return f"Action needed: a new loss in {len(history.alarming):,} of {total}."
    line = f"No new loss in {total}"
    if outside:
        line += f"; the latest run of {outside:,} is outside its limits"
    if young := sum(t.in_control is None for t in traces if t.timeline.name.metric):
        line += f"; {young:,} with too few runs for limits"
    return f"{line}."


def sparkline(values: Values) -> str:
    """Its height is at least a tenth of the level, so that mere noise looks flat."""
    if len(values) > _SPARK_WIDTH:
        parts = np.array_split(values[:-1], _SPARK_WIDTH - 1)
        values = np.array([*map(np.median, parts), values[-1]])
    if not len(values):
        return ""
    height = max(np.ptp(values), 0.1 * np.abs(values).mean()) or 1
    shares = (values - (values.min() + values.max()) / 2) / height + 0.5
    return "".join(_BARS[min(int(share * len(_BARS)), len(_BARS) - 1)] for share in shares)


def panels(history: History, show_all: bool) -> list[Panel]:
    names = history.names
    traces = history.traces if show_all else history.traces[:_FEW_SERIES]
    rows = [
        [
            *names.series(trace.timeline.name),
            f"{len(trace.timeline.values):,}",
            sparkline(trace.timeline.values),
            figure(trace.timeline.values[-1]) if len(trace.timeline.values) else "",
            "failing"
            if trace.failing
            else {True: "inside", False: "OUTSIDE", None: "too few"}[trace.in_control],
        ]
        for trace in traces
    ]
    headings = ["test", "nodes", "metric", "runs", "history", "latest", "limits"]
    title = "History" + (f" on {names.only_place}" if names.only_place else "")
    hidden = left_out(len(history.traces) - len(traces), "series").strip()
    found = [Panel(title, headings, rows, 3, hidden), _changes(traces, names)]
    return [p for p in (*found, _events(history.events, show_all)) if p.rows]


def _changes(traces: list[Trace], names: Names) -> Panel:
    rows = []
    reasons: dict[str, None] = {}
    for trace in traces:
        line = trace.timeline
        if line.failing_since is not None:
            when = iso(line.failing_since)[:10]
            cells = [f"fails {when}", "", "", "", trace.failing or ""]
            rows.append([*names.series(line.name), *cells])
            reasons[f"{names.test(line.name)} fails: {line.cause or 'no cause recorded'}."] = None
        rows += [[*names.series(line.name), *_cells(change)] for change in trace.changes]
        reasons |= {f"Acknowledged: {c.reason}.": None for c in trace.changes if c.reason}
    headings = ["test", "nodes", "metric", "what", "level", "change", "p", "loss"]
    return Panel("Steps and drifts", headings, rows, 4, " ".join(reasons), ["level"])


def _cells(change: Change) -> list[str]:
    size = ""
    if change.change_pct is not None:
        reach = ((change.change_pct_high or 0) - (change.change_pct_low or 0)) / 2
        size = f"{change.change_pct:+.1f}% ±{reach:.1f}"
    return [
        f"{change.kind} {change.time[:10]}" + (f" to {change.until[:10]}" if change.until else ""),
        f"{figure(change.before)} to {figure(change.after)}",
        size,
        f"{change.p_value:.1g}" if change.p_value >= 1e-6 else "<1e-6",
        change.status or "",
    ]


def _events(events: list[Event], show_all: bool) -> Panel:
    largest = sorted(events, key=lambda event: (-event.losses, -event.series))
    shown = events if show_all else sorted(largest[:_FEW_EVENTS], key=lambda event: event.number)
    several = len({(event.site, event.system) for event in events}) > 1
    rows = []
    for event in shown:
        changes = event.environment_changes
        facts = [change_line(change, False) for change in changes or []]
        rows.append(
            [
                *(str(event.number), event.time[:10]),
                ":".join(filter(None, (event.site, event.system))) if several else "",
                *(f"{event.series:,}", f"{event.losses:,}"),
                some(dict.fromkeys(test.partition(" %")[0] for test in event.tests), 3),
                some(facts, len(facts) if show_all else _FEW_FACTS)
                or ("not known" if changes is None else "nothing"),
            ]
        )
    changed = "what changed on the nodes"
    headings = ["event", "date", "system", "series", "losses", "tests", changed]
    hidden = left_out(len(events) - len(shown), "event").strip()
    return Panel("Steps that came together", headings, rows, 0, hidden, ["tests", changed])
