"""CSV in which text stays text: a spreadsheet must not run a test's name as a formula."""

import re

import pandas as pd

from shakedown.postprocess.times import UTC_FORMAT

# Apostrophes already in front count too, so that taking one off restores the text exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def to_csv(frame: pd.DataFrame) -> str:
    text = [name for name in frame if frame[name].dtype.kind in "OUT"]
    guarded = frame.assign(**{str(name): frame[name].map(guard) for name in text})
    return guarded.to_csv(index=False, lineterminator="\n", date_format=UTC_FORMAT)
