"""Each node's speed beside its peers'."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from shakedown.nodelists import expand
from shakedown.postprocess.analysis.nodes.screening import Screening
from shakedown.postprocess.analysis.nodes.speeds import PeerGroup
from shakedown.postprocess.output.html.figures import canvas
from shakedown.postprocess.output.html.figures.canvas import Drawing, label
from shakedown.postprocess.output.html.figures.trials import MANY_MARKS
from shakedown.postprocess.views.names import Names
from shakedown.postprocess.views.nodes import names_in
from shakedown.text import some

_MAX_PANELS, _MAX_NAMED = 4, 5


def over_nodes(screening: Screening) -> Iterator[Drawing]:
    judged = [(g.ratios.min(), g) for g in screening.groups if g.ratios is not None]
    if not (chosen := [g for _, g in sorted(judged, key=lambda entry: entry[0])[:_MAX_PANELS]]):
        return
    names = names_in(screening)
    figure, panels = canvas.grid(len(chosen), wide=True)
    for axes, group in zip(panels, chosen, strict=True):
        _spread(axes, group, screening, names)
    panels[-1].set_xlabel("nodes, or pairs of them, slowest first")
    caption = "Each node's performance over the median of its peers. Triangles are the slow ones."
    yield Drawing("nodes", caption + canvas.left_out(len(chosen), len(judged), "series"), figure)


def _spread(axes: Axes, group: PeerGroup, screening: Screening, names: Names) -> None:
    order = np.argsort(ratios := np.asarray(group.ratios))
    key = group.name.place, group.name.test, group.name.nodes, group.name.metric, group.kind
    findings = (*screening.slow, *screening.slow_pairs)
    named = [s.node for s in findings if (s.place, s.test, s.nodes, s.metric, s.kind) == key]
    nodes = [set(expand(nodelist)) for nodelist in named]
    slow = np.zeros(len(order), bool)
    for rank in np.flatnonzero(ratios[order] < 1 - group.margin):
        members = set(expand(group.nodelists[order[rank]]))
        slow[rank] = any(named_nodes <= members for named_nodes in nodes)
    ranks, many = np.arange(1, len(order) + 1), len(order) > MANY_MARKS
    axes.plot(ranks[~slow], ratios[order][~slow], "o", color=canvas.BLUE, ms=3, rasterized=many)
    axes.plot(ranks[slow], ratios[order][slow], "v", color=canvas.VERMILION, ms=6)
    canvas.ratio_axis(axes, group.margin, [ratios.min(), ratios.max()])
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    title = ", ".join(filter(None, [names.title(group.name), group.kind]))
    listed = f"slow: {some(named, _MAX_NAMED)}" if named else "none is slow"
    axes.set_title(f"{label(title, 100)}\n{label(listed, 100)}", loc="left")
