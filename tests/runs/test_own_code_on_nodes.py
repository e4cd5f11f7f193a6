"""A site's check that only passes or fails, that asks every rank, or that only nodes can find."""

import re
import shutil
from pathlib import Path

import pytest

import shakedown
from shakedown import serialization
from shakedown.parsers._patterns import Patterns
from shakedown.postprocess.store import Store
from slurm import intel_mpi_config, slurm_config
from support import ROOT, dry_run, local_config, need, no_launcher, script, site_config, spawn

pytestmark = pytest.mark.programs

RUN = ["--checks", "own", "--code", "own", "--trials", 1]
EVERY_RANK = "every_rank = True"


def write_checks(**checks):
    """Each is its command and any further lines of its class."""
    text = "import reframe as rfm\nfrom shakedown.site_check import Metric, SiteCheck\n"
    for name, (command, *lines) in checks.items():
        lines = [f"code, command, right = 'own', {command!r}, '^fine$'", "metrics = None", *lines]
        text += f"@rfm.simple_test\nclass {name}(SiteCheck):\n"
        text += "".join(f"    {line}\n" for line in lines)
    Path("own/src").mkdir(parents=True, exist_ok=True)
    Path("own/own.py").write_text(text)


def executable(path, body):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return script(Path(path).absolute(), body)


def notes(label):
    table = shakedown.load(label)
    return {row.test.split()[0]: row.note for row in table.itertuples()}


def checksums(label):
    return {
        (state.test.split()[0], state.nodelist): state.facts.get("own.checksum")
        for state in Store().load(label).fingerprints
    }


def checksum(path):
    return spawn(program="cksum", input=path.read_text()).out.strip()


def test_a_check_with_no_metric_passes_and_then_is_broken(command):
    write_checks(Verdict=["./answer"], Timed=["echo fine", "metrics = {}"])
    options = [*no_launcher(), *RUN, "--trials", 3]
    executable("own/src/answer", "echo fine")
    before = command("run", "--label", "a", *options)
    assert before.status == 0, before
    table = shakedown.load("a")
    assert set(zip(table["metric"], table["result"], table["value"].isna(), strict=True)) == {
        ("", "pass", True),
        ("elapsed", "pass", False),
    }

    executable("own/src/answer", "echo poorly")
    assert command("run", "--label", "b", *options).status == 1
    done = command("compare", "a", "b", "--format", "json")
    verdicts = [row["verdict"] for row in done.json["rows"] if row["test"].startswith("Verdict")]
    assert (done.status, verdicts) == (1, ["failed"])
    assert "no match for '^fine$'" in command("explain", "a", "b").words


def test_the_manuals_example_asks_its_one_local_rank(command):
    head, example = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/own-code.md").read_text())
    Path("check.py").write_text(head + example)
    silent = executable("silent", 'case $PWD in */trials/*) exit;; esac; exec "$@"')
    options = ["--checks", "check.py", "--code", "writable", "--trials", 1, *no_launcher()]
    done = command("run", "--variant", "a=", "--variant", f"b={silent}", *options)
    assert (done.status, notes("a")) == (1, {"Writable": ""})
    assert re.fullmatch(r"no match for '\^writable\$' on \S+, from 1 rank", notes("b")["Writable"])


def test_a_missing_command_is_a_skip_only_where_no_job_could_find_it(command):
    write_checks(Name=["no-such"], Absolute=["/no/such"], Relative=["./no-such"], Fine=["echo"])

    def reasons(site):
        jobs = dry_run(command, *site, *RUN)
        return {job["test"].split()[0]: job["reason"] for job in jobs if job["reason"]}

    local = reasons(no_launcher())
    assert local.pop("Name").startswith("no no-such on PATH")
    assert local.pop("Absolute") == "there is no executable at /no/such"
    assert local == {
        "Relative": "there is no executable ./no-such in the directory src beside the check"
    }
    processor = {"num_cpus": 1, "num_cpus_per_core": 1}
    assert reasons(site_config(scheduler="pbs", launcher="mpiexec", processor=processor)) == local


def test_a_released_plan_asks_for_one_match():
    patterns = serialization.load(Patterns, {"right": "fine", "metrics": {}}, "plan")
    assert not patterns.every_rank


