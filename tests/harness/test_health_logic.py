"""What the health checks conclude from made-up facts and answers."""

from dataclasses import replace
from pathlib import Path

import pytest

from planner import Machine, plan
from shakedown.failures import Failure, FailureKind
from shakedown.job.coverage import nodes_to_cover, shortfall
from shakedown.job.execution import ExitStatus
from shakedown.job.health import clocks, diagnose, hardware, limits, mounts
from shakedown.job.health.diagnosis import describe
from shakedown.job.inspection import Inspection, Stated
from shakedown.job.layout import Node, NodePool, Scale
from shakedown.postprocess.model.stored import RunState
from shakedown.postprocess.readers.record import tabulate
from shakedown.postprocess.store import Store
from shakedown.site.mounts import network_type
from shakedown.site.queues import ClusterNode, NodeShape, Queue
from shakedown.software import compilers
from shakedown.software.compilers import LANGUAGES, Compilers, TrialBuild, find_compilers
from support import allocation, script, stored

HEALTHY = {
    "cpu.model": "EPYC 7763",
    "cpu.count": "256",
    "memory.size": "503 GiB",
    "gpu.count": "4",
    "fabric.rate": "2 x 200 Gb/sec (4X HDR)",
    "limit.locked_memory": "unlimited",
    "limit.stack": "8192 KiB",
}
NOMINAL = [Stated("memory.size", "512 GiB", "configured")]


def with_last(changes, nodes=4):
    last = {key: value for key, value in (HEALTHY | changes).items() if value}
    return {**{f"n{n}": HEALTHY for n in range(1, nodes)}, f"n{nodes}": last}


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"memory.size": "502 GiB"}, ""),
        ({"memory.size": "1007 GiB"}, ""),
        ({"cpu.model": "EPYC 7452", "cpu.count": "128"}, ""),
        ({"memory.size": "472 GiB"}, "memory.size is 472 GiB, not 503 GiB as on its peers"),
        ({"memory.size": "251 GiB"}, "memory.size is 251 GiB, not 512 GiB as configured"),
        ({"cpu.count": "128"}, "cpu.count is 128, not 256 as on its peers"),
        ({"gpu.count": ""}, "gpu.count is none, not 4 as on its peers"),
        ({"fabric.rate": "1 x 200 Gb/sec (4X HDR)"}, "fabric.rate is 1 x 200"),
        ({"fabric.rate": "2 x 100 Gb/sec (2X HDR)"}, "fabric.rate is 2 x 100"),
    ],
)
@pytest.mark.parametrize("nodes", [2, 4])
def test_hardware_against_the_nodes_kind(changes, fault, nodes):
    cause = describe(hardware.faults(with_last(changes, nodes), Inspection([], stated=NOMINAL)))
    assert cause.startswith(f"n{nodes}: {fault}") if fault else not cause
    assert ";" not in cause


def test_nodes_that_the_scheduler_describes_differently_are_not_peers():
    facts = with_last({"gpu.count": "2"})
    stated = [Stated("gpu.count", "4", "it says", "n[1-3]"), Stated("gpu.count", "2", "", "n4")]
    inspection = Inspection([], stated=stated, kinds=["n[1-3]", "n4"])
    assert not describe(hardware.faults(facts, inspection))
    all_lost_one = dict.fromkeys(facts, HEALTHY | {"gpu.count": "3"})
    assert describe(hardware.faults(all_lost_one, inspection)) == (
        "n[1-3]: gpu.count is 3, not 4 as it says"
    )


def test_slices_of_gpus_are_not_taken_for_gpus():
    def queue(kind):
        return Queue("q", {"n1": ClusterNode(NodeShape(64, gpus=28), traits=frozenset([kind]))})

    assert queue("gpu:a100_1g.10gb").has_mig
    assert not queue("gpu:a100").has_mig


def test_a_limit_may_rise_but_not_fall():
    lowered = with_last({"limit.locked_memory": "64 KiB", "limit.stack": "unlimited"})
    assert describe(limits.faults(lowered, Inspection([]))) == (
        "n4: limit.locked_memory is 64 KiB, not unlimited as on its peers"
    )
    earlier = limits.lowest([HEALTHY | {"limit.stack": f"{n} KiB"} for n in (9000, 16384)], "then")
    assert describe(limits.faults(with_last({}), Inspection([], stated=earlier))) == (
        "n[1-4]: limit.stack is 8192 KiB, not 9000 KiB as then"
    )


