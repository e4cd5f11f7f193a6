"""A file's bytes, unpacked if it is gzip, within limits that are far above real use."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from shakedown.errors import InputError

MIB = 2**20
LONGEST_LINE = 16 * MIB
#: A gzip file may unpack to the larger of this size and this many times its own.
UNPACKED, UNPACKED_TIMES = 256 * MIB, 100
#: For what must be held whole: a JSON report, a CSV.
LARGEST_DOCUMENT = 512 * MIB

_HEAD = 2**16
_BLOCK = 2 * MIB


class Unreadable(InputError):
    """A file that its user cannot mend. In a folder it is named, and the rest is read."""


class Stream:
    def __init__(self, path: Path, file: IO[bytes] | gzip.GzipFile, limit: float) -> None:
        self.path, self._file, self._left = path, file, limit
        #: The first bytes, by which the file's kind is told.
        self.head = self._read(_HEAD)

    def _read(self, size: int) -> bytes:
        try:
            content = self._file.read(size)
        except (OSError, EOFError, zlib.error) as error:
            raise Unreadable(f"{self.path}: cannot be read: {error}; copy it again") from error
        self._left -= len(content)
        if self._left < 0:
            raise Unreadable(
                f"{self.path}: unpacks to over {UNPACKED // MIB} MiB and over {UNPACKED_TIMES} "
                "times its size, which is the limit; if it is a real log, unpack it first"
            )
        return content

    def blocks(self) -> Iterator[bytes]:
        """The whole content, in blocks of whole lines."""
        pending = self.head
        while more := self._read(_BLOCK):
            if len(pending) > _BLOCK and len(pending) + _line_length(more) > LONGEST_LINE:
                raise Unreadable(
                    f"{self.path}: has a line of over {LONGEST_LINE // MIB} MiB, which is the "
                    "limit; remove that line"
                )
            if end := more.rfind(b"\n") + 1:
                yield pending + memoryview(more)[:end]
                pending = more[end:]
            else:
                pending += more
        if pending:
            yield pending

    def whole(self) -> bytes:
        parts, size = [self.head], len(self.head)
        while more := self._read(_BLOCK):
            parts.append(more)
            if (size := size + len(more)) > LARGEST_DOCUMENT:
                raise Unreadable(
                    f"{self.path}: is over {LARGEST_DOCUMENT // MIB} MiB, which is the limit for "
                    "its kind; divide it into several files"
                )
        return b"".join(parts)


def _line_length(content: bytes) -> int:
    return len(content.partition(b"\n")[0])


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    try:
        file: Any = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    with file:
        if file.peek(2).startswith(b"\x1f\x8b"):
            limit = max(UNPACKED, UNPACKED_TIMES * path.stat().st_size)
            yield Stream(path, gzip.GzipFile(fileobj=file), limit)
        else:
            yield Stream(path, file, float("inf"))
