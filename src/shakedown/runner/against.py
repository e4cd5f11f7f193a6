"""`run --against`: a few trials of everything, then more only where the verdict is in doubt."""

import time
from dataclasses import dataclass, replace
from glob import escape

from shakedown.allocation import Allocation
from shakedown.errors import InputError
from shakedown.harness.order import Wanted
from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.doubt import interim, worth_more_trials
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.question import Question
from shakedown.runner.measure import Run
from shakedown.terminal import open_console, plain
from shakedown.text import count

#: However noisy a test, it gets no more than this.
MOST_TRIALS = 100

STOPS = {
    "decided": "more trials on this side alone would decide nothing further",
    "budget": "the budget is spent",
    "trouble": "the run is not whole",
}


@dataclass(frozen=True)
class Budget:
    seconds: float
    node_hours: float


@dataclass(frozen=True)
class Pursuit:
    rounds: int
    #: A key of `STOPS`.
    stopped: str
    comparison: Comparison | None


def pursue(run: Run, baseline: str, rules: Rules, budget: Budget) -> Pursuit:
    """The first round always runs whole: without it there is no verdict to doubt."""
    deadline = time.monotonic() + budget.seconds
    if (held := run.store.load(baseline)) and not (held.table["site"] == "").any():
        raise InputError(f"{baseline!r} is another site's; repeat it with --like, then see `sites`")
    run.round(run.request.order.wanted)
    rounds, stopped, outcome = 1, "trouble", run.outcome
    if outcome.troubles or not outcome.allocations:
        return Pursuit(rounds, stopped, None)

    filters = {"system": [escape(outcome.allocations[0].system)]}
    if run.request.selects:
        filters["test"] = [escape(each.test) for each in outcome.allocations]
    label = run.request.order.variants[0].label
    question = Question([baseline, label], rules, filters=filters, sites=[""])
    while not outcome.troubles:
        doubts = _doubts(run, replace(question, rules=interim(rules)).answer(run.store))
        if not (wanted := _affordable(run, doubts, deadline, budget.node_hours)):
            stopped = "budget" if doubts else "decided"
            break
        rounds, stored = rounds + 1, len(outcome.allocations)
        news = f"Round {rounds}: more trials of {count(len(wanted), 'test')} still in doubt."
        open_console(stderr=True).print(plain(news))
        run.round(wanted, deadline)
        if len(outcome.allocations) == stored and time.monotonic() < deadline:
            break
    return Pursuit(rounds, stopped, question.answer(run.store))


def _doubts(run: Run, look: Comparison) -> list[Allocation]:
    """The latest allocation of each test that should go on."""
    latest = {(a.partition, a.environ, a.test, a.nodes): a for a in run.outcome.allocations}
    rows = worth_more_trials(look)[["partition", "environ", "test", "nodes"]]
    keys = dict.fromkeys(rows.itertuples(index=False, name=None))
    found = (latest[key] for key in keys if key in latest)
    return [each for each in found if each.trials[-1].number < MOST_TRIALS]


def _affordable(
    run: Run, doubts: list[Allocation], deadline: float, node_hours: float
) -> list[Wanted]:
    """As many trials again, or as many of those as the budget allows, for the worst first."""
    seconds, node_seconds = (
        deadline - time.monotonic(),
        3600 * (node_hours - run.outcome.node_hours),
    )
    wanted = []
    for last in doubts:
        done = last.trials[-1].number
        # Each allocation also pays for a warm-up.
        pace = max(run.outcome.seconds[last.id] / (len(last.trials) + 1), 1e-3)
        room = min(seconds, node_seconds / last.nodes) / pace - 1
        if (trials := int(min(done, MOST_TRIALS - done, room))) > 0:
            wanted.append(
                Wanted(last.partition, last.environ, last.test, last.nodes, trials, done + 1)
            )
            seconds -= pace * (trials + 1)
            node_seconds -= pace * (trials + 1) * last.nodes
    return wanted
