"""A history: each series as a sparkline, its change points and trends, and the events."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from shakedown.postprocess.analysis.history.events import Event
from shakedown.postprocess.analysis.history.history import History
from shakedown.postprocess.analysis.history.traces import Change, Trace, iso
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.stats.arrays import Values
from shakedown.postprocess.views import changes, columns
from shakedown.postprocess.views.history_answer import headline
from shakedown.postprocess.views.names import Names
from shakedown.postprocess.views.view import Label, Table, View, omitted
from shakedown.testname import base_name
from shakedown.text import four_digits, some

_BARS, _SPARK_WIDTH = "▁▂▃▄▅▆▇█", 20
_FEW_SERIES, _FEW_EVENTS, _FEW_FACTS = 25, 10, 4
#: People read `trend`. JSON keeps the released spelling.
KIND_NAMES = {"step": "step", "drift": "trend", "slow-runs": "slow runs"}


def view(history: History) -> View:
    blocks, document = partial(tables, history), partial(_document, history)
    return View(history.status, headline(history), blocks, document)


def names_in(history: History) -> Names:
    return Names.of([trace.timeline.name for trace in history.traces])


def _document(history: History) -> dict[str, Any]:
    events = [asdict(event) for event in history.events]
    for change in (change for event in events for change in event["environment_changes"] or []):
        del change["candidate"]
    return {
        "answer": headline(history),
        "failed": history.status is Status.ACTION_NEEDED,
        "events": events,
        "future_runs": list(map(asdict, history.future_runs)),
        "series": list(map(_describe, history.traces)),
    }


def _describe(trace: Trace) -> dict[str, Any]:
    line, (low, high) = trace.timeline, trace.limits or (None, None)
    attempts, rise = line.attempts, trace.failure_rise
    failing = trace.failing_from
    return {
        **line.name.as_dict(),
        "margin_pct": line.margin_pct,
        "runs": len(line.values),
        "strays": int(trace.outliers.sum()),
        "latest": float(line.values[-1]) if len(line.values) else None,
        "latest_time": iso(line.times[-1]) if len(line.values) else None,
        "lower_limit": low,
        "upper_limit": high,
        "in_control": trace.in_control,
        "run_again": trace.needs_another_run,
        "trials": int(attempts.trials.sum()),
        "failed_trials": int(attempts.failed.sum()),
        "failing_since": None if failing is None else iso(attempts.times[failing]),
        "failure_rise": rise
        and {
            "time": iso(attempts.times[rise.at]),
            "before_pct": 100 * rise.before,
            "after_pct": 100 * rise.after,
            "p_value": rise.p_value,
        },
        "stopped_after": iso(attempts.times[-1]) if trace.has_stopped else None,
        "alarm": trace.alarms,
        "changes": [vars(change) for change in trace.changes],
    }


def _sparkline(values: Values) -> str:
    """Its height is at least a tenth of the level, so that mere noise looks flat."""
    if len(values) > _SPARK_WIDTH:
        parts = np.array_split(values[:-1], _SPARK_WIDTH - 1)
        values = np.array([*map(np.median, parts), values[-1]])
    if not len(values):
        return ""
    height = max(np.ptp(values), 0.1 * np.abs(values).mean()) or 1
    shares = (values - (values.min() + values.max()) / 2) / height + 0.5
    return "".join(_BARS[min(int(share * len(_BARS)), len(_BARS) - 1)] for share in shares)


def tables(history: History, show_all: bool) -> Iterator[Table]:
    names, traces = names_in(history), history.traces[: None if show_all else _FEW_SERIES]
    rows = [
        [
            *names.cells(trace.timeline.name),
            len(values := trace.timeline.values),
            values,
            values[-1] if len(values) else None,
            _limits(trace),
            _failed(trace),
        ]
        for trace in traces
    ]
    headings = [*columns.SERIES, columns.number("runs"), columns.number("history", _sparkline)]
    headings += [columns.measurement("latest"), columns.status("limits")]
    headings += [columns.number("failed trials", str)]
    hidden = omitted(len(history.traces) - len(traces), "series")
    yield Table(f"History{names.on_place}", headings, rows, omitted=hidden)
    others = _changes(traces, names), _events(history.events, show_all)
    yield from (table for table in others if table.rows)


def _limits(trace: Trace) -> Label:
    if trace.failing_from is not None or trace.never_passed:
        return Label("failing", Status.UNSETTLED)
    text = {True: "inside", False: "OUTSIDE", None: "too few"}[trace.in_control]
    if trace.statuses.get("run") == "new":
        return Label(text, Status.ACTION_NEEDED)
    return Label(text, Status.UNSETTLED if trace.in_control is False else None)


def _failed(trace: Trace) -> str | None:
    attempts = trace.timeline.attempts
    failed = int(attempts.failed.sum())
    return f"{failed:,} of {int(attempts.trials.sum()):,}" if failed else None


def _loss(status: str | None) -> Label:
    return Label(status or "", Status.ACTION_NEEDED if status == "new" else None)


def _changes(traces: list[Trace], names: Names) -> Table:
    rows, footnotes = [], []
    for trace in traces:
        line, series = trace.timeline, names.cells(trace.timeline.name)
        rows += [[*series, *cells] for cells in _other_losses(trace)]
        if trace.never_passed or trace.statuses.keys() & {"failure", "failure-rate"}:
            cause = line.attempts.causes[line.attempts.failed > 0][-1] or "no cause recorded"
            footnotes.append(f"{names.test(line.name)} fails: {cause}.")
        for change in trace.changes:
            dates = change.time[:10] + (f" to {change.until[:10]}" if change.until else "")
            levels = f"{four_digits(change.before)} to {four_digits(change.after)}"
            what = f"{change.slow_runs or ''} {KIND_NAMES[change.kind]} {dates}".strip()
            rows.append([*series, what, levels, change, change.p_value, _loss(change.status)])
            footnotes += [f"Acknowledged: {change.reason}."] if change.reason else []
    headings = [*columns.SERIES, columns.text("what"), columns.text("level")]
    headings += [columns.number("change", _size), columns.number("p", _p_value)]
    headings += [columns.status("loss")]
    return Table("Change points and trends", headings, rows, list(dict.fromkeys(footnotes)))


def _other_losses(trace: Trace) -> Iterator[list[object]]:
    dates = np.datetime_as_string(trace.timeline.attempts.times, "D")
    if trace.never_passed:
        yield [f"fails {dates[0]}", "never passed", None, None, _loss(None)]
    if status := trace.statuses.get("failure"):
        yield [f"fails {dates[trace.failing_from]}", None, None, None, _loss(status)]
    if (status := trace.statuses.get("failure-rate")) and (rise := trace.failure_rise):
        rates = f"{rise.before:.0%} to {rise.after:.0%} of trials"
        yield [f"fails more {dates[rise.at]}", rates, None, rise.p_value, _loss(status)]
    if status := trace.statuses.get("stopped"):
        yield [f"last ran {dates[-1]}", None, None, None, _loss(status)]


def _size(change: Change) -> str:
    if change.change_pct is None:
        return ""
    if change.change_pct_high is None or change.change_pct_low is None:
        return f"{change.change_pct:+.1f}%"
    half_width = (change.change_pct_high - change.change_pct_low) / 2
    return f"{change.change_pct:+.1f}% ±{half_width:.1f}"


def _p_value(value: float) -> str:
    return f"{value:.1g}" if value >= 1e-6 else "<1e-6"


def _events(events: list[Event], show_all: bool) -> Table:
    largest = sorted(events, key=lambda event: (-event.losses, -event.series))
    shown = events if show_all else sorted(largest[:_FEW_EVENTS], key=lambda event: event.number)
    several = len({(event.site, event.system) for event in events}) > 1
    rows = []
    for event in shown:
        facts = [changes.line(change, False) for change in event.environment_changes or []]
        no_facts = "not known" if event.environment_changes is None else "nothing"
        system = ":".join(filter(None, (event.site, event.system))) if several else None
        tests = some(dict.fromkeys(map(base_name, event.tests)), 3)
        changed = some(facts, len(facts) if show_all else _FEW_FACTS) or no_facts
        rows.append(
            [event.number, event.time[:10], system, event.series, event.losses, tests, changed]
        )
    headings = [columns.number("event"), columns.word("date"), columns.word("system")]
    headings += [columns.number("series"), columns.number("losses"), columns.text("tests")]
    headings += [columns.text("what changed on the nodes")]
    hidden = omitted(len(events) - len(shown), "event")
    return Table("Events: steps that happened together", headings, rows, omitted=hidden)
