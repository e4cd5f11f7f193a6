"""Asking an ordinary test about each trial of its job.

A test is made to be judged once: its hooks change it, and its deferred expressions keep their
values. So all trials but the last are judged in a forked copy of the process.
"""

import hashlib
import multiprocessing
import numbers
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reframe.core import runtime
from reframe.core.exceptions import TaskExit
from reframe.utility.osext import change_dir

from shakedown.failures import Failure, FailureKind
from shakedown.harness.ordinary.job import outputs_of
from shakedown.harness.ordinary.planning import has_variants
from shakedown.job import staged
from shakedown.job.execution import ExitStatus, read_status
from shakedown.job.plan import Execution, Plan, Repetition
from shakedown.job.verdict import Verdict

_CRASHED = Verdict(failure=Failure(FailureKind.OTHER, "sanity stage: judging it ended ReFrame"))


def _in_a_copy(question: Callable[[], Any], default: Any) -> Any:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(question()))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return default
    finally:
        receiver.close()
        process.join()


@dataclass(frozen=True)
class Judge:
    check: Any
    plan: Plan
    directory: Path
    #: Takes the test through its last stages. It is told whether to log the outcome, and at once.
    finish: Callable[[bool, bool], Verdict]
    has_dependents: bool

    def verdicts(self) -> tuple[dict[Execution, Verdict], dict[str, list[float]]]:
        """Also returns the values that the test gives, twice over, for a job that did nothing."""
        statuses = {e: read_status(self.directory / e.directory) for e in self.plan.executions()}
        ended = {e: status for e, status in statuses.items() if status and e.trial}
        if not ended:
            return {}, {}
        idle_values, verdicts, last = self._idle_values(), {}, list(ended)[-1]
        for execution, status in ended.items():
            if execution == last and not self.has_dependents:
                # A site's logs have no place for a variant's name.
                verdicts[execution] = self._ask_itself(execution, status, execution.variant == 0)
            else:
                verdicts[execution] = self._ask_a_copy(execution, status)
        if self.has_dependents:
            self._leave_its_best(ended, verdicts)
        passed = (e for e in statuses if not verdicts.get(e, Verdict()).failure)
        staged.remove_copies(self.directory, [self.directory / e.directory for e in passed])
        return verdicts, idle_values

    def _leave_its_best(
        self, ended: Mapping[Execution, ExitStatus], verdicts: Mapping[Execution, Verdict]
    ) -> None:
        """Neither one bad trial nor a missed reference keeps other tests from being measured."""
        passed = [e for e, v in verdicts.items() if not (v.failure or v.skip_reason)]
        best = min(passed, key=lambda execution: execution.variant, default=list(ended)[-1])
        self.check.strict_check = self.check.strict_check and not passed
        self._ask_itself(best, ended[best], logs=False)

    def _ask_itself(self, execution: Execution, status: ExitStatus, logs: bool) -> Verdict:
        staged.show(
            self.directory, self.directory / execution.directory, outputs_of(self.check.job)
        )
        self._set_ending(status)
        return self.finish(logs, False)

    def _ask_a_copy(self, execution: Execution, status: ExitStatus) -> Verdict:
        trial, outputs = self.directory / execution.directory, outputs_of(self.check.job)

        def ask() -> Verdict:
            self._set_ending(status)
            self._use_output_directory(trial / "output")
            return self.finish(execution.variant == 0, True)

        staged.show(self.directory, trial, outputs, keeps=self.has_dependents)
        verdict: Verdict = _in_a_copy(ask, _CRASHED)
        if verdict.failure and not self.has_dependents:
            staged.keep_as_evidence(self.directory, trial, outputs)
        return verdict

    def _set_ending(self, status: ExitStatus) -> None:
        job = self.check.job
        job._exitcode, job._submit_time = status.exit_code, status.start
        job._completion_time = status.end

    def _use_output_directory(self, directory: Path) -> None:
        directory.mkdir(exist_ok=True)
        self.check._outputdir = str(directory)

    def _idle_values(self) -> dict[str, list[float]]:
        staged.show_nothing(self.directory, outputs_of(self.check.job))
        if not (first := _in_a_copy(self._values_without_output, {})):
            return {}
        second = _in_a_copy(self._values_without_output, {})
        return {name: [value, second.get(name)] for name, value in first.items()}

    def _values_without_output(self) -> dict[str, float]:
        check, values = self.check, {}
        check.job._submit_time = check.job._completion_time = None
        self._use_output_directory(self.directory / "output-of-no-trial")
        # The hooks of a test that cannot run twice in a job may not be able to run twice either.
        stages = (check.run_wait, check.sanity, check.performance)
        with runtime.temp_config(check.current_partition.fullname):
            for stage in stages if self.plan.repetition is Repetition.IN_JOB else ():
                with suppress(Exception, TaskExit):
                    stage()
            with change_dir(check.stagedir):
                for name, expression in check.perf_variables.items():
                    with suppress(Exception):
                        if isinstance(value := expression.evaluate(), numbers.Real):
                            values[name] = float(value)
        return values


def counted_once(
    verdicts: Mapping[Execution, Verdict],
    idle_values: Mapping[str, list[float]],
    plan: Plan,
    is_new: Callable[[str, float], bool],
) -> dict[Execution, Verdict]:
    """A value that the test has without any output is no trial's, but a fixture's or a build's."""
    counted = dict(verdicts)
    for name, (value, again) in idle_values.items():
        having = {e: f.value for e, v in verdicts.items() for f in v.figures if f.name == name}
        # With no output, any count is zero.
        if not (having and value):
            continue
        is_steady = value == again
        if is_steady and set(having.values()) != {value}:
            continue
        if not is_steady and plan.repetition is Repetition.BY_JOB:
            continue
        if not is_steady:
            kept, why = 0, "is left out, since ReFrame measures it outside the job"
            why += "; list the test in one_trial_per_job to keep it"
        elif has_variants(plan.variants) or (plan.asked and plan.asked.nodelist):
            kept, why = 0, "is left out, since it was not measured on this job's nodes and variant"
        else:
            kept, why = is_new(name, value), "does not come from a trial, and is counted once"
        for index, execution in enumerate(having):
            verdict = counted[execution]
            figures = [f for f in verdict.figures if f.name != name or index < kept]
            counted[execution] = replace(
                verdict, figures=figures, remarks=[*verdict.remarks, f"{name} {why}"]
            )
    return counted


def is_first_sight(shared: Path, *identity: object) -> bool:
    """Whether no job of the run has asked about this before."""
    marker = shared / "counted" / hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
    is_first = not marker.exists()
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.touch()
    return is_first
