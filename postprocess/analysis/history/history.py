"""The history of every series in a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from shakedown.postprocess.analysis.history import alarms, events
from shakedown.postprocess.analysis.history.events import Event
from shakedown.postprocess.analysis.history.timelines import timelines
from shakedown.postprocess.analysis.history.traces import Trace, follow
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.model.stored import AcknowledgedLoss
from shakedown.postprocess.model.table import Results


@dataclass(frozen=True)
class History:
    #: Those that raise an alarm first, then the largest losses.
    traces: list[Trace]
    events: list[Event]

    @property
    def alarming(self) -> list[Trace]:
        return [trace for trace in self.traces if trace.alarms]

    @property
    def status(self) -> Status:
        return Status.ACTION_NEEDED if self.alarming else Status.CLEAR


def find_history(
    results: Results,
    rules: Rules,
    acknowledged: Sequence[AcknowledgedLoss],
    since: str | None = None,
) -> History:
    traces = [follow(timeline) for timeline in timelines(results.table, rules)]
    alarms.settle(traces, rules, acknowledged, since)
    traces.sort(key=lambda trace: (not trace.alarms, trace.worst_ratio))
    return History(traces, events.group(traces, results.fingerprints))
