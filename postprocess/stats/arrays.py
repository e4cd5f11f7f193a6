"""Dataclasses whose fields are arrays of one length, and groups of values as matrices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.floating[Any]]
Counts = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

_Self = TypeVar("_Self", bound="Arrays")
#: Values in one matrix: few enough to stay in the processor's cache.
_MATRIX_SIZE = 2**15


@dataclass(frozen=True)
class Arrays:
    def __getitem__(self: _Self, rows: Any) -> _Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def unless(self: _Self, condition: Mask, other: _Self) -> _Self:
        """The other's elements where the condition holds."""
        pairs = zip(vars(other).values(), vars(self).values(), strict=True)
        return type(self)(*(np.where(condition, theirs, ours) for theirs, ours in pairs))

    @classmethod
    def filled(cls: type[_Self], size: int, value: float = np.nan) -> _Self:
        return cls(*(np.full(size, value, float) for _ in fields(cls)))

    @classmethod
    def joined(cls: type[_Self], parts: Sequence[_Self]) -> _Self:
        return cls(*(np.concatenate([vars(p)[f.name] for p in parts]) for f in fields(cls)))

    def fill(self: _Self, rows: Counts, part: _Self) -> None:
        for name, column in vars(part).items():
            vars(self)[name][rows] = column


def totals(groups: Counts, values: Values | Mask, size: int = 0) -> Values:
    """The sum of each group's values."""
    return np.bincount(groups, values, size).astype(float, copy=False)


def weighted_quantile(values: Values, weights: Values, share: float) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order]) - weights[order] / 2
    return float(np.interp(share * weights.sum(), below, values[order]))


def matrices(sizes: Counts) -> Iterator[tuple[Counts, Counts]]:
    """For values that lie group after group: groups of one size, and their values' positions."""
    starts = np.cumsum(sizes) - sizes
    order = np.argsort(sizes, kind="stable")
    distinct, firsts = np.unique(sizes[order], return_index=True)
    for size, alike in zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False):
        step = max(1, _MATRIX_SIZE // max(size, 1))
        for first in range(0, len(alike) if size else 0, step):
            groups = alike[first : first + step]
            yield groups, starts[groups, None] + np.arange(size)


def finite_or_none(value: float) -> float | None:
    """JSON has no number for what is unknown or unbounded."""
    return value if np.isfinite(value) else None
