"""The body of a job script: one line an execution, over the functions in trials.sh."""

import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shakedown.harness.plan import FINGERPRINTS_FOLDER, Plan
from shakedown.harness.site import FileSystem

_SHELL_FILES = ("trials.sh", "fingerprint.sh", "fold.sh")


@dataclass(frozen=True)
class Work:
    """What a trial does; the check's methods of the same names say more."""

    program: str
    commands: list[list[str]]
    inputs: list[str]
    results: Sequence[str]
    before_trial: list[str]
    scratch_systems: list[FileSystem]


def scratch(index: int = 0) -> str:
    """Stands, in an argument, for a trial's folder on a file system. The job knows its path."""
    # No argument can hold a NUL, so users' text is never taken for this.
    return f"\0scratch{index}\0"


def stage_shell_files(stage: Path) -> None:
    """Compute nodes see the stage folder, but not necessarily Shakedown's installation."""
    for name in _SHELL_FILES:
        shutil.copyfile(Path(__file__).with_name(name), stage / name)


def job_commands(plan: Plan, launcher: str, work: Work) -> list[str]:
    def launch(variant: int, words: list[str]) -> str:
        return " ".join([launcher, *map(_word, plan.variants[variant].prefix + words)]).strip()

    def trial(variant: int) -> str:
        steps = [launch(variant, command) for command in work.commands]
        return steps[0] if len(steps) == 1 else shlex.join(["sh", "-c", " && ".join(steps)])

    lines = [
        ". ./trials.sh",
        f"time_limit={plan.trial_seconds}",
        f"inputs=({shlex.join(work.inputs)})",
        f"results=({shlex.join(work.results)})",
    ]
    for index, each in enumerate(work.scratch_systems):
        lines.append(f"export scratch{index}={_path(each.path)}/shakedown-{plan.id}")
        lines.append(f'{"shared" if each.shared else "local"}_scratch+=("$scratch{index}")')
    if not all(each.shared for each in work.scratch_systems):
        lines.append(f'on_every_node() {{ {launcher} "$@"; }}')
    if work.before_trial:
        lines.append(f"before_trial() {{ {' && '.join(work.before_trial)}; }}")

    place = f"{scratch()}/.." if work.scratch_systems else "."
    probe = ["sh", "../../../fingerprint.sh", plan.code, work.program, place]
    probe.append(str(plan.ranks // plan.nodes))
    for index in range(len(plan.variants)):
        lines.append(f"fingerprint {FINGERPRINTS_FOLDER}/{index} {launch(index, probe)}")
    return lines + [f"execute {e.folder} {trial(e.variant)}" for e in plan.executions()]


def _word(text: str) -> str:
    parts = text.split("\0")
    quoted = (f'"${p}"' if i % 2 else p and shlex.quote(p) for i, p in enumerate(parts))
    return "".join(quoted) or "''"


def _path(text: str) -> str:
    """Only its variables are expanded. One that is not set gives a path that cannot be made."""
    parts = re.split(r"\$(\w+|\{\w+\})", text)
    names = [part.strip("{}") for part in parts]
    return "".join(
        f'"${{{names[i]}:-/{names[i]}-is-not-set}}"' if i % 2 else part and shlex.quote(part)
        for i, part in enumerate(parts)
    )
