"""What the shape of an ordinary test's job allows."""

import math
import re
import shlex
from typing import Any

from shakedown.errors import CannotRun
from shakedown.harness import scheduler
from shakedown.job.layout import Node
from shakedown.site.commands import value_of, without

_NOT_A_PROGRAM = re.compile(
    r"\w+=.*|[({!.:].?|for|while|until|if|case|cd|source|export|module|eval|exec|set|ulimit"
)
#: The usual executables of a test whose work is all in its other commands.
_PLACEHOLDERS = ("true", "echo", "sleep", "wait", "cat")
_LAUNCH = re.compile(r"\b(srun|mpirun|mpiexec|aprun|jsrun|ibrun)\b")


def node_count(job: Any, check: Any, node: Node) -> int:
    """Where the test leaves it to the scheduler, the fewest that can hold its tasks."""
    if job.scheduler.is_local:
        return 1
    if scheduler.family(job.scheduler) == "slurm":
        stated = value_of(scheduler.options_of(job), "-N", "--nodes") or ""
        if least := re.match(r"[1-9]\d*", stated):
            return int(least[0])
    tasks: int = abs(job.num_tasks or 1)
    if job.num_tasks_per_node:
        return math.ceil(tasks / int(job.num_tasks_per_node))
    cpus = check.current_partition.processor.num_cpus or node.cores
    return int(min(tasks, math.ceil(tasks * (job.num_cpus_per_task or 1) / cpus))) if cpus else 1


def time_limit(job: Any) -> float | None:
    """In seconds. One among the test's options wins over its `time_limit`, as it does in Slurm."""
    is_slurm = scheduler.family(job.scheduler) == "slurm"
    stated = value_of(_as_options(job), "-t", "--time") if is_slurm else None
    return _seconds(stated) if stated else job.time_limit


def _seconds(limit: str) -> int | None:
    """From M, M:S or H:M:S, or D-H with any of :M:S. None for no limit."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", limit)):
        return None
    parts = list(map(int, match[2].split(":")))
    units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
    return 86400 * int(match[1] or 0) + sum(n * unit for n, unit in zip(parts, units, strict=False))


def without_time_limit(job: Any) -> list[str]:
    """Its options, for a job of several trials."""
    if scheduler.family(job.scheduler) != "slurm":
        return list(job.options)
    options = zip(job.options, _as_options(job), strict=True)
    return [
        kept
        for text, option in options
        for kept in (
            [text]
            if value_of([option], "-t", "--time") is None
            else without([option], "-t", "--time")
        )
    ]


def _as_options(job: Any) -> list[str]:
    """A test may write whole directives."""
    return [re.sub(r"^#SBATCH\s+|^#.*", "", option) for option in job.options]


def own_layout(job: Any) -> str:
    """What keeps its script from running inside a job of ours; empty if nothing does."""
    if scheduler.family(job.scheduler) != "slurm":
        return ""
    options = scheduler.options_of(job)
    if value_of(options, "-a", "--array") is not None:
        return "is a job array"
    return "is a heterogeneous job" if {"hetjob", "packjob"} & set(map(str.strip, options)) else ""


def require_placeable(job: Any, option: str) -> None:
    if scheduler.family(job.scheduler) != "slurm":
        raise CannotRun(f"{option} needs Slurm for an ordinary test")
    if job.pin_nodes or value_of(scheduler.options_of(job), "-w", "--nodelist"):
        raise CannotRun(f"it chooses its own nodes, so {option} cannot")


def with_prefix(script: str, check: Any, prefix: str) -> str:
    """The prefix goes between launcher and executable, if all the test's work is then under it."""
    if not prefix:
        return script
    launcher = check.job.launcher.run_command(check.job)
    command = " ".join([check.executable, *check.executable_opts]).strip()
    if problem := _escapes_prefix(check, command):
        raise CannotRun(f"a variant's prefix would not cover its work: {problem}")
    before, line, after = script.rpartition(
        f"\n{launcher} {command}".replace("\n ", "\n", 1) + "\n"
    )
    if not line:
        raise CannotRun("a variant's prefix has no place in its script")
    return f"{before}\n{f'{launcher} {prefix} {command}'.strip()}\n{after}"


def _escapes_prefix(check: Any, command: str) -> str:
    others = "\n".join([*check.prerun_cmds, *check.postrun_cmds])
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer) or [":"]
    except ValueError:
        words = [":"]
    if _NOT_A_PROGRAM.fullmatch(words[0]) or {";", "&&", "||", "&", "|"} & set(words):
        return "its executable is more than one program"
    if check.container_platform.image:
        return "it runs in a container"
    if _LAUNCH.search(others) or (others and words[0] in _PLACEHOLDERS):
        return "it works in its prerun_cmds or postrun_cmds"
    return ""
