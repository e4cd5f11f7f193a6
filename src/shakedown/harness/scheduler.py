"""ReFrame's scheduler backends: how each takes a queue and an account, and what each can tell."""

import os
import shlex
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache, partial
from typing import Any

from shakedown.errors import InputError
from shakedown.job.spec import SchedulerOptions
from shakedown.site import pbs, slurm
from shakedown.site.commands import SchedulerError, patiently, value_of, without
from shakedown.site.queues import Queue

#: The families that Shakedown itself can ask about nodes and jobs, and the module that does.
ANSWERING = {"slurm": slurm, "pbs": pbs, "torque": pbs}

#: For each option, how it is written, and the flags of the site's own that it replaces.
_SLURM = {
    "account": ("--account={}", "-A", "--account"),
    "queue": ("--partition={}", *slurm.QUEUE_FLAGS),
    "reservation": ("--reservation={}", "--reservation"),
}
# In PBS Pro a reservation is itself the queue.
_PBS = {"account": ("-A {}", "-A"), "queue": ("-q {}", "-q"), "reservation": ("-q {}", "-q")}
# Torque has no reservations of its own; this is how Moab and Maui take one.
_TORQUE: Mapping[str, Sequence[str]] = {**_PBS, "reservation": ("-l advres={}",)}
_FORMS: dict[str, Mapping[str, Sequence[str]]] = {"slurm": _SLURM, "pbs": _PBS, "torque": _TORQUE}

#: The node table of a large machine is megabytes long, so jobs that ask together share one.
_FRESH_SECONDS = 10

_SERVER_VARIABLES = ("SLURM_CONF", "SLURM_CLUSTERS", "PBS_DEFAULT", "PBS_SERVER", "PBS_CONF_FILE")

_queues: dict[tuple[str, ...], Queue | None] = {}


def family(backend: Any) -> str:
    name = str(backend.registered_name)
    return {"squeue": "slurm", "pbspro": "pbs"}.get(name, name)


def server_variables() -> dict[str, str]:
    """Those that say which scheduler to ask. A site's configuration may set them."""
    return {name: os.environ[name] for name in _SERVER_VARIABLES if name in os.environ}


def options_of(job: Any) -> list[str]:
    return [*job.sched_access, *job.options, *job.cli_options]


def set_access(job: Any, options: Sequence[str]) -> None:
    # ReFrame offers no way to take one of the partition's options back, and may put them on the
    # command line, where they would win over any in the script.
    job._sched_access = list(options)


def access(
    partition: Any, options: SchedulerOptions, own: Sequence[str] | None = None
) -> list[str]:
    """A job's `own` options, else the partition's, with the user's in place of their like."""
    given = {key: value for key, value in asdict(options).items() if value}
    if given and family(partition.scheduler) not in _FORMS:
        raise InputError(
            f"--{next(iter(given))} needs Slurm, PBS or Torque, and {partition.fullname} has the "
            f"scheduler {partition.scheduler.registered_name!r}; leave it out, or pass the option "
            "with -- -J"
        )
    changed = list(partition.access if own is None else own)
    for key in ("account", "queue", "reservation"):
        if key in given:
            changed = _with(partition.scheduler, changed, key, given[key])
    return changed


def with_queue(backend: Any, options: Sequence[str], name: str) -> list[str]:
    return _with(backend, options, "queue", name) if family(backend) in _FORMS else list(options)


def _with(backend: Any, options: Sequence[str], key: str, value: str) -> list[str]:
    form, *flags = _FORMS[family(backend)][key]
    return [*(without(options, *flags) if flags else options), form.format(shlex.quote(value))]


def queue_names(backend: Any, options: Sequence[str]) -> list[str]:
    module = ANSWERING.get(family(backend))
    return (value_of(options, *module.QUEUE_FLAGS) or "").split(",") if module else []


def gpus_asked(backend: Any, options: Sequence[str]) -> int:
    module = ANSWERING.get(family(backend))
    return int(module.gpus_asked(options)[1]) if module else 0


def select(backend: Any, options: Sequence[str], patience: float = 0) -> Queue | None:
    """The queue and nodes that these options lead to; None if the scheduler does not tell."""
    return _select(family(backend), tuple(options), patience, int(time.time() / _FRESH_SECONDS))


@lru_cache(maxsize=8)
def _select(name: str, options: tuple[str, ...], patience: float, _moment: int) -> Queue | None:
    if name in ANSWERING:
        with suppress(SchedulerError):
            return patiently(partial(ANSWERING[name].select, options), patience)
    return None


def queue_of(backend: Any, options: Sequence[str], patience: float = 0) -> Queue | None:
    """As `select`, but asked only once: for the limits and the hardware, which do not change."""
    if (key := (family(backend), *options)) not in _queues:
        _queues[key] = select(backend, options, patience)
    return _queues[key]
