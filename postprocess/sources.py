"""From what the user names (labels, paths, frames) to one labelled table."""

import logging
import os
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess import categories
from shakedown.postprocess.merging import combine, fill_node_counts
from shakedown.postprocess.readers import read_path
from shakedown.postprocess.readers.gathering import Wanted
from shakedown.postprocess.readers.tidy import read_frame
from shakedown.postprocess.store import Store
from shakedown.postprocess.table import Results
from shakedown.text import some

log = logging.getLogger(__name__)

Source = str | os.PathLike[str] | pd.DataFrame


def load_sources(sources: Sequence[Source], store: Store, wanted: Wanted | None = None) -> Results:
    """Rows that carry no label take their source's name as one."""
    if not sources:
        raise InputError("no source; name labels in the store, or paths")
    names = [
        f"table {position}" if isinstance(source, pd.DataFrame) else os.fspath(source)
        for position, source in enumerate(sources, 1)
    ]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]} is given twice; name each source once")
    named = zip(sources, names, strict=True)
    return fill_node_counts(combine(_load(source, name, store, wanted) for source, name in named))


def _load(source: Source, name: str, store: Store, wanted: Wanted | None) -> Results:
    if isinstance(source, pd.DataFrame):
        results = read_frame(source, name)
    elif isinstance(source, str):
        results = _label_or_path(name, store, wanted)
    else:
        results = read_path(Path(name), wanted)
    if "" in (labels := results.labels) and len(labels) > 1:
        log.warning("%s: some rows have no label; they form a side of their own", name)
    return results.renamed("", name)


def _label_or_path(name: str, store: Store, wanted: Wanted | None) -> Results:
    is_path = os.path.exists(name)  # noqa: PTH110 - a label may be too long for a Path.
    if (results := store.load(name)) is not None:
        if is_path:
            log.warning(
                "%s is both a label and a path; using the label (the path: ./%s)", name, name
            )
        return _of_chosen_sites(results, name, wanted.sites if wanted else ())
    if is_path:
        return read_path(Path(name), wanted)
    site, colon, label = name.partition(":")
    if colon and (results := store.load(label)) is not None:
        results = results.where(results.table["site"] == site)
        if len(results.table):
            return results
    held = some(store.label_names())
    raise InputError(
        f"{name!r} is neither a path nor a label in the store {store.root}, "
        + (f"which has: {held}" if held else "which is empty; give another with --store")
    )


def _of_chosen_sites(results: Results, label: str, patterns: Sequence[str]) -> Results:
    sites = list(results.table["site"].unique())
    if len(sites) > 1 and not patterns:
        choices = some(f"{site}:{label}" + ("" if site else " (your own)") for site in sites)
        raise InputError(f"several sites have the label {label!r}; choose one of {choices}")
    return select(results, {"site": patterns}) if len(sites) > 1 else results


def select(results: Results, filters: Mapping[str, Sequence[str]]) -> Results:
    """Keep the rows that match a shell-style pattern in each filtered column."""
    for column, patterns in filters.items():
        if not patterns:
            continue
        cells = _codes(results.table, patterns) if column == "code" else results.table[column]
        cells = pd.Series(categories.of(cells.astype("string") if column == "nodes" else cells))
        values = list(cells.unique())
        kept = set()
        for pattern in patterns:
            if not (matching := {value for value in values if matches(column, value, pattern)}):
                raise InputError(
                    f"no {column} matches {pattern!r}; "
                    f"there is: {some(filter(None, values)) or 'none'}"
                )
            kept |= matching
        # A failed trial has no metric, and counts against every metric of its test.
        results = results.where(cells.isin(kept | {""} if column == "metric" else kept))
    return results


def _codes(table: pd.DataFrame, patterns: Sequence[str]) -> "pd.Series[str]":
    """Other people's logs name no code. There, a test is of the code that its name mentions."""

    def mentioned(test: str) -> str:
        return next((p for p in patterns if mentions(test, p)), test.partition(" %")[0])

    return pd.Series(categories.either(table["code"], categories.mapped(table["test"], mentioned)))


def mentions(test: str, code: str) -> bool:
    return bool(code) and fnmatchcase(test.partition(" %")[0].lower(), f"*{code.lower()}*")


def matches(column: str, value: str, pattern: str) -> bool:
    names = {value, value.partition(" %")[0]} if column == "test" else {value}
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)