def test_the_ranks_that_lack_the_pattern_are_named(two_core_slurm, command):
    """There are more matches than ranks, so counting them would pass."""
    uneven = "case $SLURM_PROCID in 3 | 4) ;; 5) echo poorly ;; *) yes fine | head -n 3 ;; esac"
    crash = '[ $SLURM_PROCID != 2 ] || { echo "error: no disk" >&2; exit 7; }; echo fine'
    timed = 'echo "took 1.5"; printf fine >&2'
    metrics = "metrics = {'time': Metric(r'^took (.*)$', 's', 'lower')}"
    write_checks(
        Uneven=[str(executable("uneven", uneven)), EVERY_RANK],
        Crash=[str(executable("crash", crash)), EVERY_RANK],
        Timed=[str(executable("timed", timed)), EVERY_RANK, metrics],
    )
    nodes = ["--scale", 3, "--nodelist", "n[1-3]"]
    assert command("run", "--label", "x", *slurm_config(), *RUN, *nodes).status == 1
    assert notes("x") == {
        "Uneven": "no match for '^fine$' on n[2-3], from ranks 3-5",
        "Crash": "exit code 7: error: no disk; no match for '^fine$' on n2, from rank 2",
        "Timed": "",
    }
    assert list(shakedown.load("x")["value"].dropna()) == [1.5]


MPI_SOURCE = """\
#include <mpi.h>
#include <stdio.h>
int main(void) {
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 1) puts("fine");
    return MPI_Finalize();
}
"""


def test_open_mpi_numbers_the_ranks_and_too_few_of_them_fail(command):
    need("mpicc")
    Path("ranks.c").write_text(MPI_SOURCE)
    assert spawn("ranks.c", "-o", "ranks", program="mpicc").status == 0
    write_checks(Ranks=[str(Path("ranks").absolute()), EVERY_RANK, "ranks_per_node = 4"])
    site = local_config(launcher="mpirun --oversubscribe --bind-to none -n 3")
    assert command("run", "--label", "x", *site, *RUN).status == 1
    expected = (
        r"no match for \S+ on (\S+), from rank 1; 3 of 4 ranks started, on \1; rank 3 did not"
    )
    assert re.fullmatch(expected, notes("x")["Ranks"])


def test_hydra_keeps_its_descriptors_and_each_node_its_name(two_core_slurm, command):
    site = intel_mpi_config(2)
    body = "[ -S /proc/$$/fd/$PMI_FD ] && [ $PMI_RANK != 2 ] && echo fine; true"
    write_checks(Hydra=[str(executable("hydra", body)), EVERY_RANK])
    command("run", "--label", "x", *site, *RUN, "--scale", 2, "--nodelist", "n[1-2]")
    assert notes("x") == {"Hydra": "no match for '^fine$' on n2, from rank 2"}


def test_the_job_finds_what_the_login_node_lacks(two_core_slurm, command):
    # Its name is also its code's and its argument, neither of which is to become a path.
    on_nodes = executable("nodes/own", '[ "$1" = own ] && echo fine')
    staged = executable("own/src/staged", "echo fine")
    write_checks(Name=["own own"], Staged=["./staged"], Nowhere=["/no/such"])
    assert not shutil.which("own")
    site = slurm_config(prepare_cmds=[f'[ -z "$SLURM_JOB_ID" ] || PATH={on_nodes.parent}:$PATH'])
    done = command("run", "--label", "x", *site, *RUN, "--scale", 2, "--nodelist", "n[1-2]")
    absent = "the command /no/such was not found on n[1-2]"
    assert (done.status, notes("x")) == (1, {"Name": "", "Staged": "", "Nowhere": absent})
    assert absent in done.words
    assert checksums("x") == {
        ("Name", "n[1-2]"): checksum(on_nodes),
        ("Staged", "n[1-2]"): checksum(staged),
        ("Nowhere", "n[1-2]"): None,
    }


def test_only_the_nodes_that_lack_the_command_are_named(two_core_slurm, command):
    on_nodes = executable("nodes/mine", "echo fine")
    write_checks(Name=["mine", EVERY_RANK])
    provide = f'PATH={on_nodes.parent}:$PATH; exec "$@"'
    everywhere = executable("everywhere", provide)
    partly = executable("partly", f'case $SLURMD_NODENAME in n[34]) exec "$@";; esac; {provide}')
    variants = ["--variant", f"a={everywhere}", "--variant", f"b={partly}"]
    command("run", *variants, *slurm_config(), *RUN, "--scale", 4)
    assert notes("a") == {"Name": ""}
    assert notes("b") == {"Name": "the command mine was not found on n[3-4]"}
    assert checksums("b") == {("Name", "n[1-2]"): checksum(on_nodes), ("Name", "n[3-4]"): None}
