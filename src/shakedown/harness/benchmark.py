"""The base class of every check."""

import json
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.backends import getlauncher
from reframe.core.builtins import run_after, run_before, sanity_function, variable
from reframe.core.environments import Environment
from reframe.core.exceptions import JobError, SanityError

from shakedown.files import write_atomically
from shakedown.harness import partition, script
from shakedown.harness.collect import collect
from shakedown.harness.layout import CannotRun, Layout, Scale
from shakedown.harness.plan import (
    FINGERPRINTS_FOLDER,
    RECORD_FILE,
    TRIALS_FOLDER,
    Answer,
    Plan,
    Variant,
    new_run_id,
)

# Under plain ReFrame, one invocation is one run.
_THIS_RUN = new_run_id()

# The size that first came to each node count of a test, such as `1` before `10%`.
_CLAIMED: dict[tuple[str, str, str, int], str] = {}


class Benchmark(rfm.RunOnlyRegressionTest, special=True):  # type: ignore[call-arg]
    """One allocation: a fingerprint, a warm-up and the trials of one code at one size.

    A check names its code and program, and overrides `arguments`, `settings` and `answers`.
    """

    #: The code's name, which is also that of its parser.
    code: ClassVar[str]
    #: The names that the program goes by, in order of preference.
    programs: ClassVar[tuple[str, ...]]
    suites: ClassVar[tuple[str, ...]] = ()
    #: The figures of merit to keep; by default, all that the parser finds. `elapsed` is the
    #: time from launch to exit, for a code whose own timer is absent or coarse.
    figures: ClassVar[tuple[str, ...]] = ()
    #: Limits that the input sets; None for none.
    max_nodes: ClassVar[int | None] = None
    max_ranks_per_node: ClassVar[int | None] = None

    #: Nodes to run on: a count, or a share of the partition such as `10%`.
    scale = variable(str, value="1", loggable=False)
    #: Trials for each variant, after one warm-up.
    trials = variable(int, value=10, loggable=False)
    #: Seconds after which one trial is stopped and fails.
    trial_seconds = variable(int, value=300, loggable=False)
    #: Ranks on each node; 0 for one on each physical core.
    ranks_per_node = variable(int, value=0, loggable=False)
    #: The program's path on the compute nodes; empty to look on PATH.
    program = variable(str, value="", loggable=False)
    #: Set by `shakedown run`: its id, and a JSON object from each label to its prefix's words.
    run_id = variable(str, value=_THIS_RUN, loggable=False)
    variants = variable(str, value='{"": []}', loggable=False)

    valid_systems = ["*"]  # noqa: RUF012
    valid_prog_environs = ["*"]  # noqa: RUF012
    exclusive_access = True

    #: The perflog cell that holds every trial and the fingerprint.
    shakedown = variable(str, value="", loggable=True)

    _job_error = ""

    if TYPE_CHECKING:
        time_limit: float | None

        def __init_subclass__(cls, pin_prefix: bool = False) -> None: ...

    def arguments(self, layout: Layout) -> list[str]:
        """The program's arguments, one word each."""
        return []

    def settings(self, layout: Layout) -> Mapping[str, object]:
        """Whatever changes the work. It becomes part of the test's name."""
        return {}

    def answers(self, layout: Layout) -> dict[str, Answer]:
        """What the parser must find for a trial to count."""
        return {}

    @run_after("init")
    def tag_for_selection(self) -> None:
        self.tags |= {*self.suites, f"code:{self.code}"}

    @run_before("run", always_last=True)
    def prepare_job(self) -> None:
        try:
            layout = self._choose_layout()
        except CannotRun as obstacle:
            self._save_plan(None, str(obstacle))
            self.skip(str(obstacle))
        try:
            program, missing = self._find_program(), ""
        except CannotRun as obstacle:
            program = self.programs[0]
            missing = f"{obstacle}; load it, or add -- -S {type(self).__name__}.program=PATH"
        self._save_plan(layout, missing)
        self.skip_if(missing and not self.is_dry_run(), missing)
        self._request_resources(layout)
        self._write_script(layout, program)

    def _choose_layout(self) -> Layout:
        where = self.current_partition
        usable = partition.usable_nodes(where, self.job, self.is_dry_run())
        nodes = Scale(self.scale).nodes(where.fullname, usable)
        limit = self.max_nodes if partition.has_launcher(where) else 1
        if limit and nodes > limit:
            raise CannotRun(f"it runs on at most {limit} of the {nodes} nodes asked for")
        claim = (self.name, where.fullname, self.current_environ.name, nodes)
        if (first := _CLAIMED.setdefault(claim, self.scale)) != self.scale:
            raise CannotRun(f"--scale {self.scale} is the same size as {first}")
        if self.max_ranks_per_node == 1:
            return Layout(nodes, 1)
        ranks = self.ranks_per_node or partition.ranks_that_fit(where)
        return Layout(nodes, min(ranks, self.max_ranks_per_node or ranks))

    def _find_program(self) -> str:
        own = Environment(self.unique_name, self.modules, self.env_vars.items())
        environments = [self.current_partition.local_env, self.current_environ, own]
        found = self.program or partition.find_program(self.programs, environments)
        # Trials run in folders of their own.
        return str(Path(found).absolute()) if "/" in found else found

    def _test_name(self, layout: Layout) -> str:
        settings = dict(self.settings(layout))
        if self.max_ranks_per_node != 1:
            settings["ranks_per_node"] = layout.ranks_per_node
        return " ".join([self.name, *(f"%{key}={value}" for key, value in settings.items())])

    def _save_plan(self, layout: Layout | None, obstacle: str) -> None:
        self._plan = Plan(
            id=secrets.token_hex(6),
            run=self.run_id,
            check=self.name,
            code=self.code,
            suites=list(self.suites),
            system=self.current_system.name,
            partition=self.current_partition.name,
            environ=self.current_environ.name,
            scale=self.scale,
            local=self.is_local(),
            variants=[Variant(*item) for item in json.loads(self.variants).items()],
            trials=self.trials,
            trial_seconds=self.trial_seconds,
            figures=list(self.figures),
            test=self._test_name(layout) if layout else self.name,
            nodes=layout.nodes if layout else 0,
            answers=self.answers(layout) if layout else {},
            obstacle=obstacle,
        )
        self._plan.save(Path(self.stagedir))

    def _request_resources(self, layout: Layout) -> None:
        # The job gets them too, now, because the launcher line is needed before ReFrame's run.
        self.num_tasks = self.job.num_tasks = layout.ranks
        self.num_tasks_per_node = self.job.num_tasks_per_node = layout.ranks_per_node
        self.num_cpus_per_task = self.job.num_cpus_per_task = 1
        self.env_vars["OMP_NUM_THREADS"] = 1
        self.job.options += partition.node_options(self.current_partition, layout.nodes)
        # Room for every trial, the warm-up and the fingerprint to run to their own limit.
        executions = len(self._plan.variants) * (self.trials + 2)
        self.time_limit = self.time_limit or executions * self.trial_seconds + 120

    def _write_script(self, layout: Layout, program: str) -> None:
        self.job.launcher.options += partition.binding_options(self.current_partition)
        launcher = self.job.launcher.run_command(self.job)
        inputs = Path(self.prefix, self.sourcesdir).iterdir() if self.sourcesdir else []
        script.stage_shell_files(Path(self.stagedir))
        self.prerun_cmds += script.job_commands(
            self._plan,
            launcher,
            command=[program, *self.arguments(layout)],
            inputs=sorted(path.name for path in inputs),
        )
        # ReFrame ends the script with one launch of its own, which has nothing left to do.
        self.job.launcher = getlauncher("local")()
        self.executable = "true"
        self.keep_files += [TRIALS_FOLDER, FINGERPRINTS_FOLDER, RECORD_FILE]

    def run_complete(self) -> bool:
        # ReFrame logs nothing for a job that times out or is blocked. Carry on to the sanity
        # stage instead, so that the finished trials and the failure both reach the perflog.
        try:
            return bool(super().run_complete())
        except JobError as error:
            self._job_error = str(error)
            return True

    def run_wait(self) -> None:
        if not self._job_error:
            super().run_wait()

    @sanity_function
    def every_trial_is_right(self) -> bool:
        stage = Path(self.stagedir)
        cause = self._job_error or self.job.state or "cause unknown"
        record = collect(self._plan, stage, f"the job ended before this trial did ({cause})")
        self.shakedown = record.pack()
        # ReFrame's own reports take one number a metric: the first variant's median.
        for median in record.medians(self._plan.variants[0].label):
            value = sn.defer(median.value)
            self.perf_variables[median.name] = sn.make_performance_function(value, median.unit)
        write_atomically(stage / RECORD_FILE, record.to_json())
        if failed := record.failures:
            raise SanityError(
                f"{len(failed)} of {len(record.trials)} trials failed: {failed[0].failure}"
            )
        return True
