"""What a store holds, as data and as a table."""

import logging
from typing import Any

import pandas as pd
from rich.console import Console

from shakedown.postprocess.fingerprints import warn_if_mixed
from shakedown.postprocess.store import Run, Store, files
from shakedown.postprocess.table import FAIL
from shakedown.terminal import plain, print_table
from shakedown.text import count, some

log = logging.getLogger(__name__)


def describe(store: Store) -> tuple[list[dict[str, Any]], bool]:
    """Each label with its runs, and whether every file could be read."""
    runs, problems = store.inventory()
    for problem in problems:
        log.warning("%s", problem)
    if left := files.unfinished(store.root):
        log.warning(
            "%s in the store, which no command reads; delete them unless a run or an import is "
            "writing now: %s",
            count(len(left), "unfinished file"),
            some(left, most=3),
        )
    warn_if_mixed(
        [f for run in runs if not run.standing.withdrawn for f in run.results.fingerprints]
    )
    labels: dict[str, list[dict[str, Any]]] = {}
    for run in runs:
        labels.setdefault(run.standing.label, []).append(_describe_run(run))
    return [
        {"label": label, "runs": described} for label, described in labels.items()
    ], not problems


def _describe_run(run: Run) -> dict[str, Any]:
    table = run.results.table
    start = table["time"].min()
    return {
        "run": run.key.run,
        "time": None if pd.isna(start) else start.isoformat(timespec="seconds"),
        "sites": sorted(filter(None, list(table["site"].unique()))),
        "systems": sorted(filter(None, list(table["system"].unique()))),
        "tests": int(table["test"].nunique()),
        "rows": len(table),
        "failed": int((table["result"] == FAIL).sum()),
        "withdrawn": run.standing.withdrawn,
        "reason": run.standing.reason or None,
    }


def show(labels: list[dict[str, Any]], store: Store, console: Console) -> None:
    rows = [
        [
            entry["label"],
            ", ".join(run["sites"]),
            run["run"],
            (run["time"] or "")[:16].replace("T", " "),
            ", ".join(run["systems"]),
            *(f"{run[name]:,}" for name in ("tests", "rows", "failed")),
            (run["reason"] or "yes") if run["withdrawn"] else "",
        ]
        for entry in labels
        for run in entry["runs"]
    ]
    if not rows:
        message = f"No results in {store.root}; `shakedown run` and `shakedown import` add some."
        console.print(plain(message), soft_wrap=True)
        return
    headings = ["label", "site", "run", "started (UTC)", "system", "tests", "rows", "failed"]
    wrapped = {"label", "site", "run", "system", "withdrawn"}
    print_table(console, [*headings, "withdrawn"], rows, wrapped, right={"tests", "rows", "failed"})
