"""A site's own code as a check (docs/own-code.md). The names in `__all__` are public."""

import shlex
from collections.abc import Mapping
from typing import ClassVar

from reframe.core.builtins import run_after

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import Layout
from shakedown.parsers._patterns import Metric, Patterns

__all__ = ["Metric", "SiteCheck"]


class SiteCheck(Benchmark):
    #: The program and its arguments, which may hold {ranks}, {nodes} and {ranks_per_node}.
    command: ClassVar[str]
    #: A regular expression that only the output of a right answer matches.
    right: ClassVar[str]
    #: The figures of merit by name; with none, the time from launch to exit.
    metrics: ClassVar[Mapping[str, Metric]] = {}

    @run_after("init")
    def describe(self) -> None:
        for name in ("code", "command", "right"):
            if not getattr(self, name, ""):
                raise ValueError(f"{type(self).__name__} needs `{name}`")
        self.programs = (shlex.split(self.command)[0],)
        self.figures = () if self.metrics else ("elapsed",)
        self.patterns = Patterns(self.right, dict(self.metrics))

    def arguments(self, layout: Layout) -> list[str]:
        words = shlex.split(self.command)[1:]
        for name in ("ranks", "nodes", "ranks_per_node"):
            words = [word.replace(f"{{{name}}}", str(getattr(layout, name))) for word in words]
        return words
