"""How much the level of an unchanged series moves from run to run, as a share of that level."""

from dataclasses import dataclass

import numpy as np

from shakedown.postprocess.stats.arrays import Arrays, Counts, Mask, Values, totals

#: The standard deviation that is assumed until something better is known.
DEFAULT_SD = 0.015
#: Runs close in time can agree better than a baseline and a candidate ever will.
MIN_SD = 0.005
#: What is assumed counts as much as this many differences between runs.
_PRIOR_DOF = 4
#: Series differ, so a variance that is assumed or borrowed has only these degrees of freedom.
_BORROWED_DOF = 20.0
#: A series this many standard errors above the others keeps its own estimate.
_APART = 3
#: A history must have this many runs for a real step to stand out, and be left out.
MIN_EARLIER_RUNS = 5


@dataclass(frozen=True)
class RunMeans(Arrays):
    """An element per run, the runs of one sample in a row."""

    sample: Counts
    n: Values
    mean: Values
    squares: Values


@dataclass(frozen=True)
class RunScatter(Arrays):
    """What runs show of each series' run-to-run variation. Such evidence adds up."""

    #: The squares between runs, how much of them the trials' noise explains, and the degrees of
    #: freedom of each.
    squares: Values
    noise: Values
    dof: Values
    noise_dof: Values

    def __add__(self, other: "RunScatter") -> "RunScatter":
        return RunScatter(*map(np.add, vars(self).values(), vars(other).values()))


def runs_of(logs: Values, begins: Mask, kept: Mask) -> RunMeans:
    """From a matrix of samples whose trials lie run after run. Outliers are left out."""
    starts = np.flatnonzero(begins)
    sizes = np.diff(starts, append=logs.size)
    counted = kept.ravel()
    # A whole run that is off is not an outlier: it is the variation that is being measured.
    counted = counted | np.repeat(np.add.reduceat(counted, starts, dtype=int) == 0, sizes)
    n = np.add.reduceat(counted, starts, dtype=float)
    mean = np.add.reduceat(logs.ravel() * counted, starts) / n
    squares = np.add.reduceat((logs.ravel() - np.repeat(mean, sizes)) ** 2 * counted, starts)
    return RunMeans(starts // logs.shape[1], n, mean, squares)


def among_runs(runs: RunMeans, size: int) -> RunScatter:
    """From runs of one patch set, about their common mean."""
    count = np.bincount(runs.sample, minlength=size)
    mean = np.bincount(runs.sample, runs.mean, size) / count
    squares = totals(runs.sample, (runs.mean - mean[runs.sample]) ** 2, size)
    return _scatter(runs, squares, count - 1.0)


def along_history(runs: RunMeans, size: int) -> RunScatter:
    """From each run's distance to the one before, less the steps that real changes made."""
    squares, dof = np.zeros((2, size))
    samples, firsts = np.unique(runs.sample, return_index=True)
    for sample, means in zip(samples, np.split(runs.mean, firsts[1:]), strict=False):
        if len(means) >= MIN_EARLIER_RUNS:
            moves = np.abs(np.diff(means))
            moves = moves[moves <= max(5 * np.median(moves), 3 * DEFAULT_SD)]
            # Neighbouring differences share a run, so three are worth two.
            dof[sample] = len(moves) * 2 / 3
            squares[sample] = dof[sample] * np.mean(moves**2) / 2
    return _scatter(runs, squares, dof)


def _scatter(runs: RunMeans, squares: Values, dof: Values) -> RunScatter:
    def total(weights: Values) -> Values:
        return totals(runs.sample, weights, len(squares))

    within = total(runs.n - 1)
    noise = total(runs.squares) / within * total(1 / runs.n) / total(np.ones(len(runs.n)))
    # With one trial a run, run-to-run variation and noise cannot be told apart.
    usable = (within > 0) & (dof > 0) & np.isfinite(squares)
    return RunScatter(*(np.where(usable, x, 0) for x in (squares, noise * dof, dof, within)))


def estimate(scatter: RunScatter, tests: Counts) -> tuple[Values, Values]:
    """Each series' run-to-run variance, and its degrees of freedom.

    A few runs say little, so a series' estimate is shrunk toward that of all series, and that
    toward the default. The series of one test count as one.
    """
    variance = np.full(len(tests), DEFAULT_SD**2)
    dof = np.full(len(tests), _BORROWED_DOF)
    if not len(rows := np.flatnonzero(scatter.dof)):
        return variance, dof
    seen = scatter[rows]
    noise = seen.noise / seen.dof
    observed = seen.squares / seen.dof - noise
    votes = 1 / np.bincount(tests[rows])[tests[rows]]

    pooled = DEFAULT_SD**2
    for _ in range(20):
        sampling_variance = 2 * ((noise + pooled) ** 2 / seen.dof + noise**2 / seen.noise_dof)
        ceiling = pooled + _APART * np.sqrt(sampling_variance)
        prior = _PRIOR_DOF / (2 * pooled**2)
        weights = votes / sampling_variance
        weighted = np.sum(weights * np.minimum(observed, ceiling)) + prior * DEFAULT_SD**2
        pooled = max(weighted / (np.sum(weights) + prior), MIN_SD**2)

    shrunk = np.maximum(
        (observed / sampling_variance + prior * pooled) / (1 / sampling_variance + prior), MIN_SD**2
    )
    variance[:] = pooled
    variance[rows] = np.where(observed > ceiling, observed, shrunk)
    dof[rows] = np.where(observed > ceiling, seen.dof, _BORROWED_DOF + seen.dof)
    return variance, dof
