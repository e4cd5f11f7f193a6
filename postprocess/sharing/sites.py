"""Each site's own ratio for a code, side by side. Fields are JSON keys: never rename one."""

import logging
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess.comparison import Comparison, compare_results, overview
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.verdicts import BROKEN
from shakedown.postprocess.panel import Panel
from shakedown.postprocess.render.wording import interval, ratio
from shakedown.postprocess.stats import consensus, pooling
from shakedown.postprocess.table import Results
from shakedown.text import count, some

log = logging.getLogger(__name__)

OWN = "(here)"


@dataclass(frozen=True)
class SiteRatio:
    site: str
    baseline: str
    candidate: str
    series: int
    #: Those that failed or are missing, and so have no ratio.
    broken: int
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None


@dataclass(frozen=True)
class Pooled:
    code: str
    sites: list[SiteRatio]
    #: None unless two sites have an interval.
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    p_value: float | None
    disagree: bool | None
    warnings: list[str]


@dataclass(frozen=True)
class _Own:
    shown: SiteRatio
    #: The ratio's logarithm, its error, and that error's degrees of freedom.
    estimate: tuple[float, float, float]
    #: What must agree for the sites to have measured the same thing.
    work: dict[str, frozenset[str]]


def across_sites(results: Results, rules: Rules, baseline: str | None = None) -> list[Pooled]:
    """A site's first label is its baseline, and its last the candidate."""
    codes: dict[str, list[_Own]] = defaultdict(list)
    for site in sorted(results.table["site"].unique()):
        own = results.where(results.table["site"] == site)
        first = baseline if baseline in own.labels else own.labels[0]
        sides = [first, *[label for label in own.labels if label != first][-1:]]
        own = own.where(own.table["label"].isin(sides))
        try:
            comparison = compare_results(own, first, rules)
        except InputError as error:
            log.warning("the site %s is left out: %s", site or OWN, error)
            continue
        for code, rows in _by_code(comparison.rows):
            codes[code].append(_own(site, code, comparison, rows, own))
    if not codes:
        raise InputError("no site has two labels to compare; name both, as in: sites before after")
    pooled = [_pool(code, each, rules.alpha) for code, each in codes.items()]
    return sorted(pooled, key=lambda each: (not each.disagree, each.ratio or np.inf))


def _by_code(rows: pd.DataFrame) -> list[tuple[str, "np.ndarray"]]:
    groups = rows.assign(code=overview.codes_of(rows)).groupby("code", observed=True).indices
    return [(str(code), np.asarray(positions)) for code, positions in groups.items()]


def _own(site: str, code: str, comparison: Comparison, at: "np.ndarray", results: Results) -> _Own:
    rows, error = comparison.rows.iloc[at], comparison.errors["ratio"][at]
    one = np.zeros(len(rows), int)
    used = overview.countable(rows["ratio"].to_numpy(), error, one)
    estimate, figures = (np.nan,) * 3, [np.nan] * 3
    if used.any():
        weights, tests = overview.shares(rows[used], one[used])
        with np.errstate(all="ignore"):
            logs = np.log(rows["ratio"].to_numpy()[used])
            mean = pooling.weighted_sum(logs, weights, error[used], tests, one[used])
            figures = np.exp([mean.value, *mean.bounds(comparison.rules.alpha)])[:, 0].tolist()
        estimate = mean.value[0], mean.error[0], mean.freedom[0]
    broken = int(rows["verdict"].isin(BROKEN).sum())
    labels = comparison.baseline, comparison.candidates[0]
    known = (value if np.isfinite(value) else None for value in figures)

    def facts(name: str) -> frozenset[str]:
        return frozenset(
            filter(None, (f.facts.get(f"{code}.{name}") for f in results.fingerprints))
        )

    work = {
        "tests and their settings": frozenset(rows["test"].unique()),
        "node counts": frozenset(map(str, rows["nodes"].dropna().unique())),
        "code versions": facts("version"),
        "input checksums": facts("input_checksum"),
    }
    return _Own(SiteRatio(site, *labels, int(used.sum()), broken, *known), estimate, work)


def _pool(code: str, sites: list[_Own], alpha: float) -> Pooled:
    warnings = []
    for what in sites[0].work:
        stated = {own.shown.site or OWN: own.work[what] for own in sites if own.work[what]}
        if len(set(stated.values())) > 1:
            each = (f"{site} has {some(sorted(values), 3)}" for site, values in stated.items())
            warnings.append(f"the {what} differ: {'; '.join(each)}")
    shown = sorted((own.shown for own in sites), key=lambda each: each.ratio or 0)
    estimates = np.array([own.estimate for own in sites if np.isfinite(own.estimate).all()])
    if len(estimates) < 2:
        return Pooled(code, shown, None, None, None, None, None, warnings)
    whole = consensus.combine(estimates[:, 0], estimates[:, 1], estimates[:, 2], alpha)
    value, low, high = np.exp([whole.value, whole.low, whole.high]).tolist()
    return Pooled(code, shown, value, low, high, whole.p_value, whole.p_value <= alpha, warnings)


def answer(codes: list[Pooled]) -> str:
    sites = count(len({each.site for code in codes for each in code.sites}), "site")
    if differing := [code.code for code in codes if code.disagree]:
        return f"The {sites} disagree on {some(differing, 4)}."
    if judged := sum(code.disagree is not None for code in codes):
        return f"No sure disagreement among {sites}, in {count(judged, 'code')}."
    return f"Nothing to pool among {sites}: no code has an interval at two of them."


def panels(codes: list[Pooled]) -> list[Panel]:
    found = []
    for code in codes:
        rows = [
            [
                *(each.site or OWN, f"{each.candidate} over {each.baseline}", f"{each.series:,}"),
                f"{each.broken:,}" if each.broken else "",
                *(ratio(each.ratio), interval(each.ratio_low, each.ratio_high)),
            ]
            for each in code.sites
        ]
        title = code.code
        if code.p_value is not None:
            bounds = interval(code.ratio_low, code.ratio_high)
            rows.append(["(pooled)", "", "", "", ratio(code.ratio), bounds])
            verdict = "the sites disagree" if code.disagree else "no sure disagreement"
            title += f": {verdict} (p = {code.p_value:.2g})"
        headings = ["site", "labels", "series", "broken", "ratio", "interval"]
        footnote = " ".join(f"Warning: {text}." for text in code.warnings)
        found.append(Panel(title, headings, rows, 2, footnote))
    return found
