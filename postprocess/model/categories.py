"""Columns of text that repeats, as small codes: work is done once for each name, not each row."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Codes = NDArray[np.signedinteger[Any]]


def from_codes(codes: Codes, names: Iterable[str]) -> pd.Categorical:
    """Each row has the name that its code indexes. The names need not differ."""
    index: dict[str, int] = {}
    recoded = [index.setdefault(name, len(index)) for name in names]
    if len(index) < len(recoded):
        codes = np.array(recoded, np.int32)[codes]
    known = pd.CategoricalDtype(pd.Index(list(index), dtype=object))
    return pd.Categorical.from_codes(codes, dtype=known, validate=False)


def constant(name: str, rows: int) -> pd.Categorical:
    return from_codes(np.zeros(rows, np.int8), [name])


def of(column: Any) -> pd.Categorical:
    """From any column of text. What is absent becomes empty."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return from_codes(*encoded(column))
    values = column.array if isinstance(column, pd.Series) else column
    if isinstance(values, pd.Categorical):
        return values
    positions, uniques = pd.factorize(np.asarray(values, dtype=object), use_na_sentinel=False)
    return from_codes(positions, ("" if pd.isna(name) else str(name) for name in uniques))


def encoded(column: pa.Array | pa.ChunkedArray) -> tuple[Codes, list[str]]:
    """An Arrow column's codes and names."""
    coded = column.cast(pa.string()).fill_null("").dictionary_encode()
    coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
    return coded.indices.to_numpy(), coded.dictionary.to_pylist()


def codes(column: Any) -> Codes:
    return of(column).codes


def names(column: Any) -> list[str]:
    """What the codes index. Some may be in no row."""
    return list(of(column).categories.tolist())


def mapped(column: Any, function: Callable[[str], str]) -> pd.Categorical:
    column = of(column)
    return from_codes(column.codes, map(function, names(column)))


def lookup(column: Any, function: Callable[[str], Any], dtype: type = bool) -> NDArray[Any]:
    """The function's value for each row."""
    column = of(column)
    results: NDArray[Any] = np.array([function(name) for name in names(column)], dtype)
    return np.full(len(column), results[0]) if len(results) == 1 else results[column.codes]


def either(column: Any, fallback: Any) -> pd.Categorical:
    """The column's text, and where that is empty the fallback's."""
    stated = names(column)
    theirs = codes(fallback).astype(int) + len(stated)
    chosen = np.where(lookup(column, bool), codes(column), theirs)
    return from_codes(chosen, stated + names(fallback))


def joined(columns: Sequence[Any]) -> pd.Categorical:
    index: dict[str, int] = {}
    recoded = [[index.setdefault(name, len(index)) for name in names(c)] for c in columns]
    if len(index) == 1:
        return constant(next(iter(index)), sum(map(len, columns)))
    small = np.min_scalar_type(-len(index) - 2)
    parts = [np.array(new, small)[codes(c)] for new, c in zip(recoded, columns, strict=True)]
    return from_codes(np.concatenate(parts), index)


def number_groups(table: pd.DataFrame, columns: Sequence[str]) -> tuple[Codes, Codes]:
    """Each row's group, numbered in order of first appearance, and each group's first row."""
    key, size = np.zeros(len(table), np.int64), 1
    for name in columns:
        if isinstance(table[name].dtype, pd.CategoricalDtype):
            part, count = codes(table[name]), len(of(table[name]).categories)
        else:
            part, uniques = pd.factorize(table[name], use_na_sentinel=False)
            count = len(uniques)
        if count > 1:
            if size * count >= 2**62:
                key, size = pd.factorize(key)[0], len(table)
            key *= count
            key += part
            size *= count
    groups, distinct = pd.factorize(key, size_hint=1024)
    first = np.empty(len(distinct), np.int64)
    first[groups[::-1]] = np.arange(len(table))[::-1]
    return groups.astype(np.int32), first
