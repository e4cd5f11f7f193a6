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
    remarks = dict.fromkeys(text for row in section.rows for text in wording.remarks(row))
    marks = {text: str(number) for number, text in enumerate(remarks, 1)}
    rows: list[list[str | Text]] = []
    for row, (verdict, *cells) in zip(section.rows, section.cells, strict=True):
        own = ",".join(sorted(map(marks.__getitem__, wording.remarks(row)), key=int))
        rows.append([plain(verdict, _STYLES.get(row.verdict, "")), *cells, own and f"[{own}]"])
    if rows:
        print_table(
            console,
            [*wording.HEADINGS, ""],
            rows,
            wrapped={"test", "metric"},
            right={"nodes", "before", "after", "ratio", "n"},
        )
    for note, mark in marks.items():
        console.print(plain(f"[{mark}] {note}"))
    if section.folded:
        console.print(plain(f"Not shown: {section.folded} (see --all)."))
