"""Choosing rows by pattern."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.table import Results
from shakedown.testname import base_name
from shakedown.text import some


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
