"""The fast path: many lines that have their layout's number of cells, read by Arrow at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from shakedown.postprocess.model import categories
from shakedown.postprocess.readers.cases import NUMBERS, UNIX_TIME, Batch, PerfValue
from shakedown.postprocess.readers.perflog import shapes
from shakedown.postprocess.readers.perflog.headerless import NOT_A_METRIC
from shakedown.postprocess.readers.perflog.layout import LogColumn, LogLayout
from shakedown.postprocess.stats.arrays import Mask

_NUMERIC = {UNIX_TIME, *(f"perf_{name}" for name in NUMBERS)}
_ABSENT = pa.array(shapes.ABSENT)


def split(content: bytes, layout: LogLayout) -> pa.Table | None:
    """The cells that are read, by position. None if a line has too few or too many, or text
    where a number belongs. Empty lines are passed over."""
    columns = layout.columns(len(layout.metrics))
    types = {
        str(index): pa.float64() if not c.pattern and c.fields[0] in _NUMERIC else pa.string()
        for index, c in enumerate(columns)
        if c.fields
    }
    names = [str(index) for index in range(len(columns))]
    try:
        return csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            csv.ParseOptions(delimiter=layout.delimiter, quote_char=False),
            csv.ConvertOptions(
                include_columns=list(types),
                column_types=types,
                null_values=list(shapes.ABSENT),
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None


def gather(
    cells: pa.Table, lines: NDArray[Any], layout: LogLayout, header: Sequence[PerfValue]
) -> tuple[Batch, Mask]:
    """The rows that are certainly what their layout says, and which rows those are.

    The right number of cells is not enough: a dropped metric can make up for a list that spread.
    """
    rows, groups = cells.num_rows, len(layout.metrics)
    columns = layout.columns(groups)
    sound = np.ones(rows, bool)
    case = {"line": pa.array(lines.astype(np.int32))}
    if layout.has("jobid"):
        case["logs_jobid"] = pa.repeat("yes", rows)
    for index, column in enumerate(columns):
        if column.fields and not column.is_figure:
            fields, matched = _fields(cells[str(index)], column)
            case.update(fields)
            sound &= matched

    # Each part of a figure is one array, which holds the first metric's rows, then the next's.
    slots = layout.figures(groups)
    parts: dict[str, pa.ChunkedArray] = {}
    for alike in zip(*slots, strict=True):
        if columns[alike[0]].fields:
            chunks = [chunk for index in alike for chunk in cells[str(index)].chunks]
            fields, matched = _fields(pa.chunked_array(chunks), columns[alike[0]])
            parts.update(fields)
            sound &= matched.reshape(len(slots), rows).all(axis=0)
    kind, kinds = _kinds(parts, header, len(slots), rows)
    expected = {figure[:2] for figure in header}
    plausible = [_describes_itself(*k) if "perf_var" in parts else k in expected for k in kinds]
    sound &= np.array(plausible, bool)[kind].all(axis=1)

    figures = {"case": np.repeat(np.arange(rows), len(slots)), "kind": kind.ravel()}
    for name in NUMBERS:
        part = parts.get(f"perf_{name}")
        numbers = np.full(kind.size, np.nan) if part is None else part.to_numpy()
        figures[name] = numbers.reshape(len(slots), rows).T.ravel()
    batch = Batch(pa.table(case), figures, kinds)
    return (batch if sound.all() else _only(batch, sound)), sound


def _fields(cells: pa.ChunkedArray, column: LogColumn) -> tuple[dict[str, pa.ChunkedArray], Mask]:
    """A column's fields, and which of its cells have its pattern."""
    if not column.pattern:
        return {column.fields[0]: cells}, np.ones(len(cells), bool)
    groups = pc.extract_regex(cells, column.pattern)
    fields = {}
    for name, texts in zip(column.fields, groups.flatten(), strict=True):
        texts = pc.if_else(pc.is_in(texts, _ABSENT), None, texts)
        fields[name] = texts.cast(pa.float64()) if name in _NUMERIC else texts
    return fields, groups.is_valid().to_numpy()


def _kinds(
    parts: dict[str, pa.ChunkedArray], header: Sequence[PerfValue], slots: int, rows: int
) -> tuple[NDArray[Any], list[tuple[str, str]]]:
    """For each row and figure, an index into a list of metrics with their units."""
    metric, metrics = np.repeat(np.arange(slots), rows), [figure.metric for figure in header]
    unit, units = np.zeros(slots * rows, int), [""]
    if "perf_var" in parts:
        metric, metrics = categories.encoded(parts["perf_var"])
    if "perf_unit" in parts:
        unit, units = categories.encoded(parts["perf_unit"])
    pairs = pa.array(metric.astype(np.int64) * len(units) + unit).dictionary_encode()
    kinds = [
        (metrics[pair // len(units)], units[pair % len(units)].strip())
        for pair in pairs.dictionary.to_pylist()
    ]
    return pairs.indices.to_numpy().reshape(slots, rows).T, kinds


def _describes_itself(metric: str, unit: str) -> bool:
    fit = shapes.METRIC.whole.fullmatch(metric) and shapes.UNIT.whole.fullmatch(unit)
    return bool(fit) and not NOT_A_METRIC.fullmatch(metric)


def _only(batch: Batch, cases: Mask) -> Batch:
    kept = cases[batch.figures["case"]]
    figures = {name: column[kept] for name, column in batch.figures.items()}
    figures["case"] = (np.cumsum(cases) - 1)[figures["case"]]
    return replace(batch, cases=batch.cases.filter(cases), figures=figures)
