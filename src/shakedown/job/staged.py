"""The job of an ordinary ReFrame test, which runs the test's own script once for each trial.

Its directory is laid out as that of any job, with the test's stage directory inside it.
"""

import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from shakedown.job import script
from shakedown.job.plan import Plan

STAGE, FINGERPRINT_SCRIPT = "stage", "take_fingerprint.sh"
#: The stage as it was before the first trial.
_PREPARED = "prepared"


def write_fingerprint_script(
    plan: Plan,
    directory: Path,
    setup: Sequence[str],
    site_facts: Mapping[str, str],
    launcher: str,
    executable: str,
    ranks_per_node: int,
) -> None:
    """It is a script of its own, so that the test's modules are not loaded twice in a trial."""

    def launch(variant: int, words: list[str]) -> str:
        return f"{launcher} {shlex.join(plan.variants[variant].prefix + words)}".strip()

    script.stage_shell_files(directory)
    lines = [*setup, f"cd {shlex.quote(str(directory))} || exit", *script.opening(plan, launcher)]
    lines += script.fingerprints(plan, site_facts, launch, [executable, ".", str(ranks_per_node)])
    (directory / FINGERPRINT_SCRIPT).write_text("\n".join(lines) + "\n")


def job_commands(
    plan: Plan, directory: Path, scripts: Sequence[str], outputs: tuple[str, str], launcher: str
) -> list[str]:
    """`scripts` has the text of the test's script for each variant, which is written here."""
    shell = scripts[0].partition("\n")[0].removeprefix("#!")
    for variant, text in enumerate(scripts):
        (directory / f"trial-{variant}.sh").write_text(text)
    return [
        *script.opening(plan, launcher),
        "stdout={} stderr={}".format(*map(shlex.quote, outputs)),
        f"{shell} {FINGERPRINT_SCRIPT}",
        ". ./staged.sh",
        *(
            f"execute_script {e.directory} {shell} ../trial-{e.variant}.sh"
            for e in plan.executions()
        ),
    ]


def _move_all(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for entry in list(source.iterdir()):
        entry.rename(target / entry.name)


def show(directory: Path, trial: Path, outputs: tuple[str, str], keeps: bool = False) -> None:
    """Makes the test's stage directory look as that trial left it. If it `keeps`, by a copy."""
    stage = directory / STAGE
    _move_all(stage, discarded := directory / f"discarded-{trial.name}")
    shutil.rmtree(discarded, ignore_errors=True)
    if keeps:
        shutil.copytree(trial / STAGE, stage, symlinks=True, dirs_exist_ok=True)
    else:
        _move_all(trial / STAGE, stage)
    for name, kept in zip(outputs, ("stdout", "stderr"), strict=True):
        (stage / name).unlink(missing_ok=True)
        (stage / name).symlink_to(Path("..", trial.relative_to(directory), kept))


def keep_as_evidence(directory: Path, trial: Path, outputs: tuple[str, str]) -> None:
    """Takes back to the trial's directory what `show` brought."""
    for name in outputs:
        (directory / STAGE / name).unlink(missing_ok=True)
    _move_all(directory / STAGE, trial / STAGE)


def show_nothing(directory: Path, outputs: tuple[str, str]) -> None:
    """Makes it look as if the job had done nothing. Only before the first `show`."""
    for name in outputs:
        (directory / STAGE / name).write_text("")


def remove_copies(directory: Path, trials: Sequence[Path]) -> None:
    for copy in [directory / _PREPARED, *(trial / STAGE for trial in trials)]:
        shutil.rmtree(copy, ignore_errors=True)
