"""A CSV as people and spreadsheets save it, as columns of text."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from shakedown.errors import InputError
from shakedown.postprocess.readers import tidy
from shakedown.postprocess.readers.gathering import Gathering
from shakedown.postprocess.readers.streams import LONGEST_LINE, Stream

_HEADER_WITHIN_LINES = 20
_CHUNK_ROWS = 20_000
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read(stream: Stream, gathering: Gathering) -> bool:
    # The columns' names are ASCII, which every encoding here spells alike but for zero bytes.
    if not _find_header(stream.head.replace(b"\0", b"").decode("ascii", "ignore")):
        return False
    file = stream.path
    text = _decode(stream.whole(), file)
    if not (found := _find_header(text)):
        raise InputError(f"{file}: its encoding is not known; save it as UTF-8")
    skipped, delimiter, header = found
    lines = io.StringIO(text, newline="")
    start = sum(map(len, islice(lines, skipped + 1)))
    first = skipped + 2
    cells = _split_plain(text[start:], delimiter, len(header))
    numbers: list[int] | range = range(first, first + cells.num_rows) if cells else []
    if not cells:
        cells, numbers = _split(lines, delimiter, len(header), file, first)
    results = tidy.tabulate(header, cells.columns, str(file), lambda row: f"{file}:{numbers[row]}")
    gathering.add_results(results)
    return True


def _decode(content: bytes, file: Path) -> str:
    from charset_normalizer import from_bytes

    # However odd a test's name looks, the first of the encodings that fits is the one.
    fits = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    if not fits:
        raise InputError(f"{file}: is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")
    return str(min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding))).lstrip("\ufeff")


def _find_header(text: str) -> tuple[int, str, list[str]] | None:
    """How many lines of title come before the header, its delimiter, and its cells."""
    for index, line in enumerate(
        islice(io.StringIO(text[: 2**16], newline=""), _HEADER_WITHIN_LINES)
    ):
        for delimiter in ",;\t|" if "metric" in line.lower() else "":
            header = next(
                csv.reader([line.replace("\0", "")], delimiter=delimiter, skipinitialspace=True)
            )
            if tidy.has_columns(header):
                return index, delimiter, header
    return None


def _split_plain(text: str, delimiter: str, width: int) -> pa.Table | None:
    """The fast path, for text with no quote and no ragged or empty row."""
    if '"' in text or "\n\n" in text or "\n\r" in text or "\r\r" in text or text[:1] in "\r\n":
        return None
    names = [str(index) for index in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None


def _split(
    lines: Iterator[str], delimiter: str, width: int, file: Path, first: int
) -> tuple[pa.Table, list[int]]:
    """The cells, and the line on which each row begins."""
    numbers: list[int] = []
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first

    def rows() -> Iterator[list[str]]:
        nonlocal line
        for row in reader:
            if any(map(str.strip, row)):
                if len(row) < width or any(map(str.strip, row[width:])):
                    raise InputError(
                        f"{file}:{line}: the row has {len(row)} cells and the header {width}; "
                        "give every cell, and quote one that holds the delimiter"
                    )
                numbers.append(line)
                yield row[:width]
            line = first + reader.line_num

    schema = pa.schema((str(index), pa.string()) for index in range(width))
    chunks = []
    usual_limit = csv.field_size_limit(LONGEST_LINE)
    try:
        each = rows()
        while chunk := list(islice(each, _CHUNK_ROWS)):
            chunks.append(pa.record_batch(list(map(list, zip(*chunk, strict=True))), schema=schema))
    except csv.Error as error:
        raise InputError(f"{file}:{line}: {error}; look for an unclosed quote") from error
    finally:
        csv.field_size_limit(usual_limit)
    return pa.Table.from_batches(chunks, schema), numbers
