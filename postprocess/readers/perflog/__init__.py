"""ReFrame's perflogs, of every generation and site (docs/sources.md).

A file is a series of sections, each with one layout: `layout` reads that from a header and
`headerless` from a line. A `section` gives its lines to `columnar`, and those that do not fit
to `repair`.
"""

import codecs
from collections.abc import Iterator

import numpy as np

from shakedown.postprocess.readers.gathering import Gathering
from shakedown.postprocess.readers.perflog import earliest, headerless
from shakedown.postprocess.readers.perflog.layout import Layout, from_header
from shakedown.postprocess.readers.perflog.section import Section
from shakedown.postprocess.readers.streams import Stream

_BEGINS_WITHIN_LINES = 20
#: Every header has one of these in it, and few rows do.
_HEADER_MARKS = (b"_value", b"job_completion_time")


def read(stream: Stream, gathering: Gathering) -> bool:
    head = _clean(stream.head.removeprefix(codecs.BOM_UTF8))
    for text in head.split(b"\n", _BEGINS_WITHIN_LINES)[:_BEGINS_WITHIN_LINES]:
        line = text.decode()
        if earliest.LINE.fullmatch(line):
            lines = (line for block in _blocks(stream) for line in block.decode().splitlines())
            earliest.read(lines, gathering)
            return True
        if layout := from_header(line) or headerless.from_line(line):
            _read_sections(stream, gathering, layout)
            return True
    return False


def _read_sections(stream: Stream, gathering: Gathering, first: Layout) -> None:
    section = Section(first, False, gathering)
    number = 1
    for block in _blocks(stream):
        done = 0
        for start, end, layout in [*_headers(block), (len(block), len(block), None)]:
            if content := block[done:start]:
                lines = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
                lines += not content.endswith(b"\n")
                section.read(content, number, lines)
                number += lines
            if layout:
                section.close()
                section = Section(layout, True, gathering)
                number += 1
            done = end
    section.close()


def _blocks(stream: Stream) -> Iterator[bytes]:
    for index, block in enumerate(stream.blocks()):
        yield _clean(block if index else block.removeprefix(codecs.BOM_UTF8))


def _clean(content: bytes) -> bytes:
    """Valid UTF-8, with one kind of line end."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content if content.isascii() else content.decode(errors="backslashreplace").encode()


def _headers(block: bytes) -> list[tuple[int, int, Layout | None]]:
    """Where each header begins and ends, and its layout."""
    found: dict[int, tuple[int, int, Layout | None]] = {}
    for mark in _HEADER_MARKS:
        end = 0
        while (at := block.find(mark, end)) >= 0:
            start = block.rfind(b"\n", 0, at) + 1
            end = block.find(b"\n", at) + 1 or len(block)
            if layout := from_header(block[start:end].rstrip(b"\n").decode()):
                found[start] = start, end, layout
    return [found[start] for start in sorted(found)]
