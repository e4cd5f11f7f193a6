"""Reading files and folders into the table. A file's kind is told by its content."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from shakedown.errors import InputError
from shakedown.postprocess.readers import bundle, delimited, perflog, record, report, tidy
from shakedown.postprocess.readers.gathering import Gathering, Wanted
from shakedown.postprocess.readers.streams import Unreadable, open_stream
from shakedown.postprocess.table import Results
from shakedown.text import count, some

log = logging.getLogger(__name__)

_READABLE = (
    "Shakedown reads ReFrame's perflogs, JSON reports and results database, bundles, and CSV with "
    "the columns test, metric and value (or mean, sd and n)"
)
#: Each adds a file of its own kind to the gathering, and says whether the file was of that kind.
_READERS = (
    bundle.read,
    tidy.read_parquet,
    report.read_database,
    record.read,
    report.read_json,
    delimited.read,
    perflog.read,
)


def read_path(path: Path, wanted: Wanted | None = None) -> Results:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long.
        raise InputError(f"{path}: no such file or folder")
    gathering = Gathering(path, wanted or Wanted())
    if path.is_dir():
        _read_folder(path, gathering)
    elif not _read_file(path, gathering):
        raise InputError(f"{path}: not a file of results. {_READABLE}")
    results = gathering.finish()
    if results.table.empty:
        raise InputError(f"{path}: holds no measurement. {_READABLE}")
    return results


def _read_folder(folder: Path, gathering: Gathering) -> None:
    if any(folder.glob("labels/*/*.v*.*")):
        raise InputError(f"{folder} is a store; give it as --store, and name its labels")
    unrelated = []
    for file in _files(folder, set()):
        try:
            if not file.is_file() or not _read_file(file, gathering):
                unrelated.append(file.relative_to(folder))
        except Unreadable as error:
            log.warning("%s. The other files are read", error)
    if unrelated:
        log.warning(
            "%s: left out %s that Shakedown does not read: %s",
            folder,
            count(len(unrelated), "empty or unrelated file"),
            some(unrelated, most=20),
        )


def _files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """All but the hidden ones, following links to folders, but never twice to the same."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        entries = sorted(folder.iterdir(), key=_oldest_first)
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}") from error
    for entry in entries:
        if not entry.name.startswith("."):
            yield from _files(entry, seen) if entry.is_dir() else [entry]


def _oldest_first(file: Path) -> tuple[str, float]:
    """ReFrame moves `T.log` to `T.log.h0`, and the next one to `T.log.h1`."""
    rotated = re.fullmatch(r"(.*)\.h(\d+)(\.gz)?", file.name)
    return (rotated[1], int(rotated[2])) if rotated else (file.name, float("inf"))


def _read_file(file: Path, gathering: Gathering) -> bool:
    gathering.begin(file)
    with open_stream(file) as stream:
        return any(read(stream, gathering) for read in _READERS)
