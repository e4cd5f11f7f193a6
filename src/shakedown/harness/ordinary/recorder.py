"""What an ordinary test's job leaves for the runner: its plan, and then its record."""

import shutil
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from shakedown.files import write_atomically
from shakedown.harness.ordinary import judging
from shakedown.harness.ordinary.cases import Case, has_build, lineage
from shakedown.harness.ordinary.planning import remarked
from shakedown.harness.submission import Submission
from shakedown.job.collect import before_interruption, collect, trim_outputs, without_job
from shakedown.job.execution import ExitStatus, write_status
from shakedown.job.plan import RECORD_FILE, Execution, Plan
from shakedown.job.queue_state import QueueState
from shakedown.job.verdict import Verdict
from shakedown.record import Allocation


class Recorder:
    def __init__(self, case: Case, plan: Plan, directory: Path, shared: Path) -> None:
        self._case, self._directory, self._shared = case, directory, shared
        self.planned(plan)

    def planned(self, plan: Plan) -> None:
        self.plan = plan
        plan.save(self._directory)

    def skipped(self, reason: str, is_queue_limit: bool = False) -> None:
        over_limit = self.plan.asked if is_queue_limit else None
        self.planned(replace(self.plan, skip_reason=reason, nodes=0, over_limit=over_limit))

    def trials_ended(
        self,
        verdicts: Mapping[Execution, Verdict],
        idle_values: Mapping[str, list[float]],
        submission: Submission,
    ) -> Allocation:
        self._save(judging.counted_once(verdicts, idle_values, self.plan, self._is_new))
        record = collect(self.plan, self._directory, submission.failure)
        if submission.state.not_measured:
            record = before_interruption(record, self.plan)
        trim_outputs(self._directory)
        return self._keep(record)

    def job_ended(self, job: Any, verdict: Verdict) -> None:
        """Of a job that ran as ReFrame wrote it, and is the one trial."""
        (execution,) = self.plan.executions()
        trial, now = self._directory / execution.directory, time.time()
        trial.mkdir(parents=True)
        for name, kept in ((job.stdout, "stdout"), (job.stderr, "stderr")):
            (trial / kept).touch()
            if (output := Path(self._case.check.stagedir, name)).exists():
                shutil.copyfile(output, trial / kept)
        times = job.submit_time or now, job.completion_time or now
        write_status(trial, ExitStatus(job.exitcode or 0, *times))
        QueueState(job_id=str(job.jobid or "")).save(self._directory)
        self._save({execution: verdict})
        self._keep(collect(self.plan, self._directory, None))

    def ended_early(self, stage: str) -> None:
        """Before it had a trial to judge. `stage` is that of ReFrame's pipeline."""
        case = self._case
        if case.check.is_dry_run():
            self._ended_dry_run(stage)
        elif case.failure:
            self._keep(without_job(self.plan, self._directory, case.failure, case.output))
        elif case.is_refused:
            QueueState(not_measured=case.skip_reason).save(self._directory)
            self._keep(collect(self.plan, self._directory, None))
        else:
            self.skipped(case.skip_reason)

    def _ended_dry_run(self, stage: str) -> None:
        case = self._case
        if case.deps or (has_build(case.check) and stage not in ("startup", "setup")):
            # Its hooks may have looked for what only a real run makes.
            return
        if case.failure:
            self.planned(remarked(self.plan, f"it fails in a dry run: {case.failure.cause}"))
        else:
            self.skipped(case.skip_reason)

    def _is_new(self, metric: str, value: float) -> bool:
        """A fixture that ran again has measured anew, even if it got the same value."""
        if any(case.has_reused_build for case in (self._case, *self._case.deps)):
            # It may be about the build, which this job only copied.
            return False
        others = (case.check.job for case in lineage(self._case) if case is not self._case)
        jobs = sorted({str(job.jobid) for job in others if job})
        return judging.is_first_sight(self._shared, self.plan.key, metric, value, jobs)

    def _save(self, verdicts: Mapping[Execution, Verdict]) -> None:
        remarks = [text for verdict in verdicts.values() for text in verdict.remarks]
        skips = [verdict.skip_reason for verdict in verdicts.values() if verdict.skip_reason]
        for execution, verdict in verdicts.items():
            if not verdict.skip_reason:
                verdict.save(self._directory / execution.directory)
        if skips and len(skips) == len(verdicts):
            self.skipped(skips[0])
        remarks += [f"it skipped itself in some trials: {reason}" for reason in skips[:1]]
        self.planned(remarked(self.plan, *dict.fromkeys(remarks)))

        seconds = 0.0
        for case in lineage(self._case):
            seconds, case.unclaimed_seconds = seconds + case.unclaimed_seconds, 0
        state = QueueState.load(self._directory)
        replace(state, preparation=round(seconds, 3)).save(self._directory)

    def _keep(self, record: Allocation) -> Allocation:
        if not self.plan.skip_reason:
            write_atomically(self._directory / RECORD_FILE, record.to_json())
        return record
