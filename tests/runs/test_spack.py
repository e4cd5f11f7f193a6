"""With a real Spack. Nothing here downloads: the packages are externals or have no source."""

import json
import os
import shutil
from pathlib import Path

import pytest

import shakedown
from shakedown.postprocess.store import Store
from support import ROOT, local_config, need, path_without_mpi, spawn

ENVIRONMENTS = sorted(file.parent.name for file in ROOT.glob("spack-envs/*/spack.yaml"))
with_spack = pytest.mark.skipif(
    not shutil.which("spack"), reason="Spack is in no package registry; put it on PATH to test this"
)

RECIPE = """\
from spack.package import *
try:
    from spack_repo.builtin.build_systems.generic import Package
except ImportError:
    pass

class Greeter(Package):
    has_code = False
    version("1.0")
    depends_on("mpi")

    def install(self, spec, prefix):
        mkdirp(prefix.bin)
        with open(prefix.bin.greeter, "w") as program:
            program.write('#!/bin/sh\\necho "$GREETING"\\n')
        set_executable(prefix.bin.greeter)

    def setup_run_environment(self, env):
        env.set("GREETING", "hello from the stack")
"""
CHECK = """\
import reframe as rfm
from shakedown.site_check import SiteCheck

@rfm.simple_test
class Greeting(SiteCheck):
    code, command, right = "greeter", "greeter", "hello from the stack"
"""


def sites_environment(name, mpi_version):
    def external(spec):
        return {"buildable": False, "externals": [{"spec": spec, "prefix": "/usr"}]}

    packages = {"mpi": {"buildable": False}, "openmpi": external(f"openmpi@{mpi_version}")}
    spack = {
        "specs": ["greeter"],
        "view": False,
        "repos": [str(Path("recipes").absolute())],
        "config": {"install_tree": {"root": str(Path("opt").absolute())}},
        "packages": packages,
    }
    Path(name).mkdir()
    Path(name, "spack.yaml").write_text(json.dumps({"spack": spack}))
    software = {"greeter": {"spack": "greeter"}}
    site = local_config(spack_env=name, stack=f"{name}-stack", software=software)
    return [*site, "--checks", "check.py", "--code", "greeter"]


@with_spack
@pytest.mark.programs
def test_a_sites_environment_is_installed_once_and_named_in_the_comparison(command, monkeypatch):
    need("mpirun")
    Path("recipes/packages/greeter").mkdir(parents=True)
    Path("recipes/repo.yaml").write_text("repo: {namespace: recipes}")
    Path("recipes/packages/greeter/package.py").write_text(RECIPE)
    Path("check.py").write_text(CHECK)
    for label, version in {"old": "4.1.4", "new": "4.1.5"}.items():
        options = sites_environment(label, version)
        assert "shakedown stack" in command("run", "--label", label, *options).err
        for state in ("installed", "kept"):
            done = command("stack", *options, "--format", "json")
            assert [each["state"] for each in done.json["software"]] == [state], done
        with monkeypatch.context() as patch:
            # A job needs neither Spack nor its shell support.
            directories = os.environ["PATH"].split(":")
            patch.setenv("PATH", ":".join(f for f in directories if not Path(f, "spack").exists()))
            assert command("run", "--label", label, "--trials", 2, *options).status == 0
    assert not list(Path("opt").rglob("openmpi*"))

    changes = shakedown.compare("old", "new").attrs["environment_changes"]
    changes = {change["key"]: (change["before"], change["after"]) for change in changes}
    assert [side.split("/")[0] for side in changes["spack.openmpi"]] == ["4.1.4", "4.1.5"]
    assert "greeter.spack_hash" in changes
    assert Store().lock(changes["spack.lock"][1]) == Path("new/spack.lock").read_bytes()


@with_spack
@pytest.mark.programs
def test_the_generic_environment_concretizes_on_the_machines_own_mpi(command):
    need("mpicc")
    done = command("stack", "--code", "hpl,ior", "--concretize-only", "--format", "json")
    assert [each["state"] for each in done.json["software"]] == ["concretized"] * 2, done
    (lock,) = Path("data").rglob("spack.lock")
    specs = json.loads(lock.read_text())["concrete_specs"].values()
    assert {"lammps", "nwchem", "osu-micro-benchmarks"} <= {spec["name"] for spec in specs}
    assert all("external" in spec for spec in specs if spec["name"] in ("openmpi", "mpich"))


@with_spack
@pytest.mark.parametrize("name", ENVIRONMENTS)
@pytest.mark.programs
def test_spack_accepts_each_environment(name):
    shutil.copytree(ROOT / "spack-envs", "envs")
    done = spawn("--env-dir", f"envs/{name}", "find", program="spack")
    assert (done.status, "osu-micro-benchmarks" in done.out) == (0, True), done


def test_without_spack_the_way_out_is_named(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", path_without_mpi(tmp_path / "bin"))
    done = command("stack", "--code", "ior")
    assert (done.status, "no spack on PATH" in done.err) == (2, True)
