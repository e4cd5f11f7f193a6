"""From `init` to a verdict on a real Slurm, and what can go wrong there."""

import getpass
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import shakedown
from slurm import drained, slurm
from support import SHAKEDOWN, SMALL, need, script, wait_until

pytestmark = [pytest.mark.programs, pytest.mark.usefixtures("cluster")]

MELT = ["--suite", "quick", "--code", "lammps"]


def sizes(label):
    return shakedown.load(label)["nodes"].value_counts().to_dict()


@contextmanager
def hung_in_its_second_trial(*options):
    """A run of two probes, of which the first hangs once."""
    hung = Path("hung").absolute()
    once = f"[ -e {hung} ] || {{ touch {hung}; exec sleep 99; }}"
    prefix = script(Path("hang.sh"), f'case "$PWD" in */trials/02-*) {once};; esac; exec "$@"')
    arguments = ["--variant", f"x=./{prefix}", "--code", "small-write,syscall", "--trials", "3"]
    arguments += ["--rounds", "1"]
    with subprocess.Popen([SHAKEDOWN, "run", *arguments, *options, "--", *SMALL]) as run:
        wait_until(hung.exists)
        yield run


def test_before_and_after_at_every_size(command):
    done = command("run", "--label", "a", *MELT, "--scale", "1,2,100%", "--trials", 2, "--", *SMALL)
    assert done.status == 0, done
    assert sizes("a") == {1: 2, 2: 2, 4: 2}
    assert set(shakedown.load("a").query("nodes == 4")["nodelist"]) == {"n[1-4]"}

    # With a node down, the largest size is not silently replaced by a smaller one.
    with drained("n4"):
        done = command("run", "--label", "b", "--like", "a")
        assert (done.status, sizes("b")) == (1, {1: 2, 2: 2})
        assert "Cannot repeat" in done.out
        assert "3 usable nodes" in " ".join(done.out.split())
        done = command("run", "--label", "c", *MELT, "--scale", "100%", "--trials", 1, "--", *SMALL)
        assert sizes("c") == {3: 1}
        assert "only 3 of the 4 nodes" in done.err
    rows = command("compare", "a", "b", "--format", "json").json["rows"]
    assert {row["nodes"]: row["n_new"] for row in rows} == {1: 2, 2: 2, 4: 0}
    assert (rows[0]["nodes"], rows[0]["verdict"]) == (4, "missing")


def test_a_node_that_differs_is_named_and_a_reservation_is_honoured(command):
    need("mpicc")
    reservation = ["reservationname=checkout", "starttime=now", "duration=10", "flags=maint"]
    slurm("scontrol", "create", *reservation, "nodes=n[2-4]", f"users={getpass.getuser()}")
    odd = script(Path("odd.sh"), '[ $SLURMD_NODENAME = n3 ] && export LOADEDMODULES=old; exec "$@"')
    options = ["--code", "jitter,tcp-connect", "--scale", "2,100%", "--reservation", "checkout"]
    try:
        done = command(
            "run", "--variant", f"x=./{odd}", *options, "--trials", 1, "--", "-S", "rounds=5"
        )
    finally:
        slurm("scontrol", "delete", "reservationname=checkout")
    assert done.status == 0, done
    table = shakedown.load("x")
    assert set(zip(table["code"], table["nodes"], strict=True)) == {
        ("jitter", 2),
        ("jitter", 3),
        ("tcp-connect", 2),
    }
    assert set(table.query("nodes == 3")["nodelist"]) == {"n[2-4]"}
    assert "n3: software.modules is old, not (absent)" in done.out


def test_a_rejected_job_shows_the_schedulers_words(command):
    done = command("run", "--label", "x", "--code", "syscall", "--trials", 2, "--queue", "no $such")
    assert done.status == 1
    assert list(shakedown.load("x")["result"]) == ["fail", "fail"]
    assert "sbatch: error: invalid partition specified: no $such" in " ".join(done.out.split())


def test_a_cancelled_job_is_a_failure_and_the_rest_goes_on():
    with hung_in_its_second_trial("--nodelist", "n2") as run:
        slurm("scancel", "--partition=batch")
    assert run.returncode == 1
    table = shakedown.load("x")
    assert list(table["result"]) == ["pass", "fail", "fail", "pass", "pass", "pass"]
    assert "ON n2 CANCELLED" in table["note"][2]


def test_a_lost_node_is_a_failure_and_the_rest_goes_on():
    with hung_in_its_second_trial() as run:
        (node,) = slurm("squeue", "-h", "-o", "%N")
        slurm("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
    slurm("scontrol", "update", f"nodename={node}", "state=resume")
    wait_until(lambda: slurm("sinfo", "-h", "-o", "%t %D") == ["idle", "4"])
    table = shakedown.load("x")
    assert (run.returncode, list(table["result"]).count("fail")) == (1, 2)
    assert "NODE FAILURE" in table["note"][2]


def test_a_job_is_not_left_queued_for_a_node_that_went_down(command):
    (blocker,) = slurm("sbatch", "--parsable", "-N4", "-o", "/dev/null", "--wrap", "sleep 99")
    options = ["--label", "x", *MELT, "--scale", "4", "--trials", "1"]
    with subprocess.Popen([SHAKEDOWN, "run", *options]) as run:
        wait_until(lambda: len(slurm("squeue", "-h", "-o", "%i")) == 2)
        with drained("n4"):
            assert run.wait(120) == 1
    slurm("scancel", blocker)
    wait_until(lambda: not slurm("squeue", "-h"))
    assert "cancelled" in shakedown.load("x")["note"][0]


def test_ctrl_c_cancels_the_job_and_resume_finishes(command):
    with hung_in_its_second_trial() as run:
        run.send_signal(signal.SIGINT)
    assert run.returncode == 3
    assert slurm("squeue", "-h", "--states=RUNNING,PENDING") == []
    assert list(shakedown.load("x")["result"]) == ["pass"]
    assert command("run", "--resume").status == 0
    assert list(shakedown.load("x")["trial"]) == [1, 2, 3, 1, 2, 3]
