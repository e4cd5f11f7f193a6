"""The history of every series in a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from shakedown.postprocess.analysis.history import alarms, events
from shakedown.postprocess.analysis.history.dates import Calendar, FutureRun, dated
from shakedown.postprocess.analysis.history.events import Event
from shakedown.postprocess.analysis.history.timelines import timelines
from shakedown.postprocess.analysis.history.traces import Trace, follow
from shakedown.postprocess.model.impossible import as_failures
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.selection import select
from shakedown.postprocess.model.sizes import merge_close_sizes
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.model.stored import AcknowledgedLoss
from shakedown.postprocess.model.table import Results, utc


@dataclass(frozen=True)
class History:
    #: Those that raise an alarm first, then those in doubt, then the largest losses.
    traces: list[Trace]
    events: list[Event]
    #: Left out, and so not judged.
    future_runs: list[FutureRun]

    @property
    def status(self) -> Status:
        if self.future_runs:
            return Status.ACTION_NEEDED
        return Status.worst([Status.CLEAR, *(trace.status for trace in self.traces)])


def find_history(
    results: Results,
    rules: Rules,
    acknowledged: Sequence[AcknowledgedLoss],
    since: str | None = None,
    filters: Mapping[str, Sequence[str]] | None = None,
) -> History:
    """The rows that `filters` leave out still show which runs a series has missed."""
    results, future_runs = dated(results)
    calendar = Calendar(results.table)
    results = select(results, filters or {})
    results = merge_close_sizes(results, utc(results.table))
    table = as_failures(results.table, within="run")
    traces = [
        replace(follow(timeline), has_stopped=calendar.has_stopped(timeline))
        for timeline in timelines(table, rules)
    ]
    alarms.settle(traces, rules, acknowledged, since)
    traces.sort(key=lambda trace: (list(Status).index(trace.status), trace.worst_ratio))
    return History(traces, events.group(traces, results.fingerprints), future_runs)
