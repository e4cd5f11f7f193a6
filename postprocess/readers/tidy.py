"""The table as users keep it: the cells of a tidy or summary CSV, Parquet, or a pandas frame."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shakedown.errors import InputError
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.spreadsheet import unguard
from shakedown.postprocess.model.table import COLUMNS, FAIL, OUT_OF_BOUNDS, PASS, Results, conform
from shakedown.postprocess.model.times import parse_times
from shakedown.postprocess.readers import numerals
from shakedown.postprocess.readers.cases import LARGEST_VALUE
from shakedown.postprocess.readers.collector import Collector
from shakedown.postprocess.readers.streams import Stream

MAX_PARQUET_ROWS = 50_000_000

_SUMMARY = ("mean", "sd", "n")
_ABSENT = pa.array(["", "none", "null", "nan", "na", "n/a", "#n/a", "<na>", "nat", "-"])
_CHOICES = {"result": (PASS, FAIL, OUT_OF_BOUNDS), "better": ("higher", "lower")}


def _name(heading: str) -> str:
    return heading.strip().lower().replace(" ", "_")


def has_columns(header: Iterable[str]) -> bool:
    names = set(map(_name, header))
    return {"test", "metric"} <= names and ("value" in names or names.issuperset(_SUMMARY))


def read_parquet(stream: Stream, collector: Collector) -> bool:
    if not stream.head.startswith(b"PAR1"):
        return False
    if results := from_parquet(stream.whole(), str(stream.path)):
        collector.add_results(results)
    return results is not None


def from_parquet(content: bytes, origin: str) -> Results | None:
    """None if it holds some other table."""
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        if not has_columns(file.schema_arrow.names):
            return None
        if file.metadata.num_rows > MAX_PARQUET_ROWS:
            raise InputError(
                f"{origin}: has over {MAX_PARQUET_ROWS:,} rows, which is the limit; "
                "divide it into several files"
            )
        table = file.read(use_threads=False)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{origin}: the Parquet file is damaged; export it again") from error
    return _from_typed(table.column_names, table.columns, origin)


def read_frame(
    frame: pd.DataFrame, origin: str, locate: Callable[[int], str] | None = None
) -> Results:
    header = [str(name) for name in frame.columns]
    if not has_columns(header):
        raise InputError(f"{origin}: needs the columns test, metric and value (or mean, sd and n)")
    known = [index for index, name in enumerate(header) if _name(name) in COLUMNS]
    columns = [_as_arrow(frame.iloc[:, index]) for index in known]
    return _from_typed([header[index] for index in known], columns, origin, locate)


def _as_arrow(column: "pd.Series[Any]") -> pa.ChunkedArray:
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Such as numbers among text.
        array = pa.array([None if pd.isna(cell) else str(cell) for cell in column], pa.string())
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _from_typed(
    header: list[str],
    columns: Sequence[pa.ChunkedArray],
    origin: str,
    locate: Callable[[int], str] | None = None,
) -> Results:
    try:
        return tabulate(
            header, columns, origin, locate or (lambda n: f"{origin}, row {n + 1}"), str
        )
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise InputError(
            f"{origin}: a column is neither text, numbers nor times: {error}"
        ) from error


def tabulate(
    header: list[str],
    columns: Sequence[pa.ChunkedArray],
    origin: str,
    locate: Callable[[int], str],
    unescape: Callable[[str], str] = unguard,
) -> Results:
    """Check and convert a user's columns. `locate` names the place of a row."""
    names = list(map(_name, header))
    if repeated := [name for name in COLUMNS if names.count(name) > 1]:
        raise InputError(f"{origin}: the column {repeated[0]!r} appears twice; remove one")
    given = {n: column for n, column in zip(names, columns, strict=True) if n in COLUMNS}
    rows = np.flatnonzero(~_is_filler(given))
    if len(rows) < len(given["test"]):
        given = {name: column.take(rows) for name, column in given.items()}

    def refuse(row: int, message: str) -> NoReturn:
        raise InputError(f"{locate(int(rows[row]))}: {message}")

    table = {
        name: categories.mapped(column, lambda cell: unescape(cell.strip()))
        for name, column in given.items()
        if COLUMNS[name] == "str"
    }
    for name in _CHOICES.keys() & table.keys():
        table[name] = _choices(name, table[name], refuse)
    table["result"] = categories.mapped(
        table.get("result", categories.constant("", len(rows))), lambda result: result or PASS
    )
    typed = _numbers(given, refuse) | (
        {"time": _times(given["time"], refuse)} if "time" in given else {}
    )
    for name in typed.keys() & {"value", *_SUMMARY}:
        typed[name] = np.where(table["result"] == FAIL, np.nan, typed[name])
    results = Results(conform({**table, **typed}, len(rows)))
    _check(results.table, refuse)
    return results