def test_earlier_limits_are_those_of_a_pass_that_counts():
    def run(label, day, value=1.0, **facts):
        return allocation(label, [value], {"limit.stack": label, **facts}, day=day)

    def last():
        return [state.label for state in Store().last_passed(tabulate([run("a", 0)]).table)]

    assert last() == []
    stored(run("old", 0))
    stored(run("good", 1))
    stored(run("prefixed", 2, **{"variant.prefix": "prlimit --stack=1"}))
    stored(run("failed", 3, "it is too low"))
    stored(replace(run("other", 4), test="Other"))
    assert last() == ["good"]
    Store().amend({Store().runs("good")[0].key: RunState("good", withdrawn=True)})
    assert last() == ["old"]


@pytest.mark.parametrize(
    ("readings", "fault"),
    [
        (["1000.1", "1002.9", "1000.N"], ""),
        (["1000.1", "1000.2", "1090"], "n3: its clock is 90 s ahead of its peers'"),
        (["1000.1", "900.1"], "n2: its clock is 100 s behind its peers'"),
        (["1000", "5000", "5000"], "n1: its clock is 4,000 s behind its peers'"),
        (["1000", ""], "n2: its clock cannot be read"),
    ],
)
def test_clocks_agree_within_the_launch(readings, fault):
    by_node = {f"n{n}": reading for n, reading in enumerate(readings, 1)}
    assert describe(clocks.faults(by_node, start=1000, launch_seconds=3)) == fault


@pytest.mark.parametrize(
    ("details", "on_submitting_host", "fault"),
    [
        (["n1 /lus", "n1 /lus", "n1 /"], "lustre", ""),
        (["n1 /lus", "n1 /lus", "n3 /"], "", "n3: not mounted"),
        (["n1 /", "n2 /lus", "n3 /"], "", "n[1,3]: not mounted"),
        (["n1 /var", "n2 /var/lus"], "", "n1: not mounted"),
        (["n1 /", "n2 /", "n3 /"], "", "n[1-3]: not mounted"),
        (["n1 /lus", "n2 /lus", "n1 /lus"], "", "n2: it does not see"),
        (["n1 /"], "lustre", "n1: not mounted"),
        (["n1 /"], "", ""),
        (["- /tmp", "- /tmp", "- /"], "", "n3: not mounted"),
        (["- /", "- /", "- /tmp"], "", ""),
    ],
)
def test_an_empty_mount_point_is_no_file_system(details, on_submitting_host, fault):
    by_node = {f"n{n}": detail for n, detail in enumerate(details, 1)}
    cause = describe(mounts.faults(by_node, on_submitting_host))
    assert cause.startswith(fault) if fault else not cause


def test_the_submitting_hosts_network_file_systems(monkeypatch):
    monkeypatch.setenv("SCRATCH", "/lus/me")
    Path("mounts").write_text("a / ext4 rw\nb /lus lustre rw\nc /tmp tmpfs rw\n")
    types = [network_type(path, Path("mounts")) for path in ("$SCRATCH", "/tmp", "/lustre")]
    assert types == ["lustre", "", ""]


def diagnosis(text, of_launch=None, nodes=3, **planned):
    outline = plan("HealthClocks", Machine(Node(4)), nodes).plan
    job = replace(outline, inspection=Inspection(["alone", "together"]), **planned)
    return diagnose(job, Path("trials/01-0"), text, ExitStatus(0, 0, 1), of_launch)


def said(step, *nodes, outcome="ok"):
    return "".join(f"0: shakedown-health {node} {step} {outcome}\n" for node in nodes)


def test_every_node_must_answer_every_step():
    hung = Failure(FailureKind.TIMED_OUT, "timed out after 120 s")
    names, alone = "n1.site,n2.site,n3.site", said("alone", "n1", "n2", "n3")
    assert diagnosis(alone + said("together", "n1", "n2", "n3"), nodelist=names) is None
    assert diagnosis(alone + said("together", "n1", "n1", "n3"), hung, nodelist=names) == Failure(
        FailureKind.TIMED_OUT, "n2.site: no answer (timed out after 120 s)"
    )
    assert diagnosis("", nodelist=names).cause == "n[1-3].site: no answer"
    assert diagnosis(said("alone", "n1")).cause == "no answer from 2 of 3 nodes"
    assert diagnosis(alone + said("together", "n1", "n2", "n3"), hung).cause == (
        "n[1-3]: all answered, but the launch failed (timed out after 120 s)"
    )


