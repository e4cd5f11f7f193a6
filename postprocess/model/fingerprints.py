"""What differs in the nodes' fingerprints: between two labels, and among nodes."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from shakedown.nodelists import fold
from shakedown.postprocess.model.table import Fingerprint
from shakedown.text import some

log = logging.getLogger(__name__)

#: Site, system, partition, environ and test. Facts are compared only within one,
#: since each test has its own program and modules.
Place = tuple[str, str, str, str, str]
#: Each fact's values over some nodes; None stands for nodes that lack the fact.
Facts = dict[str, set[str | None]]
NodesWithFacts = tuple[Iterable[str], Mapping[str, str]]

_FILL = "filesystem.fill"
#: A file system's fill moves all the time; this many points of it make a change.
_FILL_POINTS = 5
#: The likeliest causes of a change come first, and the long lists last.
_ORDER = ("mitigation", "vulnerability", "kernel", "cpu", "", "spack", "package")


@dataclass(frozen=True)
class FactChange:
    """Its fields are JSON keys: never rename one."""

    candidate: str
    site: str
    system: str
    partition: str
    key: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Difference:
    """Its fields are JSON keys: never rename one."""

    nodelist: str
    key: str
    value: str | None
    #: What most of the nodes that it is compared with have.
    others: str | None


def changes(
    fingerprints: Sequence[Fingerprint], baseline: str, label: str
) -> list[FactChange] | None:
    """The likeliest causes first; None if no test has a fingerprint on both sides."""
    base, new = (_by_place(f for f in fingerprints if f.label == s) for s in (baseline, label))
    if not (places := [place for place in base if place in new]):
        return None
    differences = dict.fromkeys(
        FactChange(label, *place[:3], key, _shown(before), _shown(after))
        for place in places
        for key, before, after in _differences(base[place], new[place])
    )
    return sorted(differences, key=lambda change: rank(change.key))


def between(before: Iterable[Fingerprint], after: Iterable[Fingerprint]) -> list[FactChange] | None:
    """As `changes`, for any two sets of fingerprints."""
    sides = (("before", before), ("after", after))
    return changes(
        [replace(f, label=side) for side, states in sides for f in states], "before", "after"
    )


def mixed_facts(fingerprints: Sequence[Fingerprint]) -> list[str]:
    """The facts in which the runs of one label differ."""
    runs: dict[str, list[Fingerprint]] = {}
    for fingerprint in fingerprints:
        runs.setdefault(fingerprint.run, []).append(fingerprint)
    first: dict[Place, Facts] = {}
    keys = {
        key
        for run in runs.values()
        for place, facts in _by_place(run).items()
        for key, _, _ in _differences(first.setdefault(place, facts), facts)
    }
    return sorted(keys - {_FILL}, key=rank)


def warn_if_mixed(fingerprints: Sequence[Fingerprint]) -> None:
    for label in dict.fromkeys(fingerprint.label for fingerprint in fingerprints):
        if keys := mixed_facts([f for f in fingerprints if f.label == label]):
            log.warning(
                "the runs of %r differ in %s; if they are different patch sets, "
                "relabel or withdraw one (see `shakedown labels`)",
                label,
                some(keys, limit=4),
            )


def differing_nodes(groups: Iterable[Iterable[NodesWithFacts]]) -> list[Difference]:
    """The nodes whose facts are not those of most of their group, likeliest causes first.

    A group is some nodes that should be alike.
    """
    odd_nodes: dict[tuple[str, str | None, str | None], set[str]] = defaultdict(set)
    for group in groups:
        # Thousands of nodes have one of a few states, so the states are what is compared.
        states: dict[frozenset[tuple[str, str]], set[str]] = defaultdict(set)
        for names, facts in group:
            states[frozenset(facts.items())].update(names)
        if len(holders := {state: nodes for state, nodes in states.items() if nodes}) < 2:
            continue
        described = [(dict(state), nodes) for state, nodes in holders.items()]
        varying = frozenset.union(*holders) - frozenset.intersection(*holders)
        for key in {key for key, _ in varying} - {_FILL}:
            by_value: dict[str | None, set[str]] = defaultdict(set)
            for facts, nodes in described:
                if key in facts or not _comes_from_output(key):
                    by_value[facts.get(key)] |= nodes
            usual, *others = sorted(by_value, key=lambda v: (-len(by_value[v]), min(by_value[v])))
            for value in others:
                odd_nodes[key, value, usual] |= by_value[value]
    in_order = sorted(odd_nodes, key=lambda fact: rank(fact[0]))
    return [Difference(fold(odd_nodes[fact]), *fact) for fact in in_order]


def _comes_from_output(key: str) -> bool:
    """A code's version does, so a node on which the code crashed has not lost its version."""
    return key.endswith(".version") and not key.startswith(("package.", "spack."))


def _by_place(fingerprints: Iterable[Fingerprint]) -> dict[Place, Facts]:
    groups: dict[Place, list[dict[str, str]]] = {}
    for f in fingerprints:
        groups.setdefault((f.site, f.system, f.partition, f.environ, f.test), []).append(f.facts)
    return {
        place: {key: {facts.get(key) for facts in group} for key in set().union(*group)}
        for place, group in groups.items()
    }


def _differences(base: Facts, new: Facts) -> Iterator[tuple[str, set[str | None], set[str | None]]]:
    for key in base.keys() | new.keys():
        before, after = base.get(key, {None}), new.get(key, {None})
        if _comes_from_output(key):
            before, after = before - {None}, after - {None}
        if key == _FILL:
            before, after = _fullest(before), _fullest(after)
            if abs(_points(before) - _points(after)) < _FILL_POINTS:
                continue
        if before and after and before != after:
            yield key, before, after


def _points(fills: set[str | None]) -> int:
    return max(int((fill or "").rstrip("%") or 0) for fill in fills)


def _fullest(fills: set[str | None]) -> set[str | None]:
    return {f"{_points(fills)}%"}


def _shown(values: set[str | None]) -> str | None:
    return None if values == {None} else " | ".join(sorted(v or "(absent)" for v in values))


def rank(key: str) -> tuple[int, str]:
    family = key.partition(".")[0]
    return _ORDER.index(family if family in _ORDER else ""), key
