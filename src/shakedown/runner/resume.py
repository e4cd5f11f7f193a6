"""A run's journal: what it set out to do, so that `--resume` can finish it."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from shakedown.allocation import Allocation
from shakedown.errors import InputError
from shakedown.files import write_atomically
from shakedown.harness.collect import collect
from shakedown.harness.plan import PLAN_FILE, RECORD_FILE, Plan
from shakedown.runner.request import Request
from shakedown.runner.session import Job

_FILE = "journal.json"
_VERSION = 1


@dataclass(frozen=True)
class Journal:
    folder: Path
    #: For exactly the allocations that were planned.
    request: Request
    store: str

    def save(self) -> None:
        """Only once: a resumed run keeps its first aim."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (self.folder / _FILE).exists():
            fields = {"version": _VERSION, "store": self.store, "request": asdict(self.request)}
            write_atomically(self.folder / _FILE, json.dumps(fields, indent=1).encode())

    def done(self) -> list[tuple[Job, Allocation]]:
        """The trials that finished, even those that a killed run never stored."""
        found = []
        for file in sorted(self.folder.glob(f"**/{PLAN_FILE}")):
            job, record = Job(Plan.load(file.parent), file.parent), file.with_name(RECORD_FILE)
            if record.exists():
                found.append((job, Allocation.from_json(record.read_bytes(), str(record))))
            elif not job.plan.obstacle:
                found.append((job, collect(job.plan, job.stage, None)))
        return [(job, record) for job, record in found if record.trials]

    def rest(self) -> Request:
        """The request for the trials that are still to run."""
        done = [(job, record.trials[-1].number) for job, record in self.done()]
        rest = []
        for wanted in self.request.order.wanted or []:
            numbers = [
                number
                for job, number in done
                if job.wanted.key == wanted.key and wanted.nodelist in ("", job.plan.nodelist)
            ]
            first = max(numbers, default=wanted.first_trial - 1) + 1
            if (trials := wanted.first_trial + wanted.trials - first) > 0:
                rest.append(replace(wanted, first_trial=first, trials=trials))
        return replace(self.request, suites=(), codes=()).only(rest)


def latest(prefix: Path, labels: list[str]) -> Journal:
    """The last run under the prefix; of those labels, if any are given."""
    for file in sorted(prefix.glob(f"*/{_FILE}"), key=lambda f: f.stat().st_mtime, reverse=True):
        try:
            fields = json.loads(file.read_bytes())
            if fields["version"] != _VERSION:
                raise ValueError("it is from another version of Shakedown")
            journal = Journal(file.parent, Request.from_fields(fields["request"]), fields["store"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file}: cannot be read ({error}); start a new run") from error
        if not labels or labels == [variant.label for variant in journal.request.order.variants]:
            return journal
    of = f" of {' and '.join(labels)}" if labels else ""
    raise InputError(f"there is no run{of} under {prefix} to resume; give its --prefix")
