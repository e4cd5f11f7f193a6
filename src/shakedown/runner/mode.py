"""What a mode of `run` does, and the plain one."""

from dataclasses import replace

from shakedown.postprocess.views.view import View
from shakedown.runner.request import RunRequest
from shakedown.runner.rounds import by_round, divide
from shakedown.runner.run import Run
from shakedown.terminal import say


class Mode:
    def adjust(self, request: RunRequest) -> RunRequest:
        """Checks what the user asked for, and fills in this mode's defaults."""
        return request

    def for_dry_run(self, request: RunRequest) -> RunRequest:
        """The jobs that a dry run shows."""
        return request

    def execute(self, run: Run) -> View | None:
        """Runs the jobs. Returns what it has to add to the run's summary."""
        raise NotImplementedError


class FixedRounds(Mode):
    def __init__(self, rounds: int) -> None:
        self._rounds = rounds

    def for_dry_run(self, request: RunRequest) -> RunRequest:
        return replace(request, spec=replace(request.spec, dry_run_rounds=self._rounds))

    def execute(self, run: Run) -> None:
        requested = run.request.spec.jobs
        parts = divide(requested or [job.spec for job in run.runnable], self._rounds)
        if len(rounds := by_round(parts)) == 1:
            run.round(requested)
            return
        run.keep_journal(parts)
        for number, jobs in enumerate(rounds, 1):
            say(f"Round {number} of {len(rounds)}.")
            stored = len(run.outcome.allocations)
            run.round(jobs)
            if run.interrupted or len(run.outcome.allocations) == stored:
                break
