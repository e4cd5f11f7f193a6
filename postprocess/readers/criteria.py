"""The criteria file (docs/acceptance.md). Its keys are a stored format: only add to them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from shakedown.postprocess.model.criteria import SELECTORS, VERSION, Criterion
from shakedown.postprocess.readers.yaml_lists import (
    Mistake,
    number,
    percent,
    read_entries,
    values_of,
)
from shakedown.text import some


def _rate(text: str) -> float:
    if percent(text) > 100:
        raise ValueError("is over 100%; give 100% or less")
    return percent(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < len(text.lstrip("0")) < 10:
        raise ValueError("is not a whole number from 1")
    return int(text)


def _distance(text: str) -> str:
    """It becomes a number once the reference is known."""
    if number(text.removesuffix("%")) < 0:
        raise ValueError("is negative; give the distance from the reference, as 10% or 0.5")
    return text


def _one_of(*choices: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if text not in choices:
            raise ValueError(f"is not one of {some(choices)}")
        return text

    return check


_KEYS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys((*SELECTORS, "name", "unit", "learnt_from"), str),
    **dict.fromkeys(("min", "max", "reference"), number),
    **dict.fromkeys(("below", "above"), _distance),
    **dict.fromkeys(("max_variation", "min_efficiency"), percent),
    "min_pass_rate": _rate,
    "min_trials": _count,
    "statistic": _one_of("median", "mean", "best", "every"),
    "ideal": _one_of("linear", "constant"),
}


def read_criteria(file: Path) -> list[Criterion]:
    return read_entries(file, "criteria", VERSION, lambda node: _criterion(node, file))


def _criterion(node: yaml.Node, file: Path) -> Criterion:
    given = values_of(node, _KEYS)
    sides = [key for key in ("below", "above") if key in given]
    if ("reference" in given) != bool(sides):
        raise Mistake(node, "a `reference` needs `below` or `above`, and they need it")
    if ("min_efficiency" in given) != ("ideal" in given):
        raise Mistake(node, "`min_efficiency` goes with `ideal: linear` or `ideal: constant`")
    if not given.keys() - {*SELECTORS, "name", "unit", "learnt_from", "statistic"}:
        raise Mistake(node, "this criterion asks for nothing; give it a limit, such as `min`")
    for key in sides:
        scale = abs(given["reference"]) / 100 if given[key].endswith("%") else 1
        given[key] = scale * float(given[key].removesuffix("%"))
    selectors = {key: given.pop(key) for key in SELECTORS if key in given}
    criterion = Criterion(str(file), node.start_mark.line + 1, selectors, **given)
    low, high = criterion.bounds
    if low is not None and high is not None and low > high:
        raise Mistake(node, f"nothing can be at least {low:g} and at most {high:g}")
    return criterion
