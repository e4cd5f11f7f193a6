"""From ratios to what they cost a workload (docs/impact.md). Fields are JSON keys."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess.analysis.compare.comparison import Comparison
from shakedown.postprocess.analysis.compare.means import geometric_means
from shakedown.postprocess.analysis.compare.verdicts import BROKEN
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.selection import matches
from shakedown.postprocess.model.series import codes_of
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.stats import pooling
from shakedown.postprocess.stats.arrays import Counts, finite_or_none
from shakedown.text import some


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

    @property
    def status(self) -> Status:
        """A price is no verdict, but what broke has no price."""
        return Status.ACTION_NEEDED if any(part.broken for part in self.parts) else Status.CLEAR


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
        part, first = categories.number_groups(pd.DataFrame({"c": codes_of(rows)}), ["c"])
        shares = dict.fromkeys(codes_of(rows).take(first), 100 / len(first))
    size, fractions = len(shares), np.array(list(shares.values())) / 100
    broken = rows["verdict"].isin(BROKEN).to_numpy()
    impacts = []
    for candidate in comparison.candidates:
        priced = (rows["candidate"] == candidate).to_numpy() & (part >= 0)
        means = geometric_means(rows[priced], error[priced], part[priced], size)
        if not len(used := np.flatnonzero(priced)[means.used]):
            raise InputError(f"no series of {candidate} has a ratio to price; see `compare`")
        ratios = np.exp(means.log_mean.value)
        # To first order, an error in a series' logarithm moves the loss by this much.
        leverage = means.weights * (fractions * ratios)[part[used]]
        zeros = np.zeros(len(used), int)
        with np.errstate(all="ignore"):
            loss = pooling.weighted_sum(0 * leverage, leverage, error[used], means.tests, zeros, 1)
            half_width = float(100 * loss.bounds(comparison.rules.alpha)[1][0])
        broken_counts = np.bincount(part[priced & broken], None, size).tolist()
        parts = [
            Part(name, share, n, lost, ratio if n else None, share * (1 - ratio) if n else None)
            for (name, share), ratio, n, lost in zip(
                shares.items(), ratios.tolist(), means.counts.tolist(), broken_counts, strict=True
            )
        ]
        impacts.append(_price(candidate, parts, finite_or_none(half_width), machine))
    return impacts


def _check(shares: Mapping[str, float]) -> None:
    if not all(share > 0 for share in shares.values()) or sum(shares.values()) > 100 + 1e-6:
        given = some(f"{share:g}%" for share in shares.values())
        raise InputError(f"the shares are {given}; each must be above 0%, and all at most 100%")


def _part_of_rows(rows: pd.DataFrame, names: list[str]) -> Counts:
    keys = pd.DataFrame({"code": codes_of(rows), "test": rows["test"], "metric": rows["metric"]})
    kinds, first = categories.number_groups(keys, list(keys.columns))
    part = np.full(len(first), -1)
    for index, name in enumerate(names):
        what, _, metric = name.partition(":")
        matching = [
            (matches("code", code, what) or matches("test", test, what))
            and matches("metric", measured, metric or "*")
            for code, test, measured in keys.iloc[first].to_numpy().tolist()
        ]
        if not any(matching):
            raise InputError(
                f"--share {name!r} matches nothing; the codes are {some(keys['code'].unique())}, "
                f"and the metrics {some(filter(None, keys['metric'].unique()))}"
            )
        if (taken := part[matching].max()) >= 0:
            raise InputError(
                f"--share {name!r} and {names[taken]!r} overlap; name a metric in each"
            )
        part[matching] = index
    return part[kinds]


def _price(
    candidate: str | None, parts: list[Part], half_width: float | None, machine: Machine
) -> Impact:
    loss = sum(part.loss_pct or 0 for part in parts)
    longer = sum(part.share_pct / 100 * (1 / part.ratio - 1) for part in parts if part.ratio)
    losses = {"": loss} | (
        {} if half_width is None else {"_low": loss - half_width, "_high": loss + half_width}
    )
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
