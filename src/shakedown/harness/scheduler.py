"""Each scheduler's options for a job's size, queue and account, and why a job ended."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from shakedown.errors import InputError
from shakedown.failures import Failure, FailureKind, scheduler_kind
from shakedown.job.layout import Layout
from shakedown.job.spec import SchedulerOptions
from shakedown.nodelists import fold
from shakedown.site.extras import FileSystem

_SLURM = {"account": "--account={}", "queue": "--partition={}", "reservation": "--reservation={}"}
_PBS = {"account": "-A {}", "queue": "-q {}", "reservation": "-q {}"}
# Torque has no reservations of its own; this is how Moab and Maui take one.
_TORQUE = {**_PBS, "reservation": "-l advres={}"}
_FORMS = {"slurm": _SLURM, "squeue": _SLURM, "pbs": _PBS, "pbspro": _PBS, "torque": _TORQUE}


def _name(partition: Any) -> str:
    return str(partition.scheduler.registered_name)


def is_slurm(partition: Any) -> bool:
    return _FORMS.get(_name(partition)) is _SLURM


def queue_options(partition: Any, options: SchedulerOptions) -> list[str]:
    given = {key: value for key, value in asdict(options).items() if value}
    forms = _FORMS.get(_name(partition), {})
    if given and not forms:
        raise InputError(
            f"--{next(iter(given))} needs Slurm, PBS or Torque, and {partition.fullname} has the "
            f"scheduler {_name(partition)!r}; leave it out, or pass the option with -- -J"
        )
    if forms is _PBS and options.reservation:
        # In PBS Pro a reservation is itself the queue.
        given.pop("queue", None)
    return [forms[key].format(shlex.quote(value)) for key, value in given.items() if key in forms]


def size_options(partition: Any, layout: Layout, hosts: Sequence[str]) -> list[str]:
    """Beyond what ReFrame says by itself. With `hosts`, PBS's replace ReFrame's own."""
    if is_slurm(partition):
        # Unless told the count, Slurm may spread the tasks more widely. A requeued job would
        # hide the failure of a node, and mix the trials of two allocations.
        options = [f"--nodes={layout.nodes}", "--no-requeue"]
        return options + ([f"--nodelist={fold(hosts)}"] if hosts else [])
    cores = layout.ranks_per_node * layout.threads
    if _name(partition) == "torque":
        return ["-l nodes=" + "+".join(f"{host}:ppn={cores}" for host in hosts)] if hosts else []
    if _FORMS.get(_name(partition)) is not _PBS:
        return []
    chunks = (f"1:host={host}:mpiprocs={layout.ranks_per_node}:ncpus={cores}" for host in hosts)
    return ["-l place=scatter:excl"] + (["-l select=" + "+".join(chunks)] if hosts else [])


def burst_buffer_options(filesystems: Sequence[FileSystem]) -> list[str]:
    capacities = filter(None, (filesystem.datawarp for filesystem in filesystems))
    return [f"#DW jobdw type=scratch access_mode=striped capacity={size}" for size in capacities]


def why_it_ended(job: Any, stage: Path) -> Failure:
    """The failure of a finished job's unfinished trials, from what the scheduler wrote."""
    errors = stage / job.stderr
    text = errors.read_text(errors="replace") if errors.exists() else ""
    killed = re.search(r"\*\*\* (JOB .*?) \*\*\*|PBS: (job killed.*)", text)
    return ended_early((killed[1] or killed[2]) if killed else f"its state was {job.state}")


def ended_early(message: str, kind: FailureKind | None = None) -> Failure:
    kind = kind or scheduler_kind(message) or FailureKind.ENDED_EARLY
    return Failure(kind, f"the job ended before this trial did ({message})")
