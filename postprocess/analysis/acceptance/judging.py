"""Pass, fail or not measured, for each criterion. Fields are JSON keys: never rename one."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from shakedown import units
from shakedown.errors import InputError
from shakedown.postprocess.analysis.acceptance.summaries import SeriesSummary, summarise
from shakedown.postprocess.model.criteria import Criterion
from shakedown.postprocess.model.direction import performance_ratio
from shakedown.postprocess.model.failure_counts import failures_by_cause
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.selection import matches, mentions
from shakedown.postprocess.model.series import SeriesName
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.model.table import Results
from shakedown.testname import base_name
from shakedown.text import count, some

#: Worst first.
RESULTS = FAILS, UNMEASURED, PASSES = "fail", "not measured", "pass"
# A figure exactly on its limit must not fail on rounding.
_SLACK = 1e-9


@dataclass(frozen=True)
class CriterionEvidence(SeriesName):
    #: `value`, `variation`, `trials`, `pass rate` or `efficiency`.
    check: str
    result: str
    #: In the unit of `unit` for a value, and in per cent for a rate.
    found: float | None
    lower: float | None
    upper: float | None
    trials: int
    note: str


@dataclass(frozen=True)
class Judgement:
    name: str
    line: int
    result: str
    #: Worst first; empty if nothing matches.
    evidence: list[CriterionEvidence]


@dataclass(frozen=True)
class Acceptance:
    label: str
    criteria: list[Judgement]
    failures_by_cause: dict[str, int]
    #: All that the source has, whether a criterion selects them or not.
    series: list[SeriesName]

    @property
    def status(self) -> Status:
        """What was not measured never passes."""
        accepted = all(judgement.result == PASSES for judgement in self.criteria)
        return Status.CLEAR if accepted else Status.ACTION_NEEDED


def accept(
    results: Results, criteria: list[Criterion], rules: Rules, partial: bool = False
) -> Acceptance:
    """With `partial`, a criterion that matches nothing is not measured, and is not an error."""
    summaries, by_test = summarise(results, rules), defaultdict(list)
    for summary in summaries:
        by_test[summary.name.test].append(summary)
    judgements = []
    for criterion in criteria:
        exact = criterion.learnt_from and "test" in criterion.selectors
        pool = by_test[criterion.selectors["test"]] if exact else summaries
        try:
            selected = _select(criterion, pool, lenient=partial or bool(criterion.learnt_from))
            evidence = list(_efficiency(criterion, selected))
            evidence += [item for summary in selected for item in _checks_of(criterion, summary)]
        except ValueError as mistake:
            raise InputError(f"{criterion.file}:{criterion.line}: {mistake}") from None
        evidence.sort(key=lambda item: RESULTS.index(item.result))
        result = evidence[0].result if evidence else UNMEASURED
        judgements.append(Judgement(criterion.title, criterion.line, result, evidence))
    series = [summary.name for summary in summaries]
    return Acceptance(results.labels[0], judgements, failures_by_cause(results.table), series)


def _select(criterion: Criterion, pool: list[SeriesSummary], lenient: bool) -> list[SeriesSummary]:
    """A size that was not run is not measured. A name that nothing has is taken for a mistake."""
    for key, pattern in sorted(criterion.selectors.items(), key=lambda item: item[0] == "nodes"):
        matching = [summary for summary in pool if _fits(summary, key, pattern)]
        if not matching and key != "nodes" and not lenient:
            known = sorted({base_name(str(getattr(summary.name, key))) for summary in pool} - {""})
            known = get_close_matches(pattern, known) or known
            raise ValueError(
                f"no {key} matches {pattern!r}; there is: {some(known) or 'none'}. If it is yet "
                "to be measured, give --partial"
            )
        pool = matching
    return pool


def _fits(summary: SeriesSummary, key: str, pattern: str) -> bool:
    name = summary.name
    if key == "code" and not name.code:
        return mentions(name.test, pattern)
    # A test that never got as far as its figures has failed for all of them.
    if key == "metric" and not name.metric and not summary.passed:
        return True
    return matches(key, str(getattr(name, key) or ""), pattern)


def _evidence(
    summary: SeriesSummary,
    check: str,
    found: float,
    limits: tuple[float | None, float | None],
    note: str = "",
) -> CriterionEvidence:
    lower, upper = limits
    slack = _SLACK * max(abs(found), abs(lower or 0), abs(upper or 0))
    beyond = (lower is not None and found < lower - slack) or (
        upper is not None and found > upper + slack
    )
    known = math.isfinite(found)
    result = UNMEASURED if not known else FAILS if beyond else PASSES
    return CriterionEvidence(
        **summary.name.as_dict(),
        check=check,
        result=result,
        found=found if known else None,
        lower=lower,
        upper=upper,
        trials=summary.passed,
        note="" if result == PASSES else note,
    )


def _checks_of(criterion: Criterion, summary: SeriesSummary) -> Iterator[CriterionEvidence]:
    if criterion.bounds != (None, None):
        yield _value(criterion, summary)
    if criterion.max_variation is not None:
        limits = None, criterion.max_variation
        note = "variation needs two trials" if summary.passed < 2 else ""
        yield _evidence(summary, "variation", summary.variation_pct, limits, note)
    if criterion.min_trials > 1:
        yield _evidence(summary, "trials", summary.passed, (criterion.min_trials, None))
    note = f"{count(summary.failed, 'trial')} failed: {summary.cause or 'no cause recorded'}"
    limits_of_rate = criterion.min_pass_rate, None
    yield _evidence(summary, "pass rate", summary.pass_rate_pct, limits_of_rate, note)


def _value(criterion: Criterion, summary: SeriesSummary) -> CriterionEvidence:
    name = summary.name
    if (factor := units.factor(criterion.unit, name.unit)) is None:
        raise ValueError(
            f"the limit is in {criterion.unit}, and {name.metric} of {name.test} in {name.unit}; "
            "name the metric, or fix the unit"
        )
    lower, upper = (None if bound is None else bound * factor for bound in criterion.bounds)
    extremes = [summary.min, summary.max] if upper is None else [summary.max, summary.min]
    values = {
        "median": [summary.median],
        "mean": [summary.mean],
        "every": extremes,
        "best": [summary.max if _higher_is_better(criterion, name) else summary.min],
    }[criterion.statistic]
    checks = [_evidence(summary, "value", value, (lower, upper)) for value in values]
    return min(checks, key=lambda evidence: RESULTS.index(evidence.result))


def _higher_is_better(criterion: Criterion, name: SeriesName) -> bool:
    return name.better == "higher" if name.better else criterion.bounds[0] is not None


def _efficiency(criterion: Criterion, selected: list[SeriesSummary]) -> Iterator[CriterionEvidence]:
    """Of each size against the smallest."""
    families = defaultdict(list)
    for summary in selected if criterion.min_efficiency is not None else []:
        families[summary.name.place, summary.family, summary.name.metric].append(summary)
    limits = criterion.min_efficiency, None
    for sizes in families.values():
        base, *larger = sorted(sizes, key=lambda summary: summary.name.nodes or 0)
        if base.name.metric and not base.name.better:
            raise ValueError(f"nothing says which way {base.name.metric} is better; give --better")
        if not larger or not base.name.nodes:
            yield _evidence(base, "efficiency", math.nan, limits, "efficiency needs two sizes")
            continue
        for summary in larger:
            scale = units.factor(summary.name.unit, base.name.unit) or math.nan
            usable = base.median > 0 and summary.median > 0
            factor = scale * summary.median / base.median if usable else math.nan
            gain = float(performance_ratio(factor, base.name.better == "lower"))
            ideal = (
                (summary.name.nodes or 0) / base.name.nodes if criterion.ideal == "linear" else 1
            )
            note = f"against {count(base.name.nodes, 'node')}"
            yield _evidence(summary, "efficiency", 100 * gain / ideal, limits, note)
