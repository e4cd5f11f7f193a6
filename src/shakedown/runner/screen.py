"""`run --each-node`: the same short job on every node, or on every pair of neighbours."""

import logging
import secrets
import time
from dataclasses import replace

from shakedown.allocation import Allocation, Trial
from shakedown.errors import InputError
from shakedown.harness.order import Wanted
from shakedown.nodelists import expand
from shakedown.postprocess.readers.record import tabulate
from shakedown.runner.measure import Run
from shakedown.runner.session import Job

log = logging.getLogger(__name__)

TRIALS = 3


def spread(jobs: list[Job]) -> list[Wanted]:
    return [replace(job.wanted, nodelist=group) for job in jobs for group in _groups(job)]


def _groups(job: Job) -> list[str]:
    plan = job.plan
    if not (names := expand(plan.usable_nodelist)):
        raise InputError(
            f"--each-node needs the names of the nodes of {plan.system}:{plan.partition}, which "
            "only a running Slurm tells; give them with --nodelist"
        )
    if plan.nodes == 1:
        return list(names)
    # A ring gives each node two partners, which tells a slow node from its partner.
    ring = zip(names, [*names[1:], names[0]], strict=True)
    return list(dict.fromkeys(",".join(sorted(pair)) for pair in ring))


def screen(run: Run) -> None:
    run.round(spread(run.runnable))
    down = {job.plan.unusable_nodelist: job for job in run.runnable[::-1]}
    for nodelist, job in down.items():
        if nodelist:
            log.warning("%s: down or drained, and stored as never having reported", nodelist)
            absent = [_absence(job, node) for node in expand(nodelist)]
            run.store.put(tabulate(absent))
            run.outcome.allocations += absent


def _absence(job: Job, node: str) -> Allocation:
    plan, cause = job.plan, "the node was down or drained"
    trials = [Trial(v.label, 1, round(time.time(), 3), None, [], cause) for v in plan.variants]
    return Allocation(
        **{name: vars(plan)[name] for name in ("run", "system", "partition", "environ", "code")},
        id=secrets.token_hex(6),
        test=plan.test,
        nodes=plan.nodes,
        nodelist=node,
        interleaved=False,
        trials=trials,
        states=[],
    )
