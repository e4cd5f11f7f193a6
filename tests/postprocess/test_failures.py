"""A failure is counted by its kind, which the job records beside the cause."""

from dataclasses import replace
from pathlib import Path

import pytest

from shakedown.failures import FailureKind
from shakedown.postprocess.model.failure_counts import migrated_kind
from support import allocation, stored


def causes(command, source):
    Path("c.yaml").write_text("criteria: [{min_pass_rate: 100%}]")
    done = command("accept", source, "--criteria", "c.yaml", "--format", "json")
    return done.json["failures_by_cause"]


def test_the_kind_decides_whatever_the_cause_says(command):
    job = allocation("x", [1.0, "timed out, says its log", "the energy is off"])
    passed, *failed = job.trials
    failed = [replace(trial, failure_kind=FailureKind.WRONG_ANSWER) for trial in failed]
    job = replace(job, trials=[passed, *failed])
    stored(job)
    Path("allocation.json").write_bytes(job.to_json())
    assert causes(command, "x") == causes(command, "allocation.json") == {"wrong answer": 2}


@pytest.mark.parametrize(
    ("note", "kind"),
    [
        ("timed out after 300 s", "TIMED_OUT"),
        ("wrong answer: energy is 1, expected 2", "WRONG_ANSWER"),
        ("exit code 139 (SIGSEGV): Segmentation fault", "EXIT_CODE"),
        ("exit code 1: srun: error: Node failure; lost communication with n3", "NODE_FAILURE"),
        ("the job ended before this trial did (its state was FAILED)", "ENDED_EARLY"),
        ("the job ended before this trial did (JOB 7 CANCELLED DUE TO TIME LIMIT)", "WALL_TIME"),
        ("the job ended before this trial did (cancelled in the queue: only 3)", "CANCELLED"),
        ("sbatch: error: invalid partition specified", "REJECTED"),
    ],
)
def test_a_failure_of_format_1_gets_its_kind(note, kind):
    assert migrated_kind(note) is FailureKind[kind]
