"""Each node's speed beside that of its peers: the nodes of its kind that did the same work."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shakedown.nodelists import fold
from shakedown.postprocess import categories
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.series import Named, find_series, names_of
from shakedown.postprocess.stats import peers
from shakedown.postprocess.stats.arrays import Values

#: The chance that a healthy machine has any node named.
_ALPHA = 0.01
_TOO_SLOW_TO_CLEAR = 0.1
_VARIANCE_OF_A_MEDIAN = np.pi / 2


@dataclass(frozen=True)
class Slow(Named):
    """Its fields are JSON keys: never rename one."""

    #: For a pair, the list of both.
    node: str
    kind: str
    value: float
    #: The peers' median, and how many they are.
    usual: float
    peers: int
    change_pct: float
    ratio: float


@dataclass(frozen=True)
class Group:
    name: Named
    kind: str
    nodelists: list[str]
    #: Performance over the median. None if there is none; and why there is no verdict, if so.
    ratios: Values | None
    obstacle: str = ""


def find_slow(
    table: pd.DataFrame,
    members: Mapping[str, tuple[str, ...]],
    kinds: Mapping[str, str],
    rules: Rules,
) -> tuple[list[Slow], list[Slow], list[Group]]:
    """The slow nodes, the slow pairs that no slow node explains, and every group."""
    rules.check_metrics(list(table["metric"].unique()))
    series = find_series(table, "", rules)
    trials = pd.DataFrame(
        {
            "series": series.of_row,
            "kind": categories.mapped(
                table["nodelist"], lambda n: _kind(members.get(n, ()), kinds)
            ),
            "size": categories.lookup(table["nodelist"], lambda n: len(members.get(n, ())), int),
            "nodelist": table["nodelist"],
            "value": series.converted(table["value"]),
        }
    ).dropna()
    by = ["series", "kind", "size", "nodelist"]
    jobs = trials.groupby(by, observed=True)["value"].agg(["median", "var", "count"]).reset_index()
    alike = jobs.groupby(by[:-1], observed=True)

    names, slow, slow_pairs, groups = names_of(series), [], [], []
    for _, own in alike:
        name, kind = Named(**names[own["series"].iloc[0]]), own["kind"].iloc[0]
        values, nodelists = own["median"].to_numpy(), own["nodelist"].tolist()
        usual = float(np.median(values))
        if obstacle := _obstacle(name, len(values), usual):
            groups.append(Group(name, kind, nodelists, None, obstacle))
            continue
        factors = np.clip(values / usual, 1e-9, 1e9)
        ratios = factors if name.better == "higher" else 1 / factors
        noise = (own["var"] / own["count"]).fillna(0).median() / usual**2 * _VARIANCE_OF_A_MEDIAN
        named = peers.surely_below(np.log(ratios), noise, _ALPHA / alike.ngroups)
        if (unsure := ratios[~named].min()) <= 1 - max(_TOO_SLOW_TO_CLEAR, rules.margin):
            obstacle = f"too noisy to be sure of a loss of {1 - unsure:.0%}; run more trials"
        groups.append(Group(name, kind, nodelists, ratios, obstacle))
        found = [
            Slow(
                **vars(name),
                node=nodelists[at],
                kind=kind,
                value=float(values[at]),
                usual=usual,
                peers=len(values),
                change_pct=float(100 * (values[at] / usual - 1)),
                ratio=float(ratios[at]),
            )
            for at in np.flatnonzero(named & (ratios <= 1 - rules.margin))
        ]
        nodes, pairs = _blame(found, nodelists, members)
        slow += nodes
        slow_pairs += pairs
    return sorted(slow, key=lambda s: s.ratio), sorted(slow_pairs, key=lambda s: s.ratio), groups


def _kind(nodes: tuple[str, ...], kinds: Mapping[str, str]) -> str:
    return " and ".join(sorted({kinds.get(node, "") for node in nodes}))


def _obstacle(name: Named, size: int, usual: float) -> str:
    if not name.better:
        return "nothing says which way is better; give it with --better"
    if size < peers.FEWEST:
        return f"fewer than {peers.FEWEST} peers"
    return "" if usual > 0 else "the usual value is not above zero"


def _blame(
    found: list[Slow], nodelists: list[str], members: Mapping[str, tuple[str, ...]]
) -> tuple[list[Slow], list[Slow]]:
    """A node is slow if it is so alone, or with each of several partners."""
    if not found or len(members[found[0].node]) == 1:
        return found, []
    slow = {each.node: each for each in found}
    jobs = defaultdict(list)
    for nodelist in nodelists:
        for node in members[nodelist]:
            jobs[node].append(slow.get(nodelist))
    nodes = {
        node: replace(max(filter(None, own), key=lambda each: each.ratio), node=node)
        for node, own in jobs.items()
        if len(own) > 1 and all(own)
    }
    pairs = [each for each in found if nodes.keys().isdisjoint(members[each.node])]
    return list(nodes.values()), [replace(each, node=fold([each.node])) for each in pairs]
