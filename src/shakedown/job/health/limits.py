"""Nodes whose ranks have lower resource limits than their peers', or than they had."""

from collections.abc import Iterable, Iterator, Mapping

from shakedown.job.health.answers import Fault
from shakedown.job.health.peers import Facts, amount, kinds, usual
from shakedown.job.inspection import Inspection, Stated

_KEYS = [f"limit.{name}" for name in ("locked_memory", "stack", "open_files", "address_space")]
#: A limit may be derived from the node's memory, which differs a little from boot to boot.
_OF_EXPECTED = 0.98


def faults(facts: Facts, inspection: Inspection) -> Iterator[Fault]:
    for nodes in kinds(facts, inspection):
        for key in _KEYS:
            earlier = [(s.value, s.source) for s in inspection.stated if s.key == key]
            of_peers = usual(facts[node].get(key, "") for node in nodes), "on its peers"
            for node in nodes:
                value = facts[node].get(key, "")
                for expected, source in [*earlier, of_peers]:
                    if amount(value) < _OF_EXPECTED * amount(expected):
                        yield {node}, f"{key} is {value or 'unknown'}, not {expected} as {source}"
                        break


def lowest(states: Iterable[Mapping[str, str]], source: str) -> list[Stated]:
    """What later runs are held to, given the facts of nodes that passed."""
    states = list(states)
    values = {key: [facts[key] for facts in states if key in facts] for key in _KEYS}
    return [Stated(key, min(own, key=amount), source) for key, own in values.items() if own]
