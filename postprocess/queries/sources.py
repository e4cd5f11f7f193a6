"""From what the user names (labels, paths, frames) to one labelled table, or to the store."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.merging import combine, fill_node_counts
from shakedown.postprocess.model.selection import select
from shakedown.postprocess.model.table import Results
from shakedown.postprocess.readers import bundle
from shakedown.postprocess.readers.collector import ReadOptions
from shakedown.postprocess.readers.paths import read_path
from shakedown.postprocess.readers.tidy import read_frame
from shakedown.postprocess.store import Store
from shakedown.text import check_label, some

log = logging.getLogger(__name__)

Source = str | os.PathLike[str] | pd.DataFrame


def load_sources(
    sources: Sequence[Source],
    store: Store,
    label_from: str | None = None,
    sites: Sequence[str] = (),
    brief: bool = False,
) -> Results:
    """Rows that carry no label take their source's name as one.

    `sites` are patterns that choose among the sites that share a label. The store's own site has
    no name. For `label_from` and `brief`, see `ReadOptions`.
    """
    if not sources:
        raise InputError("no source; name labels in the store, or paths")
    names = [
        f"table {position}" if isinstance(source, pd.DataFrame) else os.fspath(source)
        for position, source in enumerate(sources, 1)
    ]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]} is given twice; name each source once")
    options, named = ReadOptions(label_from, brief), zip(sources, names, strict=True)
    parts = (_load(source, name, store, options, sites) for source, name in named)
    return fill_node_counts(combine(parts))


def load_history(store: Store) -> Results:
    """All of a store but its interleaved trials, which are experiments and not its history."""
    results = store.everything()
    paired = categories.lookup(results.table["pair"], bool)
    if paired.all():
        held = "only interleaved runs; name one of their labels" if len(paired) else "nothing"
        raise InputError(f"the store {store.root} holds {held}; or name a path, or another --store")
    if paired.any():
        log.warning("interleaved runs are left out; name a label to see its history")
    return results.where(~paired)


def _load(
    source: Source, name: str, store: Store, options: ReadOptions, sites: Sequence[str]
) -> Results:
    if isinstance(source, pd.DataFrame):
        results = read_frame(source, name)
    elif isinstance(source, str):
        results = _label_or_path(name, store, options, sites)
    else:
        results = read_path(Path(name), options)
    if "" in (labels := results.labels) and len(labels) > 1:
        log.warning("%s: some rows have no label; they form a side of their own", name)
    return results.renamed("", name)


def _label_or_path(name: str, store: Store, options: ReadOptions, sites: Sequence[str]) -> Results:
    is_path = os.path.exists(name)  # noqa: PTH110 - a label may be too long for a Path.
    if (results := store.load(name)) is not None:
        if is_path:
            log.warning(
                "%s is both a label and a path; using the label (the path: ./%s)", name, name
            )
        return _of_chosen_sites(results, name, sites)
    if is_path:
        return read_path(Path(name), options)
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


def import_paths(
    paths: Sequence[Path], store: Store, label: str | None, label_from: str | None
) -> list[dict[str, Any]]:
    """Nothing is stored unless every path can be read. Returns the counts of each label's rows."""
    parts = [_labelled(path, label, label_from) for path in paths]
    for path in paths:
        for lock in bundle.locks_under(path).values():
            store.keep_lock(lock)
    offered, added = Counter[str](), Counter[str]()
    for results in parts:
        offered.update(results.table["label"].tolist())
        added.update(store.add(results))
    return [
        {"label": name, "added": added[name], "already_held": rows - added[name]}
        for name, rows in offered.items()
    ]


def _labelled(path: Path, label: str | None, label_from: str | None) -> Results:
    results = read_path(path, ReadOptions(label_from))
    if label is None:
        if "" in results.labels:
            raise InputError(f"{path} has rows with no label; give one with --label")
        return results
    if len(results.labels) > 1:
        raise InputError(
            f"{path} carries several labels ({some(results.labels)}), which --label "
            "would pool; leave --label out, and use `labels relabel` afterwards"
        )
    return results.renamed(results.labels[0], check_label(label))
