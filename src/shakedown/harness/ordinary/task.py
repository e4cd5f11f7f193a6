"""An ordinary test's way through ReFrame's pipeline, with trials in place of its one run."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from reframe.core import runtime
from reframe.core.exceptions import ReframeError, SkipTestError, TaskExit
from reframe.core.logging import getlogger
from reframe.frontend.executors import RegressionTask

from shakedown.errors import CannotRun, InputError, QueueLimit
from shakedown.harness import partition, preparation, scheduler
from shakedown.harness.ordinary import builds, job, planning, shape, verdicts
from shakedown.harness.ordinary.cases import Case, has_build, is_compile_only
from shakedown.harness.ordinary.judging import Judge
from shakedown.harness.ordinary.patching import around
from shakedown.harness.ordinary.recorder import Recorder
from shakedown.harness.submission import Submission
from shakedown.harness.target import Target
from shakedown.job import staged
from shakedown.job.spec import RunSpec
from shakedown.job.verdict import Verdict
from shakedown.nodelists import expand


class OrdinaryTask(RegressionTask):
    def __init__(self, case: Any, listeners: Any, spec: RunSpec, directory: Path) -> None:
        assert spec.ordinary
        super().__init__(case, listeners)
        self._spec, self._session, self._shared = spec, directory, Path(spec.ordinary.shared)
        self._submission: Submission | None = None
        self._is_being_judged, self._logs = False, True
        self._began = 0.0

    @cached_property
    def _directory(self) -> Path:
        """The job's. A test may have several jobs in a session."""
        case = self.testcase
        names = runtime.runtime().system.name, case.partition.name, case.environ.name
        directory = self._session.joinpath(*names, self.check.short_name)
        directory.parent.mkdir(parents=True, exist_ok=True)
        if directory.exists():
            return Path(tempfile.mkdtemp(prefix=f"{directory.name}_", dir=directory.parent))
        directory.mkdir()
        return directory

    @cached_property
    def _recorder(self) -> Recorder | None:
        """None for a case that runs as it is."""
        case: Case = self.testcase
        if not case.role.is_measured:
            return None
        return Recorder(case, planning.outline(case, self._spec), self._directory, self._shared)

    @property
    def _target(self) -> Target:
        """Not kept: the test's hooks may choose another queue for its job than for its build."""
        return preparation.target(
            self.check, partition.site_of(self.testcase.partition), self._spec
        )

    @contextmanager
    def _if_possible(self) -> Iterator[None]:
        """A test that cannot be measured is skipped, unless others need it to run."""
        try:
            yield
        except CannotRun as reason:
            if self._recorder:
                self._recorder.skipped(str(reason), isinstance(reason, QueueLimit))
            self._recorder = None
            if self.testcase.is_elsewhere or not self.testcase.num_dependents:
                raise SkipTestError(str(reason)) from None

    def setup(self, *args: Any, **options: Any) -> None:
        case, spec = self.testcase, self._spec
        if case.role.job or spec.each_node:
            options["sched_flex_alloc_nodes"] = case.role.job.nodes if case.role.job else 1
        elif spec.scheduler.nodelist:
            options["sched_flex_alloc_nodes"] = len(expand(spec.scheduler.nodelist))

        def startup() -> None:
            with self._if_possible():
                if self._recorder or case.is_elsewhere:
                    planning.require_possible(case, spec)

        def inside(name: str, *_: object) -> str:
            (self._directory / name).mkdir(exist_ok=True)
            return str(self._directory / name)

        case.prepare()
        self._safe_call(startup)
        with (
            around(runtime.runtime(), "make_stagedir", partial(inside, staged.STAGE)),
            around(runtime.runtime(), "make_outputdir", partial(inside, "output")),
        ):
            super().setup(*args, **options)
        for own_job in filter(None, (self.check.job, self.check.build_job)):
            if planning.is_batch(case) and not own_job.scheduler.is_local:
                access = scheduler.access(case.partition, spec.scheduler, own_job.sched_access)
                scheduler.set_access(own_job, access)

    def compile(self) -> None:
        case, check = self.testcase, self.check
        kept = builds.kept_build(self._shared, case)
        began, is_the_trial = time.time(), bool(self._recorder) and is_compile_only(check)
        with ExitStack() as stack:
            if has_build(check) and not check.is_dry_run():
                case.has_reused_build = kept.exists() and not is_the_trial
                stack.enter_context(
                    builds.reusing(check, kept, is_alone=not case.role.has_company)
                    if case.has_reused_build
                    else builds.building(check, kept)
                )
                stack.enter_context(around(check.build_job, "prepare", self._prepare_build))
            super().compile()
        case.unclaimed_seconds += 0 if is_the_trial else time.time() - began

    def _prepare_build(
        self, prepare: Callable[..., None], commands: list[str], *rest: Any, **options: Any
    ) -> None:
        check = self.check
        if self._recorder and is_compile_only(check):
            plan = self._recorder.plan
            commands = [
                job.fingerprint_command(check, plan, self._directory, self._target),
                *commands,
            ]
        self._prepare_as_it_is(check.build_job, prepare, commands, *rest, **options)

    def _prepare_as_it_is(
        self, own_job: Any, prepare: Callable[..., None], *args: Any, **options: Any
    ) -> None:
        if planning.is_batch(self.testcase) and not own_job.scheduler.is_local:
            job.confine(own_job, self.check, self._spec.scheduler.nodelist, self._target)
        prepare(*args, **options)

    def run(self) -> None:
        check, self._began = self.check, time.time()
        if self.testcase.role.only_builds:
            self._end_with(SkipTestError("it is built for the jobs that follow"))
        with ExitStack() as stack:
            if self._recorder and check.job:
                stack.enter_context(around(check.job, "prepare", self._prepare_job))
                stack.enter_context(around(check.job, "submit", self._submit))
            elif check.job:
                as_it_is = partial(self._prepare_as_it_is, check.job)
                stack.enter_context(around(check.job, "prepare", as_it_is))
            super().run()

    def _prepare_job(
        self,
        prepare: Callable[..., None],
        commands: list[str],
        environments: Sequence[Any],
        *rest: Any,
        **options: Any,
    ) -> None:
        assert self._recorder
        check, target = self.check, self._target
        if shape.own_layout(check.job):
            self._prepare_as_it_is(check.job, prepare, commands, environments, *rest, **options)
        else:
            prepare(commands, environments, *rest, **options)
        with self._if_possible():
            plan, hosts = planning.with_job(self._recorder.plan, self.testcase, self._spec, target)
            if not shape.own_layout(check.job):
                job.write_script(check, plan, self._directory, target, hosts, environments, prepare)
            self._recorder.planned(plan)

    def _submit(self, submit: Callable[[], None]) -> None:
        own_job = self.check.job
        if not self._recorder or shape.own_layout(own_job):
            submit()
            return
        # A second attempt must not come back here.
        own_job.submit = submit
        self._submission = job.submit(self.check, self._recorder.plan, self._target, submit)

    def run_complete(self) -> bool:
        if not self._submission:
            return bool(super().run_complete())

        def run_complete() -> bool:
            assert self._submission
            return self._submission.is_over()

        if is_over := bool(self._safe_call(run_complete)):
            self._notify_listeners("on_task_exit")
        return is_over

    def run_wait(self) -> None:
        if self._submission or self.check.is_dry_run():
            # The test's hooks run for each trial, and in a dry run would find no output.
            self._current_stage = "run_wait"
            return
        super().run_wait()
        if not self._recorder:
            self.testcase.unclaimed_seconds += time.time() - self._began

    def sanity(self) -> None:
        check, recorder = self.check, self._recorder
        if check.is_dry_run():
            return
        if not recorder:
            super().sanity()
            return
        if self._submission:
            check.job._workdir = check.stagedir
            judge = Judge(check, recorder.plan, self._directory, self._finish, bool(self.ref_count))
            record = recorder.trials_ended(*judge.verdicts(), self._submission)
            if not self._is_being_judged:
                self._is_being_judged = True
                failure = record.failures[0].failure if record.failures else ""
                self._end_with(ReframeError(failure) if failure else SkipTestError("not measured"))
        else:
            recorder.job_ended(check.job or check.build_job, self._finish(True, False))
        if self.failed_stage:
            raise TaskExit

    def performance(self, dry_run: bool = False) -> None:
        if dry_run and self.xpassed:
            # ReFrame would only fill in blanks, though the values are there.
            with suppress(Exception):
                self.check.performance()
        elif dry_run or not (self._recorder or self.check.is_dry_run()):
            super().performance(dry_run)

    def cleanup(self, *args: Any, **options: Any) -> None:
        if not self.check.is_dry_run():
            super().cleanup(*args, **options)

    def _finish(self, logs: bool, is_copy: bool) -> Verdict:
        self._is_being_judged, self._logs = True, logs
        with suppress(TaskExit):
            if self._submission:
                super().run_wait()
            super().sanity()
            super().performance()
            if is_copy:
                self._current_stage = "finalize"
                self.log_result()
        return verdicts.verdict_of(self)

    def log_result(self) -> None:
        if self._logs:
            super().log_result()

    def _end_with(self, error: Exception) -> None:
        def run() -> None:
            raise error

        self._safe_call(run)

    def _notify_listeners(self, event: str) -> None:
        if event in ("on_task_failure", "on_task_xfailure", "on_task_xsuccess", "on_task_skip"):
            self._note_ending()
        super()._notify_listeners(event)

    def _note_ending(self) -> None:
        case, error = self.testcase, self.exc_info[1]
        if isinstance(error, InputError):
            getlogger().error(f"{case.name}: {error}")
            return
        if not self._submission and (refusal := verdicts.refusal_of(self)):
            case.is_refused, case.skip_reason = True, refusal
        elif not self.skipped:
            case.failure, case.output = verdicts.failure_of(self), verdicts.output_of(self)
            case.skip_reason = case.failure.cause
        elif not self.check.current_partition:
            case.end_for_dependency()
        case.skip_reason = case.skip_reason or verdicts.one_line(str(error)) or "it skipped itself"
        if self._recorder and not self._is_being_judged and self.failed_stage != "cleanup":
            self._recorder.ended_early(self.failed_stage)
