"""A comparison for a ticket or a merge request."""

import re
from collections.abc import Sequence

from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.panel import Panel
from shakedown.postprocess.render import panels, wording
from shakedown.text import printable


def _escape(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|~$&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return text.replace("<", "&lt;")


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(_escape, cells)) + " |"


def _table(title: str, headings: Sequence[str], rows: Sequence[list[str]]) -> list[str]:
    if not rows:
        return ["", _escape(title)]
    head = ["", f"### {_escape(title)}", "", _line(headings), "|" + "---|" * len(headings)]
    return head + list(map(_line, rows))


def _panel(panel: Panel) -> list[str]:
    footnote = ["", _escape(panel.footnote)] if panel.footnote else []
    return _table(panel.title, panel.headings, panel.rows) + footnote


def render(comparison: Comparison, spread: bool) -> str:
    """Every row is listed: a page, unlike a terminal, can be searched."""
    lines = [f"**{_escape(wording.answer(comparison))}**"]
    for panel in panels.side_by_side(comparison, show_all=True):
        lines += _panel(panel)
    for section in wording.sections(comparison, show_all=True):
        notes = (". ".join(wording.remarks(row)) for row in section.rows)
        rows = [[*cells, note] for cells, note in zip(section.cells, notes, strict=True)]
        lines += _table(section.title, [*wording.HEADINGS, "note"], rows)
        lines += _panel(panels.spread(comparison, section)) if spread else []
    lines += ["", wording.legend(comparison), *wording.drift_lines(comparison)]
    for panel in panels.whole(comparison, show_all=True):
        lines += _panel(panel)
    for candidate in comparison.candidates:
        lines += ["", _escape(wording.changes_heading(comparison, candidate))]
        if changes := wording.change_lines(comparison, candidate, show_all=True):
            lines += ["", *(f"- {_escape(change)}" for change in changes)]
    return "\n".join(lines) + "\n"
