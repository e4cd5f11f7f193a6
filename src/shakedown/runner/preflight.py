"""Finding every mistake that can be found before a job is submitted."""

import logging
import re
from pathlib import Path

from shakedown.errors import InputError
from shakedown.postprocess.store import Store
from shakedown.runner import ordinary, single_job
from shakedown.runner.request import RunRequest
from shakedown.runner.session import Job
from shakedown.runner.survey import require_any, survey_kinds

log = logging.getLogger(__name__)


def preflight(request: RunRequest, store: Store, prefix: Path) -> list[Job]:
    """A job of each test and size, with those that cannot run."""
    planned = survey_kinds(request)
    runnable = [job for job in planned if not job.plan.skip_reason]
    require_any(planned, runnable)
    local = any(job.plan.local for job in runnable)
    # ReFrame splits a local job's path into words, and expands variables in any.
    if re.search(r"[\s'\"\\$]" if local else r"\$", str(prefix)):
        raise InputError(
            f"ReFrame cannot start a job under {prefix}, which has a space, a quote, a "
            "backslash or a dollar sign in it; give another directory with --prefix"
        )
    # A site's suite may have a few tests for the login node among the rest.
    ours = [job for job in runnable if not job.plan.is_ordinary]
    if request.together and (
        all(j.plan.local for j in runnable) or any(j.plan.local for j in ours)
    ):
        raise InputError("--together needs a scheduler; here the jobs would share cores")
    if request.single_job:
        single_job.require_possible(request, runnable)
    store.check_writable()
    ordinary.warn_of_stage(runnable, prefix)
    for warning in dict.fromkeys(filter(None, (job.plan.size_warning for job in runnable))):
        log.warning("%s, and shares are of those; `run --like` repeats these sizes", warning)
    return planned
