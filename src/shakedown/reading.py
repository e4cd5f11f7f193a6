"""What a parser makes of one execution's output, and the tools that parsers share."""

import math
import re
from dataclasses import dataclass
from typing import Literal

#: Any spelling of a number, with Fortran's `D` exponent and those that are not finite.
NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?|(?i:nan|inf(?:inity)?))"


class BadOutput(Exception):
    """The output shows a failure, or lacks what a finished execution prints."""


@dataclass(frozen=True)
class Figure:
    """A figure of merit or, where `better` is `match`, an answer to check."""

    name: str
    value: float
    unit: str = ""
    better: Literal["higher", "lower", "match"] = "match"

    def __post_init__(self) -> None:
        if not math.isfinite(self.value):
            raise BadOutput(f"{self.name} is {self.value}")


@dataclass(frozen=True)
class Reading:
    figures: list[Figure]
    #: The code's version, where the output states it.
    version: str = ""


def number(text: str) -> float:
    return float(text.lower().replace("d", "e"))


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def slug(words: str) -> str:
    """`File creation` as `file_creation`."""
    return "_".join(re.findall(r"[a-z0-9]+", words.lower()))


def last(pattern: str, text: str) -> re.Match[str] | None:
    """The last match; `^` and `$` match at every line."""
    matches = list(re.finditer(pattern, text, re.MULTILINE))
    return matches[-1] if matches else None


def require(pattern: str, text: str, what: str) -> re.Match[str]:
    """The last match, which a finished execution must have."""
    if match := last(pattern, text):
        return match
    raise BadOutput(f"no {what} in the output")


def refuse(pattern: str, text: str) -> None:
    """Fail with the code's own words if it reports an error."""
    if match := re.search(pattern, text, re.MULTILINE):
        raise BadOutput(" ".join(match[0].split())[:200])
