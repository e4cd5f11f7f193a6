"""The store: a folder of immutable, versioned files that needs no lock (docs/store.md)."""

import hashlib
import logging
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess import categories
from shakedown.postprocess.merging import also_reported, combine, distinct, row_keys
from shakedown.postprocess.store import amendments, batches, files
from shakedown.postprocess.store.amendments import RunKey, Standing
from shakedown.postprocess.table import Fingerprint, Results, is_dated, stack, take, with_columns
from shakedown.text import some

log = logging.getLogger(__name__)

#: History is bounded, so that a comparison costs the same however large the store grows.
HISTORY_BATCHES_A_TEST, HISTORY_BYTES = 10, 32 * 2**20


@dataclass(frozen=True)
class Run:
    """What one run measured under one label."""

    key: RunKey
    standing: Standing
    results: Results


class Store:
    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        data_home = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
        chosen = root or os.environ.get("SHAKEDOWN_STORE") or Path(data_home, "shakedown", "store")
        self.root = Path(chosen).expanduser()
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"the store {self.root} is not a folder; give another with --store")

    def check_writable(self) -> None:
        """Fail before node-hours are spent, not after."""
        files.check_writable(self.root / "labels")

    def put(self, results: Results) -> None:
        """Store rows that are known to be new, a file for each label."""
        for label in results.labels:
            batches.write(self._folder(label), results.where(results.table["label"] == label))

    def add(self, results: Results) -> dict[str, int]:
        """Store the rows that are not held yet. Returns how many that was, for each label."""
        added = {}
        for label in results.labels:
            offered = results.where(results.table["label"] == label)
            fresh = _not_held(offered.table, self._held(label))
            # Equal dated rows count as often as the one batch with most of them says.
            content = pd.util.hash_pandas_object(offered.table, index=False)
            twins = content.isin(content[fresh]) & is_dated(offered.table)
            self.put(offered.where(fresh | twins))
            added[label] = int(fresh.sum())
        return added

    def load(self, label: str) -> Results | None:
        """The rows that now carry a label and are not withdrawn; None if it has never had any."""
        standings = amendments.read(self.root)
        held = batches.read(self._files(label, standings))
        now = [standings.get(key, Standing(key.label)) for key in held.keys]
        if not any(each.label == label for each in now):
            return None
        counted = np.array([each.label == label and not each.withdrawn for each in now])
        if not counted.any():
            raise InputError(
                f"every run of {label!r} is withdrawn; measure it again, or use `labels restore`"
            )
        rows = counted[held.run_of_row]
        return distinct(_under(label, held.results.where(rows)), held.batch_of_row[rows])

    def stream(self, label: str, rows: int) -> Iterator[tuple[Path, Results]]:
        """What `load` gives, a piece at a time with its file. A trial may be in several files."""
        standings = amendments.read(self.root)

        def counts(key: RunKey) -> bool:
            now = standings.get(key, Standing(key.label))
            return now.label == label and not now.withdrawn

        for file in self._files(label, standings):
            for held in batches.pieces(file, rows):
                kept = np.array([counts(key) for key in held.keys])[held.run_of_row]
                states = [f for f in held.results.fingerprints if counts(RunKey(f.label, f.run))]
                yield file, _under(label, Results(take(held.results.table, kept), states))

    def may_hold(self, label: str) -> bool:
        return any(self._files(label, amendments.read(self.root)))

    def history(self, compared: pd.DataFrame) -> pd.DataFrame:
        """The latest earlier runs of these rows' tests, under other labels."""
        labels, end = set(compared["label"].unique()), compared["time"].max()
        own = {self._folder(label).name for label in labels}
        root = self.root / "labels"
        others = [] if pd.isna(end) else [f for f in _subfolders(root) if f not in own]
        stored = [(name, folder) for folder in others for name in files.names(f"{root}/{folder}")]
        chosen, size = [], 0
        for name, folder in batches.latest(stored, compared, HISTORY_BATCHES_A_TEST):
            if (size := size + (root / folder / name).stat().st_size) <= HISTORY_BYTES:
                chosen.append(root / folder / name)
        problems: list[InputError] = []
        held = batches.read(chosen, problems, fingerprints=False)
        for problem in problems:
            log.warning("%s. The drift is measured without it", problem)
        standings = amendments.read(self.root)
        now = [standings.get(key, Standing(key.label)) for key in held.keys]
        counted = np.array([s.label not in labels and not s.withdrawn for s in now], bool)
        return held.results.where(counted[held.run_of_row]).table

    def runs(self, label: str) -> list[Run]:
        """The runs that now carry a label, withdrawn ones too, oldest first."""
        standings = amendments.read(self.root)
        runs = _runs(batches.read(self._files(label, standings)), standings)
        return [run for run in runs if run.standing.label == label]

    def inventory(self) -> tuple[list[Run], list[InputError]]:
        """Every run that can be read, and what is wrong with the files that cannot."""
        problems: list[InputError] = []
        stored = [f for folder in sorted(self.root.glob("labels/*")) for f in files.listing(folder)]
        return _runs(batches.read(stored, problems), amendments.read(self.root)), problems

    def everything(self) -> Results:
        """All that is not withdrawn, under the labels that it now carries."""
        stored = [f for folder in sorted(self.root.glob("labels/*")) for f in files.listing(folder)]
        held, standings = batches.read(stored), amendments.read(self.root)
        now = [standings.get(key, Standing(key.label)) for key in held.keys]
        labels = categories.from_codes(held.run_of_row, [each.label for each in now])
        rows = np.array([not each.withdrawn for each in now], bool)[held.run_of_row]
        moved = {key: each.label for key, each in standings.items()}
        fingerprints = [
            replace(f, label=moved.get(RunKey(f.label, f.run), f.label))
            for f in held.results.fingerprints
        ]
        results = Results(with_columns(held.results.table, label=labels), fingerprints)
        return distinct(results.where(rows), held.batch_of_row[rows])

    def label_names(self) -> list[str]:
        runs, _ = self.inventory()
        return list(dict.fromkeys(run.standing.label for run in runs if not run.standing.withdrawn))

    def select(self, label: str, run: str | None) -> list[Run]:
        """One run of a label, or all of them. Either must exist."""
        runs = self.runs(label)
        if not runs:
            held = some(self.label_names()) or "none"
            raise InputError(f"the store {self.root} has no label {label!r}; it has: {held}")
        chosen = [each for each in runs if run in (None, each.key.run)]
        if not chosen:
            names = some(each.key.run for each in runs)
            raise InputError(f"the label {label!r} has no run {run!r}; it has: {names}")
        return chosen

    def amend(self, changes: dict[RunKey, Standing]) -> None:
        amendments.write(self.root, changes)

    def keep_lock(self, content: bytes) -> str:
        """Keep a Spack lock file. Returns its checksum, which the fact `spack.lock` holds."""
        return files.write(self.root / "locks", content, "json")

    def lock(self, checksum: str) -> bytes | None:
        kept = (f for f in files.listing(self.root / "locks") if files.checksum_of(f) == checksum)
        return next(map(files.read, kept), None)

    def secret(self) -> bytes:
        """The key of the pseudonyms, made on first use. It never leaves the store."""
        return files.write_once(self.root / "pseudonyms.v1.key", os.urandom(32))

    def _files(self, label: str, standings: dict[RunKey, Standing]) -> Iterable[Path]:
        """Those that may hold a run that now carries the label."""
        origins = {label} | {key.label for key, now in standings.items() if now.label == label}
        return (file for name in sorted(origins) for file in files.listing(self._folder(name)))

    def _folder(self, label: str) -> Path:
        # A label is any text: the hash keeps labels apart, the rest is for people.
        digest = hashlib.sha256(label.encode()).hexdigest()[:12]
        return self.root / "labels" / f"{re.sub(r'[^A-Za-z0-9]+', '_', label)[:40]}-{digest}"

    def _held(self, label: str) -> list[Results]:
        """What was stored under a label or has been given it since, withdrawn or not."""
        stored = _runs(batches.read(self._files(label, {})), {})
        return [run.results for run in stored] + [
            run.results for run in self.runs(label) if run.key.label != label
        ]


