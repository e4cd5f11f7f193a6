"""What a loss costs the workload, and where it comes from."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from shakedown.postprocess.analysis.impact import Impact
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.views import columns
from shakedown.postprocess.views.view import Block, Column, Paragraph, Table, View
from shakedown.text import some

_COLUMNS = [
    Column("part"),
    columns.number("share", "{:.3g}%".format),
    *map(columns.number, ("series", "broken")),
    columns.ratio(),
    columns.number("loss", "{:.2f}%".format),
]


def view(impacts: list[Impact]) -> View:
    return View(
        Status.worst(impact.status for impact in impacts),
        _headline(impacts[0]),
        partial(_blocks, impacts),
        lambda: {"impacts": list(map(asdict, impacts))},
    )


def _with_interval(impact: Impact, field: str, form: str, sign: int = 1) -> str:
    value, *ends = (getattr(impact, field + end) for end in ("", "_low", "_high"))
    low, high = sorted(sign * (end or 0) for end in ends)
    interval = "" if ends[0] is None else f" ({form.format(low)} to {form.format(high)})"
    return form.format(sign * value + 0.0) + interval


def _sign(impact: Impact) -> int:
    return 1 if impact.loss_pct >= 0 else -1


def _headline(impact: Impact) -> str:
    under = f"With {impact.candidate!r}, the" if impact.candidate else "The"
    size = _with_interval(impact, "loss_pct", "{:.1f}%", _sign(impact))
    return f"{under} workload {'loses' if _sign(impact) > 0 else 'gains'} {size} of its throughput."


def _blocks(impacts: list[Impact], _show_all: bool) -> Iterator[Block]:
    for index, impact in enumerate(impacts):
        lines = [_headline(impact)] if index else []
        if impact.node_hours is not None:
            hours = _with_interval(impact, "node_hours", "{:,.0f}", _sign(impact))
            lines.append(f"That is {hours} node-hours a year.")
        if impact.break_even_years:
            years = _with_interval(impact, "break_even_years", "{:.2f}")
            lines.append(f"Work that removes the loss breaks even if it takes {years} years.")
        if unpriced := [part.name for part in impact.parts if part.broken or part.ratio is None]:
            lines.append(f"Not in that figure: what failed or has no ratio in {some(unpriced)}.")
        if lines:
            yield Paragraph(lines)
        yield _parts(impact)


def _parts(impact: Impact) -> Table:
    rows = [
        [p.name, p.share_pct, impact.candidate and p.series, p.broken or None, p.ratio, p.loss_pct]
        for p in sorted(impact.parts, key=lambda part: -(part.loss_pct or 0))
    ]
    footnotes = [
        "Loss: share x (1 - ratio), with shares of the time as it is spent now.",
        f"With shares from before the change, it is {impact.loss_pct_if_shares_before:.1f}%.",
    ]
    if (rest := 100 - sum(part.share_pct for part in impact.parts)) > 1e-6:
        footnotes.append(f"The other {rest:.3g}% is taken to be unchanged.")
    return Table("Where the loss comes from", _COLUMNS, rows, footnotes)
