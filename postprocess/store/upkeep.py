"""The work of `shakedown labels`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from shakedown.postprocess.model.fingerprints import warn_if_mixed
from shakedown.postprocess.model.stored import StoredRun
from shakedown.postprocess.store import files
from shakedown.postprocess.store.store import Store
from shakedown.text import count, some

log = logging.getLogger(__name__)


def audit(store: Store) -> tuple[list[StoredRun], bool]:
    """Every run, and whether every file could be read. Warns of whatever needs attention."""
    runs, problems = store.inventory()
    for problem in problems:
        log.warning("%s", problem)
    if left := files.unfinished(store.root):
        log.warning(
            "%s in the store, which no command reads; delete them unless a run or an import is "
            "writing now: %s",
            count(len(left), "unfinished file"),
            some(left, limit=3),
        )
    warn_if_mixed([f for run in runs if not run.state.withdrawn for f in run.results.fingerprints])
    return runs, not problems


def amend(store: Store, label: str, run: str | None, /, **state: Any) -> Sequence[StoredRun]:
    """Change some fields of `RunState`, for one run of a label or for all. Returns those runs."""
    runs = store.select(label, run)
    store.amend({stored.key: replace(stored.state, **state) for stored in runs})
    return runs
