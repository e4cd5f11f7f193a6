"""Reading a ReFrame test case into the plain values that `job` and `software` work with.

Nothing here changes the check.
"""

import inspect
import secrets
from pathlib import Path
from typing import Any

from shakedown.errors import InputError
from shakedown.harness import partition, scheduler
from shakedown.harness.target import Target
from shakedown.job.context import Context
from shakedown.job.experiment import Experiment
from shakedown.job.layout import Scale
from shakedown.job.plan import Plan
from shakedown.job.spec import JobSpec, RunSpec, trials_by_round
from shakedown.site.extras import Site, Software, local_path
from shakedown.software.locate import Executable, Locator
from shakedown.software.stack import Requirements, stack_directory
from shakedown.software.toolchain import Toolchain


def claim_job(check: Any, experiment: Experiment, entry: str, spec: RunSpec) -> JobSpec | None:
    """Which of the spec's jobs this case is, if it names any. Skips a case that is not needed."""
    where, environ = check.current_partition, check.current_environ
    if spec.jobs is not None:
        job: JobSpec = spec.jobs_of(check.name)[check.shakedown_job]
        check.skip_if(job.partition != where.name, "for another partition")
        return job
    check.skip_if(partition.is_login(where), "it is a login node")
    if queue := spec.scheduler.queue:
        check.skip_if(not partition.has_queue(where, queue), "the queue is another partition's")
    # The same executable is not measured again under each of the partition's compilers.
    if not (experiment.every_environ or spec.every_environ):
        is_first = environ.name == where.environs[0].name
        has_own_build = entry in partition.software_of(environ)
        check.skip_if(not (is_first or has_own_build), "it runs in another environment")
    return None


def outline(check: Any, experiment: Experiment, spec: RunSpec, requested: JobSpec | None) -> Plan:
    """As much of the plan as is known even of a job that cannot run."""
    if check.trials < 1:
        raise InputError(f"trials is {check.trials}; a check needs at least one trial")
    trials, *later_rounds = trials_by_round(check.trials, spec.dry_run_rounds)
    return Plan(
        id=secrets.token_hex(6),
        run=spec.run,
        check=check.name,
        code=check.code,
        suites=list(check.suites),
        system=check.current_system.name,
        partition=check.current_partition.name,
        environ=check.current_environ.name,
        scale=check.scale,
        local=check.is_local(),
        source=inspect.getfile(type(check)),
        scheduler=scheduler.family(check.job.scheduler),
        scheduler_variables=scheduler.server_variables(),
        variants=spec.variants,
        trials=trials,
        later_rounds=later_rounds,
        first_trial=requested.first_trial if requested else 1,
        figures=list(experiment.figures),
        patterns=experiment.patterns,
        test=check.name,
        asked=requested,
        warnings=[] if requested else partition.login_notes(),
    )


def locate(
    check: Any, experiment: Experiment, site: Site, entry: str, toolchain: Toolchain
) -> tuple[Executable, Requirements]:
    return Locator(
        program=experiment.software,
        entry_name=entry,
        site=site,
        stack=stack_directory(site, check.current_partition.fullname),
        toolchain=toolchain,
        sources=Path(check.prefix, check.sourcesdir or ""),
        override=check.program,
        dry_run=check.is_dry_run(),
    ).locate()


def target(check: Any, site: Site, spec: RunSpec) -> Target:
    is_dry_run = check.is_dry_run()
    return Target(
        partition=check.current_partition,
        configured=site,
        # A test that only compiles has no other job.
        options=scheduler.options_of(check.job or check.build_job),
        is_dry_run=is_dry_run and not spec.counts_usable_nodes,
        patience=0 if is_dry_run else 60 * site.max_wait_minutes,
    )


def context(
    check: Any,
    experiment: Experiment,
    target: Target,
    toolchain: Toolchain,
    entry: Software,
    executable: Executable,
    is_small: bool,
) -> Context:
    where, site = check.current_partition, target.site
    has_launcher = where.launcher_type.registered_name != "local" or bool(site.launcher)
    inputs = entry.inputs or (site.inputs and f"{site.inputs}/{check.code}")
    return Context(
        partition=where.fullname,
        features=tuple(where.features),
        site=site,
        node=target.node,
        has_launcher=has_launcher,
        toolchain=toolchain,
        executable=executable.path,
        input_directory=local_path(inputs) if inputs else None,
        is_small=is_small,
        ranks_per_node=check.ranks_per_node if has_launcher or not experiment.launched else 1,
        threads=check.threads,
        trial_seconds=check.trial_seconds,
        max_nodes=check.max_nodes,
        max_ranks_per_node=check.max_ranks_per_node,
    )


def given_scales(check: Any) -> list[str]:
    """The sizes in `-P scale=...`."""
    # ReFrame turns a variable given with -P into a hidden parameter.
    parameter = type(check).param_space.params.get(".scale")
    return list(parameter.values) if parameter else []


def earlier_scales(check: Any) -> list[Scale]:
    """Those that come before this case's."""
    scales = given_scales(check)
    return list(map(Scale, scales[: scales.index(check.scale)])) if check.scale in scales else []


def own_inputs(check: Any) -> set[str]:
    """The names in the check's `src`, which ReFrame copies to the stage."""
    files = Path(check.prefix, check.sourcesdir).iterdir() if check.sourcesdir else ()
    return {file.name for file in files}
