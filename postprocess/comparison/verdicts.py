"""The verdicts, and the rule that picks one (docs/verdicts.md)."""

import math
from collections import Counter
from enum import Enum

from shakedown.postprocess.comparison.evidence import Evidence
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.sides import Trials
from shakedown.postprocess.stats.shifts import Interval, Shift

SUSPECT_MARGINS = 5
# A loss of exactly the margin must not slip through on rounding.
_SLACK = 1e-9


class Verdict(str, Enum):
    """Worst first."""

    FAILED = "failed"
    MISSING = "missing"
    REGRESSED = "regressed"
    SUSPECT = "suspect"
    CHANGED = "changed"
    INCONCLUSIVE = "inconclusive"
    IMPROVED = "improved"
    NEW = "new"
    MINOR = "minor"
    CLEARED = "cleared"

    @property
    def fails(self) -> bool:
        return SEVERITY[self] < SEVERITY[Verdict.INCONCLUSIVE]


SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}


def performance(factor: float, better: str) -> float:
    """After over before, turned so that above 1 is better."""
    factor = max(factor, 0)
    if better != "lower":
        return factor
    return 1 / factor if factor else math.inf


def performance_bounds(bounds: Interval, better: str) -> Interval:
    low, high = sorted(performance(bound, better) for bound in bounds)
    return low, high


def decide(evidence: Evidence, q_value: float | None, rules: Rules) -> tuple[Verdict, str]:
    """The first verdict that applies, with its reason where the figures do not tell it."""
    base, new = evidence.base, evidence.new
    if evidence.breakage:
        return Verdict.FAILED, describe_failures(evidence.breakage)
    if base.passed and not new.passed:
        return Verdict.MISSING, "measured before, absent now"
    if not base.passed:
        if new.passed:
            return Verdict.NEW, "failed before, passes now" if base.failures else ""
        if new.failures:
            return Verdict.INCONCLUSIVE, f"fails on both sides; mend it first: {_cause(new)}"
        return Verdict.MISSING, "failed before, absent now"
    if not evidence.metric:
        return Verdict.CLEARED, ""
    if not evidence.shift:
        if evidence.better:
            return Verdict.INCONCLUSIVE, "a summary has no best trial; use another --method"
        return Verdict.INCONCLUSIVE, "the best trial needs a direction; give it with --better"
    sure = q_value is not None and q_value <= rules.alpha
    return _by_figures(evidence, evidence.shift, sure, rules.margin)


def _by_figures(evidence: Evidence, shift: Shift, sure: bool, margin: float) -> tuple[Verdict, str]:
    better = evidence.better
    ratio = performance(1 + shift.change, better)
    lost, gained = ratio <= 1 - margin + _SLACK, ratio >= 1 + margin - _SLACK
    if sure and (lost or gained):
        if not better:
            return Verdict.CHANGED, "nothing says which way is better; give it with --better"
        return (Verdict.REGRESSED if lost else Verdict.IMPROVED), ""

    # With no direction, a move either way may be the loss.
    ways = [better] if better else ["higher", "lower"]
    if all(performance_bounds(shift.one_sided, way)[0] > 1 - margin for way in ways):
        return (Verdict.MINOR if sure else Verdict.CLEARED), ""
    worst = min(performance(1 + shift.change, way) for way in ways)
    large = not sure and worst <= 1 - SUSPECT_MARGINS * margin + _SLACK
    return (Verdict.SUSPECT if large else Verdict.INCONCLUSIVE), _doubt(evidence, shift, sure)


def _doubt(evidence: Evidence, shift: Shift, sure: bool) -> str:
    if shift.p_value is None:
        return "one trial cannot show the noise; measure at least five on each side"
    if not evidence.better:
        return "a move of the margin's size is not ruled out; add trials, or give --better"
    drifting = shift.drift_share > 0.5
    remedy = "add runs, or interleave with --variant" if drifting else "add trials"
    if sure:
        return f"a sure loss, which may or may not reach the margin; {remedy}"
    if drifting:
        return f"drift between runs could hide or explain a loss; {remedy}"
    return f"the trials are too noisy to tell; {remedy}, or measure on a quieter machine"


def describe_failures(trials: Trials) -> str:
    failed = len(trials.failures)
    return f"{failed} of {failed + trials.passed} trials failed: {_cause(trials)}"


def _cause(trials: Trials) -> str:
    return Counter(trials.failures).most_common(1)[0][0] or "no cause recorded"
