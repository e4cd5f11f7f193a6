"""The table as users keep it: tidy or summary CSV, Parquet, or a pandas frame."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa

from shakedown.errors import InputError
from shakedown.postprocess.spreadsheet import unguard
from shakedown.postprocess.table import COLUMNS, FAIL, OUT_OF_BOUNDS, PASS, Results, conform
from shakedown.postprocess.times import parse_time

_SUMMARY = ("mean", "sd", "n")
_ABSENT = {"", "none", "null", "nan", "na", "n/a"}
_HEADER_WITHIN_LINES = 20


def read_csv(text: str, file: Path) -> Results | None:
    lines = io.StringIO(text, newline="").readlines()
    if not (found := _find_header(lines)):
        return None
    skipped, delimiter = found
    if undecoded := re.search(r"[\udc80-\udcff]", text):
        line = text.count("\n", 0, undecoded.start()) + 1
        raise InputError(f"{file}:{line}: the text is not UTF-8; save the file as UTF-8")
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        rows = ((f"{file}:{skipped + reader.line_num}", list(map(unguard, row))) for row in reader)
        return _tabulate(header, rows, str(file))
    except csv.Error as error:
        raise InputError(
            f"{file}:{skipped + reader.line_num}: {error}; look for an unclosed quote"
        ) from error


def read_parquet(content: bytes, file: Path) -> Results | None:
    try:
        frame = pd.read_parquet(io.BytesIO(content))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file}: the Parquet file is damaged; export it again") from error
    return read_frame(frame, str(file)) if _has_columns(map(str, frame.columns)) else None


def read_frame(frame: pd.DataFrame, origin: str) -> Results:
    header = [str(name) for name in frame.columns]
    if not _has_columns(header):
        raise InputError(f"{origin}: needs the columns test, metric and value (or mean, sd and n)")
    cells = frame.astype(object).where(frame.notna(), "").itertuples(index=False)
    rows = ((f"{origin}, row {n}", list(map(str, row))) for n, row in enumerate(cells, 1))
    return _tabulate(header, rows, origin)


def _has_columns(header: Iterable[str]) -> bool:
    names = {name.strip().lower() for name in header}
    return {"test", "metric"} <= names and ("value" in names or names.issuperset(_SUMMARY))


def _find_header(lines: list[str]) -> tuple[int, str] | None:
    """How many lines of title come before the header, and its delimiter."""
    for index, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in ",;\t|":
            if _has_columns(line.replace('"', "").split(delimiter)):
                return index, delimiter
    return None


def _tabulate(header: list[str], rows: Iterable[tuple[str, list[str]]], origin: str) -> Results:
    names = [name.strip().lower() for name in header]
    if repeated := [name for name in COLUMNS if names.count(name) > 1]:
        raise InputError(f"{origin}: the column {repeated[0]!r} appears twice; remove one")
    table = []
    for where, cells in rows:
        filled = [cell.strip().lower() for cell in cells]
        if not any(filled) or filled == names:
            continue
        try:
            table.append(_row(names, cells))
        except ValueError as error:
            raise InputError(f"{where}: {error}") from error
    return Results(conform(pd.DataFrame(table)))


def _row(names: list[str], cells: Sequence[str]) -> dict[str, object]:
    if len(cells) < len(names) or any(cell.strip() for cell in cells[len(names) :]):
        raise ValueError(
            f"the row has {len(cells)} cells and the header {len(names)}; "
            "give every cell, and quote one that holds the delimiter"
        )
    row: dict[str, object] = {}
    for name, cell in zip(names, map(str.strip, cells), strict=False):
        if name not in COLUMNS or not cell:
            continue
        if COLUMNS[name] == "str":
            row[name] = _choice(name, cell)
        elif cell.lower() not in _ABSENT:
            try:
                row[name] = _CONVERSIONS.get(COLUMNS[name], parse_time)(cell)
            except ValueError as error:
                raise ValueError(f"{name} {cell!r} {error}") from error
    _check(row)
    return {"result": PASS, **row}


def _choice(name: str, cell: str) -> str:
    allowed = {"result": (PASS, FAIL, OUT_OF_BOUNDS), "better": ("higher", "lower")}.get(name)
    if allowed and cell.lower() not in allowed:
        raise ValueError(f"{name} is {cell!r}; write {' or '.join(allowed)}")
    return cell.lower() if allowed else cell


def _check(row: dict[str, object]) -> None:
    summary = [row[name] for name in _SUMMARY if name in row]
    if "test" not in row:
        raise ValueError("the row names no test; fill in its test cell")
    if row.get("result") == FAIL:
        for name in ("value", *_SUMMARY):
            row.pop(name, None)
    elif "metric" not in row:
        if "value" in row or summary:
            raise ValueError("the row has a value but names no metric; fill in its metric cell")
    elif "value" not in row:
        if not summary:
            raise ValueError("the row has no value; give one, or write fail in a result column")
        if len(summary) < len(_SUMMARY) or float(str(row["sd"])) < 0 or int(str(row["n"])) < 1:
            raise ValueError("a summary needs a mean, an sd of 0 or more and an n of 1 or more")
    elif len(summary) == len(_SUMMARY):
        raise ValueError("the row has both a value and a summary (mean, sd, n); keep one")


def _real(cell: str) -> float:
    try:
        # Python would read 1_000, and the bound keeps a variance from overflowing.
        if "_" not in cell and math.fabs(value := float(cell)) < 1e100:
            return value
    except ValueError:
        pass
    raise ValueError("is not a usable number; write it as 1234.5, with no unit or separator")


def _whole(cell: str) -> int:
    if not (value := _real(cell)).is_integer() or abs(value) >= 2**53:
        raise ValueError("is not a whole number")
    return int(value)


_CONVERSIONS: dict[str, Callable[[str], float | datetime]] = {"float64": _real, "Int64": _whole}
