"""What ReFrame knows of a partition: its nodes, its cores, its launcher and its software."""

import shutil
from collections.abc import Sequence
from typing import Any

from reframe.core import runtime
from reframe.core.exceptions import ReframeError

from shakedown.errors import InputError
from shakedown.harness.layout import CannotRun

# Launchers that are absent here either bind to cores unasked (aprun) or have no common option.
_BINDING = {
    "srun": ["--cpu-bind=cores"],
    "srunalloc": ["--cpu-bind=cores"],
    "mpirun": ["--bind-to", "core"],
    "mpirun-openmpi": ["--bind-to", "core"],
}


def _nominal_nodes(partition: Any) -> int | None:
    extras = partition.extras.get("shakedown", {})
    nodes = extras.get("nodes", 1) if isinstance(extras, dict) else None
    if type(nodes) is not int or nodes < 1 or set(extras) - {"nodes"}:
        raise InputError(
            f"{partition.fullname}: extras['shakedown'] is {extras!r}; "
            "it takes only the node count, as in {'nodes': 112}"
        )
    return nodes if extras else None


def usable_nodes(partition: Any, job: Any, dry_run: bool) -> int | None:
    """The nodes that a job could get now; the nominal count where the scheduler cannot say."""
    nominal = _nominal_nodes(partition)
    if partition.scheduler.is_local:
        return nominal or 1
    if dry_run and nominal:
        return nominal
    scheduler = partition.scheduler
    try:
        nodes = scheduler.filternodes(job, scheduler.allnodes())
        return len(scheduler.filternodes_by_state(nodes, "avail"))
    except (NotImplementedError, OSError, ReframeError):
        return nominal


def ranks_that_fit(partition: Any) -> int:
    """One rank a physical core; a single one where there is no launcher to start more."""
    if not has_launcher(partition):
        return 1
    if not partition.processor.num_cores:
        raise CannotRun(
            f"{partition.fullname} has no processor topology; give it 'processor' with "
            "'num_cpus' and 'num_cpus_per_core' in its configuration, or add -- -S ranks_per_node=N"
        )
    return int(partition.processor.num_cores)


def has_launcher(partition: Any) -> bool:
    return bool(partition.launcher_type.registered_name != "local")


def binding_options(partition: Any) -> list[str]:
    return _BINDING.get(partition.launcher_type.registered_name, [])


def node_options(partition: Any, nodes: int) -> list[str]:
    """Slurm may spread a job over more nodes than its tasks need, unless told the count."""
    return (
        [f"--nodes={nodes}"] if partition.scheduler.registered_name in ("slurm", "squeue") else []
    )


def find_program(names: Sequence[str], environments: Sequence[Any]) -> str:
    """The first of the names on the PATH that the job will have."""
    saved = runtime.snapshot()
    try:
        runtime.loadenv(*environments)
        found = next(filter(None, map(shutil.which, names)), None)
    except ReframeError as error:
        raise CannotRun(f"its modules do not load: {error}") from error
    finally:
        saved.restore()
    if not found:
        raise CannotRun(f"no {' or '.join(names)} on PATH")
    return found
