"""Ratios with their confidence intervals: by code and size, by patch set, and by site."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from shakedown.postprocess.analysis.compare.comparison import Comparison
from shakedown.postprocess.analysis.compare.means import geometric_means
from shakedown.postprocess.analysis.compare.verdicts import BROKEN, SEVERITY, Verdict
from shakedown.postprocess.analysis.sites import LOCAL_SITE, Pooled
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.series import codes_of
from shakedown.postprocess.output.html.figures import canvas
from shakedown.postprocess.output.html.figures.canvas import Drawing, label
from shakedown.text import count

_MAX_SYSTEMS, _MAX_ROWS, _MAX_SIDES, _ROW_INCHES = 6, 70, len(canvas.MARKS), 0.175
#: A mean is marked by the worst verdict among its series.
_KINDS = {
    "a series needs action": (canvas.VERMILION, "v"),
    "a series is inconclusive": (canvas.ORANGE, "D"),
    "no loss as large as the margin": (canvas.BLUE, "o"),
}
_BLANK = {"facecolor": "#e6e6e6", "linewidth": 0, "pad": 0.5}
_OF_SITES = {"a site": (canvas.BLUE, "o"), "pooled": ("black", "s")}


@dataclass(frozen=True)
class _Point:
    group: str
    name: str
    ratio: float | None
    low: float | None
    high: float | None
    kind: str
    broken: int = 0


def _forest(points: Sequence[_Point], marks: dict[str, tuple[str, str]], margin: float) -> Figure:
    """A group's name stands on the left of its first row, and each row's own on the right."""
    starts = [i == 0 or point.group != points[i - 1].group for i, point in enumerate(points)]
    places = np.arange(len(points)) + 0.6 * np.cumsum(starts)
    used = {kind: mark for kind, mark in marks.items() if any(p.kind == kind for p in points)}
    figure, axes = canvas.sheet(0.95 + 0.2 * (len(used) > 3) + _ROW_INCHES * (places[-1] + 1))
    ends = [end for point in points for end in (point.low, point.high)]
    shown = canvas.axis_values([point.ratio for point in points], ends)
    low, high = canvas.ratio_axis(axes, margin, shown, upright=False)
    for kind, (colour, shape) in used.items():
        of_kind = [
            (y, p) for y, p in zip(places, points, strict=True) if p.kind == kind and p.ratio
        ]
        axes.plot(
            [p.ratio or 0 for _, p in of_kind], [y for y, _ in of_kind], shape, color=colour, ms=5
        )
        bars = [
            (y, max(p.low, low), min(p.high or high, high)) for y, p in of_kind if p.low is not None
        ]
        if bars:
            axes.hlines(*zip(*bars, strict=True), color=colour, linewidth=1.3)
    for y in (y for y, point in zip(places, points, strict=True) if not point.ratio):
        axes.text(1, y, "no result", ha="center", va="center", color="#b03a00", size=8, bbox=_BLANK)
    for y in places[starts][1:]:
        axes.axhline(y - 0.8, color="#cccccc", linewidth=0.5, zorder=0.5)
    axes.set_ylim(places[-1] + 0.8, places[0] - 0.8)
    groups = [label(p.group, 26) for p, first in zip(points, starts, strict=True) if first]
    axes.set_yticks(places[starts], groups, fontweight="bold")
    axes.tick_params(axis="y", length=0)
    names = [label(p.name, 24) + (f" ({p.broken:,} broke)" if p.broken else "") for p in points]
    if any(names):
        right = axes.secondary_yaxis("right")
        right.set_ticks(places, names)
        right.tick_params(length=0)
        right.spines["right"].set_visible(False)
    axes.set_xlabel(canvas.BETTER)
    handles = [Line2D([], [], color=colour, marker=shape) for colour, shape in used.values()]
    if handles:
        kinds = [label(kind, 34) for kind in used]
        figure.legend(handles, kinds, loc="outside upper center", ncols=min(len(used), 3))
    return figure


def _kind(severity: int) -> str:
    failing, undecided, fine = _KINDS
    inconclusive = SEVERITY[Verdict.INCONCLUSIVE]
    return failing if severity < inconclusive else undecided if severity == inconclusive else fine


def _means(comparison: Comparison, by: list[str], rows: "np.ndarray") -> pd.DataFrame:
    """The geometric mean of each group of these rows."""
    chosen = comparison.rows[rows].assign(code=codes_of(comparison.rows)[rows])
    groups, first = categories.number_groups(chosen, by)
    error = comparison.errors["ratio"][rows]
    figures = geometric_means(chosen, error, groups, len(first)).ratios(comparison.rules.alpha)
    broken = chosen["verdict"].isin(BROKEN)
    means = chosen[by].iloc[first].astype(object).reset_index(drop=True)
    means[["ratio", "low", "high"]] = figures
    means["broken"] = np.bincount(groups, broken).astype(int)
    severity = categories.lookup(chosen["verdict"], lambda name: SEVERITY[Verdict(name)], int)
    means["severity"] = pd.Series(severity).groupby(groups).min()
    return means[means["ratio"].notna() | (means["broken"] > 0)]


def _worst_codes(means: pd.DataFrame) -> tuple[list[pd.DataFrame], str]:
    """The rows of as many codes as fit, worst first."""
    order = means.sort_values(["severity", "ratio"])["code"].unique()
    chosen: list[pd.DataFrame] = []
    for code in order:
        of_code = means[means["code"] == code].iloc[:_MAX_ROWS]
        if sum(len(earlier) + 0.6 for earlier in chosen) + len(of_code) > _MAX_ROWS:
            break
        chosen.append(of_code)
    return chosen, canvas.left_out(len(chosen), len(order), "code")


def _figures(row: "pd.Series[float]") -> tuple[float | None, float | None, float | None]:
    ratio, low, high = (row[n] if np.isfinite(row[n]) else None for n in ("ratio", "low", "high"))
    return ratio, low, high


def _least_margin(comparison: Comparison) -> float:
    return float(comparison.rows["margin_pct"].min()) / 100


def by_system(comparison: Comparison) -> Iterator[Drawing]:
    """The worst candidate's, where there are several: `patch_sets` has the others."""
    rows, margin = comparison.rows, _least_margin(comparison)
    candidate = rows["candidate"].iloc[0]
    systems = rows[["site", "system"]].drop_duplicates().to_numpy().tolist()
    for number, (site, system) in enumerate(systems[:_MAX_SYSTEMS], 1):
        in_system = (rows["site"] == site) & (rows["system"] == system)
        chosen = (in_system & (rows["candidate"] == candidate)).to_numpy()
        if not chosen.any() or (means := _means(comparison, ["code", "nodes"], chosen)).empty:
            continue
        codes, cut = _worst_codes(means.sort_values("nodes", key=lambda n: n.astype("Int64")))
        points = [
            _Point(
                row["code"],
                "" if pd.isna(row["nodes"]) else count(row["nodes"], "node"),
                *_figures(row),
                _kind(row["severity"]),
                row["broken"],
            )
            for of_code in codes
            for _, row in of_code.iterrows()
        ]
        place = ":".join(filter(None, (site, system)))
        caption = f"“{candidate}” over “{comparison.baseline}”" + (f" on {place}" if place else "")
        caption += ", by code and job size. A mark is the geometric mean of the code's series."
        caption += cut + canvas.left_out(_MAX_SYSTEMS, len(systems), "system")
        name = "-".join(["system", str(number), *re.findall(r"[a-z0-9]+", place.lower())])[:60]
        yield Drawing(name, caption, _forest(points, _KINDS, margin))


