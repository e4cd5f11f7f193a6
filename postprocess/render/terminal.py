"""A comparison for the terminal: the answer, the worst rows first, and what changed."""

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.verdicts import Verdict
from shakedown.postprocess.render import panels, wording
from shakedown.terminal import plain, print_table

_STYLES = {
    **{verdict: "bold red" for verdict in Verdict if verdict.fails},
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.IMPROVED: "green",
}


def show(comparison: Comparison, console: Console, show_all: bool, spread: bool) -> None:
    console.print(plain(wording.answer(comparison), "bold"))
    for panel in panels.side_by_side(comparison, show_all):
        panel.show(console)
    for section in wording.sections(comparison, show_all):
        console.print()
        console.print(plain(section.title))
        _show_section(section, console)
        if spread:
            panels.spread(comparison, section).show(console)
    for line in (wording.legend(comparison), *wording.drift_lines(comparison)):
        console.print(plain(line, "dim"))
    for panel in panels.whole(comparison, show_all):
        panel.show(console)
    for candidate in comparison.candidates:
        console.print()
        console.print(plain(wording.changes_heading(comparison, candidate)))
        for line in wording.change_lines(comparison, candidate, show_all):
            console.print(Padding(plain(line), (0, 0, 0, 2), expand=False))


def _show_section(section: wording.Section, console: Console) -> None:
    marks, notes = wording.numbered_remarks(section.rows)
    rows: list[list[str | Text]] = [
        [plain(verdict, _STYLES.get(row.verdict, "")), *cells, mark]
        for row, (verdict, *cells), mark in zip(section.rows, section.cells, marks, strict=True)
    ]
    if rows:
        print_table(
            console,
            [*wording.HEADINGS, ""],
            rows,
            wrapped={"test", "metric"},
            right={"nodes", "before", "after", "ratio", "n"},
        )
    for note in notes:
        console.print(plain(note))
    if section.folded:
        console.print(plain(f"Not shown: {section.folded} (see --all)."))
