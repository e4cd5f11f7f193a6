"""ReFrame 4.10's default perflog: a header, then one line of pipe-separated cells a test case.

ReFrame escapes nothing, so a line that does not fit its header is skipped with a warning:
a value must never land under the wrong metric.
"""

import logging
import math
import re
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path

import pandas as pd

from shakedown.allocation import PACKED, Allocation
from shakedown.postprocess.readers.record import tabulate
from shakedown.postprocess.table import FAIL, OUT_OF_BOUNDS, PASS, Results, combine, conform
from shakedown.postprocess.times import parse_time
from shakedown.text import printable

log = logging.getLogger(__name__)

Row = dict[str, object]

_HEADER = "result|job_completion_time|"
_ROW_START = re.compile(r"(pass|fail|xfail|xpass|abort|skip|fail_deps)\|")
_ABSENT = {"", "None", "null"}


def read(text: str, file: Path) -> Results | None:
    if not _is_header(text.partition("\n")[0]) and not PACKED.search(text):
        return None
    header: list[str] = []
    rows: list[Row] = []
    allocations = []
    for number, line in _records(text):
        try:
            if _is_header(line):
                header = line.split("|")
            elif packed := PACKED.findall(line):
                allocations += [_unpack(cell, f"{file}:{number}") for cell in packed]
            elif header:
                rows += _rows(header, line)
        except ValueError as error:
            log.warning("%s:%d: line skipped: %s", file, number, error)
    return combine([tabulate(allocations), Results(conform(pd.DataFrame(rows)))])


def _is_header(line: str) -> bool:
    names = line.strip().split("|")
    # With `perf_var` there is a line for each metric, which is another layout.
    return line.startswith(_HEADER) and "name" in names and "perf_var" not in names


def _records(text: str) -> Iterator[tuple[int, str]]:
    """Each record with its line number. A line break in a description does not end one."""
    start, record = 0, ""
    for number, line in enumerate(re.split(r"\r?\n", text), 1):
        if _ROW_START.match(record) and not (_ROW_START.match(line) or _is_header(line)):
            record = f"{record} {line}".rstrip()
            continue
        if record:
            yield start, record
        start, record = number, line.rstrip()
    if record:
        yield start, record


def _unpack(cell: str, origin: str) -> Allocation:
    try:
        return Allocation.unpack(cell, origin)
    except ValueError as error:
        raise ValueError(f"its record of trials is damaged ({error})") from error


def _rows(header: list[str], line: str) -> list[Row]:
    values = (line if line.isprintable() else printable(line)).split("|")
    if len(values) != len(header):
        raise ValueError(
            f"it has {len(values)} cells and the header {len(header)}; "
            "a metric was dropped, or a cell holds a '|'"
        )
    cells = {name: cell for name, cell in zip(header, values, strict=True) if cell not in _ABSENT}
    passed = cells.get("result") in ("pass", "xpass")
    names = [name.removesuffix("_value") for name in header if name.endswith("_value")]
    metrics = [name for name in names if f"{name}_unit" in header]
    measured = [name for name in metrics if f"{name}_value" in cells]
    if passed and not measured and (metrics or "jobid" not in cells):
        return []  # A dry run.

    case = _case(cells)
    if not measured:
        failure = {"result": FAIL, "note": "ReFrame failed the test; see its output"}
        return [{**case, **({"result": PASS} if passed else failure)}]
    return [{**case, **_measurement(name, cells)} for name in metrics]


def _case(cells: dict[str, str]) -> Row:
    if "name" not in cells:
        raise ValueError("it names no test")
    nodelist = cells.get("job_nodelist", "")
    return {
        "test": re.sub(r" %[.$]repeat_no=\d+", "", cells["name"]),
        **{name: cells.get(name, "") for name in ("system", "partition", "environ")},
        "allocation": cells.get("jobid", ""),
        "time": _time(cells),
        "nodes": len(nodelist.split(",")) if nodelist else _nodes_requested(cells),
        "nodelist": nodelist,
        "exit_code": _whole(cells, "job_exitcode"),
    }


def _time(cells: dict[str, str]) -> datetime | None:
    if (seconds := _number(cells, "job_completion_time_unix")) is not None:
        if not 0 <= seconds < 2**33:
            raise ValueError(f"job_completion_time_unix {seconds:g} is not a time")
        return datetime.fromtimestamp(seconds, timezone.utc)
    text = cells.get("job_completion_time")
    try:
        return parse_time(text) if text else None
    except ValueError as error:
        raise ValueError(f"{text!r} {error}") from error


def _nodes_requested(cells: dict[str, str]) -> int | None:
    tasks, per_node = _whole(cells, "num_tasks"), _whole(cells, "num_tasks_per_node")
    if tasks and per_node:
        return math.ceil(tasks / per_node)
    return 1 if tasks == 1 else None


def _measurement(metric: str, cells: dict[str, str]) -> Row:
    row: Row = {"metric": metric, "unit": cells.get(f"{metric}_unit", "")}
    try:
        value = _number(cells, f"{metric}_value")
    except ValueError:
        value = None
    if value is None:
        return {**row, "result": FAIL, "note": f"ReFrame found no number for {metric}"}

    reference = _number(cells, f"{metric}_ref") or 0
    lower, upper = (
        _bound(reference, cells, f"{metric}_{side}_thres") for side in ("lower", "upper")
    )
    outside = (lower is not None and value < lower) or (upper is not None and value > upper)
    return {
        **row,
        "value": value,
        "result": OUT_OF_BOUNDS if outside else PASS,
        "reference": reference if reference or (lower, upper) != (None, None) else None,
        "lower_bound": lower,
        "upper_bound": upper,
    }


def _bound(reference: float, cells: dict[str, str], name: str) -> float | None:
    """A threshold is a fraction of the reference, or absolute where that is zero."""
    if cells.get(name, "inf").lstrip("-") == "inf":
        return None
    threshold = _number(cells, name) or 0
    return reference + threshold * (abs(reference) or 1)


def _number(cells: dict[str, str], name: str) -> float | None:
    if name not in cells:
        return None
    try:
        if math.isfinite(value := float(cells[name])):
            return value
    except ValueError:
        pass
    raise ValueError(f"{name} {cells[name]!r} is not a number")


def _whole(cells: dict[str, str], name: str) -> int | None:
    value = _number(cells, name)
    if value is not None and abs(value) >= 2**53:
        raise ValueError(f"{name} {cells[name]!r} is too large")
    return None if value is None else int(value)
