"""A comparison for the terminal: the answer, the worst rows first, and what changed."""

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.verdicts import Verdict
from shakedown.postprocess.render import wording
from shakedown.terminal import plain, print_table

_STYLES = {
    **{verdict: "bold red" for verdict in Verdict if verdict.fails},
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.IMPROVED: "green",
}


def show(comparison: Comparison, console: Console, show_all: bool = False) -> None:
    console.print(plain(wording.answer(comparison), "bold"))
    for section in wording.sections(comparison, show_all):
        console.print()
        console.print(plain(section.title))
        _show_section(section, console)
    console.print(plain(wording.legend(comparison), "dim"))
    for candidate in comparison.candidates:
        console.print()
        console.print(plain(wording.changes_heading(comparison, candidate)))
        for line in wording.change_lines(comparison, candidate, show_all):
            console.print(Padding(plain(line), (0, 0, 0, 2), expand=False))


def _show_section(section: wording.Section, console: Console) -> None:
    notes = dict.fromkeys(row.note for row in section.rows if row.note)
    marks = {note: f"[{number}]" for number, note in enumerate(notes, 1)}
    rows: list[list[str | Text]] = [
        [plain(cells[0], _STYLES.get(row.verdict, "")), *cells[1:], marks.get(row.note, "")]
        for row, cells in zip(section.rows, section.cells, strict=True)
    ]
    if rows:
        print_table(
            console,
            [*wording.HEADINGS, ""],
            rows,
            wrapped={"test", "metric"},
            right={"nodes", "before", "after", "ratio", "n"},
        )
    for note, mark in marks.items():
        console.print(plain(f"{mark} {note}"))
    if section.folded:
        console.print(plain(f"Not shown: {section.folded} (see --all)."))
