"""Building a test once in a run, although each round is a new session of ReFrame.

Every job runs all the test's hooks. Only the build job is spared: a copy of what it left takes
its place. The first stage directory stays, in case the build points into it.
"""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shakedown.harness.ordinary.patching import around


def kept_build(shared: Path, case: Any) -> Path:
    place = case.partition.name, case.environ.name, case.check.short_name
    return shared.joinpath("builds", *place)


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
            unfinished.rename(kept)

    with around(check.build_job, "submit", submit_and_keep):
        yield


def failed_command(check: Any) -> bool:
    output = Path(check.stagedir, check.build_job.stdout)
    return output.exists() and b"-reframe: command `" in output.read_bytes()


@contextmanager
def reusing(check: Any, kept: Path) -> Iterator[None]:
    job = check.build_job

    def copy(_submit: Callable[[], None]) -> None:
        # copytree cannot replace a link.
        for link in filter(Path.is_symlink, list(Path(check.stagedir).rglob("*"))):
            link.unlink()
        shutil.copytree(kept, check.stagedir, symlinks=True, dirs_exist_ok=True)
        job._exitcode, job._submit_time = 0, time.time()
        job.wait, job.finished = lambda: None, lambda: True

    # The sources come with the copy, and need not be cloned again.
    check._mark_stagedir()
    with around(job, "submit", copy):
        yield
