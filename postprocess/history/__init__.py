"""Each series over time: its steps and drifts, the events that they form, and what alarms."""

import logging
from dataclasses import dataclass

from shakedown.errors import InputError
from shakedown.postprocess import categories
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.history import alarms, events
from shakedown.postprocess.history.events import Event
from shakedown.postprocess.history.runs import timelines
from shakedown.postprocess.history.traces import Trace, follow
from shakedown.postprocess.render.wording import Names
from shakedown.postprocess.store import Store
from shakedown.postprocess.table import Results

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class History:
    #: Those that alarm first, then the largest losses.
    traces: list[Trace]
    events: list[Event]
    names: Names

    @property
    def alarming(self) -> list[Trace]:
        return [trace for trace in self.traces if trace.alarms]


def of_whole_store(store: Store) -> Results:
    """Interleaved trials are an experiment with several patch sets, not the machine's history."""
    results = store.everything()
    paired = categories.lookup(results.table["pair"], bool)
    if paired.all():
        held = "only interleaved runs; name one of their labels" if len(paired) else "nothing"
        raise InputError(f"the store {store.root} holds {held}; or name a path, or another --store")
    if paired.any():
        log.warning("interleaved runs are left out; name a label to see its history")
    return results.where(~paired)


def find_history(results: Results, rules: Rules, store: Store, since: str | None = None) -> History:
    traces = [follow(timeline) for timeline in timelines(results.table, rules)]
    alarms.settle(traces, rules, store, since)
    traces.sort(key=lambda trace: (not trace.alarms, trace.worst_ratio))
    return History(traces, events.group(traces, results.fingerprints), Names(results.table))
