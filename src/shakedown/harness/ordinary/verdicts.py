"""What ReFrame makes of a test's outcome, in Shakedown's terms."""

import math
import re
from pathlib import Path
from typing import Any

import reframe.utility.sanity as sn
from reframe.core.exceptions import (
    JobBlockedError,
    PerformanceError,
    SanityError,
    SpawnedProcessError,
    what,
)

from shakedown import parsers
from shakedown.failures import Failure, FailureKind
from shakedown.job.judging import first_error
from shakedown.job.verdict import Verdict
from shakedown.record import Bounds, Figure

_LONGEST_CAUSE = 300
#: ReFrame's steps, by the names that a test's hooks know them by.
_STAGES = {"startup": "setup", "compile_wait": "compile", "run_wait": "run"}
_SUBMISSION = re.compile(r"(sbatch|qsub|bsub|oarsub)\b")
_BUILD_TRAP = re.compile(r"-reframe: command `(.*)' failed")


def one_line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_CAUSE]


def failure_of(task: Any) -> Failure:
    stage, error = _STAGES.get(task.failed_stage, task.failed_stage), task.exc_info[1]
    if task.xfailed:
        return Failure(
            FailureKind.EXPECTED, f"{FailureKind.EXPECTED.value}: {one_line(str(error))}"
        )
    is_own = isinstance(error, SanityError | PerformanceError)
    # What follows a colon at the end of a line is a listing of the test's source.
    cause = str(error) if is_own else what(*task.exc_info).partition(":\n")[0]
    cause = "its sanity function gave False" if cause == "<unknown>" else cause
    if task.failed_stage == "compile_wait" and (output := output_of(task)):
        text = parsers.read_output([output])
        command = _BUILD_TRAP.search(text)
        cause = f"{command[1]} failed" if command else first_error(text) or cause
    kind = FailureKind.WRONG_ANSWER if isinstance(error, SanityError) else FailureKind.OTHER
    return Failure(kind, f"{stage} stage: {one_line(cause)}")


def refusal_of(task: Any) -> str:
    """Why the scheduler did not run a job that ReFrame itself submitted; empty if it did."""
    error = task.exc_info[1]
    if isinstance(error, SpawnedProcessError) and _SUBMISSION.match(str(error.command)):
        return f"the scheduler refused it: {one_line(error.stderr or str(error))}"
    if isinstance(error, JobBlockedError):
        return f"it can never start: {one_line(str(error))}"
    jobs = task.check.job, task.check.build_job
    if "maximum pending time" in str(error) or any(getattr(j, "is_cancelling", 0) for j in jobs):
        return "it did not start within max_wait_minutes"
    return ""


def output_of(task: Any) -> Path | None:
    """Of a task that failed, the file to read first."""
    check = task.check
    job = check.build_job if task.failed_stage.startswith("compile") else check.job
    job = job or check.build_job
    files = (Path(check.stagedir, name) for name in (job.stderr, job.stdout)) if job else ()
    return next((file for file in files if file.exists() and file.stat().st_size), None)


def verdict_of(task: Any) -> Verdict:
    """Of a task that has been through its last stages, as far as it got."""
    check, remarks = task.check, []
    results = {values[-1] for values in check.perfvalues.values()}
    if task.skipped:
        return Verdict(skip_reason=one_line(str(task.exc_info[1])) or "it skipped itself")
    if task.xpassed:
        remarks.append(f"it was expected to fail, and passed: {one_line(str(task.exc_info[1]))}")
    elif task.failed_stage:
        # A value that misses its reference is a measurement all the same.
        is_about_values = task.xfailed or isinstance(task.exc_info[1], PerformanceError)
        if not (is_about_values and task.failed_stage == "performance" and results - {None}):
            return Verdict(failure=failure_of(task))
    for key, (value, *_, result) in check.perfvalues.items():
        if value is not None and not math.isfinite(value) and result != "xfail":
            cause = f"performance stage: {key.split(':', 2)[2]} is {value}"
            return Verdict(failure=Failure(FailureKind.WRONG_ANSWER, cause))
    figures = figures_of(check)
    lacking = sorted(check.perf_variables.keys() - {figure.name for figure in figures})
    return Verdict(figures, remarks=remarks + [f"{name} has no value" for name in lacking])


def figures_of(check: Any) -> list[Figure]:
    figures = []
    for key, (value, reference, lower, upper, unit, result) in check.perfvalues.items():
        # The key begins with the system and the partition.
        name = key.split(":", 2)[2]
        if value is not None and math.isfinite(value):
            is_held = check.strict_check and result in ("pass", "fail")
            bounds = _bounds(reference, lower, upper) if is_held else None
            figures.append(Figure(name, float(value), str(unit or ""), "", bounds))
    return figures


def _bounds(reference: float, *thresholds: float | None) -> Bounds | None:
    limits = sn.reference_bounds(reference, *thresholds)
    lower, upper = (float(limit) if math.isfinite(limit) else None for limit in limits)
    return None if lower is None and upper is None else Bounds(float(reference), lower, upper)
