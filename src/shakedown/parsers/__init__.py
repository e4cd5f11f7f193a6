"""One module for each code, with a pure `parse(text) -> Reading` that raises `BadOutput`."""

from shakedown.parsers._registry import codes, parse, read_output

__all__ = ["codes", "parse", "read_output"]
