"""The store: a folder of immutable, versioned files that needs no lock (docs/store.md)."""

import hashlib
import logging
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess.store import amendments, batches, files
from shakedown.postprocess.store.amendments import RunKey, Standing
from shakedown.postprocess.table import Results, combine, is_dated, row_keys
from shakedown.text import some

log = logging.getLogger(__name__)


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

    def runs(self, label: str) -> list[Run]:
        """The runs that now carry a label, withdrawn ones too, oldest first."""
        standings = amendments.read(self.root)
        origins = {label} | {key.label for key, now in standings.items() if now.label == label}
        runs = self._runs((self._folder(origin) for origin in sorted(origins)), standings)
        return [run for run in runs if run.standing.label == label]

    def inventory(self) -> tuple[list[Run], list[InputError]]:
        """Every run that can be read, and what is wrong with the files that cannot."""
        problems: list[InputError] = []
        folders = sorted(self.root.glob("labels/*"))
        return self._runs(folders, amendments.read(self.root), problems), problems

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

    def _folder(self, label: str) -> Path:
        # A label is any text: the hash keeps labels apart, the rest is for people.
        digest = hashlib.sha256(label.encode()).hexdigest()[:12]
        return self.root / "labels" / f"{re.sub(r'[^A-Za-z0-9]+', '_', label)[:40]}-{digest}"

    def _held(self, label: str) -> list[Results]:
        """What was stored under a label or has been given it since, withdrawn or not."""
        stored = self._runs([self._folder(label)], {})
        return [run.results for run in stored] + [
            run.results for run in self.runs(label) if run.key.label != label
        ]

    def _runs(
        self,
        folders: Iterable[Path],
        standings: dict[RunKey, Standing],
        problems: list[InputError] | None = None,
    ) -> list[Run]:
        parts: dict[RunKey, list[Results]] = {}
        for file in (file for folder in folders for file in files.listing(folder)):
            try:
                for key, results in batches.read(file):
                    parts.setdefault(key, []).append(results)
            except InputError as error:
                if problems is None:
                    raise
                problems.append(error)
        runs = []
        for key, batch in parts.items():
            standing = standings.get(key, Standing(key.label))
            results = combine(sorted(batch, key=_start)).renamed(key.label, standing.label)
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
    left = offered[~row_keys(offered).isin(row_keys(stored[is_dated(stored)]))]
    for earlier in sorted(held, key=lambda results: -len(results.table)):
        undated = row_keys(earlier.table[~is_dated(earlier.table)])
        keys = row_keys(left)
        if len(undated) and undated.isin(keys).all():
            left = left[~keys.isin(undated)]
    return pd.Series(offered.index.isin(left.index), offered.index)
