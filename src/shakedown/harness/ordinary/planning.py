"""The plan of an ordinary test's job, from what the test asks of ReFrame."""

import inspect
import re
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from reframe.core import runtime

from shakedown.errors import CannotRun, InputError
from shakedown.harness import partition, scheduler
from shakedown.harness.ordinary import shape
from shakedown.harness.ordinary.cases import Case, is_compile_only
from shakedown.harness.target import Target
from shakedown.job import directives, planning
from shakedown.job.layout import NodePool, Scale
from shakedown.job.plan import Plan, Repetition
from shakedown.job.spec import RunSpec, Variant, trials_by_round
from shakedown.site.commands import value_of
from shakedown.site.extras import Site
from shakedown.text import count

#: For a trial, where neither the test nor its partition has a `time_limit`.
_USUAL_SECONDS = 3600
#: Of a job that gets all the time that its queue gives, this much is not the trial's.
_SPARE_SECONDS = 30


def outline(case: Case, spec: RunSpec) -> Plan:
    """As much as is known before the test is set up."""
    assert spec.ordinary
    check, asked = case.check, case.role.job
    trials = asked.trials if asked else spec.ordinary.trials
    trials, *later_rounds = trials_by_round(trials, spec.dry_run_rounds)
    nodes = asked.nodes if asked else 1
    plan = Plan(
        id=secrets.token_hex(6),
        run=spec.run,
        check=case.name,
        test=case.name,
        code=type(check).__name__,
        suites=sorted(check.tags),
        system=runtime.runtime().system.name,
        partition=case.partition.name,
        environ=case.environ.name,
        scale=str(nodes),
        nodes=nodes,
        nodelist=asked.nodelist if asked else "",
        local=case.partition.scheduler.is_local,
        source=inspect.getfile(type(check)),
        scheduler=scheduler.family(case.partition.scheduler),
        scheduler_variables=scheduler.server_variables(),
        variants=spec.variants,
        trials=trials,
        later_rounds=later_rounds,
        first_trial=asked.first_trial if asked else 1,
        figures=[],
        patterns=None,
        asked=asked,
        is_ordinary=True,
        usual_stage=_usual_stage(),
        warms_up=False,
    )
    if not is_compile_only(check):
        return plan
    built = replace(plan, ranks=1, threads=1, pace=spec.timing.pace_of(plan.key))
    return built.repeated(Repetition.NONE)


def _usual_stage() -> str:
    system = runtime.runtime().system
    is_configured = system.stagedir or system.prefix != "."
    return str(Path(runtime.runtime().stage_prefix).absolute()) if is_configured else ""


def is_batch(case: Case) -> bool:
    """Whether the user's account, queue, reservation and nodes are for it."""
    return not (case.partition.scheduler.is_local or partition.is_login(case.partition))


def require_possible(case: Case, spec: RunSpec) -> None:
    """Raises CannotRun for what is known before the test is set up."""
    queue = spec.scheduler.queue
    if case.is_elsewhere:
        raise CannotRun("its valid_systems and valid_prog_environs match nothing here")
    if queue and is_batch(case) and not partition.has_queue(case.partition, queue):
        raise CannotRun(f"the queue {queue} is not for {case.partition.fullname}")
    if is_compile_only(case.check) and (spec.each_node or has_variants(spec.variants)):
        option = "--each-node" if spec.each_node else "--variant"
        raise CannotRun(f"it only compiles, so {option} does not apply")


def has_variants(variants: list[Variant]) -> bool:
    return len(variants) > 1 or bool(variants[0].prefix)


