"""Weighted sums over series, with an error that knows what they share."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from shakedown.postprocess.stats.arrays import Arrays, Counts, Values, totals
from shakedown.postprocess.stats.shifts import Error


@dataclass(frozen=True)
class Sum(Arrays):
    """An element a group. Its error is NaN if that of any of its series is."""

    value: Values
    error: Values
    freedom: Values

    def bounds(self, alpha: float) -> tuple[Values, Values]:
        reach = stdtrit(self.freedom, 1 - alpha / 2) * self.error
        return self.value - reach, self.value + reach

    @property
    def p_value(self) -> Values:
        t = np.where(self.value == 0, 0 * self.error, np.abs(self.value) / self.error)
        return np.asarray(2 * stdtr(self.freedom, -t))


def equal_shares(groups: Counts, *levels: Counts) -> Values:
    """Weights that sum to 1 in each group, shared equally among its parts at each finer level.

    Each level must number its parts across all groups.
    """
    weights = np.ones(len(groups))
    for whole, part in zip((groups, *levels), (*levels, np.arange(len(groups))), strict=True):
        weights /= np.bincount(whole[np.unique(part, return_index=True)[1]])[whole]
    return weights


def weighted_sum(
    values: Values, weights: Values, error: Error, tests: Counts, groups: Counts
) -> Sum:
    """The series of one test come from the same trials, so their noise is taken to add up in
    full. So is all drift, since a machine's bad hour is bad for every test."""
    size = groups.max(initial=-1) + 1
    _, first, test = np.unique(tests, return_index=True, return_inverse=True)
    by_test = totals(test, weights * np.sqrt(error.sampling)) ** 2
    drift = totals(groups, weights * np.sqrt(error.drift), size) ** 2
    variance = totals(groups[first], by_test, size) + drift

    # A test stands on as few degrees of freedom as the least certain of its series.
    freedom = np.full(len(first), np.inf)
    np.minimum.at(freedom, test, error.freedom)
    whole = totals(test, weights * np.sqrt(error.total)) ** 2
    return Sum(
        totals(groups, weights * values, size),
        np.sqrt(variance),
        _freedom(groups[first], whole, freedom, size),
    )


def slope(x: Values, y: Values, error: Error, groups: Counts) -> Sum:
    """Of each group's straight line, weighted by precision. Its points are independent."""

    def total(weights: Values) -> Values:
        return totals(groups, weights)

    variance = np.maximum(error.total, 1e-24)
    offset = x - (total(x / variance) / total(1 / variance))[groups]
    weights = offset / variance / total(offset**2 / variance)[groups]
    parts = weights**2 * variance
    freedom = _freedom(groups, parts, error.freedom, groups.max(initial=-1) + 1)
    return Sum(total(weights * y), np.sqrt(total(parts)), freedom)


def _freedom(groups: Counts, variances: Values, freedom: Values, size: int) -> Values:
    """Satterthwaite's, for the sum of each group's variances."""
    total = totals(groups, variances, size)
    doubt = totals(groups, variances**2 / freedom, size) / np.where(total == 0, 1, total) ** 2
    return 1 / np.maximum(doubt, 1e-9)