def patch_sets(comparison: Comparison) -> Iterator[Drawing]:
    if len(comparison.candidates) < 2:
        return
    sides = comparison.candidates[:_MAX_SIDES]
    means = _means(
        comparison, ["code", "candidate"], comparison.rows["candidate"].isin(sides).to_numpy()
    )
    if means.empty:
        return
    codes, cut = _worst_codes(means.sort_values("candidate", key=lambda c: c.map(sides.index)))
    points = [
        _Point(row["code"], row["candidate"], *_figures(row), row["candidate"], row["broken"])
        for of_code in codes
        for _, row in of_code.iterrows()
    ]
    caption = f"Each patch set over “{comparison.baseline}”, by code.{cut}"
    if len(sides) < len(comparison.candidates):
        caption += f" Only the first {len(sides)} patch sets are drawn."
    marks = dict(zip(sides, canvas.MARKS, strict=False))
    yield Drawing("patch-sets", caption, _forest(points, marks, _least_margin(comparison)))


def by_site(codes: list[Pooled], margin: float) -> Iterator[Drawing]:
    points: list[_Point] = []
    drawn = 0
    for code in codes:
        if points and len(points) + len(code.sites) >= _MAX_ROWS:
            break
        drawn += 1
        for site in code.sites[:_MAX_ROWS]:
            figures = site.ratio, site.ratio_low, site.ratio_high
            points.append(
                _Point(code.code, site.site or LOCAL_SITE, *figures, "a site", site.broken)
            )
        if code.ratio:
            name = "pooled (they disagree)" if code.disagree else "pooled"
            points.append(
                _Point(code.code, name, code.ratio, code.ratio_low, code.ratio_high, "pooled")
            )
    if points:
        caption = "Each site's own ratio, by code." + canvas.left_out(drawn, len(codes), "code")
        yield Drawing("sites", caption, _forest(points, _OF_SITES, margin))
