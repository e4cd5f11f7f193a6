"""The store's files: each is named `[PREFIX-]CHECKSUM.vVERSION.SUFFIX` and never changes."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shakedown.errors import InputError, ShakedownError
from shakedown.files import write_atomically

# The version is in the name, so a later format is recognised whatever the file holds.
VERSION = 1
_NAME = re.compile(r"(?:[\w-]*-)?([0-9a-f]{24})\.v(\d+)\.\w+")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise ShakedownError(
            f"cannot write in {folder}: {error.strerror}. Nothing already stored is lost; "
            "free some space or mend the permissions, or give another --store"
        ) from error


def write(folder: Path, content: bytes, suffix: str, prefix: str = "") -> str:
    """Returns the checksum. Two writers of one content make one file, so neither need wait."""
    name = checksum(content)
    with _writing(folder):
        write_atomically(folder / f"{prefix}{name}.v{VERSION}.{suffix}", content)
    return name


def write_once(file: Path, content: bytes) -> bytes:
    """What the file holds. Of two writers the first wins, since a link never replaces."""
    if not file.exists():
        temporary = file.with_name(f".{uuid.uuid4().hex}.tmp")
        with _writing(file.parent):
            write_atomically(temporary, content)
            with suppress(FileExistsError):
                os.link(temporary, file)
            temporary.unlink()
    return file.read_bytes()


def checksum_of(file: Path) -> str:
    return file.name.partition(".")[0].rpartition("-")[2]


def check_writable(folder: Path) -> None:
    with _writing(folder):
        probe = folder / f".{uuid.uuid4().hex}.tmp"
        write_atomically(probe, b"room")
        probe.unlink()


def listing(folder: Path) -> list[Path]:
    return [folder / name for name in names(folder)]


def names(folder: str | Path) -> list[str]:
    """Of the finished files. What a killed writer left has another name, and is passed over."""
    try:
        return sorted(filter(_NAME.fullmatch, os.listdir(folder)))  # noqa: PTH208 - far quicker.
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}") from error


def unfinished(root: Path) -> list[Path]:
    """What writers have left under a temporary name: they were killed, or are still at work."""
    return sorted(root.rglob(".*.tmp"))


def read(file: Path) -> bytes:
    _, version, _ = file.name.split(".")
    if int(version[1:]) > VERSION:
        raise InputError(
            f"{file}: written by a newer Shakedown (store format {version[1:]}; this one reads "
            f"up to {VERSION}); upgrade Shakedown"
        )
    try:
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}") from error
    if checksum(content) != checksum_of(file):
        raise InputError(
            f"{file}: damaged (its checksum does not match); restore it from a backup, or move "
            "it out of the store and import its source again"
        )
    return content
