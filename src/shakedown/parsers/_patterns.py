"""Reading a site's own code by the patterns that its check gives."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from shakedown.errors import BadOutput
from shakedown.parsers._reading import Reading, is_number, number, require
from shakedown.record import Figure
from shakedown.serialization import stored_as


@dataclass(frozen=True)
class Metric:
    """A figure of merit: the group in the last match of a regular expression."""

    pattern: str
    unit: str
    better: Literal["higher", "lower"]

    def __post_init__(self) -> None:
        if re.compile(self.pattern).groups != 1:
            raise ValueError(f"{self.pattern!r} needs exactly one group, around the number")
        if self.better not in ("higher", "lower"):
            raise ValueError(f"better is {self.better!r}; write 'higher' or 'lower'")


@dataclass(frozen=True)
class Patterns:
    sanity: Annotated[str, stored_as("right")]
    metrics: dict[str, Metric]
    #: Whether each rank's own output must pass the sanity check, in place of the whole output.
    every_rank: bool = False

    def parse(self, text: str) -> Reading:
        if not self.every_rank:
            require(self.sanity, text, f"match for {self.sanity!r}")
        figures = []
        for name, metric in self.metrics.items():
            cell = require(metric.pattern, text, name)[1] or ""
            if not is_number(cell.strip()):
                raise BadOutput(f"{name} is {cell!r}, which is not a number")
            figures.append(Figure(name, number(cell), metric.unit, metric.better))
        return Reading(figures)
