"""Where one side's measurements lie, and how well that is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

TRIM = 0.2


@dataclass(frozen=True)
class Level:
    centre: float
    #: The centre's sampling variance, and its degrees of freedom: 0 where a single trial
    #: leaves the variance unknown.
    variance: float
    freedom: float
    #: Variance allowed for drift between runs, counted as known.
    drift: float = 0


@dataclass(frozen=True)
class Summary:
    mean: float
    sd: float
    n: int


def summarise(values: Values) -> Summary:
    sd = float(values.std(ddof=1)) if len(values) > 1 else 0.0
    return Summary(float(values.mean()), sd, len(values))


def mean_level(summaries: Sequence[Summary]) -> Level:
    """The arithmetic mean of all that the summaries describe."""
    n = sum(part.n for part in summaries)
    mean = sum(part.n * part.mean for part in summaries) / n
    squares = sum((p.n - 1) * p.sd**2 + p.n * (p.mean - mean) ** 2 for p in summaries)
    return Level(mean, squares / (n * max(n - 1, 1)), n - 1)


def trimmed_level(values: Values) -> Level:
    """The 20% trimmed mean, with Yuen's variance."""
    ordered = np.sort(values)
    cut = math.floor(TRIM * len(values))
    kept = ordered[cut : len(values) - cut]
    winsorised = np.clip(ordered, kept[0], kept[-1])
    squares = float(np.sum((winsorised - winsorised.mean()) ** 2))
    return Level(float(kept.mean()), squares / (len(kept) * max(len(kept) - 1, 1)), len(kept) - 1)


def best_level(values: Values, highest: bool) -> Level:
    """The best trial, with the exact bootstrap's mean squared error about it."""
    ordered = np.sort(values)[::-1] if highest else np.sort(values)
    n = len(values)
    chance_of_being_best = -np.diff((np.arange(n, -1, -1) / n) ** n)
    error = float(chance_of_being_best @ (ordered - ordered[0]) ** 2)
    # Nearly all of that error comes from the best four trials, however many there are.
    return Level(float(ordered[0]), error, min(n - 1, 3))
