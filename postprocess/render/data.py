"""A comparison as data: JSON, CSV and a pandas table."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from shakedown.postprocess import spreadsheet
from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.rows import records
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
        "means": [vars(mean) for mean in comparison.means],
        "scaling": [vars(trend) for trend in comparison.trends],
    }


def document(comparison: Comparison) -> dict[str, Any]:
    return {**_overview(comparison), "rows": list(records(comparison.rows))}


def to_json(comparison: Comparison) -> str:
    # A row a line: indenting them too would take five times as long.
    head = json.dumps(_overview(comparison), indent=2, allow_nan=False).removesuffix("\n}")
    rows = map(json.JSONEncoder(allow_nan=False).encode, records(comparison.rows))
    return head + ',\n  "rows": [\n    ' + ",\n    ".join(rows) + "\n  ]\n}\n"


def frame(comparison: Comparison) -> pd.DataFrame:
    rows = comparison.rows
    table = rows.astype(dict.fromkeys(rows.select_dtypes("category").columns, "str"))
    for name in ("better", "drift_from"):
        table[name] = table[name].where(table[name] != "")
    table.attrs.update(_overview(comparison).items())
    return table


def to_csv(comparison: Comparison) -> str:
    return spreadsheet.to_csv(comparison.rows)
