"""Choosing rows by pattern, and making the sides of a comparison from times or places."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.table import PLACE, Results, with_columns
from shakedown.postprocess.model.times import parse_option
from shakedown.testname import base_name
from shakedown.text import count, some

BEFORE, AFTER = "before", "after"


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
        return next((p for p in patterns if mentions(test, p)), base_name(test))

    return pd.Series(categories.either(table["code"], categories.mapped(table["test"], mentioned)))


def mentions(test: str, code: str) -> bool:
    return bool(code) and fnmatchcase(base_name(test).lower(), f"*{code.lower()}*")


def matches(column: str, value: str, pattern: str) -> bool:
    names = {value, base_name(value)} if column == "test" else {value}
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)


def split_at(results: Results, when: str) -> Results:
    """Replace the labels with `before` and `after`, by time."""
    moment = parse_option("--split-at", when)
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
        replace(f, label=side(f.label, *(getattr(f, c) for c in columns)), **nowhere)
        for f in results.fingerprints
    ]
    return Results(with_columns(table, label=sides, **blank), fingerprints)
