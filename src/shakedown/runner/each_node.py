"""`run --each-node`: the same short job on every node, or on every pair of neighbours."""

import logging
import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from shakedown.errors import InputError
from shakedown.failures import NODE_DOWN, Failure, FailureKind
from shakedown.job.judging import unstarted_trial
from shakedown.job.spec import JobSpec
from shakedown.nodelists import expand, fold
from shakedown.postprocess.analysis.nodes.screening import MARGIN_PCT, screen
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.readers.record import tabulate
from shakedown.postprocess.views.view import View
from shakedown.record import Allocation
from shakedown.runner import recovery
from shakedown.runner.mode import Mode, make_up
from shakedown.runner.request import RunRequest
from shakedown.runner.run import Run
from shakedown.runner.session import Job
from shakedown.runner.survey import survey
from shakedown.terminal import say

log = logging.getLogger(__name__)

_TRIALS = 3
_DOWN = Failure(FailureKind.OTHER, NODE_DOWN)
_RESERVED = "in a reservation; name it with --reservation"


class EachNode(Mode):
    unplanned = "Nodes that seem slow are tested again."

    def __init__(self, rounds: int) -> None:
        """`rounds` is the most allocations that a node gets, if it seems slow."""
        self._rounds = rounds

    def adjust(self, request: RunRequest) -> RunRequest:
        if not {"1", "2"}.issuperset(request.scales):
            raise InputError("--each-node runs on single nodes and on pairs; give --scale 1 or 2")
        spec = replace(request.spec, each_node=True)
        return replace(request, spec=spec, trials=request.trials or _TRIALS)

    def for_dry_run(self, request: RunRequest) -> RunRequest:
        live = replace(request, spec=replace(request.spec, counts_usable_nodes=True))
        jobs = _on_every_node([job for job in survey(live) if job.plan.nodes])
        return replace(request.only(jobs), suites=(), codes=())

    def execute(self, run: Run) -> View | None:
        usable = _on_every_node(run.runnable)
        # `--resume` can screen these once they are free.
        reserved = [
            replace(job.spec, nodelist=group)
            for job in run.runnable
            for group in _groups(expand(job.plan.reserved_nodelist), job.plan.nodes)
        ]
        run.plan([*usable, *reserved])
        run.not_measured([(job, _RESERVED) for job in reserved])
        _store_absences(run)
        # With a budget, every node has its cheapest test before any has the next.
        run.round(
            sorted(usable, key=run.forecast.node_seconds) if run.budget.is_limited else usable
        )
        retested: list[str] = []
        for _ in range(self._rounds - 1):
            jobs = run.backlog.ready(_retests(run.outcome.allocations))
            if run.outcome.errors or run.must_stop or not jobs:
                break
            nodes = fold(job.nodelist for job in jobs)
            say(f"Testing again, since they seem slow: {nodes}")
            retested.append(nodes)
            run.round(jobs)
        make_up(run)
        if not retested:
            return None
        headline = f"Tested again: {fold(retested)}. `shakedown nodes` gives the verdict."
        return View(Status.CLEAR, headline, lambda _: [], lambda: {"retested": fold(retested)})


def _store_absences(run: Run) -> None:
    down = {job.plan.unusable_nodelist: job for job in run.runnable[::-1]}
    for nodelist, job in down.items():
        if nodelist:
            log.warning("%s: down or drained, and stored as never having reported", nodelist)
            absent = [_absence(job, node) for node in expand(nodelist)]
            run.store.put(tabulate(absent))
            recovery.keep_without_job(absent, run.outcome.directory)
            run.outcome.allocations += absent


def _retests(allocations: list[Allocation]) -> list[JobSpec]:
    """One more allocation of each job in which a node was slower than its peers."""
    if not (placed := [record for record in allocations if record.nodelist]):
        return []
    screening = screen(tabulate(placed), Rules(margin_pct=MARGIN_PCT), "", {})
    suspects = defaultdict(list)
    for slow in (*screening.slow, *screening.slow_pairs, *screening.retest):
        suspects[slow.partition, slow.environ, slow.test, slow.nodes].append(set(expand(slow.node)))
    jobs = {}
    for record in placed:
        key = record.partition, record.environ, record.test, record.nodes
        if any(nodes.issubset(expand(record.nodelist)) for nodes in suspects[key]):
            first, last = record.trials[0].number, record.trials[-1].number
            nodelist = ",".join(expand(record.nodelist))
            jobs[key, nodelist] = JobSpec(*key, last - first + 1, last + 1, nodelist)
    return list(jobs.values())


def _on_every_node(jobs: list[Job]) -> list[JobSpec]:
    if nameless := next((job.plan for job in jobs if not job.plan.usable_nodelist), None):
        raise InputError(
            f"--each-node needs the names of the nodes of {nameless.system}:{nameless.partition}, "
            "which its scheduler does not tell; give them with --nodelist"
        )
    return [
        replace(job.spec, nodelist=group)
        for job in jobs
        for group in _groups(expand(job.plan.usable_nodelist), job.plan.nodes)
    ]


def _groups(names: Sequence[str], size: int) -> list[str]:
    if size == 1:
        return list(names)
    if len(names) < 2:
        return []
    # A ring gives each node two partners, which tells a slow node from its partner.
    ring = zip(names, [*names[1:], names[0]], strict=True)
    return list(dict.fromkeys(",".join(sorted(pair)) for pair in ring))


def _absence(job: Job, node: str) -> Allocation:
    trials = [unstarted_trial(variant.label, 1, _DOWN) for variant in job.plan.variants]
    record = job.plan.record(node, trials, states=[])
    return replace(record, id=secrets.token_hex(6), interleaved=False)
