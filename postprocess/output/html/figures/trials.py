"""Box plots with every trial drawn."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from shakedown import units
from shakedown.postprocess.analysis.compare.comparison import Comparison
from shakedown.postprocess.analysis.compare.rows import Row, each_row
from shakedown.postprocess.model.direction import performance_ratio
from shakedown.postprocess.model.table import PLACE, SERIES
from shakedown.postprocess.output.html.figures import canvas
from shakedown.postprocess.output.html.figures.canvas import Drawing, label
from shakedown.postprocess.stats.arrays import Values
from shakedown.postprocess.views.names import Names

_MAX_PANELS = 9
#: More marks than this on a side are drawn as one picture, to keep the file small.
MANY_MARKS = 300


def boxes(comparison: Comparison, table: pd.DataFrame) -> Iterator[Drawing]:
    rows = comparison.rows
    rows = rows[(rows["ratio"] > 0) & (rows["min_base"] > 0) & (rows["min_new"] > 0)]
    if rows.empty:
        return
    # Each test's worst metric first, or one test's hundred metrics would take every panel.
    turn = rows.groupby([*PLACE, "test"], observed=True).cumcount().to_numpy()
    chosen = each_row(rows.iloc[np.sort(np.argsort(turn, kind="stable")[:_MAX_PANELS])])
    names = Names.in_table(comparison.rows)
    figure, panels = canvas.grid(len(chosen))
    for axes, row in zip(panels, chosen, strict=True):
        _panel(axes, row, comparison, _trials(table, row, comparison.baseline))
        axes.set_title(f"{label(names.title(row), 34, 3)}\n{row.verdict.value}")
    caption = "Every trial, as its performance over the baseline's level. A box spans the middle "
    caption += "half of the trials." + canvas.left_out(len(chosen), len(rows), "series")
    yield Drawing("trials", caption, figure)


def _trials(table: pd.DataFrame, row: Row, baseline: str) -> list[Values]:
    in_series = (
        table["nodes"].isna() if row.nodes is None else (table["nodes"] == row.nodes).fillna(False)
    )
    for column in (name for name in SERIES if name != "nodes"):
        in_series = in_series & (table[column] == getattr(row, column))
    rows = table.loc[in_series & table["value"].notna(), ["label", "value", "unit"]]
    values = rows["value"].to_numpy() * [units.factor(unit, row.unit) for unit in rows["unit"]]
    factors = values / (row.base or 1)
    ratios = performance_ratio(factors, row.better == "lower")
    return [ratios[(rows["label"] == side).to_numpy()] for side in (baseline, row.candidate)]


def _panel(axes: Axes, row: Row, comparison: Comparison, sides: list[Values]) -> None:
    lines = {"color": canvas.GREY, "linewidth": 0.9}
    axes.boxplot(
        sides,
        widths=0.55,
        showfliers=False,
        showcaps=False,
        boxprops=lines,
        whiskerprops=lines,
        medianprops={"color": "black"},
    )
    for place, (values, (colour, shape)) in enumerate(zip(sides, canvas.MARKS, strict=False), 1):
        # In the order of the trials, so that a trend within a side shows.
        x = place + np.linspace(-0.2, 0.2, len(values) + 2)[1:-1]
        many = len(values) > MANY_MARKS
        axes.plot(
            x, values, shape, color=colour, ms=1.5 if many else 3.5, alpha=0.8, rasterized=many
        )
    axes.set_xticks([1, 2], [label(side, 14) for side in (comparison.baseline, row.candidate)])
    ends = [float(end(values)) for values in sides for end in (np.min, np.max)]
    canvas.ratio_axis(axes, row.margin_pct / 100, ends)
