"""Which way a metric is better, and the ratio that follows from that."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shakedown import units

_RATE_UNIT = re.compile(r"[kmgtpe]?i?(flops?|iops|ops|bps|ups?|teps|fps|mips)")
_ENERGY_UNIT = re.compile(r"[kmguµ]?(j|wh)|(kilo|mega)?joules?")
#: Energy for an amount of matter is a simulation's answer, and no cost.
_MATTER = re.compile(r"k?mol(e|ecule)?s?|atoms?|particles?|k?g|k|c?m\^?[23]")
_HARM = re.compile(r"\b(error|failure|fault|miss|misse|retry|retrie|retransmit|drop|stall)s?\b")
_HIGHER = re.compile(
    r"\b(bandwidth|bw|throughput|rate|performance|efficiency|speedup|[kmgtp]?flops|iops|fom)\b"
)
_TIME_NAME = re.compile(r"(?i)(time|latency|elapsed|duration)$")
_LOWER = re.compile(r"\b((wall|run|cpu)?time|latency|lat|elapsed|duration|overhead|jitter)\b")


def performance_ratio(factor: ArrayLike, lower_is_better: ArrayLike) -> Any:
    """From a value over its baseline to performance over the baseline's, so above 1 is better."""
    factor = np.maximum(factor, 0)
    with np.errstate(divide="ignore"):
        return np.where(lower_is_better, 1 / factor, factor)


def _from_name(words: str) -> str:
    higher, lower = bool(_HIGHER.search(words)), bool(_LOWER.search(words))
    return "" if higher == lower else "higher" if higher else "lower"


def is_rate(metric: str, unit: str) -> bool:
    """Work done in a time, which a trial that did its work cannot report as zero."""
    top, *below = units.parts(unit.lower())
    per_time = any(map(units.seconds, below)) or bool(_RATE_UNIT.fullmatch(top))
    return per_time and infer_better(metric, unit) == "higher"


def is_time(metric: str, unit: str) -> bool:
    if is_rate(metric, unit):
        return False
    return units.is_duration(unit) if unit else bool(_TIME_NAME.search(metric))


@lru_cache(maxsize=4096)
def infer_better(metric: str, unit: str) -> str:
    """`higher`, `lower`, or empty: from the unit, else from the name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", metric)
    words = re.sub(r"[\W_]+", " ", spaced).lower()
    top, *below = units.parts(unit.lower())
    if _HARM.search(f"{words} {top}"):
        return "lower"
    time_above = units.seconds(top)
    time_below = next(filter(None, map(units.seconds, below)), None)
    if _ENERGY_UNIT.fullmatch(top) and not time_below:
        return "" if any(map(_MATTER.fullmatch, below)) else "lower"
    if time_above and time_below:
        # Simulated time is the shorter of the two, as in ns/day and hours/ns.
        by_size = (
            "" if time_above == time_below else "higher" if time_above < time_below else "lower"
        )
        return _from_name(words) or by_size
    if time_below or _RATE_UNIT.fullmatch(top):
        return "higher"
    return "lower" if time_above else _from_name(words)
