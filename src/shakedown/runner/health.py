"""What the health checks need to know of a run, and of the runs before it."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from shakedown.job.health import limits
from shakedown.job.inspection import HEALTH, Stated
from shakedown.job.plan import Plan
from shakedown.postprocess.model.stored import TEST_KEY
from shakedown.postprocess.model.table import conform
from shakedown.postprocess.store import Store
from shakedown.record import Allocation
from shakedown.runner import retest
from shakedown.runner.request import RunRequest
from shakedown.runner.session import Job

#: The store finds a test's files by its node count, and an earlier job may have been far larger.
_MAX_NODES = 20_000


def with_coverage(request: RunRequest) -> RunRequest:
    """A job on every node of a busy machine waits for days, so it has to be asked for."""
    selection, options = {*request.suites, *request.codes}, request.spec.scheduler
    # Where nothing else is selected, the sizes can only be meant for the health checks.
    is_sized = bool(request.scales) and selection == {HEALTH}
    is_wanted = HEALTH in selection or bool(options.reservation or options.nodelist)
    health = replace(request.spec.health, every_node=is_wanted and not is_sized)
    return replace(request, spec=replace(request.spec, health=health))


def _is_resized(plan: Plan) -> bool:
    return bool(plan.inspection and plan.asked and plan.asked.nodes != plan.nodes)


def at_present_sizes(request: RunRequest, planned: list[Job]) -> tuple[RunRequest, list[Job]]:
    """As if the repeated jobs had the nodes that they now get. A window often ends with fewer."""
    sizes = {job.spec.key: job.plan.nodes for job in planned if _is_resized(job.plan)}
    if not sizes:
        return request, planned
    jobs = (replace(job, nodes=sizes.get(job.key, job.nodes)) for job in request.spec.jobs or [])
    as_planned = [
        replace(job, plan=replace(job.plan, asked=None)) if _is_resized(job.plan) else job
        for job in planned
    ]
    return request.only(list(dict.fromkeys(jobs))), as_planned


def replace_resized(
    request: RunRequest, planned: Sequence[Job], measured: Sequence[Allocation], store: Store
) -> None:
    """In a retest, a pass without the nodes that have been drained replaces their failure."""
    records = {record.key: record for record in measured}
    as_before = [
        replace(records[job.plan.key], nodes=job.spec.nodes)
        for job in planned
        if _is_resized(job.plan) and job.plan.key in records
    ]
    retest.replace_earlier(request, as_before, store)


def with_earlier_limits(request: RunRequest, planned: Sequence[Job], store: Store) -> RunRequest:
    plans = [job.plan for job in planned if not job.plan.skip_reason]
    earlier = {
        f"{plan.system}:{plan.partition}": _last_limits(plan, store)
        for plan in plans
        if plan.inspection and "limits" in plan.inspection.steps
    }
    health = replace(request.spec.health, limits=earlier)
    return replace(request, spec=replace(request.spec, health=health))


def _last_limits(plan: Plan, store: Store) -> list[Stated]:
    """Of a job of any size."""
    sizes = range(1, max(_MAX_NODES, plan.usable_nodes) + 1)
    keys = [(plan.system, plan.partition, plan.environ, plan.test, nodes) for nodes in sizes]
    states = store.last_passed(conform(pd.DataFrame(keys, columns=TEST_KEY)))
    return limits.lowest((s.facts for s in states), f"in run {states[0].run}") if states else []