def _subfolders(root: Path) -> list[str]:
    return os.listdir(root) if root.is_dir() else []  # noqa: PTH208 - far quicker.


def _under(label: str, results: Results) -> Results:
    labels = categories.constant(label, len(results.table))
    fingerprints = [replace(fingerprint, label=label) for fingerprint in results.fingerprints]
    return Results(with_columns(results.table, label=labels), fingerprints)


def _runs(held: batches.Held, standings: dict[RunKey, Standing]) -> list[Run]:
    fingerprints: dict[RunKey, list[Fingerprint]] = {}
    for each in held.results.fingerprints:
        fingerprints.setdefault(RunKey(each.label, each.run), []).append(each)
    order = np.argsort(held.run_of_row, kind="stable")
    ends = np.cumsum(np.bincount(held.run_of_row))
    runs = []
    for key, rows in zip(held.keys, np.split(order, ends), strict=False):
        standing = standings.get(key, Standing(key.label))
        results = Results(take(held.results.table, rows), fingerprints.get(key, []))
        results = distinct(_under(standing.label, results), held.batch_of_row[rows])
        runs.append(Run(key, standing, results))
    return sorted(runs, key=lambda run: (_start(run.results), run.key.run))


def _start(results: Results) -> float:
    times = results.table["time"].dropna()
    return float(times.min().timestamp()) if len(times) else 0.0


def _not_held(offered: pd.DataFrame, held: list[Results]) -> "pd.Series[bool]":
    """Which of the offered rows the store lacks.

    A dated row is recognised alone. Rows with no run or time may be equal by chance, so they
    are recognised only where the whole of an earlier import comes again, as in a file that grew.
    """
    stored = combine(held).table
    known = row_keys(offered).isin(row_keys(stored[is_dated(stored)]))
    left = offered[~known & ~also_reported(stack([offered, stored]))[: len(offered)]]
    for earlier in sorted(held, key=lambda results: -len(results.table)):
        undated = row_keys(earlier.table[~is_dated(earlier.table)])
        keys = row_keys(left)
        if len(undated) and undated.isin(keys).all():
            left = left[~keys.isin(undated)]
    return pd.Series(offered.index.isin(left.index), offered.index)
