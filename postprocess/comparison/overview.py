"""Seeing the whole: mean ratios by code and overall, and whether a loss grows with size."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.postprocess import categories
from shakedown.postprocess.stats import pooling
from shakedown.postprocess.stats.arrays import Counts, Mask, Values
from shakedown.postprocess.stats.shifts import Error
from shakedown.postprocess.stats.significance import benjamini_hochberg
from shakedown.postprocess.table import PLACE


@dataclass(frozen=True)
class Mean:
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
class Trend:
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
    #: `worse` or `better` with size, if that is sure; else `unclear`.
    trend: str


def codes_of(rows: pd.DataFrame) -> pd.Categorical:
    """A test that names no code is its own: its name without the settings."""
    bare = categories.mapped(rows["test"], lambda test: test.partition(" %")[0])
    return categories.either(rows["code"], bare)


def numbered(rows: pd.DataFrame, groups: Counts, *levels: list[str]) -> list[Counts]:
    """The parts of each group, level by level; `code` is as `codes_of` has it."""
    keys = rows[[*PLACE, "test", "nodes"]].assign(group=groups, code=codes_of(rows))
    columns = ["group"]
    return [categories.number_groups(keys, columns := columns + level)[0] for level in levels]


def shares(rows: pd.DataFrame, groups: Counts) -> tuple[Values, Counts]:
    """Each row's weight in its group, and its test. Codes count equally, and so do a code's
    tests and sizes, and a test's metrics: hundreds of message sizes cannot outvote one time."""
    codes, tests = numbered(rows, groups, ["code"], [*PLACE, "test", "nodes"])
    return pooling.equal_shares(groups, codes, tests), tests


def countable(ratios: Values, error: Error, groups: Counts) -> Mask:
    """The ratios that a mean takes in. One with no interval counts only if none has one."""
    measured = ratios > 0
    bounded = measured & np.isfinite(error.total)
    return bounded | (measured & (np.bincount(groups, bounded) == 0)[groups])


def means(rows: pd.DataFrame, errors: dict[str, Error], alpha: float) -> list[Mean]:
    """For each candidate the overall mean, then each code's. `errors` is by ratio column."""
    keys = pd.DataFrame({"candidate": rows["candidate"], "code": codes_of(rows)})
    found = []
    for by in (["candidate"], ["candidate", "code"]):
        groups, first = categories.number_groups(keys, by)
        counts, own = geometric(rows, "ratio", errors["ratio"], groups, alpha)
        step = own
        if (rows["step_from"] != rows["step_from"].iloc[0]).any():
            step = geometric(rows, "step_ratio", errors["step_ratio"], groups, alpha)[1]
        names = keys.iloc[first].to_numpy().tolist()
        for (candidate, code), n, figures in zip(
            names, counts.tolist(), np.hstack([own, step]).tolist(), strict=True
        ):
            if n:
                found.append(
                    Mean(candidate, code if "code" in by else None, n, *map(_finite, figures))
                )
    return sorted(found, key=lambda mean: (mean.code is not None, mean.ratio or 0))


def geometric(
    rows: pd.DataFrame, column: str, error: Error, groups: Counts, alpha: float
) -> tuple[Counts, Values]:
    """Each group's count of ratios, and their mean with its bounds."""
    size, ratios = groups.max() + 1, rows[column].to_numpy()
    used = countable(ratios, error, groups)
    figures = np.full((size, 3), np.nan)
    counts = np.bincount(groups[used], None, size)
    if used.any():
        weights, tests = shares(rows.loc[used, [*PLACE, "test", "nodes", "code"]], groups[used])
        mean = pooling.weighted_sum(np.log(ratios[used]), weights, error[used], tests, groups[used])
        figures[: len(mean.value)] = np.exp(np.column_stack([mean.value, *mean.bounds(alpha)]))
    figures[counts == 0] = np.nan
    return counts, figures


def trends(rows: pd.DataFrame, error: Error, alpha: float) -> list[Trend]:
    """For each metric that was compared at several node counts, the surest loss first."""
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
    found = [
        Trend(*names, sizes.tolist(), each.tolist(), *map(_finite, numbers), kind)  # type: ignore[call-arg]
        for names, sizes, each, numbers, kind in zip(
            keys.iloc[order[first], :-2].to_numpy().tolist(),
            *(np.split(column, first[1:]) for column in (nodes, ratios)),
            *(figures, kinds.tolist()),
            strict=True,
        )
    ]
    return sorted(found, key=lambda trend: (trend.trend != "worse", trend.per_doubling or 0))


def without_size(rows: pd.DataFrame) -> pd.Categorical:
    """The tests' names, less the settings that merely follow the node count, such as %tasks."""
    seen: defaultdict[tuple[str, str], set[tuple[int, str]]] = defaultdict(set)
    for test, nodes in rows[["test", "nodes"]].drop_duplicates().to_numpy().tolist():
        name, *settings = test.split(" %")
        for key, _, value in (setting.partition("=") for setting in settings):
            seen[name, key].add((nodes, value))
    following = {
        key
        for key, pairs in seen.items()
        if len({nodes for nodes, _ in pairs})
        == len(pairs)
        == len({value for _, value in pairs})
        > 1
    }

    def shorten(test: str) -> str:
        name, *settings = test.split(" %")
        return " %".join(
            [name, *(s for s in settings if (name, s.partition("=")[0]) not in following)]
        )

    return categories.mapped(rows["test"], shorten)


def _finite(value: float) -> float | None:
    return value if np.isfinite(value) else None
