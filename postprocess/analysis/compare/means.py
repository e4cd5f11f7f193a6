"""Geometric means of ratios, by code and overall."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.postprocess.model import categories
from shakedown.postprocess.model.series import codes_of
from shakedown.postprocess.model.table import PLACE
from shakedown.postprocess.stats import pooling
from shakedown.postprocess.stats.arrays import Counts, Values, finite_or_none
from shakedown.postprocess.stats.shifts import RatioVariance


@dataclass(frozen=True)
class GeometricMean:
    """A geometric mean of ratios. Its fields are JSON keys: never rename one."""

    candidate: str
    #: None for the mean over all codes.
    code: str | None
    series: int
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    step_ratio: float | None
    step_ratio_low: float | None
    step_ratio_high: float | None


@dataclass(frozen=True)
class GroupMeans:
    """The weighted mean of the ratios' logarithms in each group of some rows."""

    log_mean: pooling.Estimate
    #: How many ratios each mean takes in.
    counts: Counts
    #: The positions of those ratios, with the weight and the test of each.
    used: Counts
    weights: Values
    tests: Counts

    def ratios(self, alpha: float) -> Values:
        """A row for each group: its geometric mean and confidence interval, or NaN."""
        with np.errstate(all="ignore"):
            ratios = np.exp(np.column_stack([self.log_mean.value, *self.log_mean.bounds(alpha)]))
        return np.where(self.counts[:, None] > 0, ratios, np.nan)


def geometric_means(
    rows: pd.DataFrame, error: RatioVariance, groups: Counts, size: int, column: str = "ratio"
) -> GroupMeans:
    """Within a group codes count equally, and so do a code's tests and sizes, and a test's
    metrics. So hundreds of message sizes cannot outvote one time."""
    ratios = rows[column].to_numpy()
    bounded = (ratios > 0) & np.isfinite(error.total)
    # A ratio with no confidence interval counts only in a group where none has one.
    used = np.flatnonzero(bounded | ((ratios > 0) & (np.bincount(groups, bounded) == 0)[groups]))
    keys = rows[[*PLACE, "test", "nodes", "code"]].iloc[used]
    keys = keys.assign(group=groups[used], code=codes_of(keys))
    codes, _ = categories.number_groups(keys, ["group", "code"])
    tests, _ = categories.number_groups(keys, ["group", "code", *PLACE, "test", "nodes"])
    weights = pooling.equal_shares(groups[used], codes, tests)
    with np.errstate(all="ignore"):
        logs = np.log(ratios[used])
        log_mean = pooling.weighted_sum(logs, weights, error[used], tests, groups[used], size)
    return GroupMeans(log_mean, np.bincount(groups[used], None, size), used, weights, tests)


def by_code(
    rows: pd.DataFrame, errors: dict[str, RatioVariance], alpha: float
) -> list[GeometricMean]:
    """For each candidate the overall mean, then each code's. `errors` is by ratio column."""
    keys = pd.DataFrame({"candidate": rows["candidate"], "code": codes_of(rows)})
    means = []
    for by in (["candidate"], ["candidate", "code"]):
        groups, first = categories.number_groups(keys, by)
        overall = step = geometric_means(rows, errors["ratio"], groups, len(first))
        if (rows["step_from"] != rows["step_from"].iloc[0]).any():
            step = geometric_means(rows, errors["step_ratio"], groups, len(first), "step_ratio")
        figures = np.hstack([overall.ratios(alpha), step.ratios(alpha)]).tolist()
        names = keys.iloc[first].to_numpy().tolist()
        means += [
            GeometricMean(side, code if "code" in by else None, n, *map(finite_or_none, ratios))
            for (side, code), n, ratios in zip(names, overall.counts.tolist(), figures, strict=True)
            if n
        ]
    return sorted(means, key=lambda mean: (mean.code is not None, mean.ratio or 0))
