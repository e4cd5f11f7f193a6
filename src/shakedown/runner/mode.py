"""The plain mode of `run`, which is also the base of the others."""

from shakedown.postprocess.views.view import View
from shakedown.runner.request import RunRequest
from shakedown.runner.run import Run


class Mode:
    def adjust(self, request: RunRequest) -> RunRequest:
        """Checks what the user asked for, and fills in this mode's defaults."""
        return request

    def for_dry_run(self, request: RunRequest) -> RunRequest:
        """The jobs that a dry run shows."""
        return request

    def execute(self, run: Run) -> View | None:
        """Runs the jobs. Returns what it has to add to the run's summary."""
        run.round(run.request.spec.jobs)
        return None
