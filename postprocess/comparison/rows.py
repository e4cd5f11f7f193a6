"""One row of a comparison. Its fields are the JSON keys and CSV columns: never rename one."""

import math
from dataclasses import dataclass

from shakedown.postprocess.comparison.evidence import Evidence
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.sides import TestKey, Trials
from shakedown.postprocess.comparison.verdicts import (
    Verdict,
    decide,
    describe_failures,
    performance,
    performance_bounds,
)
from shakedown.postprocess.stats.methods import typical


@dataclass(frozen=True)
class Row:
    """A figure that is unknown or unbounded is None."""

    site: str
    system: str
    partition: str
    environ: str
    test: str
    nodes: int | None
    metric: str
    code: str
    candidate: str
    unit: str
    better: str | None
    n_base: int
    n_new: int
    base: float | None
    new: float | None
    change_pct: float | None
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    p_value: float | None
    q_value: float | None
    verdict: Verdict
    paired: bool
    failed_base: int
    failed_new: int
    note: str

    @property
    def key(self) -> TestKey:
        return TestKey(self.site, self.system, self.partition, self.environ, self.test, self.nodes)


def judge(evidence: Evidence, q_value: float | None, rules: Rules) -> Row:
    verdict, reason = decide(evidence, q_value, rules)
    base, new, shift, better = evidence.base, evidence.new, evidence.shift, evidence.better
    ratio = low = high = None
    if shift and better:
        ratio = performance(1 + shift.change, better)
        if shift.p_value is not None:
            low, high = performance_bounds(shift.interval, better)

    notes = [reason]
    if new.failures and new.passed and verdict is not Verdict.FAILED:
        notes.append(describe_failures(new))
    if new.out_of_bounds:
        notes.append(f"{new.out_of_bounds} of {new.passed} trials missed their ReFrame reference")
    return Row(
        *evidence.test,
        metric=evidence.metric,
        code=new.code or base.code,
        candidate=evidence.candidate,
        unit=evidence.unit,
        better=better or None,
        n_base=evidence.pairs or base.passed,
        n_new=evidence.pairs or new.passed,
        base=shift.base if shift else _alone(base),
        new=shift.new if shift else _alone(new),
        change_pct=_finite(100 * shift.change) if shift else None,
        ratio=_finite(ratio),
        ratio_low=_finite(low),
        ratio_high=_finite(high),
        p_value=shift.p_value if shift else None,
        q_value=q_value,
        verdict=verdict,
        paired=evidence.pairs > 0,
        failed_base=len(base.failures),
        failed_new=len(new.failures),
        note="; ".join(filter(None, notes)),
    )


def _alone(trials: Trials) -> float | None:
    return typical(trials.sample) if trials.sample.size else None


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
