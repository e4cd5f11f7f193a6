"""From a labelled table to a verdict on every series.

`series` finds the series and `sides` boils each label's trials down. `evidence` weighs two sides
against each other, `verdicts` decides, `advice` says what to do, and `rows` puts it together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess import categories
from shakedown.postprocess.comparison import overview
from shakedown.postprocess.comparison.evidence import Evidence, Scales
from shakedown.postprocess.comparison.rows import Row, judge, typed
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.series import describe_test
from shakedown.postprocess.comparison.verdicts import Verdict
from shakedown.postprocess.fingerprints import Change, changes, warn_if_mixed
from shakedown.postprocess.sources import select
from shakedown.postprocess.stats.shifts import Error
from shakedown.postprocess.stats.significance import benjamini_hochberg
from shakedown.postprocess.table import Results
from shakedown.text import some


@dataclass(frozen=True)
class Comparison:
    baseline: str
    candidates: list[str]
    rules: Rules
    #: The columns of `Row`, worst first. Text is categorical, and empty where absent.
    rows: pd.DataFrame
    #: The error of each row's `ratio` and `step_ratio`.
    errors: dict[str, Error]
    environment_changes: list[Change]
    #: The candidates whose fingerprints could be set beside the baseline's.
    fingerprinted: list[str]

    def fails(self, verdict: Verdict) -> bool:
        return verdict.fails or (self.rules.strict and verdict is Verdict.INCONCLUSIVE)

    @property
    def failed(self) -> bool:
        return any(self.fails(Verdict(name)) for name in self.rows["verdict"].unique())

    @cached_property
    def means(self) -> list[overview.Mean]:
        with np.errstate(all="ignore"):
            return overview.means(self.rows, self.errors, self.rules.alpha)

    @cached_property
    def trends(self) -> list[overview.Trend]:
        with np.errstate(all="ignore"):
            return overview.trends(self.rows, self.errors["ratio"], self.rules.alpha)


def compare_results(
    results: Results,
    baseline: str | None,
    rules: Rules,
    filters: Mapping[str, Sequence[str]] | None = None,
    history: pd.DataFrame | None = None,
) -> Comparison:
    """`history` holds earlier runs, under other labels, from which to measure the drift."""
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
        scales = Scales(results.table, [baseline, *candidates], rules, history)
        evidence = [scales.weigh(baseline, candidate) for candidate in candidates]
        steps = evidence[:1] + list(map(scales.weigh, candidates, candidates[1:]))
        for each in evidence:
            _require_common_test(each)
        rows, errors = _rows(evidence, steps, rules)

    warn_if_mixed(results.fingerprints)
    found = {label: changes(results.fingerprints, baseline, label) for label in candidates}
    return Comparison(
        *(baseline, candidates, rules, rows, errors),
        environment_changes=[change for each in found.values() for change in each or []],
        fingerprinted=[label for label, each in found.items() if each is not None],
    )


def _require_common_test(evidence: Evidence) -> None:
    sides, series = (evidence.base, evidence.new), evidence.series
    tests = [np.unique(series.test[side.present]) for side in sides]
    if not len(np.intersect1d(tests[0], tests[1])):
        examples = []
        for side, own in zip(sides, tests, strict=True):
            named = [describe_test(series.frame[series.test == test].iloc[0]) for test in own[:2]]
            examples.append(f"{side.label} has {some([*named, *own[2:]], 2) or 'none'}")
        raise InputError(
            f"{sides[0].label} and {sides[1].label} have no test in common: site, system, "
            f"partition, environ, test and nodes must all agree. {'; '.join(examples)}. "
            "To compare different places on purpose, use --across"
        )


def _rows(
    evidence: list[Evidence], steps: list[Evidence], rules: Rules
) -> tuple[pd.DataFrame, dict[str, Error]]:
    # One correction, over every series and candidate that has a p-value.
    q_values = benjamini_hochberg(np.concatenate([each.shift.p_value for each in evidence]))
    tested, sure = int(np.sum(q_values >= 0)), int(np.sum(q_values <= rules.alpha))
    sure_at = rules.alpha * min(1, (sure + 1) / max(tested, 1))
    parts = [
        judge(each, step, own, rules, sure_at)
        for each, step, own in zip(evidence, steps, np.split(q_values, len(steps)), strict=True)
    ]

    def whole(name: str) -> pd.Categorical | np.ndarray:
        pieces = [part.pop(name) for part in parts]
        if isinstance(pieces[0], pd.Categorical):
            return categories.joined(pieces)
        return np.concatenate(
            [
                pd.Series(p, copy=False).to_numpy(na_value=np.nan, dtype=float)
                if name == "nodes"
                else p
                for p in pieces
            ]
        )

    columns = {field.name: whole(field.name) for field in fields(Row)}
    order = np.lexsort(
        [np.nan_to_num(columns["ratio"], nan=1), categories.codes(columns["verdict"])]
    )
    order = order[np.concatenate([each.listed for each in evidence])[order]]
    rows = pd.DataFrame(
        {name: typed(name, columns.pop(name)[order]) for name in list(columns)}, copy=False
    )
    weighed = {"ratio": evidence, "step_ratio": steps}
    return rows, {
        key: Error.joined([e.error for e in each])[order] for key, each in weighed.items()
    }
