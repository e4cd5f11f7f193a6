"""What the runner asks of the checks. It travels in a file, so no text in it needs escaping."""

import json
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from shakedown.harness.plan import Variant, new_run_id


@dataclass(frozen=True)
class Admission:
    """What the scheduler is told about where, and at whose cost, jobs run."""

    account: str = ""
    queue: str = ""
    reservation: str = ""
    nodelist: str = ""


@dataclass(frozen=True)
class Wanted:
    """One allocation, named exactly: a repeat of an earlier one, or the rest of it."""

    partition: str
    environ: str
    test: str
    nodes: int
    trials: int
    first_trial: int = 1
    #: The nodes that it must run on; empty for any.
    nodelist: str = ""

    @property
    def key(self) -> tuple[str, str, str, int]:
        return self.partition, self.environ, self.test, self.nodes

    @property
    def settings(self) -> dict[str, str]:
        return {k: v for k, _, v in (part.partition("=") for part in self.test.split(" %")[1:])}


@dataclass(frozen=True)
class Order:
    run: str = field(default_factory=new_run_id)
    variants: list[Variant] = field(default_factory=lambda: [Variant("", [])])
    #: `small` or `production`; empty for the partition's own.
    setting: str = ""
    admission: Admission = Admission()
    #: Whether the user chose the programming environments.
    every_environ: bool = False
    #: Whether a dry run asks the scheduler for the usable nodes, as the real run will.
    counts_usable_nodes: bool = False
    #: If given, these and nothing else.
    wanted: list[Wanted] | None = None

    def wanted_of(self, check: str) -> list[Wanted]:
        return [job for job in self.wanted or [] if f"{job.test} %".startswith(f"{check} %")]

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Order":
        fields["variants"] = [Variant(**variant) for variant in fields["variants"]]
        fields["admission"] = Admission(**fields["admission"])
        if fields["wanted"] is not None:
            fields["wanted"] = [Wanted(**job) for job in fields["wanted"]]
        return cls(**fields)


@cache
def read_order(path: str) -> Order:
    """Under plain ReFrame there is no file, and one invocation is one run."""
    return Order.from_fields(json.loads(Path(path).read_text())) if path else Order()
