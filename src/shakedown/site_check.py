"""A site's own code as a check (docs/own-code.md). The names in `__all__` are public."""

import re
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
    #: Whether each rank must print a match for `right`.
    every_rank: ClassVar[bool] = False
    #: The figures of merit by name; if empty, the wall time of the launch. None is pass or fail.
    metrics: ClassVar[Mapping[str, Metric] | None] = {}

    def _experiment(self) -> Experiment:
        _validate(self)
        return _SiteCommand(self)


def _validate(check: SiteCheck) -> None:
    name, metrics = type(check).__name__, check.metrics
    for attribute in ("code", "command", "right"):
        if not getattr(check, attribute, ""):
            raise ValueError(f"{name} needs `{attribute}`")
    try:
        re.compile(check.right)
    except (re.error, TypeError) as error:
        raise ValueError(f"{name}: `right` is not a regular expression: {error}") from error
    if not isinstance(check.every_rank, bool):
        raise ValueError(f"{name}: `every_rank` is {check.every_rank!r}; write True or False")
    is_by_name = isinstance(metrics, Mapping) and all(
        isinstance(key, str) and isinstance(metric, Metric) for key, metric in metrics.items()
    )
    if not (is_by_name or metrics is None):
        raise ValueError(
            f"{name}: `metrics` is {metrics!r}; write a dictionary with a Metric for each name, "
            "or None for a check that only passes or fails"
        )


class _SiteCommand(Experiment):
    """Apart from the check, so that none of its names can clash with a site's parameter."""

    def __init__(self, check: SiteCheck) -> None:
        self._check = check
        executable, *self._words = shlex.split(check.command)
        self.software = Program(
            [executable],
            is_found_in_job=not check.is_local(),
            has_staged_files=bool(check.sourcesdir),
        )
        self.figures = () if check.metrics or check.metrics is None else ("elapsed",)
        self.patterns = Patterns(check.right, dict(check.metrics or {}), check.every_rank)

    @property
    def context(self) -> Context:
        return self._check._context

    def arguments(self, layout: Layout) -> list[str]:
        words = self._words
        for name in ("ranks", "nodes", "ranks_per_node"):
            words = [word.replace(f"{{{name}}}", str(getattr(layout, name))) for word in words]
        return words
