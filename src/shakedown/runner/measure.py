"""A real run: start ReFrame, and store each allocation as soon as it has finished."""

import logging
import re
import shlex
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from shakedown.allocation import Allocation
from shakedown.errors import InputError, ShakedownError
from shakedown.files import write_atomically
from shakedown.harness.collect import collect
from shakedown.harness.plan import RECORD_FILE
from shakedown.postprocess.fingerprints import warn_if_mixed
from shakedown.postprocess.readers.record import tabulate
from shakedown.postprocess.store import Store
from shakedown.runner.progress import RunProgress
from shakedown.runner.repeat import unmet
from shakedown.runner.request import Request
from shakedown.runner.resume import Journal
from shakedown.runner.session import Job, Session
from shakedown.runner.survey import require_any, survey

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


@dataclass
class Outcome:
    run: str
    store: Path
    folder: Path
    allocations: list[Allocation] = field(default_factory=list)
    skipped: list[Job] = field(default_factory=list)
    #: Allocations that were asked for by name, as by --like, and could not be had.
    unmet: list[str] = field(default_factory=list)
    #: What kept the run from being whole, other than failed trials.
    troubles: list[str] = field(default_factory=list)


def measure(request: Request, store: Store, prefix: Path) -> Outcome:
    planned = survey(replace(request, order=replace(request.order, counts_usable_nodes=True)))
    runnable = [job for job in planned if not job.plan.obstacle]
    require_any(planned, runnable)
    # ReFrame splits a local job's path into words, and expands variables in any.
    if re.search(r"[\s'\"\\$]" if any(j.plan.local for j in runnable) else r"\$", str(prefix)):
        raise InputError(
            f"ReFrame cannot start a job under {prefix}, which has a space, a quote, a backslash "
            "or a dollar sign in it; give another folder with --prefix"
        )
    store.check_writable()
    for remark in dict.fromkeys(filter(None, (job.plan.remark for job in runnable))):
        log.warning("%s, and shares are of those; `run --like` repeats these sizes", remark)
    folder = prefix / request.order.run
    aim = request if request.order.wanted else request.only([job.wanted for job in runnable])
    Journal(folder, aim, str(store.root.absolute())).save()
    if (folder / "order.json").exists():
        folder /= f"part-{len(list(folder.glob('part-*'))) + 2}"

    with _stop_requests() as stop, RunProgress(len(runnable)) as progress:
        session = Session(request, folder, prefix / "perflogs", "--run")
        harvest = _Harvest(session, store, progress)
        try:
            while not session.finished(_POLL_SECONDS) and not stop.is_set():
                harvest.take_finished()
            if session.finished(0):
                harvest.take_all()
            else:
                harvest.interrupt()
        finally:
            session.cancel()
    outcome = harvest.outcome
    if request.order.wanted:
        outcome.unmet = [f"{job.name}: {job.plan.obstacle}" for job in outcome.skipped]
        outcome.unmet += unmet(request, planned)
    if outcome.allocations and not outcome.troubles:
        _warn_of_mixed_labels(request, store)
    return outcome


def _warn_of_mixed_labels(request: Request, store: Store) -> None:
    # A damaged file from some earlier run is no fault of this one; `labels` reports it.
    with suppress(InputError):
        runs = [run for variant in request.order.variants for run in store.runs(variant.label)]
        warn_if_mixed([f for r in runs if not r.standing.withdrawn for f in r.results.fingerprints])


def keep_lock(job: Job, store: Store) -> None:
    if job.plan.lock:
        store.keep_lock(Path(job.plan.lock).read_bytes())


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


class _Harvest:
    """Takes each of a session's jobs to the store once."""

    def __init__(self, session: Session, store: Store, progress: RunProgress) -> None:
        self._session, self._store, self._progress = session, store, progress
        self._taken: set[str] = set()
        self.outcome = Outcome(session.run, store.root, session.folder)

    def take_finished(self) -> None:
        for job in self._open_jobs():
            file = job.stage / RECORD_FILE
            if job.plan.obstacle:
                self._taken.add(job.plan.id)
                self.outcome.skipped.append(job)
            elif file.exists():
                self._keep(job, Allocation.from_json(file.read_bytes(), str(file)))
            else:
                self._progress.running(job)

    def take_all(self) -> None:
        """Once ReFrame has ended. A job that it did not see through has failed."""
        self.take_finished()
        complaint = self._session.complaint()
        failed = [case for case in self._session.cases() if case["result"] == "fail"]
        causes = {Path(case["stagedir"] or ""): case["fail_reason"] for case in failed}
        for job in self._open_jobs():
            # With no verdict from ReFrame it was ReFrame that broke, not the machine.
            cause = causes.get(job.stage)
            self._keep(job, collect(job.plan, job.stage, cause and _one_line(cause)))
        staged = {job.stage for job in self._session.jobs()}
        self.outcome.troubles += [
            f"{case['name']} failed with nothing to store: {_one_line(case['fail_reason'])}"
            for case in failed
            if Path(case["stagedir"] or "") not in staged
        ]
        if complaint:
            self.outcome.troubles.append(f"ReFrame stopped: {complaint}; see {self._session.log}")

    def interrupt(self) -> None:
        # Read the trials before cancelling, or the one that we kill would pass for a crash.
        partial = {job.plan.id: collect(job.plan, job.stage, None) for job in self._open_jobs()}
        self.take_finished()
        self._progress.note("Interrupted: cancelling the jobs.")
        self._session.cancel()
        for job in self._open_jobs():
            if job.plan.id in partial:
                self._keep(job, partial[job.plan.id])
        self.outcome.troubles.append(
            "the run was interrupted; the trials that finished are stored, and "
            "`shakedown run --resume` runs the rest"
        )

    def _open_jobs(self) -> list[Job]:
        return [job for job in self._session.jobs() if job.plan.id not in self._taken]

    def _keep(self, job: Job, record: Allocation) -> None:
        self._taken.add(job.plan.id)
        if not record.trials:
            return
        self.outcome.allocations.append(record)
        file = job.stage / RECORD_FILE
        with suppress(OSError):
            write_atomically(file, record.to_json())
        try:
            self._store.put(tabulate([record]))
            keep_lock(job, self._store)
        except (ShakedownError, OSError) as error:
            # The run goes on: its node-hours are not lost while the record is in the stage.
            self.outcome.troubles.append(
                f"{job.name} is not stored: {error}. "
                f"Then add it with: shakedown import {shlex.quote(str(file))}"
            )
        self._progress.finished(job, record)


def _one_line(text: str) -> str:
    """Of a failed command, such as a rejected submission, its own words alone."""
    said = re.search(r"(?s)--- stderr ---\n(.+?)--- stderr ---", text)
    return " ".join((said[1] if said and said[1].strip() else text).split())
