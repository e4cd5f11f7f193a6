"""What the site, the scheduler and earlier runs say that a health check should find."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reframe.core import runtime

from shakedown.errors import CannotRun
from shakedown.harness import partition, scheduler
from shakedown.harness.target import Target
from shakedown.job.health.hardware import CPUS, GPUS, MEMORY
from shakedown.job.inspection import HealthSpec, Stated
from shakedown.site import slurm
from shakedown.site.commands import SchedulerError
from shakedown.site.queues import NodeShape


@dataclass(frozen=True)
class Facilities:
    target: Target
    environ: Any
    spec: HealthSpec
    launcher: str = ""

    def _shapes(self) -> dict[NodeShape, str]:
        return self.target.queue.nodelists if self.target.queue else {}

    def kinds(self) -> list[str]:
        """Lists of the nodes that the scheduler describes alike."""
        return list(self._shapes().values())

    def hardware(self) -> list[Stated]:
        queue, node, stated = self.target.queue, self.target.node, []
        shapes = self._shapes()
        has_mig = queue and queue.has_mig

        def add(memory: float, cpus: int, gpus: int, source: str, nodelist: str = "") -> None:
            amounts = {MEMORY: memory, CPUS: cpus, GPUS: min(gpus, 1) if has_mig else gpus}
            for key, amount in amounts.items():
                if amount:
                    value = f"{amount:g} GiB" if key == MEMORY else str(amount)
                    stated.append(Stated(key, value, source, nodelist))

        for shape, nodelist in shapes.items():
            cpus = shape.cores * shape.threads_per_core
            add(shape.memory_gib, cpus, shape.gpus, "the scheduler has it", nodelist)
        # One description of the partition cannot be true of several kinds of node.
        if len(shapes) < 2:
            add(node.memory_gib, node.cores, node.gpus, "configured")
        return stated

    def earlier_limits(self) -> list[Stated]:
        return self.spec.limits.get(self.target.partition.fullname, [])

    def modules(self) -> list[list[str]]:
        """Each list loads together. The partition's are left to its first environment."""
        site, is_first = self.target.site, self.is_first_environ
        software = site.software if is_first else partition.software_of(self.environ)
        listed = [entry.split() for entry in site.modules if is_first]
        groups = [*listed, *(entry.module for entry in software.values())]
        return [list(group) for group in dict.fromkeys(map(tuple, groups)) if group]

    @property
    def is_first_environ(self) -> bool:
        return bool(self.environ.name == self.target.partition.environs[0].name)

    def require_module_command(self) -> None:
        if (name := runtime.runtime().modules_system.name) in ("nomod", "spack"):
            raise CannotRun(f"the system's 'modules_system' is {name!r}, which has no `module`")

    def require_binding(self) -> None:
        """srun takes --cpu-bind even where it can do nothing about it."""
        is_slurm = scheduler.family(self.target.partition.scheduler) == "slurm"
        if is_slurm and Path(self.launcher.partition(" ")[0]).name == "srun":
            with suppress(SchedulerError):
                settings = slurm.settings(slurm.cluster_of(self.target.options))
                if "affinity" not in settings.get("TaskPlugin", ""):
                    raise CannotRun("srun binds no ranks, since Slurm lacks task/affinity")
