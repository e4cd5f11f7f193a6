"""What all figures share: their look, the margin's band, and users' names as plain text."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from shakedown.text import count, printable

WIDTH_INCHES = 8.6
#: From Okabe and Ito's palette, which colour-blind readers can tell apart. Each goes with a shape.
BLUE, VERMILION, GREEN = "#0072B2", "#D55E00", "#009E73"
ORANGE, PURPLE, GREY = "#E69F00", "#CC79A7", "#555555"
MARKS = list(zip((BLUE, VERMILION, GREEN, PURPLE, ORANGE, "black"), "osD^vP", strict=True))
BETTER = "performance ratio (above 1 is better)"

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # A dollar sign in a name is not mathematics.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}


@dataclass(frozen=True)
class Drawing:
    #: Also the stem of its file's name.
    name: str
    caption: str
    figure: Figure

    def save(self, kind: str) -> bytes:
        content = io.BytesIO()
        undated: dict[str, Any] = {
            "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
            "pdf": {"CreationDate": None},
        }
        with matplotlib.rc_context({"svg.hashsalt": self.name}):
            self.figure.savefig(content, format=kind, metadata=undated.get(kind))
        return content.getvalue()

    def inline(self) -> str:
        """For a page. Several share it, so only the ids that are referred to stay."""
        svg = self.save("svg").decode()
        svg = re.sub(r"(?s)<(style|metadata).*?</\1>|(?<=<g) id=\"[^\"]*\"", "", svg)
        return re.sub(r">\s+<", "><", svg[svg.index("<svg") :])


@contextmanager
def styled() -> Iterator[None]:
    """Figures are drawn and saved under this, whatever the user's own matplotlibrc says."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # In a page the browser has fonts for other scripts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def sheet(height: float) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH_INCHES, height), layout="constrained")
    return figure, figure.add_subplot()


def grid(panels: int, wide: bool = False) -> tuple[Figure, list[Axes]]:
    """Panels of ratios: up to three across, or each of the full width."""
    across = 1 if wide else 2 if panels == 4 else min(panels, 3)
    down = math.ceil(panels / across)
    figure = Figure((WIDTH_INCHES, (1.9 if wide else 2.3) * down + 0.45), layout="constrained")
    figure.supylabel("ratio (above 1 is better)", size=9)
    return figure, [figure.add_subplot(down, across, n + 1) for n in range(panels)]


def label(text: str, width: int, lines: int = 1) -> str:
    """Shortened in the middle, since names often differ only at their ends."""
    text, room = printable(text), width * lines
    # Wide characters take twice the room.
    if sum(ord(character) > 0x2E7F or character in "MW" for character in text) > len(text) / 3:
        width, room = width // 2, room // 2
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[len(text) - (room - 1) // 2 :]}"
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        wrapped = [text[start : start + width] for start in range(0, len(text), width)]
    return "\n".join(wrapped)


def ratio_axis(
    axes: Axes, margin: float, shown: Sequence[float | None], upright: bool = True
) -> tuple[float, float]:
    """Shade the margin and set the range, which is returned. A very wide bar runs off the edge."""
    values = [value for value in shown if value is not None and math.isfinite(value)]
    low, high = min([*values, 1 - 1.5 * margin]), max([*values, 1 + 1.5 * margin])
    low, high = max(0, low - 0.06 * (high - low)), high + 0.06 * (high - low)
    span, line = (axes.axhspan, axes.axhline) if upright else (axes.axvspan, axes.axvline)
    span(1 - margin, 1 + margin, color="#e6e6e6", linewidth=0, zorder=0)
    line(1, color=GREY, linewidth=0.7, zorder=1)
    (axes.set_ylim if upright else axes.set_xlim)(low, high)
    axis = axes.yaxis if upright else axes.xaxis
    axis.set_major_locator(MaxNLocator(5 if upright else 8, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.4g}"))
    return low, high


def axis_values(ratios: Sequence[Any], ends: Sequence[Any]) -> list[float | None]:
    """The ratios, and those confidence limits that do not dwarf them."""
    top = 1.5 * max([1, *filter(None, ratios)])
    return [*ratios, *(min(end, top) for end in ends if end is not None)]


def left_out(shown: int, total: int, noun: str) -> str:
    return f" Drawn: the worst {shown:,} of {count(total, noun)}." if total > shown else ""
