"""What one allocation is going to do, saved in its stage folder before the job is submitted."""

import json
import secrets
import shlex
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from shakedown.files import write_atomically
from shakedown.harness.build import Build
from shakedown.parsers._patterns import Metric, Patterns

PLAN_FILE = "plan.json"
RECORD_FILE = "allocation.json"
TRIALS_FOLDER = "trials"
FINGERPRINTS_FOLDER = "fingerprints"


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(3)}"


@dataclass(frozen=True)
class Variant:
    """A patch set, and the words between launcher and program that switch it on."""

    label: str
    prefix: list[str]

    @property
    def command(self) -> str:
        return shlex.join(self.prefix)


@dataclass(frozen=True)
class Answer:
    """The right value of a figure, within an absolute tolerance."""

    value: float
    tolerance: float = 0


@dataclass(frozen=True)
class Execution:
    #: The trial's number, from 1; 0 is the warm-up.
    trial: int
    #: An index into the plan's variants. Labels are the user's text, so they name no folder.
    variant: int

    @property
    def folder(self) -> str:
        return f"{TRIALS_FOLDER}/{self.trial:02}-{self.variant}"


@dataclass(frozen=True)
class Needs:
    """What `shakedown stack` has to provide for a check."""

    stack: str = ""
    spack_env: str = ""
    spack_repos: list[str] = field(default_factory=list)
    specs: list[str] = field(default_factory=list)
    build: Build | None = None
    #: The commands that load the build's environment.
    setup: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    id: str
    run: str
    check: str
    code: str
    suites: list[str]
    system: str
    partition: str
    environ: str
    scale: str
    local: bool
    variants: list[Variant]
    trials: int
    first_trial: int
    #: Patterns for the figures to keep; empty for all that the parser finds.
    figures: list[str]
    #: In place of a parser, for a site's own code.
    patterns: Patterns | None
    test: str
    #: Why the job cannot run here; empty if it can.
    obstacle: str = ""
    #: 0 if there is no job even for a dry run.
    nodes: int = 0
    ranks: int = 0
    threads: int = 0
    #: The nodes that the job is held to; empty for any.
    nodelist: str = ""
    #: The nodes that it could have had, as far as the scheduler tells, and those that are down.
    usable_nodes: int = 0
    usable_nodelist: str = ""
    unusable_nodelist: str = ""
    trial_seconds: int = 0
    job_seconds: int = 0
    answers: dict[str, Answer] = field(default_factory=dict)
    #: For the fingerprint, beside what the nodes report.
    facts: dict[str, str] = field(default_factory=dict)
    #: The Spack lock file that describes the program.
    lock: str = ""
    needs: Needs = Needs()
    #: Something to tell the user about the size.
    remark: str = ""

    def executions(self) -> Iterator[Execution]:
        """A warm-up round, then one round a trial, each with every variant once.

        Every other round runs backwards, which cancels a steady drift, and the order rotates
        so that each variant takes each place equally often.
        """
        order = list(range(len(self.variants)))
        yield from (Execution(0, variant) for variant in order)
        for index in range(self.first_trial - 1, self.first_trial - 1 + self.trials):
            shift = index // 2 % len(order)
            rotated = order[shift:] + order[:shift]
            yield from (Execution(index + 1, v) for v in (rotated[::-1] if index % 2 else rotated))

    def save(self, stage: Path) -> None:
        write_atomically(stage / PLAN_FILE, json.dumps(asdict(self), indent=1).encode())

    @classmethod
    def load(cls, stage: Path) -> "Plan":
        fields = json.loads((stage / PLAN_FILE).read_bytes())
        fields["variants"] = [Variant(**variant) for variant in fields["variants"]]
        fields["answers"] = {name: Answer(**answer) for name, answer in fields["answers"].items()}
        if patterns := fields["patterns"]:
            metrics = {name: Metric(**metric) for name, metric in patterns["metrics"].items()}
            fields["patterns"] = Patterns(patterns["right"], metrics)
        needs = fields["needs"]
        fields["needs"] = Needs(**{**needs, "build": needs["build"] and Build(**needs["build"])})
        return cls(**fields)
