"""`run --against`: a few trials of everything, then more for alarms and undecided tests."""

import math
import time
from dataclasses import replace
from glob import escape

from shakedown.errors import InputError
from shakedown.job.spec import JobSpec
from shakedown.postprocess.analysis.compare import adaptive
from shakedown.postprocess.analysis.compare.comparison import Comparison
from shakedown.postprocess.model.margins import require_matches
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.queries.comparison import ComparisonRequest
from shakedown.postprocess.queries.sources import load_label
from shakedown.postprocess.store import Store
from shakedown.postprocess.views import compare
from shakedown.postprocess.views.view import Paragraph, View
from shakedown.record import Allocation
from shakedown.runner.mode import Mode
from shakedown.runner.options import RunOptions
from shakedown.runner.request import RunRequest
from shakedown.runner.run import Run
from shakedown.terminal import say
from shakedown.testname import base_name
from shakedown.text import count, some

#: However noisy a test, it gets no more than this.
MAX_TRIALS = 100

#: The values of the JSON key `stopped`, and what each means.
_STOPS = {
    "decided": "more allocations now would decide nothing further",
    "budget": "the budget is spent",
    "trouble": "the run did not complete",
}


class AdaptiveRun(Mode):
    def __init__(self, baseline: str, options: RunOptions, rules: Rules) -> None:
        self._baseline, self._rules, self._min_rounds = baseline, rules, options.rounds or 1
        self._seconds = math.inf if options.time_budget is None else options.time_budget
        self._node_hours = math.inf if options.node_hours is None else options.node_hours

    def adjust(self, request: RunRequest) -> RunRequest:
        variant, *others = request.spec.variants
        if others or variant.label in (self._baseline, self._baseline.rpartition("@")[0] or None):
            raise InputError(
                f"--against compares one new label with {self._baseline!r}; give it as --label"
            )
        return replace(request, trials=request.trials or adaptive.FIRST_TRIALS)

    def execute(self, run: Run) -> View:
        """The first round ignores the budget: without it there is no verdict at all."""
        deadline = time.monotonic() + self._seconds
        self._check_baseline(run.store)
        run.round(run.request.spec.jobs)
        rounds, stopped, outcome = 1, "trouble", run.outcome
        if outcome.errors or not outcome.allocations:
            return _view(rounds, stopped, [], None)

        final, looks, seen = self._comparison(run), adaptive.Looks(), 0
        interim = replace(final, rules=adaptive.interim_rules(self._rules))
        while not outcome.errors:
            latest = {_test(record): record for record in outcome.allocations}
            measured, seen = set(map(_test, outcome.allocations[seen:])), len(outcome.allocations)
            comparison = final.compare(run.store)
            tests = looks.take(comparison, interim.compare(run.store), measured)
            tests += latest if rounds < self._min_rounds else []
            open_tests = [
                latest[test]
                for test in dict.fromkeys(tests)
                if test in latest and latest[test].trials[-1].number < MAX_TRIALS
            ]
            if not (jobs := _affordable(run, open_tests, comparison, deadline, self._node_hours)):
                stopped = "budget" if open_tests else "decided"
                break
            rounds += 1
            say(f"Round {rounds}: another allocation for {count(len(jobs), 'test')}.")
            run.round(jobs, deadline)
            if len(outcome.allocations) == seen and time.monotonic() < deadline:
                break
        run.mark_finished()
        unconfirmed = [name for _, _, name, _ in looks.unconfirmed]
        return _view(rounds, stopped, list(dict.fromkeys(unconfirmed)), final.compare(run.store))

    def _check_baseline(self, store: Store) -> None:
        held = load_label(self._baseline, store)
        if not (held.table["site"] == "").any():
            raise InputError(
                f"{self._baseline!r} is another site's; repeat it with --like, then see `sites`"
            )
        if len(held.labels) > 1:
            raise InputError(
                f"--against {self._baseline} matches {some(held.labels)}; name one of them, or "
                f"write '{self._baseline}@latest'"
            )
        require_matches(held.table, self._rules.margins)

    def _comparison(self, run: Run) -> ComparisonRequest:
        filters = {"system": [escape(run.outcome.allocations[0].system)]}
        if run.request.selects:
            filters["test"] = [escape(record.test) for record in run.outcome.allocations]
        sides = [self._baseline, run.request.spec.variants[0].label]
        return ComparisonRequest(sides, self._rules, filters=filters, sites=[""])


def _test(record: Allocation) -> adaptive.Test:
    return record.partition, record.environ, record.test, record.nodes


def _view(rounds: int, stopped: str, unconfirmed: list[str], comparison: Comparison | None) -> View:
    headline = f"Stopped after round {rounds}: {_STOPS[stopped]}."
    if unconfirmed:
        names = some(dict.fromkeys(map(base_name, unconfirmed)))
        headline += f" Later allocations have yet to confirm the alarm in {names}."
    document = {"rounds": rounds, "stopped": stopped, "unconfirmed_alarms": unconfirmed}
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


def _affordable(
    run: Run, latest: list[Allocation], comparison: Comparison, deadline: float, node_hours: float
) -> list[JobSpec]:
    """One more allocation of each, with as many trials as the budget allows, the worst first."""
    seconds = deadline - time.monotonic()
    node_seconds = 3600 * (node_hours - run.outcome.node_hours)
    baseline_trials = comparison.rows.groupby("test", observed=True)["n_base"].max()
    jobs = []
    for last in latest:
        done = last.trials[-1].number
        wanted = adaptive.further_trials(int(baseline_trials.get(last.test, 0)))
        # Each allocation also pays for a warm-up.
        pace = max(run.outcome.seconds[last.id] / (len(last.trials) + 1), 1e-3)
        room = min(seconds, node_seconds / last.nodes) / pace - 1
        if (trials := int(min(wanted, MAX_TRIALS - done, room))) > 0:
            jobs.append(JobSpec(*_test(last), trials, done + 1))
            seconds -= pace * (trials + 1)
            node_seconds -= pace * (trials + 1) * last.nodes
    return jobs
