"""One invocation of ReFrame, and what it leaves in its directory."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from shakedown.job.plan import PLAN_FILE, RECORD_FILE, Plan
from shakedown.job.queue_state import QueueState
from shakedown.job.spec import ORDINARY_MARK, JobSpec
from shakedown.postprocess.model.stored import NotMeasured
from shakedown.runner.request import RunRequest
from shakedown.site import job_status
from shakedown.site.commands import CANCEL_PROGRAMS, SchedulerError, ask, patiently
from shakedown.text import count, some

SPEC_FILE, SCRIPT_FILE = "order.json", "rfm_job.sh"
_CANCEL_SECONDS = 60
_EXIT_SECONDS = 2


@dataclass(frozen=True)
class Job:
    plan: Plan
    stage: Path
    #: Of a dry run for `--single-job`: the lines of its script that speak to the scheduler.
    directives: Sequence[str] = ()

    @property
    def name(self) -> str:
        plan = self.plan
        size = count(plan.nodes, "node") if plan.nodes else f"size {plan.scale}"
        size = plan.nodelist if plan.nodelist and len(plan.nodelist) < 40 else size
        return f"{plan.check} ({size}, {plan.system}:{plan.partition}+{plan.environ})"

    @property
    def spec(self) -> JobSpec:
        """What would repeat it. A job may come out at another size than was asked for."""
        plan = self.plan
        nodes, trials = (plan.asked or plan).nodes, plan.trials + sum(plan.later_rounds)
        return JobSpec(plan.partition, plan.environ, plan.test, nodes, trials, plan.first_trial)

    def not_measured(self, left: JobSpec, reason: str) -> NotMeasured:
        plan = self.plan
        return NotMeasured(
            run=plan.run,
            labels=[variant.label for variant in plan.variants],
            system=plan.system,
            partition=left.partition,
            environ=left.environ,
            test=left.test,
            nodes=left.nodes,
            nodelist=left.nodelist,
            trials=left.trials,
            reason=reason,
        )


class Session:
    """Starts ReFrame. Everything but the perflogs goes under `directory`."""

    def __init__(self, request: RunRequest, directory: Path, perflogs: Path, action: str) -> None:
        self.run = request.spec.run
        self.directory = directory
        self.log = directory / "reframe.out"
        self._report = directory / "reframe-report.json"
        self._jobs: dict[Path, Job] = {}
        self._settled: set[Path] = set()
        self.is_ordinary = bool(request.spec.ordinary)
        directory.mkdir(parents=True, exist_ok=True)
        # By path and not with -m, so that nothing in the working directory shadows a module.
        command = [sys.executable, "-u", str(Path(__file__).with_name("child.py"))]
        command += [str(directory / SPEC_FILE), action, f"--report-file={self._report}"]
        if not self.is_ordinary:
            command += [f"--{kind}={directory}" for kind in ("prefix", "stage", "output")]
        # A site's own tests go on writing their perflogs where its dashboards read them.
        if not self.is_ordinary or action != "--run":
            command += [f"--perflogdir={perflogs}"]
        command += ["--keep-stage-files", "--nocolor", *request.options(directory / SPEC_FILE)]
        spec = replace(request.spec, every_environ=request.passes_on("-p|--prgenv"))
        spec.save(directory / SPEC_FILE)
        # The scheduler is asked for the nodes' shape, so no job is needed to detect it. And
        # ReFrame would cancel a job whose nodes are merely booting, or soon to be reserved.
        environment = {**os.environ, "RFM_REMOTE_DETECT": "0", "RFM_IGNORE_REQNODENOTAVAIL": "1"}
        if request.single_job:
            environment["RFM_SCHED_ACCESS_IN_SUBMIT"] = "0"
        if action == "--dry-run" and not (shutil.which("modulecmd") or "MODULESHOME" in os.environ):
            # A dry run for another site: there is no module system to ask about conflicts.
            environment.setdefault("RFM_RESOLVE_MODULE_CONFLICTS", "0")
        with self.log.open("w") as log:
            # In a session of its own, so that Ctrl-C reaches it only by way of `cancel`.
            self._process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def finished(self, within_seconds: float | None) -> bool:
        try:
            self._process.wait(within_seconds)
        except subprocess.TimeoutExpired:
            return False
        return True

    def cancel(self) -> None:
        """Stops ReFrame. `cancel_leftovers` takes care of any jobs that it does not."""
        if self.finished(0):
            return
        self._process.terminate()
        # It takes a second or two for each job, which a deadline cannot wait for.
        only_it_can = any(job.plan.scheduler not in CANCEL_PROGRAMS for job in self.jobs())
        # Only it knows of the jobs of builds and fixtures.
        only_it_can = only_it_can or self.is_ordinary
        if not self.finished(_CANCEL_SECONDS if only_it_can else _EXIT_SECONDS):
            self._process.kill()
            self._process.wait()
        self._note_unrecorded_jobs()

    def _note_unrecorded_jobs(self) -> None:
        """It may have been stopped between a submission and the record of it."""
        on_slurm = [job for job in self.jobs() if job.plan.scheduler == "slurm"]
        if unknown := [job for job in on_slurm if not QueueState.load(job.stage).job_id]:
            with suppress(SchedulerError):
                ids = job_status.own_slurm_jobs([], "all")
                for job in unknown:
                    if job_id := ids.get(str(job.stage.resolve())):
                        QueueState(cancel=["scancel", job_id], job_id=job_id).save(job.stage)

    def jobs(self) -> list[Job]:
        """Those that have been planned so far, in that order."""
        # ReFrame stages each test case in system/partition/environ/test.
        for file in sorted(self.directory.glob(f"*/*/*/*/{PLAN_FILE}")):
            # An ordinary test's plan grows as the test goes through its stages.
            if file not in self._jobs or (self.is_ordinary and file not in self._settled):
                if file.with_name(RECORD_FILE).exists():
                    self._settled.add(file)
                self._jobs[file] = Job(Plan.load(file.parent), file.parent)
        return list(self._jobs.values())

    def found_ordinary_tests(self) -> bool:
        """In the files that it loaded, whether or not they were selected."""
        return (self.directory / ORDINARY_MARK).exists()

    def cases(self) -> list[dict[str, Any]]:
        """The test cases of ReFrame's report, which it writes as it ends."""
        try:
            runs = json.loads(self._report.read_bytes())["runs"]
        except (OSError, ValueError):
            return []
        return [case for run in runs for case in run["testcases"]]

    def messages(self, level: str) -> list[str]:
        text = self.log.read_text(errors="replace")
        found = re.findall(rf"^{level}: (.*(?:\n  - .*)*)", text, re.MULTILINE)
        return list(dict.fromkeys(message.replace("\n  - ", " ") for message in found))

    def error_message(self) -> str | None:
        """Why ReFrame stopped short, if it did. A failed test is no such reason."""
        errors = [error for error in self.messages("ERROR") if not error.startswith("Traceback")]
        if errors:
            return "; ".join(errors)
        if self._process.returncode == 0 or self.cases():
            return None
        lines = self.log.read_text(errors="replace").strip().splitlines()
        lines = [re.sub(r"\x1b\[\d*m", "", line) for line in lines if "TRACEBACK=1" not in line]
        return f"exit status {self._process.returncode}" + (f": {lines[-1]}" if lines else "")


def cancel_leftovers(stages: Mapping[Path, str]) -> list[str]:
    """Of jobs, each with its stage and name, those that may be left. Says which are there still."""
    states = {stage: QueueState.load(stage) for stage in stages}
    # A command ends with the job's id, and takes many.
    by_command = defaultdict(list)
    for stage, name in stages.items():
        if command := states[stage].cancel:
            by_command[tuple(command[:-1])].append((name, stage))
    problems, deadline = [], time.monotonic() + _CANCEL_SECONDS
    for start, jobs in by_command.items():
        command = [*start, *(states[stage].cancel[-1] for _, stage in jobs)]
        try:
            patiently(partial(ask, *command), deadline - time.monotonic())
        except SchedulerError as error:
            # Any other answer is that a job has gone.
            if error.is_outage:
                names = some((name for name, _ in jobs), 3)
                advice = f"cancel with: {shlex.join(command)}"
                problems.append(f"{names} may still be running ({error}); {advice}")
                continue
        for _, stage in jobs:
            with suppress(OSError):
                replace(states[stage], cancel=[]).save(stage)
    return problems
