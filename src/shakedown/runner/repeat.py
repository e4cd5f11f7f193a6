"""The allocations that would repeat a label: the same tests at the same sizes."""

from shakedown.errors import InputError
from shakedown.harness.order import Wanted
from shakedown.postprocess.merging import combine
from shakedown.postprocess.store import Store
from shakedown.runner.request import Request
from shakedown.runner.session import Job
from shakedown.text import count


def wanted_like(label: str, store: Store, request: Request) -> list[Wanted]:
    """Each has as many trials as the label's largest allocation, unless the request says."""
    runs = [run.results for run in store.select(label, None) if not run.standing.withdrawn]
    table = combine(runs).table.dropna(subset=["nodes", "trial"])
    # Where the store also holds other sites' results, this site's own carry no name.
    table = table[table["site"] == ""] if table["site"].nunique() > 1 else table
    system, _, partition = (request.system or "").partition(":")
    for column, chosen in (("system", [system]), ("partition", [partition])):
        table = table[table[column].isin(chosen)] if any(chosen) else table
    if table.empty:
        raise InputError(f"{label!r} holds no run of Shakedown's checks here to repeat")
    if table["system"].nunique() > 1:
        raise InputError(f"{label!r} holds several systems; choose one with --system")
    columns = ["partition", "environ", "test", "nodes"]
    trials = table.groupby(columns, sort=False, observed=True)["trial"].max().reset_index()
    return [
        Wanted(partition, environ, test, int(nodes), request.trials or int(most))
        for partition, environ, test, nodes, most in trials.itertuples(index=False)
    ]


def unmet(request: Request, planned: list[Job]) -> list[str]:
    """Wanted allocations for which there is no check at all. A selection leaves some out."""
    if request.selects:
        return []
    checks = {(job.plan.partition, job.plan.environ, job.plan.check) for job in planned}
    met = {
        wanted
        for partition, environ, check in checks
        for wanted in request.order.wanted_of(check)
        if (wanted.partition, wanted.environ) == (partition, environ)
    }
    return [
        f"{w.test} ({count(w.nodes, 'node')}, {w.partition}+{w.environ}): there is no such check"
        for w in dict.fromkeys(request.order.wanted or [])
        if w not in met
    ]
