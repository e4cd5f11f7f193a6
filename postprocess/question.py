"""What a user asks of `compare`, and of every command that builds on a comparison."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shakedown.errors import InputError
from shakedown.postprocess import categories
from shakedown.postprocess.comparison import Comparison, compare_results
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.readers.gathering import Wanted
from shakedown.postprocess.sources import Source, load_sources, select
from shakedown.postprocess.store import Store
from shakedown.postprocess.table import PLACE, Results, with_columns
from shakedown.postprocess.times import parse_time
from shakedown.text import count, some

BEFORE, AFTER = "before", "after"


@dataclass(frozen=True)
class Question:
    sources: Sequence[Source]
    rules: Rules = field(default_factory=Rules)
    baseline: str | None = None
    split_at: str | None = None
    label_from: str | None = None
    across: Sequence[str] = ()
    filters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: Which sites to take where several have a label and no filter chooses; none is an error.
    sites: Sequence[str] = ()

    @property
    def first_side(self) -> str | None:
        return self.baseline or (None if self.split_at is None or self.across else BEFORE)

    def answer(self, store: Store) -> Comparison:
        return self.weigh(self.sides(self.load(store)), store)

    def load(self, store: Store, brief: bool = True) -> Results:
        sites = self.filters.get("site") or (["*"] if "site" in self.across else self.sites)
        return load_sources(self.sources, store, Wanted(self.label_from, brief, sites))

    def sides(self, results: Results) -> Results:
        """With the labels that are to be compared."""
        if self.split_at is not None:
            results = split_at(results, self.split_at)
        return across(select(results, self.filters), self.across) if self.across else results

    def weigh(self, sides: Results, store: Store) -> Comparison:
        history = None
        if self.rules.drift_pct is None and self._names_a_label(store) and not self.across:
            # A split renames the labels, and their own runs must not pass for earlier ones.
            history = None if self.split_at else store.history(sides.table)
        filters = {} if self.across else self.filters
        return compare_results(sides, self.first_side, self.rules, filters, history)

    def _names_a_label(self, store: Store) -> bool:
        """A comparison of files alone must not depend on what some store holds."""
        return any(
            isinstance(name, str) and (not os.path.exists(name) or store.may_hold(name))  # noqa: PTH110
            for name in self.sources
        )


def split_at(results: Results, when: str) -> Results:
    """Replace the labels with `before` and `after`, by time."""
    try:
        moment = parse_time(when)
    except ValueError as error:
        raise InputError(f"--split-at {when!r} {error}") from error
    times = results.table["time"]
    if undated := int(times.isna().sum()):
        raise InputError(
            f"--split-at needs times, and there is none in {count(undated, 'row')}; "
            "give the sides as two sources"
        )
    late = (times >= moment).to_numpy()
    if late.all() or not late.any():
        raise InputError(
            f"--split-at {moment.isoformat()} leaves one side empty; the measurements run from "
            f"{times.min():%Y-%m-%dT%H:%M:%SZ} to {times.max():%Y-%m-%dT%H:%M:%SZ}"
        )
    fingerprints = [
        replace(fingerprint, label=label)
        for label, rows in ((BEFORE, ~late), (AFTER, late))
        for fingerprint in (results.where(rows).fingerprints if results.fingerprints else ())
    ]
    labels = categories.from_codes(late.astype(np.int8), [BEFORE, AFTER])
    unpaired = categories.constant("", len(late))
    return Results(with_columns(results.table, label=labels, pair=unpaired), fingerprints)


def across(results: Results, columns: Sequence[str]) -> Results:
    """Take some columns out of what makes a series, and make sides of their values instead."""
    if unknown := set(columns) - set(PLACE):
        raise InputError(f"--across takes {some(PLACE)}, not {some(sorted(unknown))}")
    columns = [name for name in PLACE if name in columns]
    table = results.table
    groups, first = categories.number_groups(table, ["label", *columns])
    keys = list(map(tuple, table[["label", *columns]].iloc[first].to_numpy().tolist()))
    labels = {label for label, *_ in keys}

    def side(label: str, *values: str) -> str:
        place = ":".join(value or "(none)" for value in values)
        return (
            label if len(labels) == len(keys) else place if len(labels) == 1 else f"{label}@{place}"
        )

    blank = dict.fromkeys([*columns, "pair"], categories.constant("", len(table)))
    sides = categories.from_codes(groups, [side(*key) for key in keys])
    nowhere: dict[str, Any] = dict.fromkeys(columns, "")
    fingerprints = [
        replace(f, label=side(f.label, *(vars(f)[c] for c in columns)), **nowhere)
        for f in results.fingerprints
    ]
    return Results(with_columns(table, label=sides, **blank), fingerprints)
