"""From a labelled table to a verdict on every series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scipy.stats import false_discovery_control

from shakedown.errors import InputError
from shakedown.postprocess.comparison.evidence import Evidence, weigh
from shakedown.postprocess.comparison.rows import Row, judge
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.sides import Side, sides_by_label
from shakedown.postprocess.comparison.verdicts import SEVERITY, Verdict
from shakedown.postprocess.fingerprints import Change, changes, warn_if_mixed
from shakedown.postprocess.sources import select
from shakedown.postprocess.table import Results
from shakedown.text import some


@dataclass(frozen=True)
class Comparison:
    baseline: str
    candidates: list[str]
    rules: Rules
    #: Worst first.
    rows: list[Row]
    environment_changes: list[Change]
    #: The candidates whose fingerprints could be set beside the baseline's.
    fingerprinted: list[str]

    def fails(self, row: Row) -> bool:
        return row.verdict.fails or (self.rules.strict and row.verdict is Verdict.INCONCLUSIVE)

    @property
    def failed(self) -> bool:
        return any(map(self.fails, self.rows))


def compare_results(
    results: Results,
    baseline: str | None,
    rules: Rules,
    filters: Mapping[str, Sequence[str]] | None = None,
) -> Comparison:
    # The sides are settled before filtering, or a side that lacks the test would just vanish.
    labels = results.labels
    if len(labels) < 2:
        raise InputError(
            f"there is only one side ({some(labels) or 'no rows'}); name a second source, "
            "or divide this one with --split-at"
        )
    baseline = labels[0] if baseline is None else baseline
    if baseline not in labels:
        raise InputError(f"--baseline {baseline!r} is not one of the sides: {some(labels)}")
    candidates = [label for label in labels if label != baseline]
    rules.check_metrics(list(results.table["metric"].unique()))

    results = select(results, filters or {})
    sides = {label: Side(label) for label in labels} | sides_by_label(results.table)
    evidence: list[Evidence] = []
    for candidate in candidates:
        _require_common_test(sides[baseline], sides[candidate])
        evidence += weigh(sides[baseline], sides[candidate], rules)
    rows = [judge(each, q, rules) for each, q in zip(evidence, _q_values(evidence), strict=True)]
    rows.sort(key=lambda row: (SEVERITY[row.verdict], 1 if row.ratio is None else row.ratio))

    warn_if_mixed(results.fingerprints)
    found = {label: changes(results.fingerprints, baseline, label) for label in candidates}
    return Comparison(
        baseline,
        candidates,
        rules,
        rows,
        environment_changes=[change for each in found.values() for change in each or []],
        fingerprinted=[label for label, each in found.items() if each is not None],
    )


def _require_common_test(base: Side, new: Side) -> None:
    if not base.tests.keys() & new.tests.keys():
        examples = (f"{side.label} has {some(side.tests, 2) or 'none'}" for side in (base, new))
        raise InputError(
            f"{base.label} and {new.label} have no test in common: site, system, partition, "
            f"environ, test and nodes must all agree. {'; '.join(examples)}"
        )


def _q_values(evidence: list[Evidence]) -> list[float | None]:
    """Benjamini-Hochberg, over every series and candidate that has a p-value."""
    p_values = [each.shift.p_value if each.shift else None for each in evidence]
    known = [p for p in p_values if p is not None]
    corrected = iter(false_discovery_control(known).tolist() if known else [])
    return [None if p is None else next(corrected) for p in p_values]