Refuse = Callable[[int, str], NoReturn]


def _is_filler(given: dict[str, pa.ChunkedArray]) -> NDArray[np.bool_]:
    """Empty rows, and the header again where files were joined."""

    filler = categories.lookup(given["test"], lambda cell: _name(cell) in ("", "test"))
    rows = np.flatnonzero(filler)
    is_empty, is_header = np.ones((2, len(rows)), bool)
    for name, column in given.items():
        cells = categories.mapped(column.take(rows), _name)
        is_empty &= categories.lookup(cells, "".__eq__)
        is_header &= categories.lookup(cells, name.__eq__)
    filler[rows] = is_empty | is_header
    return filler


def _choices(name: str, column: pd.Categorical, refuse: Refuse) -> pd.Categorical:
    allowed = _CHOICES[name]
    if (wrong := categories.lookup(column, lambda c: c.lower() not in ("", *allowed))).any():
        row = int(wrong.argmax())
        refuse(row, f"{name} is {column[row]!r}; write {' or '.join(allowed)}")
    return categories.mapped(column, str.lower)


def _texts(column: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(column.cast(pa.string()))
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), _ABSENT), None, cells)


def _numbers(given: dict[str, pa.ChunkedArray], refuse: Refuse) -> dict[str, Any]:
    wanted = {name: c for name, c in given.items() if COLUMNS[name] in ("float64", "Int64")}
    texts = {name: _texts(c) for name, c in wanted.items() if not pa.types.is_floating(c.type)}
    mark = numerals.decimal_mark(texts.values())
    parsed = {}
    for name, column in wanted.items():
        if name in texts:
            numbers, row, advice = numerals.parse(texts[name], mark)
        else:
            numbers, advice = column.cast(pa.float64()).to_numpy(), "is not a usable number"
            row = numerals.first(np.abs(numbers) >= LARGEST_VALUE)
        if row < 0 and COLUMNS[name] == "Int64":
            lowest = 0 if name == "nodes" else -(2**53)
            odd = (numbers % 1 > 0) | (numbers >= 2**53) | (numbers < lowest)
            row, advice = numerals.first(odd), "is not a whole number in range"
        if row >= 0:
            refuse(row, f"{name} {str(column[row].as_py())!r} {advice}")
        if not np.isnan(numbers).all():
            parsed[name] = numbers
    return parsed


def _times(column: pa.ChunkedArray, refuse: Refuse) -> NDArray[Any]:
    if pa.types.is_timestamp(column.type) and column.type.tz:
        return np.asarray(column.to_numpy(), "datetime64[us]")
    texts = _texts(column)
    times, problems = parse_times(texts)
    for text, problem in problems.items():
        refuse(pc.index(texts, text).as_py(), f"time {text!r} {problem}")
    return times


def _check(table: pd.DataFrame, refuse: Refuse) -> None:
    has = {name: table[name].notna().to_numpy() for name in ("value", *_SUMMARY)}
    summary = has["mean"] & has["sd"] & has["n"]
    some_summary = has["mean"] | has["sd"] | has["n"]
    named, passed = (table["metric"] != "").to_numpy(), (table["result"] != FAIL).to_numpy()
    sound = summary & (table["sd"] >= 0).to_numpy() & (table["n"] >= 1).fillna(False).to_numpy(bool)
    faults = {
        "the row names no test; fill in its test cell": (table["test"] == "").to_numpy(),
        "the row has a value but names no metric; fill in its metric cell": (
            ~named & (has["value"] | some_summary)
        ),
        "the row has no value; give one, or write fail in a result column": (
            named & passed & ~has["value"] & ~some_summary
        ),
        "a summary needs a mean, an sd of 0 or more and an n of 1 or more": (
            ~has["value"] & some_summary & ~sound
        ),
        "the row has both a value and a summary (mean, sd, n); keep one": has["value"] & summary,
    }
    for message, rows in faults.items():
        if rows.any():
            refuse(int(rows.argmax()), message)
