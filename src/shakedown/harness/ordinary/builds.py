"""Building a test once in a run, although each round is a new session of ReFrame.

Every job runs all the test's hooks. Only the build job is spared: a copy of what it left takes
its place. A build may have the path of its stage directory anywhere, so that path then leads to the
copy.
"""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shakedown.harness.ordinary.patching import around


def kept_build(shared: Path, case: Any) -> Path:
    digest = hashlib.sha256(case.name.encode()).hexdigest()[:12]
    name = f"{type(case.check).__name__}_{digest}"
    return shared / "builds" / case.partition.name / case.environ.name / name


def _origin(kept: Path) -> Path:
    """A link to the stage directory in which it was built."""
    return kept.with_name(f"{kept.name}.origin")


@contextmanager
def building(check: Any, kept: Path) -> Iterator[None]:
    """The build is waited for, so that no other job of the test starts one too."""

    def submit_and_keep(submit: Callable[[], None]) -> None:
        submit()
        job = check.build_job
        job.wait()
        # The `squeue` scheduler tells no exit code.
        if not job.exitcode and not failed_command(check):
            unfinished = kept.with_name(f"{kept.name}.part")
            for directory in (unfinished, kept):
                shutil.rmtree(directory, ignore_errors=True)
            shutil.copytree(check.stagedir, unfinished, symlinks=True)
            _origin(kept).unlink(missing_ok=True)
            _origin(kept).symlink_to(check.stagedir)
            unfinished.rename(kept)

    with around(check.build_job, "submit", submit_and_keep):
        yield


def failed_command(check: Any) -> bool:
    output = Path(check.stagedir, check.build_job.stdout)
    return output.exists() and b"-reframe: command `" in output.read_bytes()


def _redirect(first_stage: Path, stage: Path) -> None:
    if first_stage.is_symlink():
        first_stage.unlink()
    else:
        first_stage.rename(first_stage.with_name("stage-as-left"))
    first_stage.symlink_to(stage)


@contextmanager
def reusing(check: Any, kept: Path, is_alone: bool) -> Iterator[None]:
    """`is_alone` says that no other job of the test runs meanwhile."""
    job = check.build_job

    def copy(_submit: Callable[[], None]) -> None:
        # copytree cannot replace a link.
        for link in filter(Path.is_symlink, list(Path(check.stagedir).rglob("*"))):
            link.unlink()
        shutil.copytree(kept, check.stagedir, symlinks=True, dirs_exist_ok=True)
        if is_alone:
            _redirect(_origin(kept).readlink(), Path(check.stagedir))
        job._exitcode, job._submit_time = 0, time.time()
        job.wait, job.finished = lambda: None, lambda: True

    # The sources come with the copy, and need not be cloned again.
    check._mark_stagedir()
    with around(job, "submit", copy):
        yield
