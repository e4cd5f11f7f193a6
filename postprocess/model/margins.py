"""Margins for some tests, in place of the general one."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.errors import InputError
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.criteria import SELECTORS
from shakedown.postprocess.model.selection import matches
from shakedown.postprocess.stats.arrays import Values
from shakedown.testname import base_name
from shakedown.text import some

log = logging.getLogger(__name__)

#: Of the margins file.
VERSION = 1


def check_margin(pct: float) -> None:
    if not 0 < pct < 100:
        raise InputError(f"the margin is {pct:g}%; give one between 0% and 100%")


@dataclass(frozen=True)
class Margin:
    pct: float
    #: It applies to a series that matches all the patterns, by column, of any of these.
    selections: Sequence[Mapping[str, str]]
    #: As the user typed it; empty if it is from a file, which may also name other tests.
    pattern: str = ""

    def __post_init__(self) -> None:
        check_margin(self.pct)

    @classmethod
    def of_pattern(cls, pattern: str, pct: float) -> "Margin":
        """A test or a code, perhaps with `:METRIC`."""
        name, colon, metric = pattern.rpartition(":")
        readings = [(pattern, "*"), (name or "*", metric)] if colon else [(pattern, "*")]
        selections = [{key: n, "metric": m} for n, m in readings for key in ("test", "code")]
        return cls(pct, selections, pattern)


def margins_of(series: pd.DataFrame, margins: Sequence[Margin], default_pct: float) -> Values:
    """Each series' margin, in per cent. Of several that apply, the last counts."""
    percents = np.full(len(series), float(default_pct))
    for margin, rows in zip(margins, _selected(series, margins), strict=False):
        percents[rows] = margin.pct
    return percents


def require_matches(table: pd.DataFrame, margins: Sequence[Margin]) -> None:
    """A file may serve several suites, so its entries that match nothing only get a warning."""
    if not margins:
        return
    series = table.iloc[categories.number_groups(table, SELECTORS)[1]]
    matched = zip(margins, _selected(series, margins), strict=True)
    unused = [margin for margin, rows in matched if not rows]
    if typed := [margin.pattern for margin in unused if margin.pattern]:
        tests = some(dict.fromkeys(map(base_name, series["test"])))
        raise InputError(
            f"--margin names {typed[0]!r}, which is no test, code or TEST:METRIC; "
            f"the tests are: {tests}"
        )
    if unused:
        entries = (" ".join(margin.selections[0].values()) for margin in unused)
        log.warning("in the margins file, these match no series: %s", some(entries, 4))


def _selected(series: pd.DataFrame, margins: Sequence[Margin]) -> Iterator[list[int]]:
    if not margins:
        return
    cells = {key: series[key].astype("string").fillna("").tolist() for key in SELECTORS}
    # A learnt file has an entry for each series, so a plain name is looked up.
    by_name = defaultdict(list)
    for row, test in enumerate(cells["test"]):
        for name in {test, base_name(test)}:
            by_name[name].append(row)
    for margin in margins:
        yield [
            row
            for selection in margin.selections
            for row in by_name.get(selection.get("test", "*"), range(len(series)))
            if all(matches(key, cells[key][row], pattern) for key, pattern in selection.items())
        ]
