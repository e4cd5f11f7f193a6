"""The methods of `compare`: each estimates the shift between two samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from shakedown.postprocess.stats.levels import (
    Level,
    Summary,
    Values,
    best_level,
    mean_level,
    summarise,
    trimmed_level,
)
from shakedown.postprocess.stats.shifts import Shift, linear_shift, logarithmic_shift

#: The standard deviation allowed between runs on an unchanged machine, as a share of the level.
DRIFT = 0.015


@dataclass(frozen=True)
class Sample:
    values: Values
    runs: int = 1
    #: Published results, each of independent runs.
    summaries: tuple[Summary, ...] = ()

    @property
    def size(self) -> int:
        return len(self.values) + sum(summary.n for summary in self.summaries)


def welch(base: Sample, new: Sample, alpha: float) -> Shift:
    """Welch's test on arithmetic means, with no allowance for drift."""
    return linear_shift(_mean(base), _mean(new), alpha)


def robust(base: Sample, new: Sample, alpha: float) -> Shift:
    """Trimmed means, which resist stray trials, with an allowance for drift between runs."""
    if not (base.summaries or new.summaries):
        return _with_drift(base, new, alpha, trimmed_level)
    # A summary cannot be trimmed, and its spread already holds the drift.
    levels = [_mean(s) if s.summaries else _drifting(_mean(s), s.runs) for s in (base, new)]
    return linear_shift(levels[0], levels[1], alpha)


def best(base: Sample, new: Sample, alpha: float, highest: bool) -> Shift:
    """The best trial of each side. That trial comes from one run, so it has one run's drift."""
    base, new = replace(base, runs=1), replace(new, runs=1)
    return _with_drift(base, new, alpha, lambda values: best_level(values, highest))


def paired(base: Values, new: Values, alpha: float) -> Shift:
    """The trimmed mean of the differences within pairs, in which the drift cancels."""
    positive = base.min() > 0 and new.min() > 0
    if positive:
        base, new = np.log(base), np.log(new)
    difference = trimmed_level(new - base)
    # Both levels are stated about their common middle, so that they differ by the estimate.
    middle = trimmed_level((base + new) / 2).centre
    before = Level(middle - difference.centre / 2, 0, difference.freedom)
    after = replace(difference, centre=middle + difference.centre / 2)
    return (logarithmic_shift if positive else linear_shift)(before, after, alpha)


def typical(sample: Sample) -> float:
    """The level of a side that has nothing to be compared with."""
    return (_mean(sample) if sample.summaries else trimmed_level(sample.values)).centre


def _mean(sample: Sample) -> Level:
    own = [summarise(sample.values)] if len(sample.values) else []
    return mean_level([*own, *sample.summaries])


def _drifting(level: Level, runs: int) -> Level:
    return replace(level, drift=(DRIFT * level.centre) ** 2 / runs)


def _with_drift(base: Sample, new: Sample, alpha: float, level: Callable[[Values], Level]) -> Shift:
    if base.values.min() > 0 and new.values.min() > 0:
        logs = [replace(level(np.log(s.values)), drift=DRIFT**2 / s.runs) for s in (base, new)]
        return logarithmic_shift(logs[0], logs[1], alpha)
    # Zero and negative values have no logarithm.
    plain = [_drifting(level(s.values), s.runs) for s in (base, new)]
    return linear_shift(plain[0], plain[1], alpha)