def test_the_failure_of_a_large_machine_is_short_and_names_every_node():
    nodes = [f"nid{n:05}" for n in range(18_688)]
    text = said("alone", *nodes[20:])
    text += "".join(said("alone", node, outcome=f"fault of {node}") for node in nodes[:20])
    cause = diagnosis(text, nodes=len(nodes)).cause
    assert cause.startswith("nid00000: of nid00000; ")
    assert cause.endswith("; nid[00008-00019]: 12 other faults")


@pytest.mark.parametrize(
    ("scales", "usable", "max_nodes", "nodes", "warning"),
    [
        (["100%"], 8, 0, 8, ""),
        (["2", "50%", "1"], 8, 0, 4, "4 of the 8 nodes of p; `--suite health` covers"),
        (["100%"], 8, 2, 2, "2 of the 8 nodes of p; `--suite health --each-node` covers"),
        (["8"], 7, 0, 7, "7 of the 8 nodes of p; down or drained: n8"),
        (["100%"], None, 0, 1, "1 node of p, whose size is not known"),
    ],
)
def test_the_size_and_what_it_leaves_out(scales, usable, max_nodes, nodes, warning):
    pool = NodePool(usable, usable and 8, unusable=("n8",) if usable == 7 else ())
    assert nodes_to_cover(list(map(Scale, scales)), pool, max_nodes, "p") == nodes
    text = shortfall(nodes, pool, max_nodes, "p")
    assert f"cover {warning}" in text if warning else not text


@pytest.mark.parametrize(
    ("named", "programs", "variables", "expected"),
    [
        ("", [], {}, Compilers()),
        ("ftn", ["mpifort"], {}, Compilers()),
        ("", ["mpifort", "gfortran"], {}, Compilers("gfortran", "mpifort")),
        ("", ["gfortran"], {}, Compilers("gfortran")),
        ("ifx", ["mpifort"], {}, Compilers("ifx", "mpifort")),
        ("mpiifx -g", [], {}, Compilers(mpi="mpiifx -g")),
        ("ftn", ["mpifort"], {"CRAYPE_VERSION": "2"}, Compilers(mpi="ftn")),
    ],
)
def test_which_compilers_an_environment_has(named, programs, variables, expected, tmp_path):
    for program in programs:
        script(tmp_path / program, "echo gfortran -lmpi")
    variables = {"PATH": str(tmp_path), **variables}
    assert find_compilers(LANGUAGES["fortran"], named, variables) == expected


@pytest.mark.parametrize(
    ("compiler", "error"),
    [
        ('[ "$1" = -mp ] && : >"$3"', ""),
        ('echo "bad flag $1"; exit 1', "bad flag -fopenmp"),
        ("true", "exit code 0, no executable"),
        ("exec sleep 5", "error: it did not end within 1 s"),
    ],
)
def test_a_build_finds_the_flag_for_openmp_or_says_why_not(compiler, error, monkeypatch, tmp_path):
    monkeypatch.setattr(compilers, "_BUILD_SECONDS", 1 if "sleep" in compiler else 60)
    build = TrialBuild(str(script(tmp_path / "cc", compiler)), "hello.c", "hello")
    assert build.run(tmp_path, {"PATH": "/usr/bin:/bin"}) == error


@pytest.mark.parametrize(("cause", "status"), [("", 0), ("n7: it is not mounted", 1)])
def test_health_is_compared_whatever_its_size(command, cause, status):
    for day, (label, nodes, failure) in enumerate([("before", 2, ""), ("after", 736, cause)]):
        record = allocation(label, [failure], day=day, code="health", test="Health", nodes=nodes)
        stored(record)
    done = command("compare", "before", "after", "--format", "csv")
    (row,) = done.rows
    assert (done.status, row["nodes"], row["nodes_new"]) == (status, "2", "736")
    assert cause in row["note"]
    assert "(2 nodes, then 736)" in row["note"]
    assert "allowed" not in row["note"]
