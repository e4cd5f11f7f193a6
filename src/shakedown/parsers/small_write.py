"""The `small-write` probe: each block that `dd` copies is one write to a file."""

from shakedown.parsers._dd import parse_dd
from shakedown.parsers._reading import Reading


def parse(text: str) -> Reading:
    return parse_dd(text, calls_per_block=1, unit="writes/s")
