"""From the files that a job left in its stage folder to the record of its allocation."""

import re
import signal
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from shakedown import parsers
from shakedown.allocation import Allocation, NodeState, Trial
from shakedown.harness.plan import FINGERPRINTS_FOLDER, Execution, Plan
from shakedown.nodelists import fold
from shakedown.reading import BadOutput, Figure, Reading, last

_TIMED_OUT, _KILLED = 124, 128 + signal.SIGKILL
# What launchers say when the network was held back or a node was lost.
_DISTURBANCE = re.compile(
    r"^.*(network (throttled|quiesced)|nodes? throttled|ec_node_(failed|unavailable|halted)"
    r"|node failure|lost communication with).*$",
    re.IGNORECASE | re.MULTILINE,
)
# A job's script can outlive its allocation by a moment, and then has its launches refused.
_JOB_IS_OVER = re.compile(r"Slurm job \d+ has expired|Job/step already completing")


@dataclass(frozen=True)
class Status:
    exit_code: int
    start: float
    end: float


def read_status(folder: Path) -> Status | None:
    """How an execution ended, or None if it has not."""
    try:
        text = (folder / "status").read_text(errors="replace")
    except OSError:
        return None
    # A `date` without %N leaves a letter where the nanoseconds would be.
    match = re.fullmatch(r"(\d+) (\d+\.\d*)\S* (\d+\.\d*)\S*\n", text)
    return Status(int(match[1]), float(match[2]), float(match[3])) if match else None


def busy_seconds(stage: Path) -> float:
    """From the start of the job's first execution to the end of its last."""
    ended = [status for folder in stage.glob("*/*") if (status := read_status(folder))]
    return max(s.end for s in ended) - min(s.start for s in ended) if ended else 0


def collect(plan: Plan, stage: Path, unfinished: str | None) -> Allocation:
    """Judge every trial.

    One that did not finish fails with the cause `unfinished`. With None it is left out: the
    user stopped the run, which says nothing of the machine.
    """
    trials: list[Trial] = []
    versions: dict[int, str] = {}
    for execution in plan.executions():
        if execution.trial == 0:
            continue
        if status := read_status(stage / execution.folder):
            trial, version = _judge(plan, execution, stage / execution.folder, status)
            if unfinished and _JOB_IS_OVER.search(trial.failure):
                trial = replace(trial, failure=unfinished)
            trials.append(trial)
            versions[execution.variant] = version or versions.get(execution.variant, "")
        elif unfinished is not None:
            label = plan.variants[execution.variant].label
            trials.append(
                Trial(label, execution.trial, round(time.time(), 3), None, [], unfinished)
            )

    states = [
        state
        for index in range(len(plan.variants))
        for state in _node_states(plan, index, stage, versions.get(index, ""))
    ]
    return Allocation(
        id=plan.id,
        run=plan.run,
        system=plan.system,
        partition=plan.partition,
        environ=plan.environ,
        code=plan.code,
        test=plan.test,
        nodes=plan.nodes,
        nodelist=fold([plan.nodelist, *(state.nodelist for state in states)]),
        interleaved=len(plan.variants) > 1,
        trials=trials,
        states=states,
    )


def _judge(plan: Plan, execution: Execution, folder: Path, status: Status) -> tuple[Trial, str]:
    figures: list[Figure] = []
    failure = version = note = ""
    try:
        files = [folder / "stdout", folder / "stderr", *sorted(folder.glob("results/*"))]
        text = parsers.read_output(files)
        if disturbance := _DISTURBANCE.search(text):
            note = _brief(disturbance[0])
        reading = _read(plan, text, status)
        version = reading.version
        figures = _figures_of_merit(plan, reading, status)
    except BadOutput as error:
        failure = str(error)
    except OSError as error:
        failure = f"its output cannot be read: {error.strerror}"
    label = plan.variants[execution.variant].label
    started = round(status.start, 3)
    note = "" if note in failure else note
    return Trial(label, execution.trial, started, status.exit_code, figures, failure, note), version


def _brief(line: str) -> str:
    return " ".join(line.split())[:160]


def _read(plan: Plan, text: str, status: Status) -> Reading:
    code = status.exit_code
    if code in (_TIMED_OUT, _KILLED) and status.end - status.start >= plan.trial_seconds:
        raise BadOutput(f"timed out after {plan.trial_seconds} s")
    if code == 0:
        return plan.patterns.parse(text) if plan.patterns else parsers.parse(plan.code, text)

    cause = f"exit code {code}"
    if code - 128 in set(signal.Signals):
        cause += f" ({signal.Signals(code - 128).name})"
    # The first complaint is the cause; what follows it is the launcher cleaning up.
    complaint = re.search(r"(?im)^.*(error|fatal|fault|failed|not found|no such|denied).*$", text)
    complaint = complaint or last(r"^.*\w.*$", text)
    raise BadOutput(f"{cause}: {_brief(complaint[0])}" if complaint else cause)


def _figures_of_merit(plan: Plan, reading: Reading, status: Status) -> list[Figure]:
    """The figures to keep, once every answer has proved right."""
    found = {figure.name: figure for figure in reading.figures}
    merits = [name for name, figure in found.items() if figure.better != "match"]
    wanted = [] if plan.figures else merits
    for pattern in plan.figures:
        wanted += [name for name in merits if fnmatchcase(name, pattern)] or [pattern]
    found["elapsed"] = Figure("elapsed", round(status.end - status.start, 4), "s", "lower")
    for name in [*plan.answers, *wanted]:
        if name not in found:
            raise BadOutput(f"no {name} in the output")
    for name, answer in plan.answers.items():
        if abs(found[name].value - answer.value) > answer.tolerance:
            within = f" ± {answer.tolerance:g}" if answer.tolerance else ""
            raise BadOutput(
                f"wrong answer: {name} is {found[name].value:.12g}, "
                f"expected {answer.value:.12g}{within}"
            )
    return [found[name] for name in wanted]


def _node_states(plan: Plan, index: int, stage: Path, version: str) -> Iterable[NodeState]:
    folder = stage / FINGERPRINTS_FOLDER / str(index)
    variant = plan.variants[index]
    known = {**plan.facts, f"{plan.code}.version": version, "variant.prefix": variant.command}
    for file in sorted(folder.glob("*.facts")):
        printed = parsers.read_output([folder / "stdout"])
        names = re.findall(rf"^{file.stem} (\S+)$", printed, re.MULTILINE)
        if fill := last(r"^fill (\d+)$", printed):
            known["filesystem.fill"] = f"{fill[1]}%"
        facts: dict[str, str] = {}
        for line in parsers.read_output([file]).splitlines():
            key, _, value = line.partition(" ")
            # RPM installs several versions of a kernel under one name.
            facts[key] = f"{facts[key]}, {value}" if key in facts else value
        facts.update(known)
        yield NodeState(variant.label, fold(names), {k: v for k, v in facts.items() if v})
