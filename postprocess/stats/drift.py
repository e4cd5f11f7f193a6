"""How much the level of an unchanged series moves from run to run, as a share of that level."""

from dataclasses import dataclass

import numpy as np

from shakedown.postprocess.stats.arrays import Arrays, Counts, Mask, Values, totals

#: The standard deviation that is assumed until something better is known.
DEFAULT = 0.015
#: Runs close in time can agree better than a baseline and a candidate ever will.
LEAST = 0.005
#: What is assumed counts as much as this many differences between runs.
_PRIOR_FREEDOM = 4
#: Series differ in their drift, so one that is assumed or borrowed is only as sure as this.
_BORROWED_FREEDOM = 20.0
#: A series this many standard errors above the others keeps its own estimate.
_APART = 3
#: A history must have this many runs for a real step to stand out, and be left out.
FEWEST_EARLIER_RUNS = 5


@dataclass(frozen=True)
class Runs(Arrays):
    """An element a run, the runs of one sample in a row."""

    sample: Counts
    n: Values
    mean: Values
    squares: Values


@dataclass(frozen=True)
class Scatter(Arrays):
    """What runs show of each series' drift. Such evidence adds up."""

    #: The squares between runs, how much of them the trials' noise explains, and the degrees of
    #: freedom of each.
    squares: Values
    noise: Values
    freedom: Values
    noise_freedom: Values

    def __add__(self, other: "Scatter") -> "Scatter":
        return Scatter(*map(np.add, vars(self).values(), vars(other).values()))


def runs_of(logs: Values, begins: Mask, kept: Mask) -> Runs:
    """From a matrix of samples whose trials lie run after run. Strays are left out."""
    starts = np.flatnonzero(begins)
    sizes = np.diff(starts, append=logs.size)
    counted = kept.ravel()
    # A whole run that is off is no stray: it is the very drift that is being measured.
    counted = counted | np.repeat(np.add.reduceat(counted, starts, dtype=int) == 0, sizes)
    n = np.add.reduceat(counted, starts, dtype=float)
    mean = np.add.reduceat(logs.ravel() * counted, starts) / n
    squares = np.add.reduceat((logs.ravel() - np.repeat(mean, sizes)) ** 2 * counted, starts)
    return Runs(starts // logs.shape[1], n, mean, squares)


def among_runs(runs: Runs, size: int) -> Scatter:
    """From runs of one patch set, about their common mean."""
    count = np.bincount(runs.sample, minlength=size)
    centre = np.bincount(runs.sample, runs.mean, size) / count
    squares = totals(runs.sample, (runs.mean - centre[runs.sample]) ** 2, size)
    return _scatter(runs, squares, count - 1.0)


def along_history(runs: Runs, size: int) -> Scatter:
    """From each run's distance to the one before, less the steps that real changes made."""
    squares, freedom = np.zeros((2, size))
    samples, firsts = np.unique(runs.sample, return_index=True)
    for sample, means in zip(samples, np.split(runs.mean, firsts[1:]), strict=False):
        if len(means) >= FEWEST_EARLIER_RUNS:
            moves = np.abs(np.diff(means))
            moves = moves[moves <= max(5 * np.median(moves), 3 * DEFAULT)]
            # Neighbouring differences share a run, so three are worth two.
            freedom[sample] = len(moves) * 2 / 3
            squares[sample] = freedom[sample] * np.mean(moves**2) / 2
    return _scatter(runs, squares, freedom)


def _scatter(runs: Runs, squares: Values, freedom: Values) -> Scatter:
    def total(weights: Values) -> Values:
        return totals(runs.sample, weights, len(squares))

    within = total(runs.n - 1)
    noise = total(runs.squares) / within * total(1 / runs.n) / total(np.ones(len(runs.n)))
    # With one trial a run, drift and noise cannot be told apart.
    usable = (within > 0) & (freedom > 0) & np.isfinite(squares)
    return Scatter(*(np.where(usable, x, 0) for x in (squares, noise * freedom, freedom, within)))


def estimate(scatter: Scatter, tests: Counts) -> tuple[Values, Values]:
    """Each series' drift variance, and its degrees of freedom.

    A few runs say little, so a series' estimate is shrunk toward that of all series, and that
    toward the default. The series of one test count as one.
    """
    variance = np.full(len(tests), DEFAULT**2)
    freedom = np.full(len(tests), _BORROWED_FREEDOM)
    if not len(rows := np.flatnonzero(scatter.freedom)):
        return variance, freedom
    seen = scatter[rows]
    noise = seen.noise / seen.freedom
    own = seen.squares / seen.freedom - noise
    votes = 1 / np.bincount(tests[rows])[tests[rows]]

    pooled = DEFAULT**2
    for _ in range(20):
        doubt = 2 * ((noise + pooled) ** 2 / seen.freedom + noise**2 / seen.noise_freedom)
        ceiling = pooled + _APART * np.sqrt(doubt)
        prior = _PRIOR_FREEDOM / (2 * pooled**2)
        weighed = np.sum(votes / doubt * np.minimum(own, ceiling)) + prior * DEFAULT**2
        pooled = max(weighed / (np.sum(votes / doubt) + prior), LEAST**2)

    shrunk = np.maximum((own / doubt + prior * pooled) / (1 / doubt + prior), LEAST**2)
    variance[:] = pooled
    variance[rows] = np.where(own > ceiling, own, shrunk)
    freedom[rows] = np.where(own > ceiling, seen.freedom, _BORROWED_FREEDOM + seen.freedom)
    return variance, freedom
