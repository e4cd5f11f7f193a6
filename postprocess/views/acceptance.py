"""An acceptance: each criterion's result, with its evidence."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from shakedown.postprocess.analysis.acceptance import judging
from shakedown.postprocess.analysis.acceptance.judging import Acceptance, CriterionEvidence
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.views import columns
from shakedown.postprocess.views.names import Names
from shakedown.postprocess.views.view import Column, Label, Table, View, omitted, shortened
from shakedown.text import four_digits

_FEW_ROWS = 30
_STATUSES = {judging.FAILS: Status.ACTION_NEEDED, judging.UNMEASURED: Status.UNSETTLED}
_COLUMNS = [
    columns.status("result"),
    columns.number("line", str),
    *columns.SERIES,
    columns.word("check"),
    *(columns.number(heading, str) for heading in ("measured", "limit")),
    columns.number("n"),
    columns.NOTES,
]


def view(acceptance: Acceptance) -> View:
    headline = _headline(acceptance)
    document = {
        "answer": headline,
        "accepted": acceptance.status is Status.CLEAR,
        "label": acceptance.label,
        "failures_by_cause": acceptance.failures_by_cause,
    }
    return View(
        acceptance.status,
        headline,
        partial(_blocks, acceptance),
        lambda: {**document, "criteria": list(map(asdict, acceptance.criteria))},
    )


def _headline(acceptance: Acceptance) -> str:
    counts, total = Counter(j.result for j in acceptance.criteria), len(acceptance.criteria)
    criteria = "1 criterion" if total == 1 else f"{total:,} criteria"
    if acceptance.status is Status.CLEAR:
        return f"Accepted: {acceptance.label} passes {'all ' * (total > 1)}{criteria}."
    words = zip(judging.RESULTS, ("failed", "not measured", "passed"), strict=True)
    tally = ", ".join(f"{counts[result]:,} {word}" for result, word in words if counts[result])
    return f"Not accepted: of {criteria}, {tally}."


def _blocks(acceptance: Acceptance, show_all: bool) -> Iterator[Table]:
    names = Names.of(acceptance.series)
    rows: list[list[Any]] = []
    for judgement in sorted(acceptance.criteria, key=lambda j: judging.RESULTS.index(j.result)):
        # Of a criterion that passes, the first check of one series stands for the rest.
        unmet = [evidence for evidence in judgement.evidence if evidence.result != judging.PASSES]
        for evidence in judgement.evidence if show_all else unmet or judgement.evidence[:1]:
            cells = [*names.cells(evidence), *_cells(evidence)]
            rows.append([_label(evidence.result), judgement.line, *cells])
        if not judgement.evidence:
            rows.append([_label(judgement.result), judgement.line, judgement.name, *[None] * 6, []])
    passing = sum(row[0].status is None for row in rows)
    hidden = 0 if show_all else max(0, min(passing, len(rows) - _FEW_ROWS))
    yield Table(
        "Criteria", _COLUMNS, rows[: len(rows) - hidden], (), omitted(hidden, "passing row")
    )
    if causes := list(acceptance.failures_by_cause.items()):
        table = Table("Failures by cause", [Column("cause"), columns.number("trials")], causes)
        yield shortened(table, _FEW_ROWS, show_all, "cause")


def _label(result: str) -> Label:
    return Label(result, _STATUSES.get(result))


def _cells(evidence: CriterionEvidence) -> list[Any]:
    """The rows of this table are of different checks, so each has its own format."""
    formats: dict[str, Any] = {"value": four_digits, "trials": "{:g}".format}
    format = formats.get(evidence.check, columns.rate_text)
    measured, lower, upper = (
        "" if value is None else format(value)
        for value in (evidence.found, evidence.lower, evidence.upper)
    )
    limit = f"{lower} to {upper}" if lower and upper else f">= {lower}" if lower else f"<= {upper}"
    notes = [evidence.note] if evidence.note else []
    return [evidence.check, measured, limit, evidence.trials, notes]
