"""The choices that a user makes about a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from shakedown.errors import InputError
from shakedown.postprocess.model.direction import infer_better
from shakedown.postprocess.model.margins import Margin, check_margin
from shakedown.text import some

METHODS = ("auto", "welch", "best")
_WAYS = ("higher", "lower")


@dataclass(frozen=True)
class Rules:
    method: str = "auto"
    margin_pct: float = 5
    alpha: float = 0.05
    #: From a metric's name or pattern to its direction; from `""`, for those that have none.
    better: Mapping[str, str] = field(default_factory=dict)
    strict: bool = False
    #: The run-to-run variation to allow for; None to measure it.
    drift_pct: float | None = None
    #: For some tests, in place of `margin_pct`.
    margins: Sequence[Margin] = ()

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"method {self.method!r} is not one of {some(METHODS)}")
        check_margin(self.margin_pct)
        if not 0 < self.alpha < 0.5:
            raise InputError(f"alpha is {self.alpha:g}; give one between 0 and 0.5, such as 0.05")
        if self.drift_pct is not None and not 0 <= self.drift_pct < 100:
            raise InputError(f"--drift is {self.drift_pct:g}%; give one from 0% to below 100%")
        for way in self.better.values():
            if way not in _WAYS:
                raise InputError(f"better is {way!r}; write METRIC=higher or METRIC=lower")

    @property
    def margin(self) -> float:
        return self.margin_pct / 100

    def check_metrics(self, metrics: list[str]) -> None:
        for pattern in filter(None, self.better):
            if not any(_matches(metric, pattern) for metric in metrics):
                known = some(filter(None, metrics))
                raise InputError(f"--better names {pattern!r}, but the metrics are: {known}")

    def direction(self, metric: str, unit: str, stated: list[str]) -> str:
        """What the user says, else what the source says, else what the unit and name imply."""
        for pattern, way in self.better.items():
            if pattern and _matches(metric, pattern):
                return way
        if len(stated) > 1:
            raise InputError(
                f"the sources disagree on which way {metric!r} is better; "
                f"say which with --better '{metric}=higher' or '{metric}=lower'"
            )
        return next(iter(stated), "") or infer_better(metric, unit) or self.better.get("", "")


def _matches(metric: str, pattern: str) -> bool:
    return metric == pattern or fnmatchcase(metric, pattern)
