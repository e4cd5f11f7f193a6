"""Which nodes are of one kind, and which differ in fingerprint from the rest of theirs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from shakedown.nodelists import expand, fold
from shakedown.postprocess.fingerprints import Difference, rank
from shakedown.postprocess.table import Fingerprint


def kinds_of(fingerprints: Sequence[Fingerprint], given: Mapping[str, str]) -> dict[str, str]:
    """Each node's kind: what the user says, else its processor and whether it has a GPU."""
    kinds: dict[str, str] = {}
    for each in fingerprints:
        has_gpu = "gpu.nvidia_driver" in each.facts or "gpu.amd_driver" in each.facts
        kind = each.facts.get("cpu.model", "") + (" with GPU" if has_gpu else "")
        kinds |= dict.fromkeys(expand(each.nodelist), kind)
    return kinds | {node: kind for kind, nodelist in given.items() for node in expand(nodelist)}


def differences(fingerprints: Sequence[Fingerprint], kinds: Mapping[str, str]) -> list[Difference]:
    # Thousands of nodes have one of a few states, so the states are what is compared.
    groups: dict[tuple[str, ...], dict[frozenset[tuple[str, str]], set[str]]] = defaultdict(dict)
    for each in fingerprints:
        state = frozenset(fact for fact in each.facts.items() if fact[0] != "filesystem.fill")
        for node in expand(each.nodelist):
            key = each.label, each.partition, each.environ, each.test, kinds[node]
            groups[key].setdefault(state, set()).add(node)
    found: dict[tuple[str, str | None, str | None], set[str]] = defaultdict(set)
    for states in groups.values():
        facts = [(dict(state), nodes) for state, nodes in states.items()]
        for name in {
            name for name, _ in frozenset.union(*states) - frozenset.intersection(*states)
        }:
            holders: dict[str | None, set[str]] = defaultdict(set)
            for own, nodes in facts:
                # A code's version comes from its output, which a crash leaves out.
                if name in own or not name.endswith(".version"):
                    holders[own.get(name)] |= nodes
            usual, *odd = sorted(holders, key=lambda v: (-len(holders[v]), min(holders[v])))
            for value in odd:
                found[name, value, usual] |= holders[value]
    return [Difference(fold(found[k]), *k) for k in sorted(found, key=lambda k: rank(k[0]))]
