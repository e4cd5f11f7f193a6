"""The nodes of an allocation whose fingerprint is not that of the rest."""

from dataclasses import dataclass

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet

from shakedown.allocation import Allocation, NodeState


@dataclass(frozen=True)
class Difference:
    """Its fields are JSON keys: never rename one."""

    nodelist: str
    key: str
    value: str | None
    #: What the largest group of like nodes has.
    others: str | None


def differences(allocations: list[Allocation]) -> list[Difference]:
    nodes: dict[tuple[str, str | None, str | None], list[str]] = {}
    for record in allocations:
        for label in dict.fromkeys(state.label for state in record.states):
            usual, *odd = sorted((s for s in record.states if s.label == label), key=_rank)
            for state in odd:
                for key in sorted(usual.facts.keys() | state.facts.keys()):
                    if (value := state.facts.get(key)) != (others := usual.facts.get(key)):
                        nodes.setdefault((key, value, others), []).append(state.nodelist)
    return [Difference(str(_set(",".join(names))), *what) for what, names in nodes.items()]


def _set(nodelist: str) -> NodeSet:
    return NodeSet(nodelist.strip(",") or None, resolver=RESOLVER_NOGROUP)


def _rank(state: NodeState) -> tuple[int, str]:
    return -len(_set(state.nodelist)), state.nodelist
