"""Pass, fail or not measured, for each criterion. Fields are JSON keys: never rename one."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from shakedown.causes import kind_of
from shakedown.errors import InputError
from shakedown.postprocess import units
from shakedown.postprocess.acceptance.criteria import Criterion, read_criteria
from shakedown.postprocess.acceptance.measured import Measured, measure
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.series import Named
from shakedown.postprocess.render.wording import Names
from shakedown.postprocess.sources import matches, mentions
from shakedown.postprocess.table import FAIL, Results
from shakedown.text import count, some

#: Worst first.
RESULTS = FAILS, UNMEASURED, PASSES = "fail", "not measured", "pass"
# A figure exactly on its limit must not fail on rounding.
_SLACK = 1e-9


@dataclass(frozen=True)
class Evidence(Named):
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
    evidence: list[Evidence]


@dataclass(frozen=True)
class Acceptance:
    label: str
    criteria: list[Judgement]
    failures_by_cause: dict[str, int]
    names: Names

    @property
    def accepted(self) -> bool:
        return all(each.result == PASSES for each in self.criteria)


def accept(results: Results, file: Path, rules: Rules, partial: bool = False) -> Acceptance:
    """With `partial`, a criterion that matches nothing is not measured, and no mistake."""
    criteria, measured = read_criteria(file), measure(results, rules)
    by_test = defaultdict(list)
    for each in measured:
        by_test[each.name.test].append(each)
    judgements = []
    for criterion in criteria:
        exact = criterion.learnt_from and "test" in criterion.selectors
        pool = by_test[criterion.selectors["test"]] if exact else measured
        try:
            own = _select(criterion, pool, lenient=partial or bool(criterion.learnt_from))
            evidence = [
                *_efficiency(criterion, own),
                *(e for m in own for e in _each(criterion, m)),
            ]
        except ValueError as mistake:
            raise InputError(f"{file}:{criterion.line}: {mistake}") from None
        evidence.sort(key=lambda each: RESULTS.index(each.result))
        result = evidence[0].result if evidence else UNMEASURED
        judgements.append(Judgement(criterion.title, criterion.line, result, evidence))
    table = results.table
    causes = Counter(map(kind_of, table["note"][table["result"] == FAIL]))
    return Acceptance(results.labels[0], judgements, dict(causes.most_common()), Names(table))


def _select(criterion: Criterion, pool: list[Measured], lenient: bool) -> list[Measured]:
    """A size that was not run is not measured. A name that nothing has is taken for a mistake."""
    for key, pattern in sorted(criterion.selectors.items(), key=lambda item: item[0] == "nodes"):
        found = [each for each in pool if _fits(each, key, pattern)]
        if not found and key != "nodes" and not lenient:
            known = sorted({str(vars(each.name)[key]).partition(" %")[0] for each in pool} - {""})
            known = get_close_matches(pattern, known) or known
            raise ValueError(
                f"no {key} matches {pattern!r}; there is: {some(known) or 'none'}. If it is yet "
                "to be measured, give --partial"
            )
        pool = found
    return pool


def _fits(measured: Measured, key: str, pattern: str) -> bool:
    name = measured.name
    if key == "code" and not name.code:
        return mentions(name.test, pattern)
    # A test that never got as far as its figures has failed for all of them.
    if key == "metric" and not name.metric and not measured.passed:
        return True
    return matches(key, str(vars(name)[key] or ""), pattern)


def _evidence(
    measured: Measured,
    check: str,
    found: float,
    limits: tuple[float | None, float | None],
    note: str = "",
) -> Evidence:
    lower, upper = limits
    slack = _SLACK * max(abs(found), abs(lower or 0), abs(upper or 0))
    beyond = (lower is not None and found < lower - slack) or (
        upper is not None and found > upper + slack
    )
    known = math.isfinite(found)
    result = UNMEASURED if not known else FAILS if beyond else PASSES
    return Evidence(
        **vars(measured.name),
        check=check,
        result=result,
        found=found if known else None,
        lower=lower,
        upper=upper,
        trials=measured.passed,
        note="" if result == PASSES else note,
    )


def _each(criterion: Criterion, measured: Measured) -> Iterator[Evidence]:
    if criterion.bounds != (None, None):
        yield _value(criterion, measured)
    if criterion.max_variation is not None:
        limits = None, criterion.max_variation
        note = "variation needs two trials" if measured.passed < 2 else ""
        yield _evidence(measured, "variation", measured.variation_pct, limits, note)
    if criterion.min_trials > 1:
        yield _evidence(measured, "trials", measured.passed, (criterion.min_trials, None))
    note = f"{count(measured.failed, 'trial')} failed: {measured.cause or 'no cause recorded'}"
    limits_of_rate = criterion.min_pass_rate, None
    yield _evidence(measured, "pass rate", measured.pass_rate_pct, limits_of_rate, note)


def _value(criterion: Criterion, measured: Measured) -> Evidence:
    name = measured.name
    if (factor := units.factor(criterion.unit, name.unit)) is None:
        raise ValueError(
            f"the limit is in {criterion.unit}, and {name.metric} of {name.test} in {name.unit}; "
            "name the metric, or mend the unit"
        )
    lower, upper = (None if bound is None else bound * factor for bound in criterion.bounds)
    found = {
        "median": [measured.median],
        "mean": [measured.mean],
        "every": [measured.least, measured.most][:: 1 if upper is None else -1],
        "best": [measured.most if _higher_is_better(criterion, name) else measured.least],
    }[criterion.statistic]
    each = [_evidence(measured, "value", value, (lower, upper)) for value in found]
    return min(each, key=lambda evidence: RESULTS.index(evidence.result))


def _higher_is_better(criterion: Criterion, name: Named) -> bool:
    return name.better == "higher" if name.better else criterion.bounds[0] is not None


def _efficiency(criterion: Criterion, own: list[Measured]) -> Iterator[Evidence]:
    """Of each size against the smallest."""
    families = defaultdict(list)
    for each in own if criterion.min_efficiency is not None else []:
        families[each.name.place, each.family, each.name.metric].append(each)
    limits = criterion.min_efficiency, None
    for sizes in families.values():
        base, *larger = sorted(sizes, key=lambda each: each.name.nodes or 0)
        if base.name.metric and not base.name.better:
            raise ValueError(f"nothing says which way {base.name.metric} is better; give --better")
        if not larger or not base.name.nodes:
            yield _evidence(base, "efficiency", math.nan, limits, "efficiency needs two sizes")
            continue
        for each in larger:
            scale = units.factor(each.name.unit, base.name.unit) or math.nan
            usable = base.median > 0 and each.median > 0
            factor = scale * each.median / base.median if usable else math.nan
            gain = factor if base.name.better == "higher" else 1 / factor
            ideal = (each.name.nodes or 0) / base.name.nodes if criterion.ideal == "linear" else 1
            note = f"against {count(base.name.nodes, 'node')}"
            yield _evidence(each, "efficiency", 100 * gain / ideal, limits, note)
