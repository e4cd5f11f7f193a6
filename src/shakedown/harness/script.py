"""The body of a job script: one line an execution, over the functions in trials.sh."""

import shlex
import shutil
from pathlib import Path

from shakedown.harness.plan import FINGERPRINTS_FOLDER, Plan

_SHELL_FILES = ("trials.sh", "fingerprint.sh")


def stage_shell_files(stage: Path) -> None:
    """Compute nodes see the stage folder, but not necessarily Shakedown's installation."""
    for name in _SHELL_FILES:
        shutil.copyfile(Path(__file__).with_name(name), stage / name)


def job_commands(plan: Plan, launcher: str, command: list[str], inputs: list[str]) -> list[str]:
    def launch(variant: int, words: list[str]) -> str:
        return f"{launcher} {shlex.join(plan.variants[variant].prefix + words)}".strip()

    lines = [
        ". ./trials.sh",
        f"time_limit={plan.trial_seconds}",
        f"inputs=({shlex.join(inputs)})",
    ]
    for index in range(len(plan.variants)):
        folder = f"{FINGERPRINTS_FOLDER}/{index}"
        probe = ["sh", "../../../fingerprint.sh", plan.code, command[0]]
        lines.append(f"execute {folder} {launch(index, probe)}")
    lines += [f"execute {e.folder} {launch(e.variant, command)}" for e in plan.executions()]
    return lines
