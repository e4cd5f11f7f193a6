"""What a run has done so far."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from shakedown.job.collect import busy_span
from shakedown.job.queue_state import QueueState
from shakedown.postprocess.model.stored import NotMeasured
from shakedown.record import Allocation
from shakedown.runner.backlog import Backlog
from shakedown.runner.session import Job


@dataclass
class Outcome:
    run: str
    store: Path
    directory: Path
    backlog: Backlog = field(default_factory=Backlog)
    allocations: list[Allocation] = field(default_factory=list)
    #: How long each allocation's nodes were at work, by its id.
    seconds: dict[str, float] = field(default_factory=dict)
    #: Summed over the jobs.
    queued_seconds: float = 0
    #: The nodes that each allocation had to run on, by its id; empty for any.
    pinned_to: dict[str, str] = field(default_factory=dict)
    skipped: list[Job] = field(default_factory=list)
    #: Allocations that were asked for by name, as by --like, and could not be had.
    unmet: list[str] = field(default_factory=list)
    not_measured: list[NotMeasured] = field(default_factory=list)
    #: The trials that tests with some results lack, because they hung or the time ran out.
    cut_short: list[NotMeasured] = field(default_factory=list)
    #: What could not be done for an ordinary test, or was odd about it.
    remarks: list[str] = field(default_factory=list)
    #: What kept the run from completing, other than failed trials.
    errors: list[str] = field(default_factory=list)

    @property
    def node_hours(self) -> float:
        return sum(job.nodes * self.seconds.get(job.id, 0) for job in self.allocations) / 3600

    def add(self, job: Job, record: Allocation) -> None:
        began, ended = busy_span(job.stage)
        self.allocations.append(record)
        self.seconds[record.id] = ended - began
        self.queued_seconds += max(0, began - (QueueState.load(job.stage).submitted or began))
        self.remarks += job.plan.warnings if job.plan.is_ordinary else []
        self.pinned_to[record.id] = job.plan.nodelist
        self.backlog.note_done(replace(record, nodes=job.spec.nodes), job.plan.nodelist)
