"""A check that passes or fails, once in a run, with every node answering for itself."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from shakedown.errors import CannotRun
from shakedown.harness import preparation
from shakedown.harness.benchmark import Benchmark
from shakedown.harness.health.facilities import Facilities
from shakedown.job import coverage
from shakedown.job.fingerprint import fingerprint_seconds
from shakedown.job.inspection import HEALTH, Inspection
from shakedown.job.layout import Layout, NodePool, Scale
from shakedown.job.plan import Repetition
from shakedown.job.spec import JobSpec, RunSpec
from shakedown.job.timing import Limits
from shakedown.site.extras import Site, Software
from shakedown.software.locate import Executable
from shakedown.software.program import Program

_VALUES_FILE = "health_values.sh"


class HealthCheck(Benchmark):
    """Its ranks are shell scripts that source job/health.sh, and answer each of its steps."""

    code = HEALTH
    software = Program(["sh"])
    suites = (HEALTH, "maintenance", "acceptance")
    max_ranks_per_node: int | None = 1
    trial_seconds = 120

    facilities: Facilities

    def require_applicable(self, layout: Layout) -> None:
        """Raises CannotRun if the machine has nothing for it to check."""

    def inspection(self) -> Inspection:
        raise NotImplementedError

    def script_values(self) -> Mapping[str, str]:
        """Variables for its scripts. Each value is shell text, which the nodes expand."""
        return {}

    def clean_up(self, variant: int) -> tuple[str, Sequence[str]] | None:
        """What a trial leaves on the nodes, and the command that removes it however it ended."""
        return None

    def place(self, nodes: int) -> Layout:
        """`-S ranks_per_node` and `-S threads` are meant for the run's other checks."""
        return Layout(nodes, 1)

    def trial_estimate(self, layout: Layout) -> float:
        return 1

    def trial_time_limit(self, layout: Layout) -> int:
        longer_launch = fingerprint_seconds(layout.nodes) - fingerprint_seconds(1)
        return self.context.trial_seconds + longer_launch

    def _plan_job(self, spec: RunSpec, requested: JobSpec | None, site: Site) -> None:
        scales = preparation.given_scales(self)
        self.skip_if(not requested and scales[-1:] not in ([], [self.scale]), "it has one size")
        self._plan = self._plan.repeated(Repetition.NONE)
        super()._plan_job(spec, requested, site)

    def _find_software(
        self, entry: Software, spec: RunSpec, requested: JobSpec | None
    ) -> Executable:
        executable = super()._find_software(entry, spec, requested)
        # The nodes can answer even if the environment's modules do not load.
        self._plan = replace(self._plan, skip_reason="")
        self.facilities = Facilities(self._target, self.current_environ, spec.health)
        return executable

    def _choose_layout(self, spec: RunSpec, requested: JobSpec | None, pool: NodePool) -> Layout:
        partition, queue = self.context.partition, self._target.queue
        max_nodes = 1 if not self.context.has_launcher else queue.max_nodes if queue else 0
        # A real run keeps to the size that its dry run chose, unless it has lost nodes since.
        may_grow = not requested or (self.is_dry_run() and not requested.nodelist)
        if spec.each_node:
            scales = ["1"]
        elif spec.health.every_node and may_grow and pool.usable:
            scales = ["100%"]
        else:
            scales = [self.scale, *([] if requested else preparation.given_scales(self))]
        nodes = coverage.nodes_to_cover(list(map(Scale, scales)), pool, max_nodes, partition)
        self._target.require_room(Scale(str(nodes)), pool)
        warning = "" if spec.each_node else coverage.shortfall(nodes, pool, max_nodes, partition)
        self.warn(warning)
        self._plan = replace(self._plan, scale=str(nodes))
        return self.place(nodes)

    def warn(self, warning: str) -> None:
        if warning:
            self._plan = replace(self._plan, warnings=[*self._plan.warnings, warning])

    def _write_script(self, launcher: str, executable: Executable, inputs: set[str]) -> None:
        plan = self._plan
        self.facilities = replace(self.facilities, launcher=launcher)
        try:
            self.require_applicable(plan.layout)
        except CannotRun as reason:
            self._plan = replace(self._plan, skip_reason=str(reason))
        # A node that hangs needs its time to say so, however quick the last run was.
        limits = Limits(share=plan.limits.share)
        self._plan = replace(self._plan, inspection=self.inspection(), limits=limits)
        values = {"job": plan.id, **self.script_values()}
        lines = (f"{name}={value}\n" for name, value in values.items())
        Path(self.stagedir, _VALUES_FILE).write_text("".join(lines))
        super()._write_script(launcher, executable, inputs)
        for index, variant in enumerate(plan.variants):
            if clean_up := self.clean_up(index):
                left, words = clean_up
                command = shlex.join([*variant.prefix, *words])
                self.prerun_cmds += [f"remove {shlex.quote(left)} {launcher} {command}"]

    @property
    def job_id(self) -> str:
        """What the scripts know as `job`: a name for what they make, which no other job has."""
        return self._plan.id
