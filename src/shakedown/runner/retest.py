"""`run --retest`: once more, only what failed, got slower or was not measured."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from shakedown.errors import InputError
from shakedown.job.spec import DEFAULT_TRIALS, JobSpec
from shakedown.postprocess.analysis.compare.caveats import never_measured
from shakedown.postprocess.analysis.compare.rows import each_row
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.stored import TEST_KEY, Retest, RunKey, TestKey
from shakedown.postprocess.model.table import FAIL
from shakedown.postprocess.queries.comparison import ComparisonRequest
from shakedown.postprocess.queries.sources import load_label
from shakedown.postprocess.store import Store, retests
from shakedown.record import Allocation
from shakedown.runner.request import RunRequest


def request_for(
    request: RunRequest, baseline: str | None, rules: Rules, store: Store
) -> RunRequest:
    """With no baseline, nothing counts as slower."""
    label = request.spec.variants[0].label
    table = load_label(label, store).table
    failed = table[(table["result"] == FAIL) & (table["site"] == "")].dropna(subset=["nodes"])
    tests: list[TestKey] = list(failed[TEST_KEY].itertuples(index=False, name=None))
    left_out = {label: store.not_measured([label], set(table["run"].unique()))}
    tests += [job.key for job in never_measured(table, [label], left_out)[label]]
    if baseline:
        comparison = ComparisonRequest([baseline, label], rules, sites=[""]).compare(store)
        tests += [
            (row.system, row.partition, row.environ, row.test, row.nodes_new or row.nodes)
            for row in each_row(comparison.rows)
            if row.verdict.fails and row.nodes
        ]
    system, _, partition = (request.system or "").partition(":")
    tests = [test for test in tests if system in ("", test[0]) and partition in ("", test[1])]
    if len({test[0] for test in tests}) > 1:
        raise InputError(f"{label!r} holds several systems; choose one with --system")
    jobs = [
        JobSpec(partition, environ, test, int(nodes), request.trials or DEFAULT_TRIALS)
        for _, partition, environ, test, nodes in dict.fromkeys(tests)
    ]
    earlier = [run.key for run in store.select(label, None) if not run.state.withdrawn]
    return replace(request.only(jobs), replaces=earlier)


def require_repeatable(label: str, states_prefix: bool, store: Store) -> None:
    """New trials must not replace old ones that measured something else."""
    results = load_label(label, store)
    trials = results.table.dropna(subset=["trial"]).drop_duplicates(["allocation", "trial"])
    if trials.duplicated(["run", *TEST_KEY, "trial"]).any():
        raise InputError(
            f"{label!r} is a screening or a stability run, for which a few new trials cannot "
            "stand in; screen the nodes again with --each-node --nodelist, or repeat the run"
        )
    prefixes = (state.facts.get("variant.prefix") for state in results.fingerprints)
    if not states_prefix and (prefix := next(filter(None, prefixes), None)):
        kept, dropped = shlex.quote(f"{label}={prefix}"), shlex.quote(f"{label}=")
        raise InputError(
            f"{label!r} was measured with a prefix; give --variant {kept} to keep it, or "
            f"--variant {dropped} for none"
        )


def replace_earlier(request: RunRequest, measured: Sequence[Allocation], store: Store) -> None:
    """Only of the tests that have new trials: one that was not reached keeps its old verdict."""
    if request.replaces and measured:
        tests = sorted({(record.system, *record.key) for record in measured})
        run = RunKey(request.spec.variants[0].label, request.spec.run)
        retests.write(store.root, Retest(run, list(request.replaces), tests))
