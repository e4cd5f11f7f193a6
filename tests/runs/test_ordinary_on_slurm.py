"""ReFrame tests that know nothing of Shakedown, on a real Slurm."""

import re
from pathlib import Path

import pytest

import shakedown
from centre import SUITE, healthy_machine, plant, results, suite_of, verdicts
from slurm import reservation, slurm_config
from support import script

pytestmark = [pytest.mark.programs, pytest.mark.usefixtures("idle_two_core_slurm")]


@pytest.fixture
def run(command, monkeypatch):
    healthy_machine(monkeypatch)
    return lambda *options: command("run", "--format=json", *slurm_config(), *options)


def test_jobs_that_run_together_share_one_build(run, command):
    options = ["--checks", SUITE, "--trials=5", "--rounds=1", "--together"]
    names = ["--", "-n", "^Compiled|WithBinary|Dependent"]
    before = run("--label=before", *options, *names)
    assert before.status == 0, before
    builds = Path("machine/builds").read_text().split()
    assert sorted(builds) == ["Binary", "Compiled", "OnlyCompiled"]
    plant(cost=20)
    run("--label=after", "--like=before", *options)
    expected = dict.fromkeys(["Compiled", "WithBinary", "Dependent"], "regressed")
    assert verdicts(command, "before", "after") == expected | {"OnlyCompiled": "cleared"}


def test_a_job_keeps_its_shape_and_gets_the_users_reservation(run):
    suite = suite_of(
        Wide="num_tasks, num_tasks_per_node = 4, 2\n"
        "executable = 'sh -c \"echo cost: \\\\$SLURM_NTASKS \\\\$SLURM_JOB_RESERVATION\"'\n"
        "@sanity_function\ndef has_cost(self): return sn.assert_found('4 window', self.stdout)",
        Huge="num_tasks, num_tasks_per_node = 9, 1",
        Array="@run_before('run')\ndef split(self): self.job.options = ['--array=1-2']",
    )
    with reservation("nodes=n[3-4]", "starttime=now", "duration=10"):
        done = run("--label=x", *suite, "--trials=2", "--rounds=1", "--reservation=window")
    wide, array = (results(done)[name] for name in ("Wide", "Array"))
    assert (wide["nodes"], wide["nodelist"], wide["passed"]) == (2, "n[3-4]", 2)
    assert array["passed"] == 2
    assert done.json["remarks"] == [
        "Array: it is a job array, so each trial is a job, and has no fingerprint"
    ]
    ((name, reason),) = [(job["test"], job["reason"]) for job in done.json["skipped"]]
    assert (name, reason) == ("Huge", "it needs 9, and demo:batch has 2 usable nodes")


def test_each_node_names_the_node_that_fails_and_no_other(run, command):
    suite = suite_of(Local="executable = 'sh -c \"[ \\\\$SLURMD_NODENAME = n3 ] || echo cost: 1\"'")
    names = ["--", "-n", "Local|KnownBad|OnlyCompiled"]
    done = run("--label=x", *suite, "--checks", SUITE, "--each-node", "--together", *names)
    assert "--each-node does not apply" in done.json["skipped"][0]["reason"]
    table = shakedown.load("x")
    assert set(table[table["test"] == "Local"]["nodelist"]) == {"n1", "n2", "n3", "n4"}
    assert command("nodes", "x", "--format=json").json["nodelist"] == "n3"


def test_a_job_that_the_scheduler_refuses_is_not_measured(run):
    suite = suite_of(
        Refused="@run_before('run')\ndef ask(self): self.job.options = ['--constraint=nonsense']",
        Plain="",
    )
    done = run("--label=x", *suite, "--trials=1")
    assert list(results(done)) == ["Plain"]
    (job,) = done.json["not_measured"] + done.json["skipped"]
    assert job["test"] == "Refused"


FIXTURE = """
probe = fixture(WhichNode, scope="partition")

@run_after("setup")
def read(self):
    self.executable = f"cat {self.probe.stagedir}/rfm_job.out"
"""


def test_a_nodelist_holds_fixtures_and_flexible_tests_too(run):
    suite = suite_of(
        Fixed=FIXTURE,
        Flexible="num_tasks, num_tasks_per_node = 0, 1",
        Local="local = True",
        Timed="executable = 'squeue -h -j $SLURM_JOB_ID -o \"cost: 1 %l\"'\n"
        "@run_before('run')\ndef limit(self): self.job.options = ['--time=1']\n"
        "@sanity_function\ndef has_cost(self): return sn.assert_not_found(' 1:00$', self.stdout)",
    )
    done = results(run("--label=x", *suite, "--trials=1", "--nodelist=n[3-4]", "--together"))
    assert done["Fixed"]["medians"][0]["value"] == 3
    assert done["Flexible"]["nodelist"] == "n[3-4]"
    assert (done["Local"]["passed"], done["Timed"]["passed"]) == (1, 1)


def test_a_dependency_that_fails_on_one_node_stops_its_dependent_there_alone(run):
    suite = suite_of(
        First="executable = 'sh -c \"[ \\\\$SLURMD_NODENAME = n4 ] || echo cost: 1\"'",
        Second="@run_after('init')\ndef depend(self): self.depends_on('First')",
    )
    done = run("--label=x", *suite, "--each-node", "--together", "--trials=1", "--rounds=1")
    passed = [r["nodelist"] for r in done.json["results"] if r["test"] == "Second" and r["passed"]]
    assert sorted(passed) == ["n1", "n2", "n3"]


def test_a_job_that_ran_out_of_time_then_asks_for_all_of_it(run):
    expire = "scontrol update jobid=$SLURM_JOB_ID endtime=now+1; sleep 200"
    once = script(Path("once").absolute(), f'mkdir "$0.done" && {{ {expire}; }}; echo cost: 1')
    done = run("--label=x", *suite_of(Slow=f"executable = '{once}'"), "--trials=1")
    assert results(done)["Slow"]["passed"] == 1
    shares = []
    for place in ("demo", "part-2/demo"):
        text = Path(done.json["folder"], place, "batch/builtin/Slow/rfm_job.sh").read_text()
        hours, minutes = map(int, re.search(r"--time=(\d+):(\d+)", text).groups())
        shares.append(int(re.search(r"--time-min=(\d+)", text)[1]) / (60 * hours + minutes))
    assert (shares[0] < 0.5, shares[1]) == (True, 1)
