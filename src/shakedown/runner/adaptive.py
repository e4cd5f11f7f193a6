"""`run --against`: a few trials of everything, then more only where a verdict is undecided."""

import math
import time
from dataclasses import replace
from glob import escape

from shakedown.errors import InputError
from shakedown.job.spec import JobSpec
from shakedown.postprocess.analysis.compare import adaptive
from shakedown.postprocess.analysis.compare.comparison import Comparison
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.queries.comparison import ComparisonRequest
from shakedown.postprocess.views import compare
from shakedown.postprocess.views.view import Paragraph, View
from shakedown.record import Allocation
from shakedown.runner.mode import Mode
from shakedown.runner.options import RunOptions
from shakedown.runner.request import RunRequest
from shakedown.runner.run import Run
from shakedown.terminal import say
from shakedown.text import count

#: However noisy a test, it gets no more than this.
MAX_TRIALS = 100

#: The values of the JSON key `stopped`, and what each means.
_STOPS = {
    "decided": "more trials on this side alone would decide nothing further",
    "budget": "the budget is spent",
    "trouble": "the run did not complete",
}


class AdaptiveRun(Mode):
    def __init__(self, baseline: str, options: RunOptions) -> None:
        self._baseline = baseline
        given = {"margin_pct": options.margin, "alpha": options.alpha, "drift_pct": options.drift}
        self._rules = Rules(**{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
        self._seconds = math.inf if options.time_budget is None else options.time_budget
        self._node_hours = math.inf if options.node_hours is None else options.node_hours

    def adjust(self, request: RunRequest) -> RunRequest:
        variant, *others = request.spec.variants
        if others or variant.label == self._baseline:
            raise InputError(
                f"--against compares one new label with {self._baseline!r}; give it as --label"
            )
        return replace(request, trials=request.trials or adaptive.FIRST_TRIALS)

    def execute(self, run: Run) -> View:
        """The first round ignores the budget: without it there is no verdict at all."""
        deadline, baseline = time.monotonic() + self._seconds, self._baseline
        if (held := run.store.load(baseline)) and not (held.table["site"] == "").any():
            raise InputError(
                f"{baseline!r} is another site's; repeat it with --like, then see `sites`"
            )
        run.round(run.request.spec.jobs)
        rounds, stopped, outcome = 1, "trouble", run.outcome
        if outcome.errors or not outcome.allocations:
            return _view(rounds, stopped, None)

        filters = {"system": [escape(outcome.allocations[0].system)]}
        if run.request.selects:
            filters["test"] = [escape(record.test) for record in outcome.allocations]
        sides = [baseline, run.request.spec.variants[0].label]
        final = ComparisonRequest(sides, self._rules, filters=filters, sites=[""])
        interim = replace(final, rules=adaptive.interim_rules(self._rules))
        while not outcome.errors:
            undecided = _undecided(run, interim.compare(run.store))
            if not (jobs := _affordable(run, undecided, deadline, self._node_hours)):
                stopped = "budget" if undecided else "decided"
                break
            rounds, stored = rounds + 1, len(outcome.allocations)
            say(f"Round {rounds}: more trials of {count(len(jobs), 'undecided test')}.")
            run.round(jobs, deadline)
            if len(outcome.allocations) == stored and time.monotonic() < deadline:
                break
        return _view(rounds, stopped, final.compare(run.store))


def _view(rounds: int, stopped: str, comparison: Comparison | None) -> View:
    headline = f"Stopped after round {rounds}: {_STOPS[stopped]}."
    document = {"rounds": rounds, "stopped": stopped}
    if comparison is None:
        return View(Status.UNSETTLED, headline, lambda _: [], lambda: document)
    verdicts = compare.view(comparison)
    answer = Paragraph([verdicts.headline], status=verdicts.status)
    return View(
        verdicts.status,
        headline,
        lambda show_all: [answer, *verdicts.blocks(show_all)],
        lambda: {**document, "comparison": verdicts.document()},
    )


def _undecided(run: Run, interim: Comparison) -> list[Allocation]:
    """The latest allocation of each test that should go on."""
    latest = {(a.partition, a.environ, a.test, a.nodes): a for a in run.outcome.allocations}
    rows = adaptive.worth_more_trials(interim)[["partition", "environ", "test", "nodes"]]
    keys = dict.fromkeys(rows.itertuples(index=False, name=None))
    records = (latest[key] for key in keys if key in latest)
    return [record for record in records if record.trials[-1].number < MAX_TRIALS]


def _affordable(
    run: Run, undecided: list[Allocation], deadline: float, node_hours: float
) -> list[JobSpec]:
    """As many trials again, or as many of those as the budget allows, for the worst first."""
    seconds = deadline - time.monotonic()
    node_seconds = 3600 * (node_hours - run.outcome.node_hours)
    jobs = []
    for last in undecided:
        done = last.trials[-1].number
        # Each allocation also pays for a warm-up.
        pace = max(run.outcome.seconds[last.id] / (len(last.trials) + 1), 1e-3)
        room = min(seconds, node_seconds / last.nodes) / pace - 1
        if (trials := int(min(done, MAX_TRIALS - done, room))) > 0:
            jobs.append(
                JobSpec(last.partition, last.environ, last.test, last.nodes, trials, done + 1)
            )
            seconds -= pace * (trials + 1)
            node_seconds -= pace * (trials + 1) * last.nodes
    return jobs
