"""What a health check asks of its nodes, and what it holds their answers to."""

from dataclasses import dataclass, field

#: The name of the health checks' code, and of their suite.
HEALTH = "health"


@dataclass(frozen=True)
class Stated:
    """What the site, the scheduler or an earlier run says of a fact of the fingerprint."""

    key: str
    #: As the fingerprint would have it: `256 GiB`.
    value: str
    #: Completes "as ...": `the scheduler has it`.
    source: str
    #: The nodes that it is said of; empty for all.
    nodelist: str = ""


@dataclass(frozen=True)
class Inspection:
    #: Every node must answer each in turn. Some are then compared: see `job/health`.
    steps: list[str]
    #: What a failure is of, if the test's name does not say: `environment gnu`.
    subject: str = ""
    stated: list[Stated] = field(default_factory=list)
    #: Lists of the nodes that the scheduler describes alike.
    kinds: list[str] = field(default_factory=list)
    #: The type of the network file system on which the submitting host has the path, if it has.
    network_type: str = ""


@dataclass(frozen=True)
class HealthSpec:
    """What the runner asks of the health checks."""

    #: Whether they take every usable node, whatever the sizes of the other checks.
    every_node: bool = False
    #: By partition, the lowest limits of the last run in which they passed.
    limits: dict[str, list[Stated]] = field(default_factory=dict)
