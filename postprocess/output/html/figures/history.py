"""A series over time."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from shakedown.postprocess.analysis.history.history import History
from shakedown.postprocess.analysis.history.traces import Trace
from shakedown.postprocess.model.direction import performance_ratio
from shakedown.postprocess.output.html.figures import canvas
from shakedown.postprocess.output.html.figures.canvas import Drawing, label
from shakedown.postprocess.output.html.figures.trials import MANY_MARKS
from shakedown.postprocess.views.history import KIND_NAMES, names_in
from shakedown.text import some

_MAX_PANELS = 4


def over_time(history: History) -> Iterator[Drawing]:
    drawable = [
        trace
        for trace in history.traces
        if len(trace.fitted) > 1 and trace.timeline.name.better and trace.fitted.min() > 0
    ]
    if not (chosen := drawable[:_MAX_PANELS]):
        return
    names = names_in(history)
    figure, panels = canvas.grid(len(chosen), wide=True)
    for axes, trace in zip(panels, chosen, strict=True):
        _panel(axes, trace)
        changes = (
            f"{KIND_NAMES[c.kind]} {c.time[:10]}: {c.ratio:.2f}" for c in trace.changes if c.ratio
        )
        title = label(names.title(trace.timeline.name), 100)
        axes.set_title(f"{title}\n{some(changes, 3) or 'no step or trend'}", loc="left")
    keys = {
        "run": Line2D([], [], color=canvas.BLUE, marker="o", ms=3.5, linestyle=""),
        "outlier": Line2D([], [], color=canvas.VERMILION, marker="x", linestyle=""),
        "level": Line2D([], [], color="black"),
        "step": Line2D([], [], color=canvas.VERMILION, linestyle=":"),
        "control limits": Line2D([], [], color=canvas.GREEN, linestyle="--"),
    }
    figure.legend(list(keys.values()), list(keys), loc="outside upper center", ncols=len(keys))
    caption = "Each run's performance over the level at the start."
    yield Drawing(
        "history", caption + canvas.left_out(len(chosen), len(drawable), "series"), figure
    )


def _panel(axes: Axes, trace: Trace) -> None:
    times, start = trace.timeline.times, trace.fitted[0]

    def ratios(values: object) -> "np.ndarray":
        factors = np.maximum(np.asarray(values, float) / start, 1e-3)
        return performance_ratio(factors, trace.timeline.name.better == "lower")

    runs, many = ratios(trace.timeline.values), len(times) > MANY_MARKS
    usual = ~trace.outliers
    axes.plot(
        times[usual], runs[usual], "o", color=canvas.BLUE, ms=1.5 if many else 3.5, rasterized=many
    )
    axes.plot(times[~usual], runs[~usual], "x", color=canvas.VERMILION, ms=5)
    steps = [at for at, c in zip(trace.positions, trace.changes, strict=True) if c.kind == "step"]
    for first, end in pairwise([0, *steps, len(times)]):
        ends = [first, end - 1]
        axes.plot(times[ends], ratios(trace.fitted[ends]), color="black", linewidth=1)
    for at in steps:
        axes.axvline(times[at] - (times[at] - times[at - 1]) / 2, color=canvas.VERMILION, ls=":")
    limits = ratios(trace.limits).tolist() if trace.limits else []
    ends = [max(steps, default=0), -1]
    for limit in limits:
        slope = ratios(trace.fitted[ends]) / ratios(trace.fitted[-1])
        axes.plot(times[ends], limit * slope, "--", color=canvas.GREEN, linewidth=1)
    shown = canvas.axis_values([runs.min(), runs.max()], limits)
    canvas.ratio_axis(axes, trace.timeline.margin, shown)
    locator = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
