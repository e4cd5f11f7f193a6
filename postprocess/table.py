"""The one table that every source is read into: a row a measurement."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

_TIME = "datetime64[us, UTC]"

#: Every column, in order, with its type. Absent text is empty; an absent number or time is null.
COLUMNS = {
    "label": "str",
    "run": "str",
    "allocation": "str",
    "trial": "Int64",
    "pair": "str",
    "time": _TIME,
    "site": "str",
    "system": "str",
    "partition": "str",
    "environ": "str",
    "code": "str",
    "test": "str",
    "nodes": "Int64",
    "nodelist": "str",
    "metric": "str",
    "unit": "str",
    "better": "str",
    "value": "float64",
    "result": "str",
    "note": "str",
    "exit_code": "Int64",
    "reference": "float64",
    "lower_bound": "float64",
    "upper_bound": "float64",
    "mean": "float64",
    "sd": "float64",
    "n": "Int64",
}
TEXT_COLUMNS = [name for name, kind in COLUMNS.items() if kind == "str"]

#: What gets compared. Rows that differ in any of these are never pooled.
SERIES = ["site", "system", "partition", "environ", "test", "nodes", "metric"]

PASS, FAIL, OUT_OF_BOUNDS = "pass", "fail", "out-of-bounds"


def conform(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy with exactly the table's columns and types."""
    frame = frame.reset_index(drop=True)
    columns = {}
    for name, kind in COLUMNS.items():
        column = frame[name] if name in frame else pd.Series(None, frame.index, dtype=object)
        if kind == "str":
            column = column.where(column.notna(), "")
        elif kind == _TIME:
            column = pd.to_datetime(column, utc=True)
        columns[name] = column.astype(pd.api.types.pandas_dtype(kind))
    return pd.DataFrame(columns)


def row_keys(table: pd.DataFrame) -> "pd.Series[int]":
    """A hash of each row, which tells equal rows of one table apart by counting them."""
    content = pd.util.hash_pandas_object(table, index=False)
    repeat = content.groupby(content).cumcount()
    return pd.util.hash_pandas_object(pd.concat([content, repeat], axis=1), index=False)


def is_dated(table: pd.DataFrame) -> "pd.Series[bool]":
    """Rows that can be recognised when met again. Others may be equal by mere coincidence."""
    return table["time"].notna() | (table["run"] != "")


@dataclass(frozen=True)
class Fingerprint:
    """The state of the nodes on which a test ran."""

    label: str
    run: str
    site: str
    system: str
    partition: str
    environ: str
    test: str
    nodelist: str
    facts: dict[str, str] = field(hash=False)


@dataclass(frozen=True)
class Results:
    table: pd.DataFrame
    fingerprints: Sequence[Fingerprint] = ()

    @property
    def labels(self) -> list[str]:
        """In order of first appearance."""
        return list(self.table["label"].unique())

    def where(self, rows: "pd.Series[bool]") -> "Results":
        """Some rows, and the fingerprints that belong to them."""
        table = self.table[rows].reset_index(drop=True)
        if not self.fingerprints:
            return Results(table)
        owner = ["label", "run", "site", "system", "partition", "environ", "test"]
        kept = set(table[owner].drop_duplicates().itertuples(index=False, name=None))
        return Results(
            table, [f for f in self.fingerprints if tuple(getattr(f, c) for c in owner) in kept]
        )

    def renamed(self, old: str, new: str) -> "Results":
        labels = self.table["label"]
        return Results(
            self.table.assign(label=labels.where(labels != old, new)),
            [replace(f, label=new) if f.label == old else f for f in self.fingerprints],
        )


def combine(parts: Iterable[Results]) -> Results:
    """All the parts as one, counting once a dated row that several of them hold."""
    parts = [part for part in parts if len(part.table)]
    if len(parts) < 2:
        return parts[0] if parts else Results(conform(pd.DataFrame()))
    table = pd.concat([part.table for part in parts], keys=range(len(parts)))
    content = pd.util.hash_pandas_object(table, index=False)
    repeat = content.groupby([table.index.get_level_values(0), content]).cumcount()
    seen_before = pd.concat([content, repeat], axis=1).duplicated() & is_dated(table)
    fingerprints = dict.fromkeys(f for part in parts for f in part.fingerprints)
    return Results(table[~seen_before].reset_index(drop=True), list(fingerprints))
