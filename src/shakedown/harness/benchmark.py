"""The base class of every check: what a check may say, and its place in ReFrame's pipeline."""

import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import run_after, run_before, sanity_function, variable
from reframe.core.exceptions import JobError, SanityError

from shakedown.files import write_atomically
from shakedown.harness import partition, scheduler
from shakedown.harness.collect import collect
from shakedown.harness.layout import CannotRun, Layout, Node
from shakedown.harness.order import read_order
from shakedown.harness.plan import RECORD_FILE, Answer
from shakedown.harness.preparation import Preparation
from shakedown.harness.site import FileSystem, Site
from shakedown.parsers._patterns import Patterns

_RECOUNT_SECONDS = 20


class Benchmark(rfm.RunOnlyRegressionTest, special=True):  # type: ignore[call-arg]
    """One allocation: a fingerprint, a warm-up and the trials of one code at one size."""

    #: The code's name, which is also that of its parser.
    code: ClassVar[str]
    #: The names that the program goes by, in order of preference.
    programs: tuple[str, ...]
    suites: tuple[str, ...] = ()
    #: Patterns for the figures of merit to keep; by default, all that the parser finds.
    #: `elapsed` is the time from launch to exit, for a code whose own timer is absent or coarse.
    figures: tuple[str, ...] = ()
    #: Patterns for the files to which the code writes its results.
    results: ClassVar[tuple[str, ...]] = ()
    patterns: Patterns | None = None

    #: The program's name in a site's configuration, if it is not the code's.
    software: ClassVar[str] = ""
    #: Whether the site must name the program, because one on PATH is likely another build.
    special_build: ClassVar[bool] = False
    #: The program's package in Spack's own repository.
    spack: ClassVar[str] = ""
    #: For a probe of our own, its C file.
    source: ClassVar[str] = ""
    #: Large or licensed inputs, which the site keeps.
    site_inputs: ClassVar[tuple[str, ...]] = ()
    #: A feature that the partition must have.
    feature: ClassVar[str] = ""
    #: Whether it runs in every programming environment, and not only in the first.
    every_environ: ClassVar[bool] = False
    #: Whether it goes through the launcher, and does not just run where the job script does.
    launched: ClassVar[bool] = True
    #: Limits that the input sets; None for none.
    max_nodes: int | None = None
    max_ranks_per_node: int | None = None

    #: Nodes to run on: a count, or a share of the partition such as `10%`.
    scale = variable(str, value="1", loggable=False)
    #: Trials for each variant, after one warm-up.
    trials = variable(int, value=10, loggable=False)
    #: Seconds after which one trial is stopped and fails.
    trial_seconds = variable(int, value=300, loggable=False)
    #: Ranks on each node; 0 for as many as fill its physical cores.
    ranks_per_node = variable(int, value=0, loggable=False)
    #: OpenMP threads in each rank.
    threads = variable(int, value=1, loggable=False)
    #: The program's path on the compute nodes; empty to go by the site's configuration.
    program = variable(str, value="", loggable=False)
    #: A file of references for ReFrame to hold the medians to, from `shakedown references`.
    references = variable(str, value="", loggable=False)
    #: Set by `shakedown run`: the file of its order, and which wanted allocation this is.
    order = variable(str, value="", loggable=False)
    slot = variable(int, value=0, loggable=False)

    valid_systems = ["*"]  # noqa: RUF012
    valid_prog_environs = ["*"]  # noqa: RUF012
    exclusive_access = True

    #: The perflog cell that holds every trial and the fingerprint.
    shakedown = variable(str, value="", loggable=True)

    # Known by the time that any method below is called.
    site: Site
    node: Node
    is_small: bool
    #: The program's path, and the folder in which the site keeps its inputs.
    found: str
    input_folder: Path | None

    #: The test's full name and node count, by which a ReFrame reference file can index it.
    series = ""

    _job_error = ""
    _counted_at = 0.0

    if TYPE_CHECKING:
        time_limit: float | None

        def __init_subclass__(cls, pin_prefix: bool = False) -> None: ...

    def place(self, nodes: int) -> Layout:
        """How the ranks lie on so many nodes. Raises CannotRun for a size that cannot work."""
        if self.max_ranks_per_node == 1:
            return Layout(nodes, 1, self.threads)
        ranks = self.ranks_per_node or max(1, self.cores() // self.threads)
        return Layout(nodes, min(ranks, self.max_ranks_per_node or ranks), self.threads)

    def arguments(self, layout: Layout) -> list[str]:
        """The program's arguments, one word each."""
        return []

    def commands(self, layout: Layout) -> list[list[str]]:
        """What a trial launches, in turn."""
        return [[self.found, *self.arguments(layout)]]

    def inputs(self, layout: Layout) -> Mapping[str, str]:
        """Input files to write for this size: the text of each, by name."""
        return {}

    def before_trial(self, layout: Layout) -> list[str]:
        """Shell commands, untimed, in the trial's folder. They may change to another."""
        return []

    def scratch_systems(self) -> list[FileSystem]:
        """Where each trial gets an empty folder: `script.scratch(0)` and so on."""
        return []

    def settings(self, layout: Layout) -> Mapping[str, object]:
        """Whatever changes the work, besides each `setting`. It goes into the test's name."""
        return {}

    def answers(self, layout: Layout) -> dict[str, Answer]:
        """What the parser must find for a trial to count."""
        return {}

    def longest_trial(self, layout: Layout) -> int:
        return int(self.trial_seconds)

    def verify_program(self) -> None:
        """Raises CannotRun if the program is there but cannot do this check's work."""

    def cores(self) -> int:
        if not self.node.cores:
            raise CannotRun(
                f"{self.current_partition.fullname} has no processor topology; give it 'processor' "
                "with 'num_cpus' and 'num_cpus_per_core' in its configuration"
            )
        return self.node.cores

    def whole_node(self, nodes: int, ranks_per_node: int) -> Layout:
        """A few ranks on each node, whose threads share out its cores."""
        ranks = self.ranks_per_node or ranks_per_node
        return Layout(nodes, ranks, max(1, self.cores() // ranks))

    @staticmethod
    def loaded_checks() -> list[type["Benchmark"]]:
        kinds = [Benchmark]
        for kind in kinds:
            kinds += kind.__subclasses__()
        return [kind for kind in kinds if hasattr(kind, "code")]

    @classmethod
    @cache
    def loggable_attrs(cls) -> list[Any]:
        # ReFrame asks at every line of its debug log, and the deprecated `variables` is so slow
        # to read that it doubles the cost of a test.
        attributes = type(rfm.RegressionTest).loggable_attrs(cls)
        return [attribute for attribute in attributes if attribute[0] != "variables"]

    @run_after("init", always_last=True)
    def tag_for_selection(self) -> None:
        self.tags |= {*self.suites, f"code:{self.code}"}

    @run_after("init")
    def use_references(self) -> None:
        if self.references:
            self.reference = {"$ref": str(Path(self.references).absolute())}

    @run_after("init", always_last=True)
    def leave_out_needless_cases(self) -> None:
        """Coarsely, and only to save time: `Preparation` has the last word."""
        order = read_order(self.order)
        if order.wanted is not None:
            wanted = order.wanted_of(self.name)[self.slot : self.slot + 1]
            self.valid_prog_environs = [job.environ for job in wanted]
        elif not (self.every_environ or order.every_environ):
            self.valid_prog_environs = partition.environs_with_software()

    @run_before("run", always_last=True)
    def prepare_job(self) -> None:
        self._preparation = Preparation(self)
        self._plan = self._preparation.prepare()
        self.series = f"{self._plan.test} @{self._plan.nodes}"

    def run_complete(self) -> bool:
        # ReFrame logs nothing for a job that times out or is blocked. Carry on to the sanity
        # stage instead, so that the finished trials and the failure both reach the perflog.
        try:
            return bool(super().run_complete()) or self._gave_up()
        except JobError as error:
            self._job_error = " ".join(str(error).split())
            return True

    def _gave_up(self) -> bool:
        """Cancel a queued job once too few nodes are left for it ever to start."""
        queued = self.job.state in ("PENDING", "QUEUED")
        if queued and time.time() - max(self.job.submit_time, self._counted_at) > _RECOUNT_SECONDS:
            self._counted_at = time.time()
            if shortage := self._preparation.shortage():
                self.job.cancel()
                self._job_error = f"cancelled in the queue: {shortage}"
        return bool(self._job_error)

    def run_wait(self) -> None:
        if not self._job_error:
            super().run_wait()

    @sanity_function
    def every_trial_is_right(self) -> bool:
        stage = Path(self.stagedir)
        errors = stage / self.job.stderr
        killed = errors.exists() and scheduler.why_it_ended(errors.read_text(errors="replace"))
        cause = self._job_error or killed or f"its state was {self.job.state}"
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
