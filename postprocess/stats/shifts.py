"""How far a metric moved between two levels, and how sure that is."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy.special import stdtr, stdtrit

from shakedown.postprocess.stats.levels import Level

Interval = tuple[float, float]

_ANYTHING: Interval = (0, math.inf)


@dataclass(frozen=True)
class Shift:
    base: float
    new: float
    #: The move as a share of the size of `base`; infinite if that is zero.
    change: float
    #: Two-sided, against no change. None where the noise is unknown.
    p_value: float | None
    #: Bounds on `1 + change`: two-sided at alpha, and each one-sided at alpha.
    interval: Interval
    one_sided: Interval
    #: The share of the variance that is drift, which more trials in a run cannot reduce.
    drift_share: float


def logarithmic_shift(base: Level, new: Level, alpha: float) -> Shift:
    """Between two levels of logarithms."""
    difference = new.centre - base.centre
    error = math.sqrt(_variance(base) + _variance(new))

    def bounds(t: float) -> Interval:
        return _exp(difference - t * error), _exp(difference + t * error)

    return _shift(base, new, alpha, (_exp(base.centre), _exp(new.centre)), bounds)


def linear_shift(base: Level, new: Level, alpha: float) -> Shift:
    """Between two levels of plain values, with Fieller's interval for their ratio."""
    size = abs(base.centre)
    moved = size + new.centre - base.centre

    def bounds(t: float) -> Interval:
        if size == 0:
            unmoved = moved == 0 and _variance(base) + _variance(new) == 0
            return (1, 1) if unmoved else _ANYTHING
        factor = moved / size
        base_error, new_error = (t * math.sqrt(_variance(x)) / size for x in (base, new))
        if base_error >= 1:
            return _ANYTHING
        scale = 1 - base_error**2
        reach = math.hypot(factor * base_error, new_error * math.sqrt(scale))
        return max(0, (factor - reach) / scale), max(0, (factor + reach) / scale)

    return _shift(base, new, alpha, (base.centre, new.centre), bounds)


def _shift(
    base: Level,
    new: Level,
    alpha: float,
    centres: Interval,
    bounds: Callable[[float], Interval],
) -> Shift:
    before, after = centres
    # Rounding alone must not look like a move in a series that never varies.
    unmoved = math.isclose(before, after, rel_tol=1e-12)
    if unmoved:
        change = 0.0
    else:
        change = (after - before) / abs(before) if before else math.copysign(math.inf, after)
    if min(base.freedom, new.freedom) == 0:
        return Shift(before, after, change, None, _ANYTHING, _ANYTHING, 0)

    variance = _variance(base) + _variance(new)
    if variance == 0:
        return Shift(before, after, change, float(unmoved), bounds(0), bounds(0), 0)
    # Satterthwaite: the drift is in the total but, being known, adds no doubt about it.
    doubt = sum((level.variance / variance) ** 2 / level.freedom for level in (base, new))
    freedom = 1 / max(doubt, 1e-9)
    t = 0 if unmoved else abs(new.centre - base.centre) / math.sqrt(variance)
    return Shift(
        before,
        after,
        change,
        p_value=float(2 * stdtr(freedom, -t)),
        interval=bounds(float(stdtrit(freedom, 1 - alpha / 2))),
        one_sided=bounds(float(stdtrit(freedom, 1 - alpha))),
        drift_share=(base.drift + new.drift) / variance,
    )


def _variance(level: Level) -> float:
    return level.variance + level.drift


def _exp(x: float) -> float:
    return math.exp(x) if x < 700 else math.inf
