"""ReFrame tests that know nothing of Shakedown, on this machine."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

import shakedown
from centre import MEASURED, SUITE, healthy_machine, plant, results, suite_of, verdicts
from support import (
    SHAKEDOWN,
    SMALL,
    dry_run,
    need,
    no_launcher,
    own_checks,
    script,
    spawn,
    wait_until,
)

pytestmark = pytest.mark.programs
ONCE = ["--trials", 2, "--rounds", 1]


@pytest.fixture
def run(command, monkeypatch):
    need("cc")
    healthy_machine(monkeypatch)
    return lambda label, *more: command(
        "run", "--label", label, "--format", "json", *no_launcher(), *more
    )


def test_every_kind_of_test_has_a_verdict_on_a_slowdown_and_on_a_breakage(run, command):
    before = run("before", "--checks", SUITE)
    assert before.status == 0, before
    passed = {test: result["passed"] for test, result in results(before).items()}
    assert passed == dict.fromkeys([*MEASURED, "Unmeasured"], 10) | {
        "OnlyCompiled": 1,
        "KnownBad": 0,
    }
    assert results(before)["KnownBad"]["failed_as_expected"] == 10
    assert [(job["test"], job["reason"]) for job in before.json["skipped"]] == [
        ("Elsewhere", "its valid_systems and valid_prog_environs match nothing here")
    ]
    assert sorted(Path("machine/builds").read_text().split()) == [
        "Binary",
        "Compiled",
        "OnlyCompiled",
    ]

    table = shakedown.load("before")
    compiled, relayed = (table[table["test"] == name] for name in ("Compiled", "Relayed"))
    assert (compiled["allocation"].nunique(), sorted(compiled["trial"])) == (3, [*range(1, 11)])
    # Its fixture ran once in each round.
    assert relayed["value"].count() == 3
    assert "Relayed: time does not come from a trial, and is counted once" in before.json["remarks"]
    perflog = Path("perflogs/demo/batch/Compiled.log").read_text().splitlines()
    assert [line.partition("|")[0] for line in perflog] == ["result", *["pass"] * 10]

    plant(cost=13, motd="mended")
    slow = run("slow", "--checks", SUITE, "--like", "before")
    assert slow.status == 1
    assert [test for test, r in results(slow).items() if r["outside_reference"]] == ["Referenced"]
    assert "KnownBad: it was expected to fail, and passed: ticket 12" in slow.json["remarks"]
    assert verdicts(command, "before", "slow") == dict.fromkeys(MEASURED, "regressed") | {
        "Unmeasured": "failed",
        "OnlyCompiled": "cleared",
        "KnownBad": "new",
    }
    evidence = command("explain", "before", "slow", "--test", "Compiled").words
    assert "Nothing changed in this test's fingerprint" in evidence

    plant(motd="welcome", flags="-fnonsense")
    Path("machine/cost").unlink()
    broken = run("broken", "--checks", SUITE, "--against", "before")
    causes = {test: r["causes"][0] for test, r in results(broken).items() if r["causes"]}
    assert causes["Compiled"].startswith("compile stage: ")
    assert causes["WithBinary"].startswith("its fixture Binary ~demo:batch+builtin failed: compile")
    assert causes["Dependent"].startswith("its dependency OnlyCompiled failed: compile stage: ")
    assert all("-fnonsense" in causes[name] for name in ("Compiled", "OnlyCompiled", "WithBinary"))
    assert causes["Sized %size=1"].startswith("sanity stage: pattern '^done' not found")
    failed = {
        test
        for test, verdict in verdicts(command, "before", "broken").items()
        if verdict == "failed"
    }
    assert failed == MEASURED | {"OnlyCompiled"}

    plant(cost=10, flags="-O1")
    plan = command("run", "--dry-run", "--format=json", *no_launcher(), "--checks", SUITE).json
    assert {job["forecast_from"] for job in plan["jobs"] if job["nodes"]} == {"store"}


def test_an_expected_failure_raises_no_alarm(run, command):
    for label in "ab":
        assert run(label, "--checks", SUITE, *ONCE, "--", "-n", "KnownBad|Unmeasured").status == 0
    assert command("compare", "a", "b").status == 0


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (["--", "-t", "nightly"], {"Compiled", "Sized %size=1", "Sized %size=2"}),
        (["--suite", "nightly", "--", "-x", "Sized"], {"Compiled"}),
        (["--", "-n", "Sized%size=2"], {"Sized %size=2"}),
        (["--code", "Dependent"], {"Dependent", "OnlyCompiled"}),
    ],
)
def test_they_are_selected_by_reframes_names_and_tags(run, command, selection, expected):
    jobs = dry_run(command, *no_launcher(), "--checks", SUITE, *selection)
    assert {job["test"] for job in jobs} == expected


def test_they_run_beside_ours_and_keep_their_own_variables(run, command):
    theirs = suite_of(
        Theirs="trials = variable(int, value=77)\nexecutable = 'echo cost: $N'\n"
        "@run_before('run')\ndef tell(self): self.env_vars['N'] = self.trials"
    )
    done = run("x", *theirs, "--code", "syscall", *ONCE, "--", *SMALL[:2])
    assert done.status == 0, done
    assert {result["code"] for result in done.json["results"]} == {"syscall", "Theirs"}
    assert results(done)["Theirs"]["medians"][0]["value"] == 77

    # With no selection, the paths are all that runs.
    jobs = dry_run_in_used_directory(command, *theirs, *own_checks(Mine="echo took 1")[:2])
    assert {job["code"] for job in jobs} == {"own", "Theirs"}


def dry_run_in_used_directory(command, *options):
    return command("run", "--dry-run", "--format=json", *no_launcher(), *options).json["jobs"]


def test_each_trial_has_a_fresh_stage_and_is_judged_by_its_own_files(run):
    counting = """
        prerun_cmds = ["mkdir made || exit", "echo x >>$MACHINE/count"]
        executable = "echo cost: $(wc -l <$MACHINE/count) >made/result"

        @run_after("run")
        def read(self):
            self.text = open(f"{self.stagedir}/made/result").read()

        @sanity_function
        def has_cost(self):
            return sn.assert_ne(self.text, "cost: 3\\n", "three is wrong")

        @performance_function("s")
        def time(self):
            return float(self.text.split()[1])
    """
    done = run("x", *suite_of(Counting=counting), "--trials", 3, "--rounds", 1)
    assert results(done)["Counting"]["causes"] == ["sanity stage: three is wrong"]
    # The first is the warm-up.
    assert list(shakedown.load("x").sort_values("trial")["value"].fillna(0)) == [2, 0, 4]


def test_a_trial_has_the_shell_functions_of_its_job(run, monkeypatch):
    monkeypatch.setenv("BASH_FUNC_module%%", "() { echo cost: 5; }")
    done = run("x", *suite_of(Loading="executable = 'module'"), *ONCE)
    assert results(done)["Loading"]["passed"] == 2


def test_whatever_does_not_pass_is_named_with_its_stage(run):
    suite = suite_of(
        Hook="@run_before('run')\ndef fail(self): raise KeyError('lost')",
        Crash="executable = 'sh -c \"kill -SEGV \\\\$\\\\$\"'",
        Hang="executable, time_limit = 'sleep 60', 1",
        Early="@run_after('setup')\ndef leave(self): self.skip('no licence')",
        Late="@run_before('sanity')\ndef leave(self): self.skip('no device')",
        NoValue="executable = 'echo cost'",
        Abstract="size = parameter()",
        Unborn="@run_after('init')\ndef leave(self): self.skip('not on Sundays')",
    )
    done = run("x", *suite, *ONCE)
    causes = {test: "".join(result["causes"]) for test, result in results(done).items()}
    assert causes["Hook"].startswith("run stage: key error: 'lost'")
    assert "SIGSEGV" in causes["Crash"]
    assert causes["Hang"].startswith("timed out after 1 s")
    skipped = {job["test"]: job["reason"] for job in done.json["skipped"]}
    assert skipped == {"Early": "no licence", "Late": "no device"}
    assert "NoValue: time has no value" in done.json["remarks"]
    assert "skipping test 'Abstract'" in done.err
    assert "'Unborn': not on Sundays" in done.err
    assert done.status == 1


def test_variants_alternate_where_the_prefix_covers_the_work(command, monkeypatch):
    suite = suite_of(
        Plain="executable = 'sh -c \"echo cost: \\\\${COST:-1}\"'",
        Piped="executable = 'echo cost: 1 | cat'",
    )
    variants = ["--variant", "off=", "--variant", "on=env COST=2"]
    done = command("run", *no_launcher(), *suite, *variants, "--format=json")
    assert verdicts(command, "off", "on") == {"Plain": "regressed"}
    ((name, reason),) = [(job["test"], job["reason"]) for job in done.json["skipped"]]
    assert (name, "prefix would not cover" in reason) == ("Piped", True)


def test_a_test_that_cannot_run_twice_in_a_job_gets_a_job_for_each_trial(command):
    config = no_launcher(one_trial_per_job=["^Single$"])
    suite = suite_of(Single="", Other="")
    assert command("run", "--label=x", *config, *suite, "--trials=3", "--rounds=1").status == 0
    jobs = shakedown.load("x").groupby("test", observed=True)["allocation"].nunique()
    assert dict(jobs) == {"Single": 3, "Other": 1}


def test_an_interrupted_run_is_resumed_without_building_again(run, command):
    hang = script(
        Path("hang").absolute(), '[ -e "$0.go" ] || { touch "$0.on"; sleep 60; }; echo cost: 1'
    )
    options = ["--checks", SUITE, *suite_of(Stuck=f"executable = '{hang}'"), "--trials=2"]
    words = [SHAKEDOWN, "run", "--label=x", *no_launcher(), *options, "--", "-n", "^Compiled|Stuck"]
    with subprocess.Popen(words) as process:
        wait_until(Path("hang.on").exists)
        process.send_signal(signal.SIGINT)
    Path("hang.go").touch()
    assert command("run", "--resume").status == 0
    table = shakedown.load("x")
    trials = sorted(zip(table["test"], table["trial"], table["result"], strict=True))
    assert trials == [(test, n, "pass") for test in ("Compiled", "Stuck") for n in (1, 2)]
    assert Path("machine/builds").read_text() == "Compiled\n"


def test_a_sites_log_handlers_get_each_trial_and_nothing_of_a_dry_run(command):
    no_launcher()
    handler = {"type": "filelog", "prefix": "all", "basedir": str(Path("logs").absolute())}
    handler |= {"level": "info", "format": "%(check_name)s,%(check_result)s", "append": True}
    logging = [{"handlers_perflog": [handler]}]
    Path("logs.json").write_text(json.dumps({"logging": logging}))
    options = ["-C", "site.py", "-C", "logs.json", *suite_of(Logged="")]
    assert command("run", "--dry-run", *options).status == 0
    assert command("run", "--label=x", *options, "--trials=3").status == 0
    assert Path("logs/all/Logged.log").read_text().split() == ["name,result", *["Logged,pass"] * 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--single-job"], "--single-job cannot run Plain"),
        (["--", "--repeat=2"], "--repeat would spoil the trials of Plain; give --trials"),
        (["--suite", "nighty"], "no check matches part of the selection (--suite nighty)"),
        (["--", "-S", "colour=red"], "no selected check has the variable"),
    ],
)
def test_a_request_that_does_not_suit_them_is_refused(command, options, message):
    done = command("run", "--label=x", *no_launcher(), *suite_of(Plain=""), *options)
    assert (done.status, message in " ".join(done.err.split())) == (2, True), done.err


def test_cases_whose_names_tell_nothing_are_all_run(run):
    suite = suite_of(Opaque="how = parameter([lambda: 1, lambda: 2])")
    done = run("x", *suite, "--trials", 2)
    passed = {name.split()[-1]: result["passed"] for name, result in results(done).items()}
    assert passed == {"%case=1": 2, "%case=2": 2}


def test_reframe_can_make_a_parameter_of_a_variable(run):
    suite = suite_of(Varied="size = variable(int, value=1)")
    done = run("x", *suite, "--trials", 2, "--", "-P", "size=2,3")
    assert [result["passed"] for result in done.json["results"]] == [2, 2]


def test_a_test_whose_name_changes_is_not_measured(run):
    done = run("x", *suite_of(Fickle="pid = parameter([__import__('os').getpid()])"), *ONCE)
    assert (done.status, done.json["results"]) == (3, [])
    assert "no longer makes" in done.json["not_measured"][0]["reason"]


def test_odd_values(run):
    suite = suite_of(
        Nan="executable = 'echo cost: nan'\nreference = {'*': {'time': (1, None, 0.1, 's')}}",
        Infinite="executable = 'echo cost: inf'",
        Zero="@performance_function('s')\n"
        "def time(self): return sn.count(sn.findall('ERROR', self.stdout))",
        Plotting="@run_after('run')\n"
        "def plot(self): __import__('os').mkdir(self.outputdir + '/plots')",
    )
    done = results(run("x", *suite, *ONCE))
    assert done["Nan"]["causes"] == ["performance stage: time is nan"]
    assert done["Infinite"]["causes"] == ["performance stage: time is inf"]
    assert done["Plotting"]["passed"] == 2
    assert list(shakedown.load("x").query("test == 'Zero'")["value"]) == [0, 0]


def test_a_reused_build_works_where_it_was_built_and_is_timed_once(run):
    Path("suite/src").mkdir(parents=True)
    Path("suite/src/m.c").write_text(
        '#include <stdio.h>\nint main() { fputs("done", fopen(OUT, "w")); }'
    )
    Path("suite/built.py").write_text("""
