"""A comparison for a ticket or a merge request."""

import re

from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.render import wording
from shakedown.text import printable


def _escape(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|~$&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return text.replace("<", "&lt;")


def _line(cells: list[str]) -> str:
    return "| " + " | ".join(map(_escape, cells)) + " |"


def render(comparison: Comparison) -> str:
    """Every row is listed: a page, unlike a terminal, can be searched."""
    lines = [f"**{_escape(wording.answer(comparison))}**"]
    headings = [*wording.HEADINGS, "note"]
    for section in wording.sections(comparison, show_all=True):
        lines += ["", f"### {_escape(section.title)}", "", _line(headings)]
        lines.append("|" + "---|" * len(headings))
        rows = zip(section.rows, section.cells, strict=True)
        lines += [_line([*cells, row.note]) for row, cells in rows]
    lines += ["", wording.legend(comparison)]
    for candidate in comparison.candidates:
        lines += ["", _escape(wording.changes_heading(comparison, candidate))]
        if changes := wording.change_lines(comparison, candidate, show_all=True):
            lines += ["", *(f"- {_escape(change)}" for change in changes)]
    return "\n".join(lines) + "\n"
