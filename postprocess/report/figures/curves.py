"""A ratio against the node count, and against the message size."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from shakedown.postprocess import categories
from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.overview import without_size
from shakedown.postprocess.comparison.rows import each_row
from shakedown.postprocess.comparison.series import place_of
from shakedown.postprocess.render.wording import Names
from shakedown.postprocess.report.figures import canvas
from shakedown.postprocess.report.figures.canvas import Drawing, label
from shakedown.postprocess.table import PLACE
from shakedown.text import count

_MOST_PANELS, _MOST_TICKS, _FEWEST_SIZES = 6, 5, 3
#: As the OSU and IMB parsers name their metrics.
_SIZED = re.compile(r"(.*?)[_ ]?(\d{1,12})(?:_?(?:B|bytes))?")


def _curve(axes: Axes, x: "np.ndarray", rows: pd.DataFrame, margin: float, unit: int) -> None:
    """`unit` is 1,000 or 1,024: what a k stands for."""
    order = np.argsort(x)
    ratio, low, high = (rows[n].to_numpy()[order] for n in ("ratio", "ratio_low", "ratio_high"))
    x = x[order]
    # An empty message has no logarithm, so it stands one step before the smallest.
    places = np.log2(np.maximum(x, 0.5))
    bottom, top = canvas.ratio_axis(
        axes, margin, canvas.within_reach(ratio.tolist(), [*low, *high])
    )
    ends = np.maximum(low, bottom), np.fmin(high, top)
    axes.vlines(places, *ends, color=canvas.BLUE, linewidth=1)
    axes.plot(places, ratio, "o-", color=canvas.BLUE, ms=3.5, linewidth=0.8)
    ticks = [len(x) - 1]
    for index in reversed(range(len(x) - 1)):
        if places[ticks[-1]] - places[index] >= np.ptp(places) / (_MOST_TICKS - 0.5) > 0:
            ticks.append(index)
    axes.set_xticks(places[ticks], [_short(int(x[index]), unit) for index in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def _short(size: int, unit: int) -> str:
    for power, prefix in ((3, "G"), (2, "M"), (1, "k" if unit == 1000 else "K")):
        if size >= unit**power:
            return f"{size / unit**power:.3g}{prefix}"
    return str(size)


def _side(comparison: Comparison, candidate: str) -> str:
    return f"{candidate}: " if len(comparison.candidates) > 1 else ""


def by_node_count(comparison: Comparison) -> Iterator[Drawing]:
    if not comparison.trends:
        return
    rows = comparison.rows
    rows = rows[(rows["ratio"] > 0) & (rows["nodes"] > 0).fillna(False)]
    rows = rows.assign(family=without_size(rows))
    # One metric of each test.
    firsts = {(t.candidate, t.system, t.test): t for t in reversed(comparison.trends)}
    wanted = {id(trend) for trend in firsts.values()}
    chosen = [trend for trend in comparison.trends if id(trend) in wanted][:_MOST_PANELS]
    several = Names(rows).only_place is None
    figure, panels = canvas.grid(len(chosen), 2 if len(chosen) == 4 else 3, 2.3)
    for axes, trend in zip(panels, chosen, strict=True):
        own = rows[rows["family"] == trend.test]
        for column in ("candidate", *PLACE, "metric"):
            own = own[own[column] == vars(trend)[column]]
        _curve(axes, own["nodes"].to_numpy(int), own, comparison.rules.margin, 1000)
        place = f" @{place_of(*(vars(trend)[c] for c in PLACE))}" if several else ""
        title = f"{_side(comparison, trend.candidate)}{trend.test}{place}, {trend.metric}"
        words = "no sure trend" if trend.trend == "unclear" else f"{trend.trend} with size"
        axes.set_title(f"{label(title, 34, 3)}\n{words}")
        axes.set_xlabel("nodes")
    figure.supylabel("ratio (above 1 is better)", size=9)
    cut = canvas.left_out(len(chosen), len(comparison.trends), "metric")
    yield Drawing("node-counts", f"The ratio against the job's size, with intervals.{cut}", figure)


def by_message_size(comparison: Comparison) -> Iterator[Drawing]:
    rows = comparison.rows
    is_mpi = categories.lookup(rows["code"], ("osu", "imb").__contains__)
    is_mpi |= categories.lookup(rows["test"], lambda test: bool(re.search("(?i)osu|imb", test)))
    sized = categories.lookup(rows["metric"], lambda metric: bool(_SIZED.fullmatch(metric)))
    rows = rows[is_mpi & sized & (rows["ratio"] > 0)]
    parts = [_SIZED.fullmatch(metric) for metric in rows["metric"]]
    rows = rows.assign(stem=[m[1] for m in parts if m], size=[int(m[2]) for m in parts if m])
    groups = rows.groupby(
        ["candidate", *PLACE, "test", "nodes", "stem"], observed=True, dropna=False
    )
    curves = groups["ratio"].agg(["size", "median"]).reset_index(drop=True)
    worst = curves[curves["size"] >= _FEWEST_SIZES].sort_values("median").index
    if not len(worst):
        return
    names, number = Names(comparison.rows), groups.ngroup()
    figure, panels = canvas.grid(min(len(worst), _MOST_PANELS), 2 if len(worst) == 4 else 3, 2.3)
    for axes, group in zip(panels, worst, strict=False):
        own = rows[number == group]
        _curve(axes, own["size"].to_numpy(), own, comparison.rules.margin, 1024)
        (row,) = each_row(own.iloc[:1])
        size = count(row.nodes, "node") if row.nodes else ""
        title = ", ".join(filter(None, [names.test(row), size, own["stem"].iloc[0]]))
        axes.set_title(label(_side(comparison, row.candidate) + title, 34, 3))
        axes.set_xlabel("message size (bytes)")
    figure.supylabel("ratio (above 1 is better)", size=9)
    cut = canvas.left_out(len(panels), len(worst), "curve")
    yield Drawing(
        "message-sizes", f"The ratio against the message size, with intervals.{cut}", figure
    )
