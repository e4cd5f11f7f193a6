"""The health suite on a real Slurm, whole and with faults planted on single nodes."""

import os
import re
import shutil
from pathlib import Path

import pytest

import shakedown
from shakedown.testname import base_name
from slurm import drained, four_nodes, slurm_config
from support import need, script, site_config, spawn, unavailable

pytestmark = pytest.mark.programs

LMOD = "/usr/share/lmod/lmod/libexec/lmod"


@pytest.fixture(scope="module", autouse=True)
def binding_slurm():
    if len(os.sched_getaffinity(0)) < 2:
        unavailable("binding needs two cores")
    with four_nodes("Sockets=1 CoresPerSocket=2", task_plugin="task/affinity"):
        yield


@pytest.fixture
def mounts():
    if spawn("-m", "true", program="unshare").status:
        pytest.skip("only root can give one node other mounts")


@pytest.fixture
def site(monkeypatch, tmp_path):
    """Gives the options for a site that has two file systems and a module."""
    for program in (LMOD, "g++", "gfortran", "mpifort"):
        need(program)
    monkeypatch.setenv("LMOD_CMD", LMOD)
    monkeypatch.setenv("MODULEPATH", str(tmp_path / "modulefiles"))
    monkeypatch.setenv("BASH_FUNC_module%%", f'() {{ eval "$({LMOD} bash "$@")"; }}')
    monkeypatch.setenv("SCRATCH", str(tmp_path / "it's scratch"))
    for directory in ("modulefiles/tools", "it's scratch", "local"):
        Path(directory).mkdir(parents=True)
    Path("modulefiles/tools/1").write_text("#%Module\nsetenv TOOLS 1\n")
    local = {"path": str(tmp_path / "local"), "shared": False}
    extras = {"filesystems": {"scratch": "$SCRATCH", "local": local}, "modules": ["tools/1"]}

    def options(**partition):
        return slurm_config(modules_system="lmod", extras={"shakedown": extras}, **partition)

    return options


def planted(**faults):
    """A variant whose ranks run a node's own commands first, with mounts of their own."""
    cases = ""
    for node, commands in faults.items():
        fault = script(Path(f"{node}.sh").absolute(), f'{commands}\nexec "$@"')
        cases += f'{node}) exec unshare -m {fault} "$@";; '
    prefix = script(Path("planted.sh"), f'case $SLURMD_NODENAME in {cases} esac; exec "$@"')
    return ["--variant", f"x=./{prefix}"]


def health(command, *options, only=""):
    chosen = ["-n", only] if only else []
    dashes = [] if "--" in options else ["--"]
    return command("run", "--suite", "health", "--format", "json", *options, *dashes, *chosen)


def causes(done):
    return {r["test"].partition(" %ranks")[0]: "".join(r["causes"]) for r in done.json["results"]}


def test_a_healthy_machine_passes_on_every_node_and_nothing_is_left(command, site):
    done = health(command, *site(), "--label", "x")
    assert (done.status, done.json["skipped"], done.json["leftovers"]) == (0, [], []), done
    results = done.json["results"]
    assert {(r["nodelist"], r["passed"], r["failed"]) for r in results} == {("n[1-4]", 1, 0)}
    assert [base_name(r["test"]).removeprefix("Health") for r in results] == [
        *("Binding", "Binding", "Clocks", "Compiler", "Compiler", "Compiler"),
        *("FileSystem", "FileSystem", "Hardware", "Limits", "Modules"),
    ]
    assert not any("%mpi=none" in r["test"] or r["medians"] for r in results)
    assert [*Path("it's scratch").iterdir(), *Path("local").iterdir()] == []


def test_each_fault_is_put_down_to_its_node(command, site, mounts, tmp_path):
    Path("meminfo").write_text("MemTotal: 2000000 kB\n")
    Path("late").mkdir()
    script(Path("late/date"), f'exec {shutil.which("date")} -d "-10 minutes" "$@"')
    faults = planted(
        n1=f"PATH={tmp_path}/late:$PATH; ulimit -Sn 200; mount -t tmpfs -r none {tmp_path}/local",
        n2=f"mount --bind {tmp_path}/meminfo /proc/meminfo",
        n3='mount -t tmpfs none "$SCRATCH"',
        n4=f"mount -t tmpfs none {tmp_path}/modulefiles",
    )
    done = health(command, *site(), *faults, only="Clocks|FileSystem|Hardware|Limits|Modules")
    found = causes(done)
    assert done.status == 1
    assert found["HealthHardware"] == "n2: memory.size is 2 GiB, not 3 GiB as the scheduler has it"
    assert found["HealthFileSystem %filesystem=scratch"] == (
        "$SCRATCH: n3: it does not see the files that other nodes wrote"
    )
    assert ": n1: it cannot be written: Read-only" in found["HealthFileSystem %filesystem=local"]
    assert found["HealthLimits"].startswith("n1: limit.open_files is 200, not ")
    assert re.fullmatch(r"n1: its clock is [56]\d\d s behind its peers'", found["HealthClocks"])
    assert found["HealthModules"].startswith("n4: tools/1 does not load: Lmod has detected")
    assert not any("; n" in cause for cause in found.values())
    assert set(shakedown.load("x")["note"]) == set(found.values())


def test_an_empty_mount_point_is_a_missing_mount(command, site, mounts, tmp_path):
    Path("server").mkdir()
    mounted = dict.fromkeys(["n2", "n3", "n4"], f'mount --bind {tmp_path}/server "$SCRATCH"')
    done = health(command, *site(), *planted(**mounted), only="FileSystem.*scratch")
    (cause,) = causes(done).values()
    assert cause.startswith("$SCRATCH: n1: not mounted: ")
    assert ";" not in cause
    assert [*Path("it's scratch").iterdir(), *Path("server").iterdir()] == []


