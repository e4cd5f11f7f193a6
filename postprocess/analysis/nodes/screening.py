"""Screening single nodes and pairs. Fields are JSON keys: never rename one."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.errors import InputError
from shakedown.nodelists import expand, fold
from shakedown.postprocess.analysis.nodes.kinds import differences, kinds_of
from shakedown.postprocess.analysis.nodes.speeds import PeerGroup, SlowNode, find_slow
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.fingerprints import Difference
from shakedown.postprocess.model.impossible import as_failures
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.model.table import FAIL, PLACE, Results, take
from shakedown.text import some

log = logging.getLogger(__name__)

#: Nodes of one kind agree better than two runs do, and the slowest paces a whole job.
MARGIN_PCT = 3


@dataclass(frozen=True)
class NodeFailure:
    node: str
    test: str
    failed: int
    trials: int
    cause: str


@dataclass(frozen=True)
class Unreported:
    node: str
    #: Empty if it gave no result for any.
    test: str
    cause: str


@dataclass(frozen=True)
class Screening:
    nodes: int
    slow: list[SlowNode]
    #: Pairs that are slow though each of their nodes does well with another partner.
    slow_pairs: list[SlowNode]
    failed: list[NodeFailure]
    unreported: list[Unreported]
    differing: list[Difference]
    groups: list[PeerGroup]
    #: Slower than their peers by the margin, but perhaps by chance.
    retest: list[SlowNode]
    #: Jobs that failed, and do not say on which node.
    unplaced: list[NodeFailure]

    @property
    def status(self) -> Status:
        if self.slow or self.slow_pairs or self.failed or self.unreported or self.differing:
            return Status.ACTION_NEEDED
        unjudged = any(group.skip_reason for group in self.groups)
        return Status.UNSETTLED if unjudged or self.retest or self.unplaced else Status.CLEAR

    @property
    def suspects(self) -> str:
        """Every node that is named, as Slurm writes a list."""
        findings: list[SlowNode | NodeFailure | Unreported] = [*self.slow, *self.slow_pairs]
        findings += [*self.failed, *self.unreported]
        return fold(
            [*(finding.node for finding in findings), *(d.nodelist for d in self.differing)]
        )


def screen(results: Results, rules: Rules, expected: str, kinds: Mapping[str, str]) -> Screening:
    """`expected` lists the nodes that should have reported, and `kinds` lists each kind's."""
    trials = as_failures(results.table)
    table = _small_jobs(trials)
    members = {name: expand(name) for name in table["nodelist"].unique()}
    kind = kinds_of(results.fingerprints, kinds)
    speeds = find_slow(table, members, kind, rules)
    failed, unreported = _outcomes(table, members, kind)
    seen = {node for nodes in members.values() for node in nodes}
    unreported += [Unreported(n, "", "no result") for n in expand(expected) if n not in seen]
    differing = differences(results.fingerprints, kind)
    total = len(seen | set(expand(expected)))
    return Screening(
        nodes=total,
        slow=speeds.slow,
        slow_pairs=speeds.slow_pairs,
        failed=failed,
        unreported=unreported,
        differing=differing,
        groups=speeds.groups,
        retest=speeds.retest,
        unplaced=_unplaced(trials),
    )


def _unplaced(table: pd.DataFrame) -> list[NodeFailure]:
    nameless = (table["nodelist"] == "") & (table["nodes"].fillna(1) <= 2)
    if not (nameless & (table["result"] == FAIL)).any():
        return []
    failures, unstarted = _outcomes(take(table, nameless.to_numpy(bool)), {"": ()}, {})
    return failures + [NodeFailure("", job.test, 1, 1, job.cause) for job in unstarted]


def _small_jobs(table: pd.DataFrame) -> pd.DataFrame:
    sizes = categories.lookup(table["nodelist"], lambda names: len(expand(names)), int)
    small = ((sizes == 1) | (sizes == 2)) & (table["nodes"].fillna(1) <= 2).to_numpy(bool)
    if not small.any():
        raise InputError(
            "no result names the one or two nodes that it ran on; measure with "
            "`shakedown run --each-node`, or give the table a `nodelist` column"
        )
    table = take(table, small)
    if len(machines := table[["site", "system"]].drop_duplicates()) > 1:
        names = some(":".join(filter(None, machine)) for machine in machines.to_numpy().tolist())
        raise InputError(f"these are several machines' nodes ({names}); choose one with --system")
    if len(labels := table["label"].unique()) > 1:
        log.warning("the labels %s are taken together", some(labels))
    return table


def _outcomes(
    table: pd.DataFrame, members: Mapping[str, tuple[str, ...]], kind: Mapping[str, str]
) -> tuple[list[NodeFailure], list[Unreported]]:
    jobs, first = categories.number_groups(table, [*PLACE, "test", "nodelist"])
    failing = categories.lookup(table["result"], FAIL.__eq__)
    # A trial is as many rows as it has metrics.
    metrics, of_metric = categories.number_groups(table.assign(job=jobs), ["job", "metric"])
    passed, failed = np.zeros((2, len(first)), int)
    for counts, rows in ((passed, ~failing), (failed, failing)):
        np.maximum.at(counts, jobs[of_metric], np.bincount(metrics[rows], None, len(of_metric)))
    began = np.bincount(jobs, table["exit_code"].notna(), len(first)) > 0
    causes = dict(zip(jobs[failing].tolist(), table["note"][failing], strict=True))

    failures, unreported = [], []
    ran: dict[tuple[str, ...], set[str]] = defaultdict(set)
    pools: dict[tuple[str, ...], set[str]] = defaultdict(set)
    keys = table[["partition", "environ", "test", "nodelist"]].iloc[first].to_numpy().tolist()
    for job, (partition, environ, test, nodelist) in enumerate(keys):
        for node in members[nodelist]:
            ran[partition, kind.get(node, ""), environ, test].add(node)
            if passed[job]:
                pools[partition, kind.get(node, "")].add(node)
        # Where exit codes are kept, a trial without one never started.
        if failed[job] and not (passed[job] or began[job]) and began.any():
            unreported.append(Unreported(nodelist, test, causes[job]))
        elif failed[job]:
            trials = int(passed[job] + failed[job])
            failures.append(NodeFailure(nodelist, test, int(failed[job]), trials, causes[job]))
    for (partition, of_kind, _, test), nodes in ran.items():
        # A test that few of the nodes ran was not meant for them all.
        if len(absent := pools[partition, of_kind] - nodes) < len(nodes):
            unreported += [Unreported(node, test, "no result") for node in sorted(absent)]
    return failures, unreported
