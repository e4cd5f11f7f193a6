"""The launcher command that starts a layout's ranks, bound to their cores."""

from dataclasses import asdict
from typing import Any

from shakedown.errors import InputError
from shakedown.job.layout import Layout


def launcher_line(job: Any, layout: Layout, template: str) -> str:
    """From the site's template if it has one, else from the partition's launcher."""
    if not template:
        job.launcher.options += _placement(job.launcher.registered_name, layout)
        return str(job.launcher.run_command(job))
    try:
        return template.format(ranks=layout.ranks, **asdict(layout))
    except (KeyError, IndexError, ValueError) as error:
        raise InputError(
            f"the launcher {template!r} has a bad field ({error}); it may use "
            "{ranks}, {nodes}, {ranks_per_node} and {threads}"
        ) from error


def _placement(launcher: str, layout: Layout) -> list[str]:
    threaded = layout.threads > 1
    mapping = f"ppr:{layout.ranks_per_node}:node:PE={layout.threads}"
    return {
        "srun": ["--cpu-bind=cores"],
        "srunalloc": ["--cpu-bind=cores"],
        "alps": ["-cc", "depth"] if threaded else [],
        # Open MPI and MPICH share only these two spellings.
        "mpirun": ["--bind-to", "none" if threaded else "core"],
        "mpirun-openmpi": ["--map-by", mapping, "--bind-to", "core"],
        "mpirun-intelmpi": ["-ppn", str(layout.ranks_per_node)],
    }.get(launcher, [])
