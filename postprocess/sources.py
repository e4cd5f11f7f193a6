"""From what the user names (labels, paths, frames) to one labelled table."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess.readers import read_path
from shakedown.postprocess.readers.tidy import read_frame
from shakedown.postprocess.store import Store
from shakedown.postprocess.table import Results, combine
from shakedown.postprocess.times import parse_time
from shakedown.text import count, some

log = logging.getLogger(__name__)

Source = str | os.PathLike[str] | pd.DataFrame


def load_sources(sources: Sequence[Source], store: Store) -> Results:
    """Rows that carry no label take their source's name as one."""
    if not sources:
        raise InputError("no source; name labels in the store, or paths")
    parts: dict[str, Results] = {}
    for position, source in enumerate(sources, 1):
        if isinstance(source, pd.DataFrame):
            name = f"table {position}"
            results = read_frame(source, name)
        else:
            name = os.fspath(source)
            results = (
                _label_or_path(name, store) if isinstance(source, str) else read_path(Path(name))
            )
        if name in parts:
            raise InputError(f"{name} is given twice; name each source once")
        if "" in results.labels and len(results.labels) > 1:
            log.warning("%s: some rows have no label; they form a side of their own", name)
        parts[name] = results.renamed("", name)
    return combine(parts.values())


def _label_or_path(name: str, store: Store) -> Results:
    is_path = os.path.exists(name)  # noqa: PTH110 - a label may be too long for a Path.
    if (results := _label(name, store)) is not None:
        if is_path:
            log.warning(
                "%s is both a label and a path; using the label (the path: ./%s)", name, name
            )
        sites = list(results.table["site"].unique())
        if len(sites) > 1:
            choices = some(f"{site}:{name}" for site in sites)
            raise InputError(f"several sites have the label {name!r}; choose one of {choices}")
        return results
    if is_path:
        return read_path(Path(name))
    site, colon, label = name.partition(":")
    if colon and (results := _label(label, store)) is not None:
        results = results.where(results.table["site"] == site)
        if len(results.table):
            return results
    held = some(store.label_names())
    raise InputError(
        f"{name!r} is neither a path nor a label in the store {store.root}, "
        + (f"which has: {held}" if held else "which is empty; give another with --store")
    )


def _label(label: str, store: Store) -> Results | None:
    runs = store.runs(label)
    if runs and all(run.standing.withdrawn for run in runs):
        raise InputError(
            f"every run of {label!r} is withdrawn; measure it again, or use `labels restore`"
        )
    return combine(run.results for run in runs if not run.standing.withdrawn) if runs else None


def select(results: Results, filters: Mapping[str, Sequence[str]]) -> Results:
    """Keep the rows that match a shell-style pattern in each filtered column."""
    for column, patterns in filters.items():
        if not patterns:
            continue
        cells = results.table[column].astype("string").fillna("")
        values = list(cells.unique())
        kept = set()
        for pattern in patterns:
            if not (matching := {value for value in values if _matches(column, value, pattern)}):
                raise InputError(
                    f"no {column} matches {pattern!r}; "
                    f"there is: {some(filter(None, values)) or 'none'}"
                )
            kept |= matching
        # A failed trial has no metric, and counts against every metric of its test.
        results = results.where(cells.isin(kept | {""} if column == "metric" else kept))
    return results


def _matches(column: str, value: str, pattern: str) -> bool:
    names = {value, value.partition(" %")[0]} if column == "test" else {value}
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)


def split_at(results: Results, when: str) -> Results:
    """Replace the labels with `before` and `after`, by time."""
    try:
        moment = parse_time(when)
    except ValueError as error:
        raise InputError(f"--split-at {when!r} {error}") from error
    times = results.table["time"]
    if undated := int(times.isna().sum()):
        raise InputError(f"--split-at needs times, and {count(undated, 'row')} have none")
    early = times < moment
    if early.all() or not early.any():
        raise InputError(
            f"--split-at {moment.isoformat()} leaves one side empty; the measurements run from "
            f"{times.min():%Y-%m-%dT%H:%M:%SZ} to {times.max():%Y-%m-%dT%H:%M:%SZ}"
        )
    sides = []
    for label, side in (("before", results.where(early)), ("after", results.where(~early))):
        fingerprints = [replace(fingerprint, label=label) for fingerprint in side.fingerprints]
        sides.append(Results(side.table.assign(label=label, pair=""), fingerprints))
    return combine(sides)
