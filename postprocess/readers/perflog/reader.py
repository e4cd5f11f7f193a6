"""Recognising a perflog, and dividing it into sections at its headers."""

import re
from collections.abc import Iterator

import numpy as np

from shakedown.postprocess.readers.collector import Collector
from shakedown.postprocess.readers.perflog import earliest, headerless
from shakedown.postprocess.readers.perflog.layout import LogLayout, from_header
from shakedown.postprocess.readers.perflog.section import Section
from shakedown.postprocess.readers.streams import Stream

_BEGINS_WITHIN_LINES = 20
#: Every header has one of these in it, and few rows do.
_HEADER_MARKS = (b"_value", b"job_completion_time")


def read(stream: Stream, collector: Collector) -> bool:
    first_lines = re.split(r"\r\n?|\n", stream.head_text, maxsplit=_BEGINS_WITHIN_LINES)
    for line in first_lines[:_BEGINS_WITHIN_LINES]:
        if earliest.LINE.fullmatch(line):
            lines = (line for block in _blocks(stream) for line in block.decode().splitlines())
            earliest.read(lines, collector)
            return True
        if layout := from_header(line) or headerless.from_line(line):
            _read_sections(stream, collector, layout)
            return True
    return False


def _read_sections(stream: Stream, collector: Collector, first: LogLayout) -> None:
    section = Section(first, False, collector)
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
                section = Section(layout, True, collector)
                number += 1
            done = end
    section.close()


def _blocks(stream: Stream) -> Iterator[bytes]:
    """With one kind of line end."""
    for block in stream.blocks():
        yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _headers(block: bytes) -> list[tuple[int, int, LogLayout | None]]:
    """Where each header begins and ends, and its layout."""
    headers: dict[int, tuple[int, int, LogLayout | None]] = {}
    for mark in _HEADER_MARKS:
        end = 0
        while (at := block.find(mark, end)) >= 0:
            start = block.rfind(b"\n", 0, at) + 1
            end = block.find(b"\n", at) + 1 or len(block)
            if layout := from_header(block[start:end].rstrip(b"\n").decode()):
                headers[start] = start, end, layout
    return [headers[start] for start in sorted(headers)]
