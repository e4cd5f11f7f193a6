"""A real run: check the request, then start ReFrame for one round of jobs or for several."""

import logging
import math
import re
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from shakedown.errors import InputError
from shakedown.harness.order import Wanted
from shakedown.postprocess.fingerprints import warn_if_mixed
from shakedown.postprocess.store import Store
from shakedown.runner.harvest import Harvest, Outcome
from shakedown.runner.progress import RunProgress
from shakedown.runner.repeat import unmet
from shakedown.runner.request import Request
from shakedown.runner.resume import Journal
from shakedown.runner.session import Session
from shakedown.runner.survey import require_any, survey

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
#: ReFrame sets up all its jobs before it starts one, so a long list is given to it in parts.
_JOBS_A_SESSION = 500


def measure(request: Request, store: Store, prefix: Path) -> Outcome:
    """A run of one round."""
    run = Run(request, store, prefix)
    run.round(request.order.wanted)
    return run.finish()


class Run:
    """Making one finds every mistake that can be found before a job is submitted."""

    def __init__(self, request: Request, store: Store, prefix: Path) -> None:
        self.request, self.store, self._prefix = request, store, prefix
        order = replace(request.order, counts_usable_nodes=True)
        if order.wanted is not None:
            kinds = {each.key: replace(each, nodelist="") for each in order.wanted}
            order = replace(order, wanted=list(kinds.values()))
        self._planned = survey(replace(request, order=order))
        self.runnable = [job for job in self._planned if not job.plan.obstacle]
        require_any(self._planned, self.runnable)
        local = any(job.plan.local for job in self.runnable)
        # ReFrame splits a local job's path into words, and expands variables in any.
        if re.search(r"[\s'\"\\$]" if local else r"\$", str(prefix)):
            raise InputError(
                f"ReFrame cannot start a job under {prefix}, which has a space, a quote, a "
                "backslash or a dollar sign in it; give another folder with --prefix"
            )
        if request.together and local:
            raise InputError("--together needs a scheduler; here the jobs would share cores")
        store.check_writable()
        for remark in dict.fromkeys(filter(None, (job.plan.remark for job in self.runnable))):
            log.warning("%s, and shares are of those; `run --like` repeats these sizes", remark)
        self.outcome = Outcome(order.run, store.root, prefix / order.run)
        if order.wanted is None:
            self.outcome.skipped = [job for job in self._planned if job.plan.obstacle]

    def round(self, wanted: Sequence[Wanted] | None, deadline: float = math.inf) -> None:
        """Run these jobs, or with None all that can run. At the deadline, cancel the rest."""
        jobs = [job.wanted for job in self.runnable] if wanted is None else wanted
        Journal(
            self.outcome.folder, self.request.only(jobs), str(self.store.root.absolute())
        ).save()
        parts = range(0, len(jobs), _JOBS_A_SESSION)
        requests = [self.request.only(jobs[first : first + _JOBS_A_SESSION]) for first in parts]
        expected = len(jobs) if len(jobs) > len(self._planned) else len(self.runnable)
        with _stop_requests() as stop, RunProgress(min(len(jobs), expected)) as progress:
            for request in [self.request] if wanted is None else requests:
                self._session(request, progress, stop, deadline)
                if stop.is_set() or time.monotonic() > deadline:
                    break
        if stop.is_set():
            self.outcome.troubles.append(
                "the run was interrupted; the trials that finished are stored, and "
                "`shakedown run --resume` runs the rest"
            )

    def _session(
        self, request: Request, progress: RunProgress, stop: threading.Event, deadline: float
    ) -> None:
        folder = self.outcome.folder
        if (folder / "order.json").exists():
            folder /= f"part-{len(list(folder.glob('part-*'))) + 2}"
        session = Session(request, folder, self._prefix / "perflogs", "--run")
        harvest = Harvest(session, self.store, progress, self.outcome)
        try:
            while not session.finished(_POLL_SECONDS):
                if stop.is_set() or time.monotonic() > deadline:
                    harvest.cut_short("Interrupted" if stop.is_set() else "The time is up")
                    return
                harvest.take_finished()
            harvest.take_all()
        finally:
            session.cancel()

    def finish(self) -> Outcome:
        outcome = self.outcome
        outcome.skipped = list({(j.name, j.plan.obstacle): j for j in outcome.skipped}.values())
        if self.request.order.wanted:
            outcome.unmet = [f"{job.name}: {job.plan.obstacle}" for job in outcome.skipped]
            outcome.unmet += unmet(self.request, self._planned)
        if outcome.allocations and not outcome.troubles:
            self._warn_of_mixed_labels()
        return outcome

    def _warn_of_mixed_labels(self) -> None:
        # A damaged file from some earlier run is no fault of this one; `labels` reports it.
        with suppress(InputError):
            runs = [run for v in self.request.order.variants for run in self.store.runs(v.label)]
            kept = (run.results for run in runs if not run.standing.withdrawn)
            warn_if_mixed([each for results in kept for each in results.fingerprints])


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C and its kin into a flag, so that none lands in the middle of a write."""
    stop = threading.Event()
    previous = {
        number: signal.signal(number, lambda *_: stop.set())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        # Under nohup, a hang-up must stay ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
