"""A comparison as data: JSON, CSV and a pandas table."""

import json
from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from shakedown.postprocess import spreadsheet
from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.rows import Row
from shakedown.postprocess.render.wording import answer


def _overview(comparison: Comparison) -> dict[str, Any]:
    rules = comparison.rules
    return {
        "answer": answer(comparison),
        "failed": comparison.failed,
        "baseline": comparison.baseline,
        "candidates": comparison.candidates,
        "method": rules.method,
        "margin_pct": rules.margin_pct,
        "alpha": rules.alpha,
        "environment_changes": [asdict(change) for change in comparison.environment_changes],
    }


def _records(comparison: Comparison) -> list[dict[str, Any]]:
    return [{**vars(row), "verdict": row.verdict.value} for row in comparison.rows]


def to_json(comparison: Comparison) -> str:
    document = {**_overview(comparison), "rows": _records(comparison)}
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def frame(comparison: Comparison) -> pd.DataFrame:
    numbers = {field.name: "float64" for field in fields(Row) if field.type == float | None}
    table = pd.DataFrame(_records(comparison)).astype({**numbers, "nodes": "Int64"})
    table.attrs.update(_overview(comparison).items())
    return table


def to_csv(comparison: Comparison) -> str:
    return spreadsheet.to_csv(frame(comparison))
