"""A verdict on every series of a labelled table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess.analysis.compare.evidence import Comparator, Evidence
from shakedown.postprocess.analysis.compare.means import GeometricMean, by_code
from shakedown.postprocess.analysis.compare.rows import Row, judge, typed
from shakedown.postprocess.analysis.compare.scaling import ScalingTrend, trends
from shakedown.postprocess.analysis.compare.verdicts import Verdict
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.fingerprints import FactChange, changes, warn_if_mixed
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.selection import select
from shakedown.postprocess.model.series import describe_test
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.model.table import Results
from shakedown.postprocess.stats.shifts import RatioVariance
from shakedown.postprocess.stats.significance import benjamini_hochberg
from shakedown.text import some


@dataclass(frozen=True)
class Comparison:
    baseline: str
    candidates: list[str]
    rules: Rules
    #: The columns of `Row`, worst first. Text is categorical, and empty where absent.
    rows: pd.DataFrame
    #: The error of each row's `ratio` and `step_ratio`.
    errors: dict[str, RatioVariance]
    environment_changes: list[FactChange]
    #: The candidates whose fingerprints could be compared with the baseline's.
    fingerprinted: list[str]

    def fails(self, verdict: Verdict) -> bool:
        return verdict.fails or (self.rules.strict and verdict is Verdict.INCONCLUSIVE)

    @cached_property
    def status(self) -> Status:
        """Clear only if something was compared, no trial failed and no series is undecided."""
        verdicts = set(map(Verdict, self.rows["verdict"].unique()))
        if any(map(self.fails, verdicts)):
            return Status.ACTION_NEEDED
        undecided = Verdict.INCONCLUSIVE in verdicts or verdicts == {Verdict.NEW}
        return Status.UNSETTLED if undecided or self.rows["failed_new"].any() else Status.CLEAR

    @cached_property
    def means(self) -> list[GeometricMean]:
        return by_code(self.rows, self.errors, self.rules.alpha)

    @cached_property
    def trends(self) -> list[ScalingTrend]:
        with np.errstate(all="ignore"):
            return trends(self.rows, self.errors["ratio"], self.rules.alpha)


def compare_results(
    results: Results,
    baseline: str | None,
    rules: Rules,
    filters: Mapping[str, Sequence[str]] | None = None,
    history: pd.DataFrame | None = None,
) -> Comparison:
    """`history` holds earlier runs, under other labels, which show the run-to-run variation."""
    # The sides are settled before filtering, or a side that lacks the test would just vanish.
    labels = results.labels
    if len(labels) < 2:
        raise InputError(
            f"there is only one side ({some(labels) or 'no rows'}); name a second source, "
            "or divide this one with --split-at, --label-from or --across"
        )
    baseline = labels[0] if baseline is None else baseline
    if baseline not in labels:
        raise InputError(f"--baseline {baseline!r} is not one of the sides: {some(labels)}")
    candidates = [label for label in labels if label != baseline]
    rules.check_metrics(list(results.table["metric"].unique()))

    results = select(results, filters or {})
    with np.errstate(all="ignore"):
        comparator = Comparator(results.table, [baseline, *candidates], rules, history)
        evidence = [comparator.compare(baseline, candidate) for candidate in candidates]
        steps = evidence[:1] + list(map(comparator.compare, candidates, candidates[1:]))
        for compared in evidence:
            _require_common_test(compared)
        rows, errors = _rows(evidence, steps, rules)

    warn_if_mixed(results.fingerprints)
    by_candidate = {label: changes(results.fingerprints, baseline, label) for label in candidates}
    return Comparison(
        baseline,
        candidates,
        rules,
        rows,
        errors,
        environment_changes=[change for listed in by_candidate.values() for change in listed or []],
        fingerprinted=[label for label, listed in by_candidate.items() if listed is not None],
    )


def _require_common_test(evidence: Evidence) -> None:
    sides, series = (evidence.base, evidence.new), evidence.series
    tests = [np.unique(series.test[side.present]) for side in sides]
    if not len(np.intersect1d(tests[0], tests[1])):
        examples = []
        for side, side_tests in zip(sides, tests, strict=True):
            named = [
                describe_test(series.frame[series.test == test].iloc[0]) for test in side_tests[:2]
            ]
            examples.append(f"{side.label} has {some([*named, *side_tests[2:]], 2) or 'none'}")
        raise InputError(
            f"{sides[0].label} and {sides[1].label} have no test in common: site, system, "
            f"partition, environ, test and nodes must all agree. {'; '.join(examples)}. "
            "To compare different places on purpose, use --across"
        )


def _rows(
    evidence: list[Evidence], steps: list[Evidence], rules: Rules
) -> tuple[pd.DataFrame, dict[str, RatioVariance]]:
    # One correction, over every series and candidate that has a p-value.
    q_values = benjamini_hochberg(np.concatenate([side.shift.p_value for side in evidence]))
    tested, significant = int(np.sum(q_values >= 0)), int(np.sum(q_values <= rules.alpha))
    significant_at = rules.alpha * min(1, (significant + 1) / max(tested, 1))
    parts = [
        judge(candidate, step, its_q_values, rules, significant_at)
        for candidate, step, its_q_values in zip(
            evidence, steps, np.split(q_values, len(steps)), strict=True
        )
    ]

    columns = {
        field.name: _joined(field.name, [p.pop(field.name) for p in parts]) for field in fields(Row)
    }
    order = np.lexsort(
        [np.nan_to_num(columns["ratio"], nan=1), categories.codes(columns["verdict"])]
    )
    order = order[np.concatenate([candidate.listed for candidate in evidence])[order]]
    rows = pd.DataFrame(
        {name: typed(name, columns.pop(name)[order]) for name in list(columns)}, copy=False
    )
    errors = {
        column: RatioVariance.joined([side.error for side in sides])[order]
        for column, sides in (("ratio", evidence), ("step_ratio", steps))
    }
    return rows, errors


def _joined(name: str, pieces: list[Any]) -> Any:
    if isinstance(pieces[0], pd.Categorical):
        return categories.joined(pieces)
    if name == "nodes":
        pieces = [piece.to_numpy(na_value=np.nan, dtype=float) for piece in pieces]
    return np.concatenate(pieces)
