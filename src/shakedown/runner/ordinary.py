"""What a request cannot do for ordinary ReFrame tests."""

import logging
from pathlib import Path

from shakedown.errors import InputError
from shakedown.runner.request import RunRequest
from shakedown.runner.session import Job
from shakedown.testname import base_name
from shakedown.text import some

log = logging.getLogger(__name__)

#: ReFrame's options that would repeat a test behind our back, or leave it unjudged.
_REFUSED = {
    "--repeat": "give --trials",
    "--reruns": "give --rounds",
    "--duration": "give it before the --",
    "--distribute": "give --each-node",
    "--max-retries": "give --retest afterwards",
    "--maxfail": "leave it out",
    "--restore-session": "give --resume",
    "--skip-sanity-check": "leave it out",
    "--skip-performance-check": "leave it out",
}


def joined(request: RunRequest, jobs: list[Job]) -> list[Job]:
    """The jobs of both kinds of test as one list. Raises if the request does not suit them."""
    if not (theirs := [job for job in jobs if job.plan.is_ordinary]):
        return jobs
    names = some(dict.fromkeys(base_name(job.plan.test) for job in theirs))
    if request.single_job:
        raise InputError(
            f"--single-job cannot run {names}: an ordinary ReFrame test asks for a job of its "
            "own. Leave out the option, or those tests"
        )
    for option, advice in _REFUSED.items():
        if request.passes_on(f"{option}(=|$)"):
            raise InputError(f"ReFrame's {option} would spoil the trials of {names}; {advice}")
    if request.scales or request.spec.setting:
        option = "--scale" if request.scales else "--setting"
        log.warning("%s does not apply to ordinary ReFrame tests: %s", option, names)
    # One of ours may have the name of a test that a label got from one of theirs.
    taken = {job.plan.asked for job in theirs if job.plan.asked}
    return [job for job in jobs if job.plan.is_ordinary or job.plan.asked not in taken]


def warn_of_stage(jobs: list[Job], prefix: Path) -> None:
    """A test that works in its stage directory measures the file system that holds it."""
    for usual in dict.fromkeys(job.plan.usual_stage for job in jobs):
        if usual and _device(Path(usual)) != _device(prefix.absolute()):
            log.warning(
                "the tests are staged under %s, on another file system than the configuration's "
                "%s; to keep that one, give a directory on it as --prefix",
                prefix,
                usual,
            )


def _device(path: Path) -> int:
    return next(place for place in (path, *path.parents) if place.exists()).stat().st_dev
