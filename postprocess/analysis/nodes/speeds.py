"""Each node's speed beside that of its peers: the nodes of its kind that did the same work."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shakedown.nodelists import fold
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.direction import performance_ratio
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.series import SeriesName, find_series, names_of
from shakedown.postprocess.stats import peers
from shakedown.postprocess.stats.arrays import Values

#: The chance that a healthy machine has any node named.
_ALPHA = 0.01
_TOO_SLOW_TO_CLEAR = 0.1
_VARIANCE_OF_A_MEDIAN = np.pi / 2


@dataclass(frozen=True)
class SlowNode(SeriesName):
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
class PeerGroup:
    name: SeriesName
    kind: str
    nodelists: list[str]
    #: Performance over the median. None if there is none; and why there is no verdict, if so.
    ratios: Values | None
    skip_reason: str = ""


def find_slow(
    table: pd.DataFrame,
    members: Mapping[str, tuple[str, ...]],
    kinds: Mapping[str, str],
    rules: Rules,
) -> tuple[list[SlowNode], list[SlowNode], list[PeerGroup]]:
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
    for _, peer_jobs in alike:
        name, kind = names[peer_jobs["series"].iloc[0]], peer_jobs["kind"].iloc[0]
        values, nodelists = peer_jobs["median"].to_numpy(), peer_jobs["nodelist"].tolist()
        usual = float(np.median(values))
        if skip_reason := _skip_reason(name, len(values), usual):
            groups.append(PeerGroup(name, kind, nodelists, None, skip_reason))
            continue
        factors = np.clip(values / usual, 1e-9, 1e9)
        ratios = performance_ratio(factors, name.better == "lower")
        variance_of_mean = (peer_jobs["var"] / peer_jobs["count"]).fillna(0).median()
        noise = variance_of_mean / usual**2 * _VARIANCE_OF_A_MEDIAN
        named = peers.significantly_below(np.log(ratios), noise, _ALPHA / alike.ngroups)
        if (worst_unnamed := ratios[~named].min()) <= 1 - max(_TOO_SLOW_TO_CLEAR, rules.margin):
            skip_reason = f"too noisy to tell a loss of {1 - worst_unnamed:.0%}; run more trials"
        groups.append(PeerGroup(name, kind, nodelists, ratios, skip_reason))
        slow_jobs = [
            SlowNode(
                **name.as_dict(),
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
        nodes, pairs = _blame(slow_jobs, nodelists, members)
        slow += nodes
        slow_pairs += pairs
    return sorted(slow, key=lambda s: s.ratio), sorted(slow_pairs, key=lambda s: s.ratio), groups


def _kind(nodes: tuple[str, ...], kinds: Mapping[str, str]) -> str:
    return " and ".join(sorted({kinds.get(node, "") for node in nodes}))


def _skip_reason(name: SeriesName, size: int, usual: float) -> str:
    if not name.better:
        return "nothing says which way is better; give it with --better"
    if size < peers.MIN_PEERS:
        return f"fewer than {peers.MIN_PEERS} peers"
    return "" if usual > 0 else "the usual value is not above zero"


def _blame(
    slow_jobs: list[SlowNode], nodelists: list[str], members: Mapping[str, tuple[str, ...]]
) -> tuple[list[SlowNode], list[SlowNode]]:
    """A node is slow if it is so alone, or with each of several partners."""
    if not slow_jobs or len(members[slow_jobs[0].node]) == 1:
        return slow_jobs, []
    slow = {job.node: job for job in slow_jobs}
    jobs = defaultdict(list)
    for nodelist in nodelists:
        for node in members[nodelist]:
            jobs[node].append(slow.get(nodelist))
    nodes = {
        node: replace(max(filter(None, its_jobs), key=lambda job: job.ratio), node=node)
        for node, its_jobs in jobs.items()
        if len(its_jobs) > 1 and all(its_jobs)
    }
    pairs = [job for job in slow_jobs if nodes.keys().isdisjoint(members[job.node])]
    return list(nodes.values()), [replace(job, node=fold([job.node])) for job in pairs]
