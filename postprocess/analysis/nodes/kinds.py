"""Which nodes are of one kind, and which differ in fingerprint from the rest of theirs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from shakedown.nodelists import expand
from shakedown.postprocess.model.fingerprints import Difference, differing_nodes
from shakedown.postprocess.model.table import Fingerprint


def kinds_of(fingerprints: Sequence[Fingerprint], given: Mapping[str, str]) -> dict[str, str]:
    """Each node's kind: what the user says, else its processor and whether it has a GPU."""
    kinds: dict[str, str] = {}
    for state in fingerprints:
        has_gpu = "gpu.nvidia_driver" in state.facts or "gpu.amd_driver" in state.facts
        kind = state.facts.get("cpu.model", "") + (" with GPU" if has_gpu else "")
        kinds |= dict.fromkeys(expand(state.nodelist), kind)
    return kinds | {node: kind for kind, nodelist in given.items() for node in expand(nodelist)}


def differences(fingerprints: Sequence[Fingerprint], kinds: Mapping[str, str]) -> list[Difference]:
    groups = defaultdict(list)
    for state in fingerprints:
        by_kind = defaultdict(list)
        for node in expand(state.nodelist):
            by_kind[kinds[node]].append(node)
        for kind, nodes in by_kind.items():
            peers = state.label, state.partition, state.environ, state.test, kind
            groups[peers].append((nodes, state.facts))
    return differing_nodes(groups.values())
