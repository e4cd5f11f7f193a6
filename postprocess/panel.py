"""A titled table of text, which the terminal, Markdown and the report each show in their way."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console

from shakedown.terminal import plain, print_table
from shakedown.text import count


@dataclass(frozen=True)
class Panel:
    title: str
    headings: Sequence[str] = ()
    rows: Sequence[list[str]] = ()
    #: How many of the first columns hold names; the rest hold figures.
    name_columns: int = 0
    footnote: str = ""
    #: Later columns that hold words.
    prose: Sequence[str] = ()

    @property
    def words(self) -> set[str]:
        """The columns that are set to the left, and may wrap."""
        return {*self.headings[: self.name_columns], *self.prose} - {"nodes"}

    @property
    def filled(self) -> list[int]:
        """The columns that some row has something in."""
        return [i for i in range(len(self.headings)) if any(row[i] for row in self.rows)]

    def show(self, console: Console) -> None:
        console.print()
        console.print(plain(self.title))
        if self.rows:
            figures = set(self.headings) - self.words
            print_table(console, self.headings, self.rows, wrapped=self.words, right=figures)
        if self.footnote:
            console.print(plain(self.footnote, "dim"))


def left_out(number: int, noun: str) -> str:
    return f" Not shown: {count(number, noun)} (see --all)." if number > 0 else ""