def with_job(plan: Plan, case: Case, spec: RunSpec, target: Target) -> tuple[Plan, list[str]]:
    """Once the test has described its job. Also returns the nodes that it must run on."""
    check, job = case.check, case.check.job
    nodes = shape.node_count(job, check, target.node)
    plan = replace(
        plan,
        nodes=nodes,
        scale=str(nodes),
        ranks=job.num_tasks or 0,
        threads=job.num_cpus_per_task or 1,
        local=check.is_local(),
        scheduler=scheduler.family(job.scheduler),
        warms_up=_may_have_metrics(check),
    )
    if plan.asked and plan.asked.nodes != nodes:
        plan = remarked(plan, f"it asks for {count(nodes, 'node')}, and not {plan.asked.nodes:,}")
    pool, hosts = _nodes(plan, case, spec, target)
    plan = replace(planning.with_place(plan, pool, target.site), nodelist=",".join(hosts))
    if kind := shape.own_layout(job):
        if has_variants(spec.variants) or spec.each_node:
            raise CannotRun(f"it {kind}, so --variant and --each-node do not apply")
        plan = remarked(plan, f"it {kind}, so each trial is a job, and has no fingerprint")
    if kind or _is_listed(case.name, target.site):
        plan = plan.repeated(Repetition.BY_JOB)
    return planning.with_times(_with_time_limit(plan, job), None, spec.timing), hosts


def _may_have_metrics(check: Any) -> bool:
    """Many tests define theirs in a hook, once they have run."""
    return bool(check.is_performance_check() or check.pipeline_hooks().get("pre_performance"))


def remarked(plan: Plan, *remarks: str) -> Plan:
    return replace(plan, warnings=[*plan.warnings, *(f"{plan.test}: {text}" for text in remarks)])


def _is_listed(name: str, site: Site) -> bool:
    try:
        return any(re.search(pattern, name) for pattern in site.one_trial_per_job)
    except re.error as error:
        raise InputError(f"one_trial_per_job has the bad pattern {error.pattern!r}") from error


def _nodes(plan: Plan, case: Case, spec: RunSpec, target: Target) -> tuple[NodePool, list[str]]:
    if plan.local or not is_batch(case):
        if spec.each_node:
            raise CannotRun("it does not run on a compute node, so --each-node does not apply")
        return NodePool(1, 1), []
    if spec.each_node and plan.nodes > 2:
        raise CannotRun(f"it needs {plan.nodes:,} nodes, and --each-node gives it one or two")
    named = plan.nodelist or spec.scheduler.nodelist
    if named or spec.each_node:
        shape.require_placeable(case.check.job, "--each-node" if spec.each_node else "--nodelist")
    pool = target.pinned(plan.nodelist) if plan.nodelist else target.pool(named)
    if pool.usable is not None and plan.nodes > pool.usable + len(pool.reserved):
        usable = count(pool.usable, "usable node")
        raise CannotRun(f"it needs {plan.nodes:,}, and {case.partition.fullname} has {usable}")
    target.require_room(Scale(str(plan.nodes)), pool)
    return pool, list(pool.names[: plan.nodes]) if named else []


def _with_time_limit(plan: Plan, job: Any) -> Plan:
    """The test's own limit becomes that of each trial."""
    stated = shape.time_limit(job)
    seconds, longest_job = int(stated or _USUAL_SECONDS), 60 * plan.max_job_minutes
    if not longest_job:
        return replace(plan, trial_seconds=max(1, seconds))
    # A job that ends with its warm-up would get no further on a second attempt.
    warms_up = plan.warms_up and not (stated and 2 * seconds > longest_job)
    seconds = max(1, min(seconds, longest_job - _SPARE_SECONDS))
    return replace(plan, trial_seconds=seconds, warms_up=warms_up)


def job_options(plan: Plan, job: Any) -> list[str]:
    """What a job of several trials needs, besides the test's own options."""
    if plan.scheduler != "slurm":
        return ["-r n"] if plan.scheduler in ("pbs", "torque") else []
    # The test's own output files are those of its trials.
    options = ["--no-requeue", f"--output={job.stdout}", f"--error={job.stderr}"]
    least = directives.least_minutes(plan.wall_time, plan.least_forecast, None)
    if least and value_of(scheduler.options_of(job), "--time-min", "-t", "--time") is None:
        options.append(f"--time-min={least}")
    return options
