"""Reading files and folders into the table. A file's kind is told by its content."""

import codecs
import logging
import os
from pathlib import Path

from shakedown.errors import InputError
from shakedown.postprocess.readers import perflog, record, tidy
from shakedown.postprocess.table import Results, combine
from shakedown.text import count, some

log = logging.getLogger(__name__)

_READABLE = (
    "Shakedown reads ReFrame 4.10's default perflogs, and CSV with the columns test, metric "
    "and value (or mean, sd and n)"
)


def read_path(path: Path) -> Results:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long.
        raise InputError(f"{path}: no such file or folder")
    results = _read_folder(path) if path.is_dir() else _read_file(path)
    if results is None:
        raise InputError(f"{path}: not a file of results. {_READABLE}")
    if results.table.empty:
        raise InputError(f"{path}: holds no measurement. {_READABLE}")
    return results


def _read_folder(folder: Path) -> Results:
    if any(folder.glob("labels/*/*.v*.*")):
        raise InputError(f"{folder} is a store; give it as --store, and name its labels")
    parts, unrelated = [], []
    for file in sorted(folder.rglob("*")):
        inside = file.relative_to(folder)
        if file.is_file() and not any(part.startswith(".") for part in inside.parts):
            if (results := _read_file(file)) is None:
                unrelated.append(inside)
            else:
                parts.append(results)
    if unrelated:
        log.warning(
            "%s: left out %s of a kind that Shakedown does not read: %s",
            folder,
            count(len(unrelated), "file"),
            some(unrelated, most=4),
        )
    return combine(parts)


def _read_file(file: Path) -> Results | None:
    """None for a file of another kind."""
    try:
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}") from error
    if content.startswith(b"PAR1"):
        return tidy.read_parquet(content, file)
    utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Kept as escapes, bytes that are not text matter only in a file that a reader claims.
    text = content.decode(*(("utf-16", "replace") if utf16 else ("utf-8-sig", "surrogateescape")))
    for read in (record.read, perflog.read, tidy.read_csv):
        if (results := read(text, file)) is not None:
            return results
    return None
