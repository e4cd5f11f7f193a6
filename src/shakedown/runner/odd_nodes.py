"""The nodes of an allocation whose fingerprint is not that of the rest."""

from shakedown.allocation import Allocation, NodeState
from shakedown.nodelists import expand, fold
from shakedown.postprocess.fingerprints import Difference


def differences(allocations: list[Allocation]) -> list[Difference]:
    nodes: dict[tuple[str, str | None, str | None], list[str]] = {}
    for record in allocations:
        for label in dict.fromkeys(state.label for state in record.states):
            usual, *odd = sorted((s for s in record.states if s.label == label), key=_rank)
            for state in odd:
                for key in sorted(usual.facts.keys() | state.facts.keys()):
                    if (value := state.facts.get(key)) != (others := usual.facts.get(key)):
                        nodes.setdefault((key, value, others), []).append(state.nodelist)
    return [Difference(fold(names), *what) for what, names in nodes.items()]


def _rank(state: NodeState) -> tuple[int, str]:
    return -len(expand(state.nodelist)), state.nodelist
