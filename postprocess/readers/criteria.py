"""The criteria file (docs/acceptance.md). Its keys are a stored format: only add to them."""

import math
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from shakedown.errors import InputError
from shakedown.postprocess.model.criteria import SELECTORS, VERSION, Criterion
from shakedown.text import some

_LARGEST_FILE = 64 * 2**20


def _number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError("is not a number; write it as 1234.5, with any unit under `unit`")


def _percent(text: str) -> float:
    if not text.endswith("%") or _number(text[:-1]) < 0:
        raise ValueError("is not a percentage; write it as 5%")
    return _number(text[:-1])


def _rate(text: str) -> float:
    if _percent(text) > 100:
        raise ValueError("is over 100%; give 100% or less")
    return _percent(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < len(text.lstrip("0")) < 10:
        raise ValueError("is not a whole number from 1")
    return int(text)


def _distance(text: str) -> str:
    """It becomes a number once the reference is known."""
    if _number(text.removesuffix("%")) < 0:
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
    **dict.fromkeys(("min", "max", "reference"), _number),
    **dict.fromkeys(("below", "above"), _distance),
    **dict.fromkeys(("max_variation", "min_efficiency"), _percent),
    "min_pass_rate": _rate,
    "min_trials": _count,
    "statistic": _one_of("median", "mean", "best", "every"),
    "ideal": _one_of("linear", "constant"),
}


class _Mistake(Exception):
    def __init__(self, node: yaml.Node, message: str) -> None:
        super().__init__(f"{node.start_mark.line + 1}: {message}")


def read_criteria(file: Path) -> list[Criterion]:
    try:
        with file.open("rb") as stream:
            content = stream.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise InputError(f"{file}: is over {_LARGEST_FILE >> 20} MiB, which is the limit")
        # Only composed, never constructed: every value stays text, and keeps its line.
        root = yaml.compose(content, yaml.BaseLoader)
        if root is None:
            raise InputError(f"{file}: is empty; `shakedown references` writes one to start from")
        return _document(root, file)
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{file}:{line}: is not valid YAML ({error.problem}); indent with spaces, and quote "
            "text that has a colon in it or begins with * or %"
        ) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file}: is not a criteria file; save it as YAML, in UTF-8") from error
    except _Mistake as mistake:
        raise InputError(f"{file}:{mistake}") from None


def _document(root: yaml.Node, file: Path) -> list[Criterion]:
    entries = root.value if isinstance(root, yaml.MappingNode) else []
    # Before anything else, since a later version may have keys that this one does not know.
    for key, value in entries:
        if key.value == "version" and value.value != str(VERSION):
            raise _Mistake(
                value, f"this Shakedown reads version {VERSION}; upgrade it, or fix this"
            )
    listed = _mapping(root, ("version", "criteria")).get("criteria")
    if not isinstance(listed, yaml.SequenceNode) or not listed.value:
        raise _Mistake(listed or root, "`criteria` needs a list, each entry beginning with a dash")
    return [_criterion(node, file) for node in listed.value]


def _mapping(node: yaml.Node, known: Iterable[str]) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise _Mistake(node, f"expected `key: value` lines, with keys such as {some(known, 4)}")
    values = {}
    for key, value in node.value:
        name = key.value if isinstance(key, yaml.ScalarNode) else "?"
        if name not in known:
            close = get_close_matches(name, known, 1)
            advice = f"write {close[0]!r}" if close else f"the keys are {some(known, 30)}"
            raise _Mistake(key, f"there is no key {name!r}; {advice}")
        if name in values:
            raise _Mistake(key, f"{name!r} is given twice; begin a new criterion with a dash")
        values[name] = value
    return values


def _criterion(node: yaml.Node, file: Path) -> Criterion:
    given, nodes = {}, _mapping(node, _KEYS)
    for key, value in nodes.items():
        if not isinstance(value, yaml.ScalarNode):
            raise _Mistake(value, f"{key} takes one value; write a criterion for each")
        try:
            given[key] = _KEYS[key](value.value.strip())
        except ValueError as error:
            raise _Mistake(value, f"{key} {value.value!r} {error}") from None
    sides = [key for key in ("below", "above") if key in given]
    if ("reference" in given) != bool(sides):
        raise _Mistake(node, "a `reference` needs `below` or `above`, and they need it")
    if ("min_efficiency" in given) != ("ideal" in given):
        raise _Mistake(node, "`min_efficiency` goes with `ideal: linear` or `ideal: constant`")
    if not given.keys() - {*SELECTORS, "name", "unit", "learnt_from", "statistic"}:
        raise _Mistake(node, "this criterion asks for nothing; give it a limit, such as `min`")
    for key in sides:
        scale = abs(given["reference"]) / 100 if given[key].endswith("%") else 1
        given[key] = scale * float(given[key].removesuffix("%"))
    selectors = {key: given.pop(key) for key in SELECTORS if key in given}
    criterion = Criterion(str(file), node.start_mark.line + 1, selectors, **given)
    low, high = criterion.bounds
    if low is not None and high is not None and low > high:
        raise _Mistake(node, f"nothing can be at least {low:g} and at most {high:g}")
    return criterion
