"""The `syscall` probe: each block that `dd` copies is one read and one write."""

from shakedown.parsers._dd import parse_dd
from shakedown.parsers._reading import Reading


def parse(text: str) -> Reading:
    return parse_dd(text, calls_per_block=2, unit="calls/s")
