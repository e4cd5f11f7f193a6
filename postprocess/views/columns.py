"""The types of column that several views share."""

import math
from collections.abc import Callable
from typing import Any

from shakedown.postprocess.views.view import Column, Kind
from shakedown.text import four_digits

NOTES = Column("note", Kind.NOTES, "; ".join)


def ratio_text(value: float | None, decimals: int = 3) -> str:
    if value is None:
        return ""
    return f"{value:.{decimals}f}" if value < 10 else f"{value:.3g}"


def rate_text(percent: float) -> str:
    """Rounded down: one failure in a million is not 100%."""
    return f"{math.floor(100 * percent) / 100:g}%"


def text(heading: str) -> Column:
    return Column(heading, Kind.TEXT)


def word(heading: str) -> Column:
    return Column(heading, Kind.WORD)


def status(heading: str) -> Column:
    return Column(heading, Kind.STATUS)


def number(heading: str, format: Callable[[Any], str] = "{:,}".format) -> Column:
    return Column(heading, Kind.NUMBER, format)


def measurement(heading: str) -> Column:
    return number(heading, four_digits)


def ratio(heading: str = "ratio") -> Column:
    return number(heading, ratio_text)


def interval(alpha: float, decimals: int = 2) -> Column:
    """A confidence interval. A cell is its two ends, of which the upper may be unbounded."""

    def format(ends: tuple[float | None, float | None]) -> str:
        low, high = (ratio_text(end, decimals) for end in ends)
        return low and f"{low}-{high or 'inf'}"

    return number(f"{100 * (1 - alpha):g}% CI", format)


SERIES = (Column("test"), number("nodes"), Column("metric"))
