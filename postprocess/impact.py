"""From ratios to what they cost a workload (docs/impact.md). Fields are JSON keys."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess import categories
from shakedown.postprocess.comparison import Comparison, overview
from shakedown.postprocess.comparison.verdicts import BROKEN
from shakedown.postprocess.panel import Panel
from shakedown.postprocess.render.wording import ratio
from shakedown.postprocess.sources import matches
from shakedown.postprocess.stats import pooling
from shakedown.postprocess.stats.arrays import Counts, totals
from shakedown.text import count, some


@dataclass(frozen=True)
class Machine:
    #: What it delivers in a year, and how long it will go on.
    node_hours: float | None = None
    years: float | None = None


@dataclass(frozen=True)
class Part:
    name: str
    share_pct: float
    series: int
    #: Those of its series that failed or are missing. They have no ratio, and no price.
    broken: int
    ratio: float | None
    loss_pct: float | None


@dataclass(frozen=True)
class Impact:
    candidate: str | None
    parts: list[Part]
    loss_pct: float
    loss_pct_low: float | None
    loss_pct_high: float | None
    #: The loss if the shares are of the time as it was spent before the change.
    loss_pct_if_shares_before: float
    node_hours: float | None
    node_hours_low: float | None
    node_hours_high: float | None
    break_even_years: float | None
    break_even_years_low: float | None
    break_even_years_high: float | None


def of_stated_loss(loss_pct: float, share_pct: float, machine: Machine) -> Impact:
    if not -100 < loss_pct < 100:
        raise InputError(f"the loss is {loss_pct:g}%; give the fall in performance, below 100%")
    _check({"": share_pct})
    part = Part("(as stated)", share_pct, 0, 0, 1 - loss_pct / 100, share_pct * loss_pct / 100)
    return _price(None, [part], None, machine)


def of_comparison(
    comparison: Comparison, shares: Mapping[str, float], machine: Machine
) -> list[Impact]:
    """`shares` are percentages by `CODE` or `CODE:METRIC`; with none, all codes count equally."""
    rows, error = comparison.rows, comparison.errors["ratio"]
    if shares:
        _check(shares)
        part = _part_of_rows(rows, list(shares))
    else:
        part, first = categories.number_groups(pd.DataFrame({"c": overview.codes_of(rows)}), ["c"])
        shares = dict.fromkeys(overview.codes_of(rows).take(first), 100 / len(first))
    size, fractions = len(shares), np.array(list(shares.values())) / 100
    broken = rows["verdict"].isin(BROKEN).to_numpy()
    ratios, impacts = rows["ratio"].to_numpy(), []
    for candidate in comparison.candidates:
        own = (rows["candidate"] == candidate).to_numpy() & (part >= 0)
        used = np.flatnonzero(own)[overview.countable(ratios[own], error[own], part[own])]
        if not len(used):
            raise InputError(f"no series of {candidate} has a ratio to price; see `compare`")
        weights, tests = overview.shares(rows.iloc[used], part[used])
        means = np.exp(totals(part[used], weights * np.log(ratios[used]), size))
        # To first order, an error in a series' logarithm moves the loss by this much.
        leverage = weights * (fractions * means)[part[used]]
        with np.errstate(all="ignore"):
            doubt = pooling.weighted_sum(0 * weights, leverage, error[used], tests, 0 * tests)
            reach = float(100 * doubt.bounds(comparison.rules.alpha)[1][0])
        counts = (np.bincount(part[each], None, size).tolist() for each in (used, own & broken))
        parts = [
            Part(name, share, n, lost, *((mean, share * (1 - mean)) if n else (None, None)))
            for (name, share), mean, n, lost in zip(
                shares.items(), means.tolist(), *counts, strict=True
            )
        ]
        impacts.append(_price(candidate, parts, reach if np.isfinite(reach) else None, machine))
    return impacts


def _check(shares: Mapping[str, float]) -> None:
    if not all(share > 0 for share in shares.values()) or sum(shares.values()) > 100 + 1e-6:
        given = some(f"{share:g}%" for share in shares.values())
        raise InputError(f"the shares are {given}; each must be above 0%, and all at most 100%")


def _part_of_rows(rows: pd.DataFrame, names: list[str]) -> Counts:
    keys = pd.DataFrame(
        {"code": overview.codes_of(rows), "test": rows["test"], "metric": rows["metric"]}
    )
    kinds, first = categories.number_groups(keys, list(keys.columns))
    part = np.full(len(first), -1)
    for index, name in enumerate(names):
        what, _, metric = name.partition(":")
        own = [
            (matches("code", code, what) or matches("test", test, what))
            and matches("metric", measured, metric or "*")
            for code, test, measured in keys.iloc[first].to_numpy().tolist()
        ]
        if not any(own):
            raise InputError(
                f"--share {name!r} matches nothing; the codes are {some(keys['code'].unique())}, "
                f"and the metrics {some(filter(None, keys['metric'].unique()))}"
            )
        if (taken := part[own].max()) >= 0:
            raise InputError(
                f"--share {name!r} and {names[taken]!r} overlap; name a metric in each"
            )
        part[own] = index
    return part[kinds]


def _price(
    candidate: str | None, parts: list[Part], reach: float | None, machine: Machine
) -> Impact:
    loss = sum(part.loss_pct or 0 for part in parts)
    longer = sum(part.share_pct / 100 * (1 / part.ratio - 1) for part in parts if part.ratio)
    losses = {"": loss} | ({} if reach is None else {"_low": loss - reach, "_high": loss + reach})
    figures: dict[str, float | None] = {}
    for end in ("", "_low", "_high"):
        figures |= {f"{name}{end}": None for name in ("loss_pct", "node_hours", "break_even_years")}
    for end, pct in losses.items():
        figures[f"loss_pct{end}"] = pct
        if machine.node_hours is not None:
            figures[f"node_hours{end}"] = machine.node_hours * pct / 100
        if machine.years is not None:
            figures[f"break_even_years{end}"] = machine.years * max(pct, 0) / (100 + max(pct, 0))
    return Impact(
        candidate,
        parts,
        loss_pct_if_shares_before=100 * longer / (1 + longer),
        **figures,  # type: ignore[arg-type]
    )


def describe(impact: Impact) -> tuple[list[str], Panel]:
    """Some sentences, the answer first, and the parts as a table."""

    def stated(name: str, form: str, sign: int = 1) -> str:
        value, *ends = (vars(impact)[name + end] for end in ("", "_low", "_high"))
        low, high = sorted(sign * (end or 0) for end in ends)
        bounds = "" if ends[0] is None else f" ({form.format(low)} to {form.format(high)})"
        return form.format(sign * value + 0.0) + bounds

    sign = 1 if impact.loss_pct >= 0 else -1
    under = f"Under {impact.candidate} the" if impact.candidate else "The"
    verb = "loses" if sign > 0 else "gains"
    lines = [f"{under} workload {verb} {stated('loss_pct', '{:.1f}%', sign)} of its throughput."]
    if impact.node_hours is not None:
        lines.append(f"That is {stated('node_hours', '{:,.0f}', sign)} node-hours a year.")
    if impact.break_even_years:
        years = stated("break_even_years", "{:.2f}")
        lines.append(f"Work that removes the loss breaks even if it takes {years} years.")
    if unpriced := [part.name for part in impact.parts if part.broken or part.ratio is None]:
        lines.append(f"Not in that figure: what failed or has no ratio in {some(unpriced)}.")
    rows = [
        [
            *(part.name, f"{part.share_pct:.3g}%"),
            f"{part.series:,}" if impact.candidate else "",
            count(part.broken, "series") if part.broken else "",
            ratio(part.ratio),
            "" if part.loss_pct is None else f"{part.loss_pct:.2f}%",
        ]
        for part in sorted(impact.parts, key=lambda part: -(part.loss_pct or 0))
    ]
    rest = 100 - sum(part.share_pct for part in impact.parts)
    footnote = "Loss: share x (1 - ratio), with shares of the time as it is spent now."
    footnote += f" With shares from before, the whole is {impact.loss_pct_if_shares_before:.1f}%."
    footnote += f" The other {rest:.3g}% is taken to be unchanged." if rest > 1e-6 else ""
    headings = ["part", "share", "series", "broken", "ratio", "loss"]
    return lines, Panel("Where the loss comes from", headings, rows, 1, footnote)
