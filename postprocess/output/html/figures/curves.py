"""A ratio against the node count, and against the message size."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from shakedown.postprocess.analysis.compare.comparison import Comparison
from shakedown.postprocess.analysis.compare.rows import each_row
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.series import place_of, without_size
from shakedown.postprocess.model.table import PLACE
from shakedown.postprocess.output.html.figures import canvas
from shakedown.postprocess.output.html.figures.canvas import Drawing, label
from shakedown.postprocess.views.names import Names
from shakedown.text import count

_MAX_PANELS, _MAX_TICKS, _MIN_SIZES = 6, 5, 3
#: As the OSU and IMB parsers name their metrics.
_SIZED = re.compile(r"(.*?)[_ ]?(\d{1,12})(?:_?(?:B|bytes))?")


def _curve(axes: Axes, x: "np.ndarray", rows: pd.DataFrame, unit: int) -> None:
    """`unit` is 1,000 or 1,024: what a k stands for."""
    order = np.argsort(x)
    ratio, low, high = (rows[n].to_numpy()[order] for n in ("ratio", "ratio_low", "ratio_high"))
    x, margin = x[order], rows["margin_pct"].min() / 100
    # An empty message has no logarithm, so it stands one step before the smallest.
    places = np.log2(np.maximum(x, 0.5))
    bottom, top = canvas.ratio_axis(axes, margin, canvas.axis_values(ratio.tolist(), [*low, *high]))
    ends = np.maximum(low, bottom), np.fmin(high, top)
    axes.vlines(places, *ends, color=canvas.BLUE, linewidth=1)
    axes.plot(places, ratio, "o-", color=canvas.BLUE, ms=3.5, linewidth=0.8)
    ticks = [len(x) - 1]
    for index in reversed(range(len(x) - 1)):
        if places[ticks[-1]] - places[index] >= np.ptp(places) / (_MAX_TICKS - 0.5) > 0:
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
    chosen = [trend for trend in comparison.trends if id(trend) in wanted][:_MAX_PANELS]
    several = Names.in_table(rows).only_place is None
    figure, panels = canvas.grid(len(chosen))
    for axes, trend in zip(panels, chosen, strict=True):
        points = rows[rows["family"] == trend.test]
        for column in ("candidate", *PLACE, "metric"):
            points = points[points[column] == getattr(trend, column)]
        _curve(axes, points["nodes"].to_numpy(int), points, 1000)
        place = f" @{place_of(*(getattr(trend, c) for c in PLACE))}" if several else ""
        title = f"{_side(comparison, trend.candidate)}{trend.test}{place}, {trend.metric}"
        words = "no significant trend" if trend.trend == "unclear" else f"{trend.trend} with size"
        axes.set_title(f"{label(title, 34, 3)}\n{words}")
        axes.set_xlabel("nodes")
    cut = canvas.left_out(len(chosen), len(comparison.trends), "metric")
    caption = f"The ratio against the node count, with confidence intervals.{cut}"
    yield Drawing("node-counts", caption, figure)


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
    worst = curves[curves["size"] >= _MIN_SIZES].sort_values("median").index
    if not len(worst):
        return
    names, number = Names.in_table(comparison.rows), groups.ngroup()
    figure, panels = canvas.grid(min(len(worst), _MAX_PANELS))
    for axes, group in zip(panels, worst, strict=False):
        points = rows[number == group]
        _curve(axes, points["size"].to_numpy(), points, 1024)
        (row,) = each_row(points.iloc[:1])
        size = count(row.nodes, "node") if row.nodes else ""
        title = ", ".join(filter(None, [names.test(row), size, points["stem"].iloc[0]]))
        axes.set_title(label(_side(comparison, row.candidate) + title, 34, 3))
        axes.set_xlabel("message size (bytes)")
    cut = canvas.left_out(len(panels), len(worst), "curve")
    caption = f"The ratio against the message size, with confidence intervals.{cut}"
    yield Drawing("message-sizes", caption, figure)
