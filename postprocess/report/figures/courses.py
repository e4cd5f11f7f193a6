"""A series over time, and a test over the nodes."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from shakedown.nodelists import expand
from shakedown.postprocess.history import History
from shakedown.postprocess.history.traces import Trace
from shakedown.postprocess.report.figures import canvas
from shakedown.postprocess.report.figures.canvas import Drawing, label
from shakedown.postprocess.report.figures.trials import MANY_MARKS
from shakedown.postprocess.screening import MARGIN_PCT, Screening
from shakedown.postprocess.screening.speeds import Group
from shakedown.text import some

_MOST_PANELS, _MOST_NAMED = 4, 5


def over_time(history: History, margin: float) -> Iterator[Drawing]:
    drawable = [
        trace
        for trace in history.traces
        if len(trace.fitted) > 1 and trace.timeline.name.better and trace.fitted.min() > 0
    ]
    if not (chosen := drawable[:_MOST_PANELS]):
        return
    figure, panels = canvas.grid(len(chosen), 1, 1.9)
    for axes, trace in zip(panels, chosen, strict=True):
        _course(axes, trace, margin)
        moves = (f"{c.kind} {c.time[:10]}: {c.ratio:.2f}" for c in trace.changes if c.ratio)
        title = label(history.names.title(trace.timeline.name), 100)
        axes.set_title(f"{title}\n{some(moves, 3) or 'no step or drift'}", loc="left")
    keys = {
        "run": Line2D([], [], color=canvas.BLUE, marker="o", ms=3.5, linestyle=""),
        "stray run": Line2D([], [], color=canvas.VERMILION, marker="x", linestyle=""),
        "level": Line2D([], [], color="black"),
        "step": Line2D([], [], color=canvas.VERMILION, linestyle=":"),
        "control limits": Line2D([], [], color=canvas.GREEN, linestyle="--"),
    }
    figure.legend(list(keys.values()), list(keys), loc="outside upper center", ncols=len(keys))
    figure.supylabel("ratio (above 1 is better)", size=9)
    caption = "Each run's performance over the level at the start."
    yield Drawing(
        "history", caption + canvas.left_out(len(chosen), len(drawable), "series"), figure
    )


def _course(axes: Axes, trace: Trace, margin: float) -> None:
    times, start = trace.timeline.times, trace.fitted[0]

    def ratios(values: object) -> "np.ndarray":
        factors = np.maximum(np.asarray(values, float) / start, 1e-3)
        return factors if trace.timeline.name.better == "higher" else 1 / factors

    runs, many = ratios(trace.timeline.values), len(times) > MANY_MARKS
    usual = ~trace.strays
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
    canvas.ratio_axis(axes, margin, canvas.within_reach([runs.min(), runs.max()], limits))
    locator = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def over_nodes(screening: Screening) -> Iterator[Drawing]:
    judged = [(g.ratios.min(), g) for g in screening.groups if g.ratios is not None]
    if not (chosen := [g for _, g in sorted(judged, key=lambda each: each[0])[:_MOST_PANELS]]):
        return
    figure, panels = canvas.grid(len(chosen), 1, 1.9)
    for axes, group in zip(panels, chosen, strict=True):
        _spread(axes, group, screening)
    panels[-1].set_xlabel("nodes, or pairs of them, slowest first")
    figure.supylabel("ratio (above 1 is better)", size=9)
    caption = "Each node's performance over the median of its peers. Triangles are the slow ones."
    yield Drawing("nodes", caption + canvas.left_out(len(chosen), len(judged), "series"), figure)


def _spread(axes: Axes, group: Group, screening: Screening) -> None:
    order = np.argsort(ratios := np.asarray(group.ratios))
    key = group.name.place, group.name.test, group.name.nodes, group.name.metric, group.kind
    findings = (*screening.slow, *screening.slow_pairs)
    named = [s.node for s in findings if (s.place, s.test, s.nodes, s.metric, s.kind) == key]
    nodes = [set(expand(each)) for each in named]
    slow = np.zeros(len(order), bool)
    for rank in np.flatnonzero(ratios[order] < 1 - MARGIN_PCT / 100):
        members = set(expand(group.nodelists[order[rank]]))
        slow[rank] = any(each <= members for each in nodes)
    ranks, many = np.arange(1, len(order) + 1), len(order) > MANY_MARKS
    axes.plot(ranks[~slow], ratios[order][~slow], "o", color=canvas.BLUE, ms=3, rasterized=many)
    axes.plot(ranks[slow], ratios[order][slow], "v", color=canvas.VERMILION, ms=6)
    canvas.ratio_axis(axes, MARGIN_PCT / 100, [ratios.min(), ratios.max()])
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    title = ", ".join(filter(None, [screening.names.title(group.name), group.kind]))
    listed = f"slow: {some(named, _MOST_NAMED)}" if named else "none is slow"
    axes.set_title(f"{label(title, 100)}\n{label(listed, 100)}", loc="left")
