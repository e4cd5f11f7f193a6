"""Where measurements lie, and how well that is known. A row of a matrix is one sorted sample."""

from dataclasses import dataclass

import numpy as np

from shakedown.postprocess.stats.arrays import Arrays, Counts, Mask, Values, matrices, totals

#: An outlier is this many robust standard deviations from the median, and at least this share of
#: the level. At most so large a share of the trials is set aside at either end.
OUTLIER_DEVIATIONS, OUTLIER_MIN_DISTANCE, OUTLIER_MAX_SHARE = 5, 0.05, 0.3
_MIN_TO_JUDGE = 5
MAD_TO_SD = 1.4826
_FINEST_TICK_DIGITS = 6
#: Stalls that leave no more than this of the speed, a third more time, are never set aside.
COSTLY_STALLS = 0.75


@dataclass(frozen=True)
class Level(Arrays):
    mean: Values
    #: The mean's sampling variance, and its degrees of freedom: 0 where a single trial
    #: leaves the variance unknown.
    variance: Values
    dof: Values


@dataclass(frozen=True)
class Descriptives(Arrays):
    """All the trials of a sample, outliers too."""

    n: Values
    mean: Values
    sd: Values
    min: Values
    median: Values
    max: Values


def median(ordered: Values) -> Values:
    size = ordered.shape[1]
    return (ordered[:, (size - 1) // 2] + ordered[:, size // 2]) / 2


def spread(ordered: Values) -> Descriptives:
    rows, size = ordered.shape
    # About the median, so that equal values have no spread at all, whatever their rounding.
    middle = median(ordered)
    offsets = ordered - middle[:, None]
    sd = offsets.std(axis=1, ddof=1) if size > 1 else np.full(rows, np.nan)
    mean = middle + offsets.mean(axis=1)
    return Descriptives(np.full(rows, float(size)), mean, sd, ordered[:, 0], middle, ordered[:, -1])


def pool(groups: Counts, n: Values, mean: Values, sd: Values, size: int) -> tuple[Values, ...]:
    """The count, mean and standard deviation of all that each group's summaries describe."""
    total = totals(groups, n, size)
    overall = np.bincount(groups, n * mean, size) / total
    squares = np.bincount(groups, (n - 1) * sd**2 + n * (mean - overall[groups]) ** 2, size)
    return total, overall, np.sqrt(squares / (total - 1))


def mean_level(sample: Descriptives) -> Level:
    return Level(sample.mean, np.nan_to_num(sample.sd) ** 2 / sample.n, sample.n - 1)


def fences(ordered: Values, scale: Values) -> tuple[Values, Values]:
    """Outliers lie below the first and above the second. `scale` is a move of 100%."""
    middle = median(ordered)
    if ordered.shape[1] < _MIN_TO_JUDGE:
        return middle - np.inf, middle + np.inf
    deviation = MAD_TO_SD * median(np.sort(np.abs(ordered - middle[:, None]), axis=1))
    threshold = np.maximum(OUTLIER_DEVIATIONS * deviation, OUTLIER_MIN_DISTANCE * scale)
    return middle - threshold, middle + threshold


def inliers(ordered: Values, low: Values, high: Values) -> Mask:
    """The trials inside the fences, and any outliers beyond the share that may be set aside."""
    size = ordered.shape[1]
    kept = (ordered >= low[:, None]) & (ordered <= high[:, None])
    max_outliers = int(OUTLIER_MAX_SHARE * size)
    kept[:, max_outliers : size - max_outliers] = True
    return kept


def time_weighted_level(trials: Values, is_rate: Mask) -> Level:
    """The logarithm of the mean that counts every trial's time: for rates, the harmonic mean."""
    rows, size = trials.shape
    times = np.where(is_rate[:, None], 1 / trials, trials)
    mean = times.mean(axis=1)
    variance = (times / mean[:, None]).var(axis=1) / max(size - 1, 1)
    return Level(np.where(is_rate, -1, 1) * np.log(mean), variance, np.full(rows, size - 1.0))


def with_costly_stalls(typical: Values, values: Values, sizes: Counts, signs: Values) -> Values:
    """Each group's typical value, or its mean time if stalls make that much worse.

    The values lie group after group. `signs` are 1 where higher is better, and -1 where lower is.
    """
    groups = np.repeat(np.arange(len(sizes)), sizes)
    with np.errstate(all="ignore"):
        is_rate = (signs > 0) & (totals(groups, values <= 0, len(sizes)) == 0)
        times = np.where(is_rate[groups], 1 / values, values)
        mean = (totals(groups, times, len(sizes)) / sizes) ** np.where(is_rate, -1, 1)
        return np.where((typical > 0) & ((mean / typical) ** signs <= COSTLY_STALLS), mean, typical)


def kept_level(ordered: Values, kept: Mask) -> Level:
    """The mean of the kept trials."""
    n, middle = kept.sum(axis=1), median(ordered)
    offsets = (ordered - middle[:, None]) * kept
    mean = offsets.sum(axis=1) / n
    squares = np.maximum((offsets**2).sum(axis=1) - n * mean**2, 0)
    return Level(middle + mean, squares / (n * np.maximum(n - 1, 1)), n - 1.0)


def best_level(ordered: Values, highest: Mask) -> Level:
    """The best trial, with the exact bootstrap's mean squared error about it."""
    rows, size = ordered.shape
    best_first = np.where(highest[:, None], ordered[:, ::-1], ordered)
    chance_of_being_best = -np.diff((np.arange(size, -1, -1) / size) ** size)
    error = ((best_first - best_first[:, :1]) ** 2 * chance_of_being_best).sum(axis=1)
    # Nearly all of that error comes from the best four trials, however many there are.
    return Level(best_first[:, 0], error, np.full(rows, min(size - 1.0, 3)))


def tick(ordered: Values) -> Values:
    """The last decimal place of samples in which a value recurs, at most 1; 0 for the others."""
    ticks = np.zeros(len(ordered))
    tied = np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).any(axis=1))
    for digits in range(_FINEST_TICK_DIGITS + 1):
        scaled = ordered[tied] * 10.0**digits
        is_multiple = (np.abs(scaled - np.round(scaled)) <= 1e-12 * np.abs(scaled)).all(axis=1)
        ticks[tied[is_multiple]], tied = 10.0**-digits, tied[~is_multiple]
    return ticks


def of_groups(
    values: Values, sizes: Counts, scale: Values | None = None
) -> tuple[Level, Values, Values]:
    """For values that lie group after group: each level, and the outliers below and above it."""
    level, (below, above) = Level.filled(len(sizes)), np.zeros((2, len(sizes)))
    for chosen, positions in matrices(sizes):
        ordered = np.sort(values[positions], axis=1)
        whole = np.ones(len(chosen)) if scale is None else scale[chosen]
        kept = inliers(ordered, *fences(ordered, whole))
        level.fill(chosen, kept_level(ordered, kept))
        below[chosen], above[chosen] = kept.argmax(axis=1), kept[:, ::-1].argmax(axis=1)
    return level, below, above
