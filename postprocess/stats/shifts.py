"""How far a metric moved between two levels, and how sure that is."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from shakedown.postprocess.stats.arrays import Arrays, Mask, Values
from shakedown.postprocess.stats.levels import Level


@dataclass(frozen=True)
class Allowance(Arrays):
    """Variance that more trials in a run cannot reduce, on each side's own scale."""

    base: Values
    new: Values
    #: Infinite where the allowance counts as known.
    freedom: Values


@dataclass(frozen=True)
class Error(Arrays):
    """The variance of a ratio's logarithm, in its parts. NaN where the noise is unknown."""

    base: Values
    new: Values
    drift: Values
    freedom: Values

    @property
    def sampling(self) -> Values:
        return self.base + self.new

    @property
    def total(self) -> Values:
        return self.sampling + self.drift


@dataclass(frozen=True)
class Shift(Arrays):
    base: Values
    new: Values
    #: The move as a share of the size of `base`; infinite if that is zero.
    change: Values
    #: Two-sided, against no change.
    p_value: Values
    #: Bounds on `1 + change`: two-sided at alpha, then each one-sided at alpha.
    low: Values
    high: Values
    at_least: Values
    at_most: Values


def shift(
    base: Level, new: Level, allowance: Allowance, logged: Mask, alpha: float
) -> tuple[Shift, Error]:
    """Between levels that are of logarithms where `logged`, and of plain values elsewhere."""
    before, after = (np.where(logged, np.exp(x.centre), x.centre) for x in (base, new))
    # Rounding alone must not look like a move in a series that never varies.
    unmoved = np.isclose(before, after, rtol=1e-12, atol=0)
    change = np.where(unmoved, 0, (after - before) / np.abs(before))
    difference = np.where(unmoved, 0, new.centre - base.centre)
    known = np.where((base.freedom > 0) & (new.freedom > 0), 1, np.nan)

    variances = base.variance + allowance.base, new.variance + allowance.new
    variance = known * sum(variances)
    parts = [(x.variance, x.freedom) for x in (base, new)]
    freedom = satterthwaite(variance, [*parts, (allowance.base + allowance.new, allowance.freedom)])
    t = np.where(unmoved, 0 * known, np.abs(difference) / np.sqrt(variance))

    bounds = []
    for quantile in (1 - alpha / 2, 1 - alpha):
        reach = stdtrit(freedom, quantile)
        ends = _fieller(1 + change, before, reach, *variances)
        for side, plain, unknown in zip((-1, 1), ends, (0, np.inf), strict=True):
            bound = np.where(logged, np.exp(difference + side * reach * np.sqrt(variance)), plain)
            bounds.append(np.where(np.isnan(bound), unknown, bound))
    scales = [known / np.where(logged, 1, level**2) for level in (before, after)]
    drift = allowance.base * scales[0] + allowance.new * scales[1]
    return (
        Shift(before, after, change, 2 * stdtr(freedom, -t), *bounds),
        Error(base.variance * scales[0], new.variance * scales[1], drift, freedom),
    )


def satterthwaite(total: Values, parts: list[tuple[Values, Values]]) -> Values:
    """The degrees of freedom of a sum of variances, each with its own."""
    share = np.where(total == 0, 0, 1 / total)
    doubt = sum((variance * share) ** 2 / freedom for variance, freedom in parts)
    freedom: Values = 1 / np.maximum(doubt, 1e-9)
    return freedom


def _fieller(
    factor: Values, base: Values, reach: Values, base_variance: Values, new_variance: Values
) -> tuple[Values, Values]:
    """The interval of a ratio of plain means; NaN where the base may be zero."""
    base_error, new_error = (
        reach * np.sqrt(v) / np.abs(base) for v in (base_variance, new_variance)
    )
    scale = np.where(base_error < 1, 1 - base_error**2, np.nan)
    half = np.hypot(factor * base_error, new_error * np.sqrt(scale))
    still = (factor == 1) & (reach * (base_variance + new_variance) == 0)
    low, high = (np.maximum(0, (factor + side * half) / scale) for side in (-1, 1))
    return np.where(still, 1, low), np.where(still, 1, high)