def test_a_mount_of_fstab_a_hung_one_and_a_silent_node(
    command, site, mounts, monkeypatch, tmp_path
):
    monkeypatch.setenv("SHAKEDOWN_FACT_SECONDS", "5")
    Path("fstab").write_text(f"10.0.0.1@o2ib:/fs {tmp_path}/it's\\040scratch lustre _netdev 0 0\n")
    Path("hung").mkdir()
    script(Path("hung/dd"), "exec sleep 600")
    faults = planted(
        n1=f"PATH={tmp_path}/hung:$PATH",
        n2=f"mount --bind {tmp_path}/fstab /etc/fstab",
        n4='case $PWD in */trials/*) echo "cannot start: out of memory error" >&2; exit 9;; esac',
    )
    (cause,) = causes(health(command, *site(), *faults, only="FileSystem.*scratch")).values()
    assert cause == (
        "$SCRATCH: n1: it hangs: no answer within 5 s; "
        "n4: no answer (exit code 9: cannot start: out of memory error); "
        f"n2: not mounted: /etc/fstab lists {tmp_path}/it's scratch"
    )
    assert list(Path("it's scratch").iterdir()) == []


def test_a_broken_compiler_or_environment_is_named_and_stored(command, site):
    broken = script(Path("icx").absolute(), "echo 'icx: error: no licence' >&2; exit 1")
    environments = [
        {"name": "gnu", "cc": "gcc"},
        {"name": "intel", "cc": str(broken)},
        {"name": "gone", "modules": ["gone/1"]},
    ]
    done = health(command, *site(environments=environments), "--label", "x", only="language=c$")
    assert done.status == 1, done
    notes = shakedown.load("x").set_index("environ")["note"]
    assert notes["gnu"] == ""
    assert notes["intel"] == (
        f"environment intel: {broken} does not build hello.c: icx: error: no licence"
    )
    assert notes["gone"].startswith("environment gone: its modules or prepare_cmds fail")


def test_a_node_that_lacks_a_runtime_is_named_without_its_peers(command, site, mounts):
    library = Path(spawn("-print-file-name=libgfortran.so.5", program="gfortran").out.strip())
    faults = planted(n3=f"mount --bind /dev/null {library.resolve()}")
    (cause,) = causes(health(command, *site(), *faults, only="language=fortran")).values()
    assert cause.startswith("environment builtin: n3: hello-plain does not run: error while load")
    assert ";" not in cause


def test_ranks_that_overlap_or_are_not_bound(command, mounts):
    both, first = sorted(os.sched_getaffinity(0))[:2], min(os.sched_getaffinity(0))
    faults = planted(
        n2=f'exec taskset -c {first} "$@"', n3=f'exec taskset -c {both[0]},{both[1]} "$@"'
    )
    assert causes(health(command, *slurm_config(), *faults, only="Binding")) == {
        "HealthBinding %bound=ranks": "n3: ranks are not bound: one may run on 2 cores; "
        "n2: ranks overlap: 2 share 1 core",
        "HealthBinding %bound=threads": "n2: threads overlap: 2 share 1 core",
    }


def test_a_repeat_takes_the_nodes_that_are_left_and_a_retest_clears_the_rest(command, mounts):
    config, only = slurm_config(), ["--", "-n", "HealthHardware"]
    assert health(command, *config, "--label", "before", *only).status == 0
    Path("meminfo").write_text("MemTotal: 2000000 kB\n")
    faults = planted(n2=f"mount --bind {Path.cwd()}/meminfo /proc/meminfo")
    assert command("run", *config, "--like", "before", *faults).status == 1
    done = command("compare", "before", "x")
    assert (done.status, "n2: memory.size is 2 GiB" in done.words) == (1, True), done.out
    with drained("n2"):
        done = command("run", *config, "--retest", *faults)
    assert done.status == 0, done
    assert "cover 3 of the 4 nodes of demo:batch; down or drained: n2" in " ".join(done.err.split())
    assert shakedown.load("x")[["nodelist", "result"]].to_numpy().tolist() == [["n[1,3-4]", "pass"]]
    done = command("compare", "before", "x")
    assert done.status == 0, done.out


def test_limits_are_held_to_the_last_pass_until_a_change_is_accepted(command):
    def limits(label, files, *options):
        here = {"scheduler": "local", "launcher": "local", "processor": {"num_cpus": 1}}
        config = site_config(**here, prepare_cmds=[f"ulimit -Sn {files}"])
        return health(command, *config, "--label", label, *options, only="HealthLimits")

    first = limits("a", 900)
    assert first.status == 0, first
    for label in ("b", "c"):
        (cause,) = causes(limits(label, 300)).values()
        assert cause.endswith(f"limit.open_files is 300, not 900 as in run {first.json['run']}")
    assert limits("d", 300, "--", "-S", "accept_limits=1").status == 0
    assert limits("e", 300).status == 0


def test_what_does_not_apply_is_skipped_and_an_unset_path_fails(command):
    extras = {"shakedown": {"filesystems": {"work": "$NO_WORK/me"}, "modules": "tools/1"}}
    config = slurm_config(extras=extras)
    done = health(command, *config, "--label", "x", "--scale", 1, only="Clocks|Modules|FileSystem")
    (cause,) = causes(done).values()
    assert re.fullmatch(r"\$NO_WORK/me: n\d: the variable NO_WORK is not set", cause)
    assert [job["reason"] for job in done.json["skipped"]] == [
        "one node has no other clock to compare with",
        "the system's 'modules_system' is 'nomod', which has no `module`",
    ]
