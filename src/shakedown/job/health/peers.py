"""Which nodes are peers, and how much of something they usually have."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from shakedown.job.inspection import Inspection
from shakedown.nodelists import expand

#: By node.
Facts = Mapping[str, Mapping[str, str]]


def amount(value: str) -> float:
    """251 for `251 GiB`, and 0 if it is absent. Of links, `4 x 200 Gb/sec`, their total rate."""
    if value == "unlimited":
        return math.inf
    numbers = re.match(r"([\d.]+)(?: x ([\d.]+))?", value)
    return float(numbers[1]) * float(numbers[2] or 1) if numbers else 0


def usual(values: Iterable[str]) -> str:
    """The commonest. Of two that are as common, the greater: a fault takes away."""
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], amount(value)))


def kinds(facts: Facts, inspection: Inspection) -> list[list[str]]:
    """Not by the model of GPU, which a node that has lost them all does not tell."""
    shapes = {node: nodelist for nodelist in inspection.kinds for node in expand(nodelist)}
    alike = defaultdict(list)
    for node, own in facts.items():
        alike[shapes.get(node), own.get("cpu.model"), own.get("hardware.model")].append(node)
    return list(alike.values())
