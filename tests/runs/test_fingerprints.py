"""What `run` records and says of the nodes, under real launchers."""

import os
import shutil
from pathlib import Path

import pytest

from shakedown.nodelists import expand
from shakedown.postprocess.store import Store
from slurm import intel_mpi_config
from support import SMALL, local_config, script

pytestmark = pytest.mark.programs

ONCE = ["--trials", 1, "--code", "syscall"]


def test_a_sites_facts_stay_text_and_one_that_fails_or_hangs_loses_no_other(command, monkeypatch):
    monkeypatch.setenv("SHAKEDOWN_FACT_SECONDS", "3")
    facts = {
        "bmc": """printf '%s\\n' "it's" '$(touch x) `y` \\n *' {a} # a comment\necho last""",
        "silent": "true",
        "fails": "echo half; exit 3",
        "hangs": "sleep 600",
    }
    done = command("run", "--label", "x", *local_config(facts=facts), *ONCE, "--", *SMALL)
    assert done.status == 0, done
    assert "in Syscall: exit code 3" in done.words
    assert "no site.hangs of" in done.words
    (state,) = Store().load("x").fingerprints
    assert {key: value for key, value in state.facts.items() if key.startswith("site.")} == {
        "site.bmc": "it's $(touch x) `y` \\n * {a} last",
        "site.silent": "(empty)",
    }
    assert state.facts["kernel.release"] == os.uname().release


def test_a_directory_that_cannot_be_removed_is_named(command, tmp_path, monkeypatch):
    Path("bin").mkdir()
    refuse = f'case "$*" in *{tmp_path}/shakedown-????????????) exit 1;; esac'
    script(Path("bin/rm"), f'{refuse}\nexec {shutil.which("rm")} "$@"')
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    site = local_config(filesystems={"here": str(tmp_path)})
    options = ["--trials", 1, "--code", "small-write", "--format", "json", "--", *SMALL]
    done = command("run", "--label", "x", *site, *options)
    (left,) = tmp_path.glob("shakedown-????????????")
    assert [entry["path"] for entry in done.json["leftovers"]] == [str(left)]
    assert (done.status, done.json["fingerprint_problems"]) == (0, [])


def test_a_node_that_gives_no_fingerprint_is_named(cluster, command):
    fault = 'case "$SLURMD_NODENAME $*" in "n3 "*fingerprint.sh*) exit 0;; esac; exec "$@"'
    variant = f"x={script(Path('fault.sh').absolute(), fault)}"
    options = ["--trials", 1, "--code", "lammps", "--scale", 4, "--format", "json"]
    done = command("run", "--variant", variant, *options, "--", "-n", "Melt", *SMALL)
    (problem,) = done.json["fingerprint_problems"]
    assert (problem["nodelist"], problem["cause"]) == ("n3", "3 of 4 nodes answered")
    assert (done.json["results"][0]["nodelist"], done.json["odd_nodes"]) == ("n[1-4]", [])
    assert [state.nodelist for state in Store().load("x").fingerprints] == ["n[1-2,4]"]


def test_each_node_has_its_own_name_under_intel_mpi(four_node_slurm, command):
    """Its mpiexec starts a proxy on each node with srun, and copies the first node's variables."""
    site = intel_mpi_config(1, processor={"num_cpus": 1, "num_cpus_per_core": 1})
    Path("check.py").write_text(CHECK)
    options = ["--checks", "check.py", "--code", "names", "--trials", 1, "--scale", 3]
    done = command("run", "--label", "x", *site, *options, "--format", "json")
    assert done.status == 0, done
    assert done.json["fingerprint_problems"] == []
    (state,) = Store().load("x").fingerprints
    assert len(expand(state.nodelist)) == 3
    (output,) = Path("shakedown-work").rglob("trials/01-0/stdout")
    assert len(set(output.read_text().split())) == 1, "the ranks' own variable is no longer a copy"


CHECK = """\
import reframe as rfm
from shakedown.site_check import SiteCheck

@rfm.simple_test
class Names(SiteCheck):
    code, command, right = "names", "printenv SLURMD_NODENAME", "^n[1-4]$"
"""
