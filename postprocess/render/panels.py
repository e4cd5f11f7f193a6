"""The smaller tables around the verdicts: the whole, the patch sets side by side, the spread."""

from collections.abc import Iterator

import numpy as np

from shakedown.postprocess import categories
from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.overview import Mean
from shakedown.postprocess.comparison.rows import Row, each_row
from shakedown.postprocess.comparison.series import place_of
from shakedown.postprocess.comparison.verdicts import Verdict
from shakedown.postprocess.panel import Panel, left_out
from shakedown.postprocess.render.wording import FEW_ROWS, Names, Section, interval, ratio
from shakedown.postprocess.table import SERIES
from shakedown.text import count, figure

_SIDES_A_TABLE = 5
_SERIES_HEADINGS = ["test", "nodes", "metric"]


def _excludes_one(low: float | None, high: float | None) -> bool:
    return (low or 0) > 1 or (high or 1) < 1


def whole(comparison: Comparison, show_all: bool) -> Iterator[Panel]:
    if any(mean.series > 1 for mean in comparison.means):
        yield _means(comparison, show_all)
    if comparison.trends:
        yield _trends(comparison, show_all)


def _means(comparison: Comparison, show_all: bool) -> Panel:
    rows, hidden = [], 0
    for candidate in comparison.candidates:
        own = [mean for mean in comparison.means if mean.candidate == candidate]
        own = own[:1] if len(own) == 2 else own
        shown = own
        if not show_all and len(own) > 1 + FEW_ROWS:
            moved = [m for m in own[1:] if _excludes_one(m.ratio_low, m.ratio_high)]
            shown = own[:1] + moved[:FEW_ROWS]
        hidden += len(own) - len(shown)
        side = candidate if len(comparison.candidates) > 1 else ""
        rows += [
            [
                side,
                m.code or "(all)",
                f"{m.series:,}",
                ratio(m.ratio),
                interval(m.ratio_low, m.ratio_high),
            ]
            for m in shown
        ]
    without = len(comparison.rows) - sum(m.series for m in comparison.means if m.code is None)
    footnote = "Each code counts equally, however many metrics it has."
    footnote += (
        f" Left out, with no ratio or no interval: {count(without, 'series')}." if without else ""
    )
    headings = ["side", "code", "series", "ratio", "interval"]
    return Panel("Geometric means", headings, rows, 2, footnote + left_out(hidden, "code"))


def _trends(comparison: Comparison, show_all: bool) -> Panel:
    trends = comparison.trends
    worse = [trend for trend in trends if trend.trend == "worse"]
    several = f"{count(len(trends), 'metric')} measured at several sizes"
    title = f"The loss grows with the node count in {len(worse):,} of {several}"
    if not worse:
        title = f"No loss surely grows with the node count, in {several}."
    shown = trends if show_all else worse[:FEW_ROWS]
    places = [place_of(t.site, t.system, t.partition, t.environ) for t in trends]
    rows = [
        [
            t.candidate if len(comparison.candidates) > 1 else "",
            f"{t.test} @{place}" if len(set(places)) > 1 else t.test,
            t.metric,
            f"{t.nodes[0]:,} to {t.nodes[-1]:,}",
            f"{ratio(t.ratios[0], 2)} to {ratio(t.ratios[-1], 2)}",
            ratio(t.per_doubling),
            interval(t.per_doubling_low, t.per_doubling_high, 3),
            t.trend,
        ]
        for t, place in zip(shown, places, strict=False)
    ]
    headings = ["side", "test", "metric", "nodes", "ratio", "a doubling", "interval", "trend"]
    return Panel(title, headings, rows, 3, left_out(len(worse) - len(shown), "metric").strip())


def side_by_side(comparison: Comparison, show_all: bool) -> Iterator[Panel]:
    """For several candidates: each against the baseline, then each against the one before it."""
    if len(comparison.candidates) < 2:
        return
    series, first = categories.number_groups(comparison.rows, SERIES)
    shown = len(first) if show_all else min(len(first), 2 * FEW_ROWS)
    chosen = np.flatnonzero(series < shown)
    grid: list[dict[str, Row]] = [{} for _ in range(shown)]
    for number, row in zip(series[chosen], each_row(comparison.rows.iloc[chosen]), strict=True):
        grid[number][row.candidate] = row
    overall = {mean.candidate: mean for mean in comparison.means if mean.code is None}
    names = Names(comparison.rows)

    for title, cell, footnote in (
        (f"Ratio against {comparison.baseline}", _against_baseline, "! fails; ? is in doubt."),
        ("What each step added: ratio against the side before it", _step, "* excludes 1."),
    ):
        for start in range(0, len(comparison.candidates), _SIDES_A_TABLE):
            sides = comparison.candidates[start : start + _SIDES_A_TABLE]
            rows = [
                [*names.series(next(iter(own.values()))), *(cell(own.get(side)) for side in sides)]
                for own in grid
            ]
            if len(first) > 1:
                rows.append(
                    ["(geometric mean)", "", "", *(cell(overall.get(side)) for side in sides)]
                )
            hidden = left_out(len(first) - shown, "series")
            yield Panel(title, [*_SERIES_HEADINGS, *sides], rows, 3, footnote + hidden)


def _against_baseline(row: Row | Mean | None) -> str:
    if not isinstance(row, Row):
        return f"{ratio(row.ratio)} " if row else ""
    mark = "!" if row.verdict.fails else "?" if row.verdict is Verdict.INCONCLUSIVE else " "
    return (ratio(row.ratio) or row.verdict.value) + mark


def _step(row: Row | Mean | None) -> str:
    if row is None or row.step_ratio is None:
        return ""
    sure = _excludes_one(row.step_ratio_low, row.step_ratio_high)
    return ratio(row.step_ratio) + ("*" if sure else " ")


def spread(comparison: Comparison, section: Section) -> Panel:
    names, parts = Names(comparison.rows), ["min", "median", "mean", "max", "sd"]
    rows = [
        [
            *(names.series(row) if side == "base" else [""] * 3),
            label,
            f"{vars(row)[f'n_{side}']:,}",
            *(figure(vars(row)[f"{part}_{side}"]) for part in parts),
        ]
        for row in section.rows
        for side, label in (("base", comparison.baseline), ("new", row.candidate))
        if row.metric
    ]
    return Panel("All the trials, strays too", [*_SERIES_HEADINGS, "side", "n", *parts], rows, 4)
