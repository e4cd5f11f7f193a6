"""Sizes, and how a job's ranks lie on its nodes."""

import re
from dataclasses import dataclass
from fractions import Fraction

from shakedown.errors import InputError
from shakedown.text import count


class CannotRun(Exception):
    """The check cannot run here or at this size; the message says why."""


@dataclass(frozen=True)
class Scale:
    """A number of nodes, or a share of the partition."""

    text: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9]+|[0-9]*\.?[0-9]+%", self.text) or not self._in_range():
            raise InputError(
                f"{self.text!r} is not a size; give a number of nodes from 1, "
                "or a share up to 100%, as in --scale 1,2,10%"
            )

    def _in_range(self) -> bool:
        return self._amount > 0 and (not self._is_share or self._amount <= 100)

    @property
    def _is_share(self) -> bool:
        return self.text.endswith("%")

    @property
    def _amount(self) -> Fraction:
        return Fraction(self.text.removesuffix("%"))

    def nodes(self, partition: str, usable: int | None) -> int:
        """The node count on a partition with so many usable nodes, if that is known."""
        if self._is_share:
            if usable is None:
                raise CannotRun(
                    f"{partition} has no known node count for --scale {self.text}; "
                    "set extras['shakedown']['nodes'] in its configuration"
                )
            wanted = max(1, int(usable * self._amount / 100))
        else:
            wanted = int(self._amount)
        if usable is not None and wanted > usable:
            have = count(usable, "usable node")
            raise CannotRun(f"{partition} has {have}; --scale {self.text} asks for more")
        return wanted


@dataclass(frozen=True)
class Layout:
    nodes: int
    ranks_per_node: int

    @property
    def ranks(self) -> int:
        return self.nodes * self.ranks_per_node

    def grid(self) -> tuple[int, int, int]:
        """The ranks as a three-dimensional grid, as near to a cube as their number allows."""
        divisors = [d for d in range(1, int(self.ranks**0.5) + 1) if self.ranks % d == 0]
        grids = (
            (self.ranks // (y * z), y, z)
            for y in divisors
            for z in divisors
            if self.ranks % (y * z) == 0 and z <= y <= self.ranks // (y * z)
        )
        return min(grids, key=sum)
