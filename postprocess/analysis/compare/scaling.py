"""Whether a loss grows with the node count."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.postprocess.model import categories
from shakedown.postprocess.model.series import without_size
from shakedown.postprocess.model.table import PLACE
from shakedown.postprocess.stats import pooling
from shakedown.postprocess.stats.arrays import finite_or_none
from shakedown.postprocess.stats.shifts import RatioVariance
from shakedown.postprocess.stats.significance import benjamini_hochberg


@dataclass(frozen=True)
class ScalingTrend:
    """A metric's ratio over its node counts. Its fields are JSON keys: never rename one."""

    candidate: str
    site: str
    system: str
    partition: str
    environ: str
    test: str
    metric: str
    nodes: list[int]
    ratios: list[float]
    #: What each doubling of the nodes multiplies the ratio by.
    per_doubling: float | None
    per_doubling_low: float | None
    per_doubling_high: float | None
    q_value: float | None
    #: `worse` or `better` with size, if that is significant; else `unclear`.
    trend: str


def trends(rows: pd.DataFrame, error: RatioVariance, alpha: float) -> list[ScalingTrend]:
    """For each metric that was compared at several node counts, significant losses first."""
    used = np.flatnonzero(
        (rows["ratio"] > 0) & (rows["nodes"] > 0).fillna(False) & np.isfinite(error.total)
    )
    keys = rows[["candidate", *PLACE, "test", "metric", "nodes", "ratio"]].iloc[used]
    if keys["nodes"].nunique() < 2:
        return []
    keys = keys.assign(test=without_size(keys))
    groups, _ = categories.number_groups(keys, list(keys.columns[:-2]))
    nodes = keys["nodes"].to_numpy(int)
    order = np.lexsort([nodes, groups])
    order = order[(pd.Series(nodes).groupby(groups).nunique().to_numpy() > 1)[groups[order]]]
    if not len(order):
        return []
    _, first, groups = np.unique(groups[order], return_index=True, return_inverse=True)
    nodes, ratios = nodes[order], keys["ratio"].to_numpy()[order]
    line = pooling.slope(np.log2(nodes), np.log(ratios), error[used[order]], groups)
    q_values = benjamini_hochberg(line.p_value)
    kinds = np.where(q_values <= alpha, np.where(line.value < 0, "worse", "better"), "unclear")
    figures = np.column_stack([*np.exp([line.value, *line.bounds(alpha)]), q_values]).tolist()
    by_metric = [
        ScalingTrend(*names, sizes.tolist(), values.tolist(), *map(finite_or_none, numbers), kind)  # type: ignore[call-arg]
        for names, sizes, values, numbers, kind in zip(
            keys.iloc[order[first], :-2].to_numpy().tolist(),
            *(np.split(column, first[1:]) for column in (nodes, ratios)),
            *(figures, kinds.tolist()),
            strict=True,
        )
    ]
    return sorted(by_metric, key=lambda trend: (trend.trend != "worse", trend.per_doubling or 0))
