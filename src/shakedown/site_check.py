"""A site's own code as a check (docs/own-code.md). The names in `__all__` are public."""

import shlex
from collections.abc import Mapping
from typing import ClassVar

from shakedown.harness.check import Check
from shakedown.job.context import Context
from shakedown.job.experiment import Experiment
from shakedown.job.layout import Layout
from shakedown.parsers._patterns import Metric, Patterns
from shakedown.software.program import Program

__all__ = ["Metric", "SiteCheck"]


class SiteCheck(Check):
    #: The executable and its arguments, which may hold {ranks}, {nodes} and {ranks_per_node}.
    command: ClassVar[str]
    #: The sanity check: a regular expression that only the output of a correct run matches.
    right: ClassVar[str]
    #: The figures of merit by name; with none, the wall time of the launch.
    metrics: ClassVar[Mapping[str, Metric]] = {}

    def _experiment(self) -> Experiment:
        for name in ("code", "command", "right"):
            if not getattr(self, name, ""):
                raise ValueError(f"{type(self).__name__} needs `{name}`")
        return _SiteCommand(self)


class _SiteCommand(Experiment):
    """Apart from the check, so that none of its names can clash with a site's parameter."""

    def __init__(self, check: SiteCheck) -> None:
        self._check = check
        executable, *self._words = shlex.split(check.command)
        self.software = Program([executable])
        self.figures = () if check.metrics else ("elapsed",)
        self.patterns = Patterns(check.right, dict(check.metrics))

    @property
    def context(self) -> Context:
        return self._check._context

    def arguments(self, layout: Layout) -> list[str]:
        words = self._words
        for name in ("ranks", "nodes", "ranks_per_node"):
            words = [word.replace(f"{{{name}}}", str(getattr(layout, name))) for word in words]
        return words
