"""An acceptance as data, and as tables for people."""

import math
from collections import Counter
from dataclasses import asdict
from typing import Any

from shakedown.postprocess.acceptance.judging import PASSES, RESULTS, Acceptance, Evidence
from shakedown.postprocess.panel import Panel, left_out
from shakedown.text import figure

_FEW_ROWS = 30


def document(acceptance: Acceptance) -> dict[str, Any]:
    return {
        "answer": answer(acceptance),
        "accepted": acceptance.accepted,
        "label": acceptance.label,
        "failures_by_cause": acceptance.failures_by_cause,
        "criteria": [asdict(each) for each in acceptance.criteria],
    }


def answer(acceptance: Acceptance) -> str:
    counts, total = Counter(each.result for each in acceptance.criteria), len(acceptance.criteria)
    criteria = "1 criterion" if total == 1 else f"{total:,} criteria"
    if acceptance.accepted:
        return f"Accepted: {acceptance.label} passes {'all ' * (total > 1)}{criteria}."
    words = zip(RESULTS, ("failed", "not measured", "passed"), strict=True)
    tally = ", ".join(f"{counts[result]:,} {word}" for result, word in words if counts[result])
    return f"Not accepted: of {criteria}, {tally}."


def panels(acceptance: Acceptance, show_all: bool) -> list[Panel]:
    rows = []
    notes: dict[str, int] = {}
    for each in sorted(acceptance.criteria, key=lambda each: RESULTS.index(each.result)):
        # Of a criterion that passes, one series' first check stands for the rest.
        short = [e for e in each.evidence if e.result != PASSES] or each.evidence[:1]
        for evidence in each.evidence if show_all else short:
            mark = notes.setdefault(evidence.note, len(notes) + 1) if evidence.note else 0
            cells = [*acceptance.names.series(evidence), *_cells(evidence)]
            rows.append([evidence.result, str(each.line), *cells, f"[{mark}]" if mark else ""])
        if not each.evidence:
            rows.append([each.result, str(each.line), each.name, *[""] * 7])
    passing = [row for row in rows if row[0] == PASSES]
    hidden = 0 if show_all else max(0, min(len(passing), len(rows) - _FEW_ROWS))
    footnote = " ".join(f"[{mark}] {note}." for note, mark in notes.items())
    footnote = (footnote + left_out(hidden, "passing row")).strip()
    headings = ["result", "line", "test", "nodes", "metric", "check", "found", "limit", "n", ""]
    prose = ["test", "metric"]
    found = [Panel("Criteria", headings, rows[: len(rows) - hidden], 1, footnote, prose)]
    if causes := [[cause, f"{n:,}"] for cause, n in acceptance.failures_by_cause.items()]:
        found.append(Panel("Failures by cause", ["cause", "trials"], causes[:_FEW_ROWS], 1))
    return found


def _cells(evidence: Evidence) -> list[str]:
    def shown(value: float | None) -> str:
        if value is None or evidence.check == "value":
            return figure(value)
        # Rounded down: one failure in a million is not 100%.
        return f"{math.floor(100 * value) / 100:g}" + ("" if evidence.check == "trials" else "%")

    lower, upper = shown(evidence.lower), shown(evidence.upper)
    limit = f"{lower} to {upper}" if lower and upper else f">= {lower}" if lower else f"<= {upper}"
    return [evidence.check, shown(evidence.found), limit, f"{evidence.trials:,}"]
