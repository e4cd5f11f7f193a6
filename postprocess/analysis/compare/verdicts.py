"""The verdicts, and the rule that picks one (docs/verdicts.md)."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from shakedown.postprocess.analysis.compare.evidence import Evidence
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.stats.arrays import Counts, Mask, Values
from shakedown.postprocess.stats.significance import more_often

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
#: The verdicts, as the rows spell them, of a series that no longer gives a result.
BROKEN = (Verdict.FAILED.value, Verdict.MISSING.value)


@dataclass(frozen=True)
class Decision:
    #: Each series' verdict, as its `SEVERITY`.
    severity: Counts
    significant: Mask
    #: The series whose trials show the test to be broken, if it is: this one or a sibling; or -1.
    broken_by: Counts
    #: The ratio; with no direction, whichever way would be the loss.
    worst_ratio: Values
    #: Far more trials than before are slow outliers: setting them aside could hide a loss.
    more_outliers: Mask

    def has(self, *verdicts: Verdict) -> Mask:
        return np.isin(self.severity, [SEVERITY[verdict] for verdict in verdicts])


def decide(evidence: Evidence, q_values: Values, rules: Rules) -> Decision:
    base, new, shift, margin = evidence.base, evidence.new, evidence.shift, rules.margin
    higher, lower = evidence.series.better("higher"), evidence.series.better("lower")
    significant, ratio = q_values <= rules.alpha, evidence.ratio
    lost, gained = ratio <= 1 - margin + _SLACK, ratio >= 1 + margin - _SLACK
    # With no direction, a change either way may be the loss.
    ruled_out = (lower | (shift.at_least > 1 - margin)) & (
        higher | (1 / shift.at_most > 1 - margin)
    )
    worst = np.where(higher | lower, ratio, np.minimum(ratio, 1 / ratio))
    slow_before, slow_now = evidence.slow_outliers
    more_outliers = more_often(slow_now, new.passed, slow_before, base.passed) <= rules.alpha / 10
    broken_by = _breakage(evidence, rules.alpha)

    first_that_applies = [
        (broken_by >= 0, Verdict.FAILED),
        (~new.present | ((base.passed > 0) & (new.passed == 0)), Verdict.MISSING),
        ((base.passed == 0) & (new.passed > 0), Verdict.NEW),
        (base.passed == 0, Verdict.INCONCLUSIVE),
        (~evidence.series.has_metric, Verdict.CLEARED),
        (significant & (lost | gained) & ~higher & ~lower, Verdict.CHANGED),
        (significant & lost, Verdict.REGRESSED),
        (more_outliers & (ruled_out | gained), Verdict.INCONCLUSIVE),
        (significant & gained, Verdict.IMPROVED),
        (ruled_out & significant, Verdict.MINOR),
        (ruled_out, Verdict.CLEARED),
        (~significant & (worst <= 1 - SUSPECT_MARGINS * margin + _SLACK), Verdict.SUSPECT),
    ]
    severity = np.select(
        [applies for applies, _ in first_that_applies],
        [SEVERITY[verdict] for _, verdict in first_that_applies],
        SEVERITY[Verdict.INCONCLUSIVE],
    )
    return Decision(severity, significant, broken_by, worst, more_outliers)


def _breakage(evidence: Evidence, alpha: float) -> Counts:
    """A test now fails every trial, or clearly more of them, and did not fail them all before."""
    base, new, test = evidence.base, evidence.new, evidence.series.test
    p_values = more_often(
        new.failed, new.failed + new.passed, base.failed, base.failed + base.passed
    )
    broke = (new.failed > 0) & ((new.passed == 0) | (p_values <= alpha)) & evidence.listed
    broke &= (base.failed == 0) | (base.passed > 0)
    by_test = np.full(len(test), -1)
    by_test[test[broke]] = np.flatnonzero(broke)
    return by_test[test]
