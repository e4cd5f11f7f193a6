"""A comparison in each of its formats."""

import sys

from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.render import data, junit, markdown, terminal
from shakedown.terminal import open_console

_AS_DATA = {"json": data.to_json, "csv": data.to_csv, "junit": junit.render}


def show(
    comparison: Comparison, output_format: str, show_all: bool = False, spread: bool = False
) -> None:
    """Print it on standard output."""
    if output_format == "table":
        terminal.show(comparison, open_console(), show_all, spread)
    elif output_format == "markdown":
        sys.stdout.write(markdown.render(comparison, spread))
    else:
        sys.stdout.write(_AS_DATA[output_format](comparison))
