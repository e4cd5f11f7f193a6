"""Nodes with less memory, or fewer cores, GPUs or links, than their kind has."""

from collections import defaultdict
from collections.abc import Iterator

from shakedown.job.health.answers import Fault
from shakedown.job.health.peers import Facts, amount, kinds, usual
from shakedown.job.inspection import Inspection, Stated
from shakedown.nodelists import expand

MEMORY, CPUS, GPUS = "memory.size", "cpu.count", "gpu.count"
_KEYS = (MEMORY, CPUS, GPUS, "fabric.rate", "network.rate")
#: Of the memory that is installed, firmware and the kernel leave at least this much.
_OF_NOMINAL = 0.9
#: What they keep differs this little among peers. The loss of one DIMM in 48 is more.
_OF_PEERS = 0.99
#: Lost DIMMs take less than half.
_OTHER_BUILD = 0.55


def faults(facts: Facts, inspection: Inspection) -> Iterator[Fault]:
    stated = _by_node(facts, inspection.stated)
    for nodes in kinds(facts, inspection):
        for key in _KEYS:
            of_peers = usual(facts[node].get(key, "") for node in nodes)
            for node in nodes:
                value = facts[node].get(key, "")
                if expected := _unmet(key, amount(value), of_peers, stated[node, key]):
                    yield {node}, f"{key} is {value or 'none'}, not {expected}"


def _by_node(facts: Facts, statements: list[Stated]) -> dict[tuple[str, str], list[Stated]]:
    by_node = defaultdict(list)
    for stated in statements:
        for node in expand(stated.nodelist) if stated.nodelist else facts:
            by_node[node, stated.key].append(stated)
    return by_node


def _unmet(key: str, has: float, of_peers: str, statements: list[Stated]) -> str:
    """What the node should have, and who says so; empty if it has enough."""
    for stated in statements:
        # The fingerprint rounds memory to the GiB.
        least = _OF_NOMINAL * amount(stated.value) - 0.5 if key == MEMORY else amount(stated.value)
        if has < least:
            return f"{stated.value} as {stated.source}"
    least = amount(of_peers)
    if key == MEMORY:
        is_as_stated = any(amount(stated.value) >= _OF_NOMINAL * has for stated in statements)
        is_other_build = is_as_stated and has <= _OTHER_BUILD * least
        least = 0 if is_other_build else min(least - 1, _OF_PEERS * least)
    return f"{of_peers} as on its peers" if has < least else ""