import time
import reframe as rfm
import reframe.utility.sanity as sn

@rfm.simple_test
class Rooted(rfm.RegressionTest):
    valid_systems, valid_prog_environs = ["*"], ["*"]
    build_system, sourcepath, prebuild_cmds = "SingleSource", "m.c", ["sleep 1"]
    sanity_patterns = sn.assert_found("done", "result")

    @run_before("compile")
    def begin(self):
        self.build_system.cppflags = [f"'-DOUT=\\"{self.stagedir}/result\\"'"]
        self.began = time.time()

    @run_after("compile")
    def end(self):
        self.took = time.time() - self.began

    @performance_function("s")
    def build_time(self):
        return self.took
""")
    assert results(run("x", "--checks", "suite", "--trials", 3))["Rooted"]["passed"] == 3
    (seconds,) = shakedown.load("x")["value"].dropna()
    assert seconds > 1


def test_a_dependent_gets_a_trial_that_passed(run):
    suite = suite_of(
        Flaky="""
            executable = "echo x >>$MACHINE/n; [ $(wc -l <$MACHINE/n) = 3 ] || echo cost: 9"
            reference = {"*": {"time": (1, None, 0.1, "s")}}
        """,
        After="""
            @run_after("init")
            def depend(self):
                self.depends_on("Flaky")

            @run_after("setup")
            def read(self):
                self.executable = f"cat {self.getdep('Flaky').stagedir}/rfm_job.out"
        """,
    )
    done = results(run("x", *suite, *ONCE))
    assert (done["Flaky"]["failed"], done["After"]["passed"]) == (1, 2)


def test_what_a_configuration_hides_is_said(command):
    no_launcher()
    text = Path("site.py").read_text()
    text += "\nsite_configuration['systems'][0]['stagedir'] = '/dev/shm/no-such-stage'"
    Path("site.py").write_text(
        text + "\nsite_configuration['modes'] = [{'name': 'm', 'options': ['--max-retries=1']}]"
    )
    options = ["run", "--dry-run", "-C", "site.py", *suite_of(Plain="")]
    assert "on another file system than the configuration's /dev/shm" in spawn(*options).err
    assert not Path("/dev/shm/no-such-stage").exists()
    done = command(*options, "--", "--mode=m")
    assert (done.status, "would spoil their trials" in done.err) == (2, True)
