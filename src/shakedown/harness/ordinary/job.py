"""Turning the job that an ordinary test asks for into one job of several trials."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from reframe.core import runtime
from reframe.utility.osext import change_dir

from shakedown.errors import CannotRun
from shakedown.harness import scheduler
from shakedown.harness.ordinary import planning, shape
from shakedown.harness.submission import Submission
from shakedown.harness.target import Target
from shakedown.job import staged
from shakedown.job.plan import Plan


def outputs_of(job: Any) -> tuple[str, str]:
    return job.stdout, job.stderr


def write_script(
    check: Any,
    plan: Plan,
    directory: Path,
    target: Target,
    hosts: Sequence[str],
    environments: Sequence[Any],
    prepare: Callable[..., None],
) -> None:
    """ReFrame has written the test's own script. `prepare` is its means of writing one."""
    job = check.job
    own_script = Path(check.stagedir, job.script_filename).read_text()
    scripts = [shape.with_prefix(own_script, check, variant.command) for variant in plan.variants]
    setup = [*check.current_partition.prepare_cmds, *runtime.emit_loadenv_commands(*environments)]
    launcher = _to_every_node(check)
    staged.write_fingerprint_script(
        plan,
        directory,
        setup,
        target.site.facts,
        launcher,
        _executable(check),
        job.num_tasks_per_node or 1,
    )
    commands = staged.job_commands(plan, directory, scripts, outputs_of(job), launcher)
    job.time_limit, job.pin_nodes = plan.wall_time, list(hosts) or job.pin_nodes
    job.options = shape.without_time_limit(job)
    job.options += planning.job_options(plan, job)
    job._workdir = str(directory)
    with change_dir(directory):
        prepare([f"cd {shlex.quote(str(directory))} || exit", *commands])


def _to_every_node(check: Any) -> str:
    """The test's own launcher may have any options, or need an MPI that it does not load."""
    if check.is_local():
        return ""
    if scheduler.family(check.job.scheduler) == "slurm":
        return "srun"
    return str(check.current_partition.launcher_type().run_command(check.job))


def _executable(check: Any) -> str:
    with suppress(ValueError, IndexError):
        program = shlex.split(check.executable)[0]
        return str(Path(check.stagedir, program)) if "/" in program else program
    return ""


def submit(check: Any, plan: Plan, target: Target, first_attempt: Callable[[], None]) -> Submission:
    job = check.job
    max_wait = check.max_pending_time or 60 * target.site.max_wait_minutes
    if not plan.local:
        is_watched = plan.scheduler in scheduler.ANSWERING
        job.max_pending_time = None if is_watched else max_wait
    submission = Submission(job, plan, max_wait, partial(target.shortage, plan))
    with change_dir(job.workdir):
        submission.submit(first_attempt)
    # ReFrame would wait for a preempted job for ever.
    job.wait = lambda: None
    return submission


def confine(job: Any, check: Any, nodelist: str, target: Target) -> None:
    """A job that runs as ReFrame wrote it must still keep to the user's nodes and patience."""
    job.max_pending_time = job.max_pending_time or 60 * target.site.max_wait_minutes
    if nodelist:
        with suppress(CannotRun):
            shape.require_placeable(job, "--nodelist")
            job.pin_nodes = list(
                target.pool(nodelist).names[: shape.node_count(job, check, target.node)]
            )


def fingerprint_command(check: Any, plan: Plan, directory: Path, target: Target) -> str:
    """For the job of a test that only compiles."""
    staged.write_fingerprint_script(plan, directory, [], target.site.facts, "", "", 1)
    script = shlex.quote(str(directory / staged.FINGERPRINT_SCRIPT))
    return f"bash {script} >/dev/null 2>&1 || :"
