"""One of a site's acceptance criteria (docs/acceptance.md)."""

from dataclasses import dataclass, field

from shakedown.postprocess.model.table import PLACE

#: Of the criteria file.
VERSION = 1
SELECTORS = (*PLACE, "code", "test", "nodes", "metric")


@dataclass(frozen=True)
class Criterion:
    #: Where it stands, for messages.
    file: str
    line: int
    selectors: dict[str, str] = field(default_factory=dict)
    name: str = ""
    unit: str = ""
    min: float | None = None
    max: float | None = None
    reference: float | None = None
    #: How far from the reference the figure may lie, in its unit.
    below: float | None = None
    above: float | None = None
    statistic: str = "median"
    #: These three are percentages.
    max_variation: float | None = None
    min_pass_rate: float = 100
    min_efficiency: float | None = None
    ideal: str = ""
    min_trials: int = 1
    learnt_from: str = ""

    @property
    def title(self) -> str:
        return self.name or " ".join(f"{key}={value}" for key, value in self.selectors.items())

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        floors, ceilings = [self.min], [self.max]
        if self.reference is not None:
            floors.append(None if self.below is None else self.reference - self.below)
            ceilings.append(None if self.above is None else self.reference + self.above)
        return (
            max((bound for bound in floors if bound is not None), default=None),
            min((bound for bound in ceilings if bound is not None), default=None),
        )
