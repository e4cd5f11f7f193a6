"""Tables for the terminal, at most 100 columns wide, in which users' text stays text."""

import shutil
from collections.abc import Collection, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from shakedown.text import printable

WIDTH = 100
# Narrower than this, a table would have to cut its numbers: let the terminal wrap it instead.
_LEAST_WIDTH = 80


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit with status 1, which means a finding.
        raise BrokenPipeError


def open_console(stderr: bool = False) -> Console:
    console = _Console(stderr=stderr, highlight=False)
    columns = shutil.get_terminal_size().columns if console.is_terminal else WIDTH
    console.width = max(_LEAST_WIDTH, min(WIDTH, columns))
    return console


def plain(text: str, style: str = "") -> Text:
    """Text that is read neither as Rich's markup nor as the terminal's escapes."""
    return Text(printable(text), style)


def print_table(
    console: Console,
    headings: Sequence[str],
    rows: Sequence[Sequence[str | Text]],
    wrapped: Collection[str] = (),
    right: Collection[str] = (),
) -> None:
    """Only the `wrapped` columns give way when room is short. Empty columns are left out."""
    used = [i for i in range(len(headings)) if any(row[i] for row in rows)]
    widths = [max(len(headings[i]), *(len(row[i]) for row in rows)) for i in used]
    gap = 2 if sum(widths) + 2 * (len(used) - 1) <= console.width else 1
    table = Table(box=None, pad_edge=False, padding=(0, gap, 0, 0), header_style="bold")
    for heading in (headings[i] for i in used):
        table.add_column(
            plain(heading),
            justify="right" if heading in right else "left",
            no_wrap=heading not in wrapped,
            overflow="fold",
        )
    for row in rows:
        cells = (row[i] for i in used)
        table.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in cells))
    console.print(table)
