"""Real Lmod and real Environment Modules load a check's software."""

import shutil
from pathlib import Path

import pytest

from shakedown.postprocess.store import Store
from support import SMALL, need, on_path, script, site_config, tool

pytestmark = pytest.mark.programs

LMOD = "/usr/share/lmod/lmod/libexec/lmod"


@pytest.fixture(params=["lmod", "envmod"])
def modules_system(request, monkeypatch, tmp_path):
    """As a login shell has it, with a module `tools/1` that provides its own `dd`."""
    if request.param == "lmod":
        need(LMOD)
        monkeypatch.setenv("LMOD_CMD", LMOD)
        program = LMOD
    else:
        monkeypatch.delenv("LMOD_CMD", raising=False)
        program = next(tool("modules").rglob("modulecmd.tcl"))
        program = on_path(monkeypatch, "modulecmd", f'exec tclsh {program} "$@"')
    monkeypatch.setenv("MODULESHOME", str(tmp_path))
    monkeypatch.setenv("MODULEPATH", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("BASH_FUNC_module%%", f'() {{ eval "$({program} bash "$@")"; }}')
    for directory in ("modulefiles/tools", "tools"):
        Path(directory).mkdir(parents=True)
    Path("modulefiles/tools/1").write_text(f"#%Module\nprepend-path PATH {tmp_path}/tools\n")
    script(Path("tools/dd"), f'touch {tmp_path}/used; exec {shutil.which("dd")} "$@"')
    return request.param


def run(command, modules_system, module, **partition):
    extras = {"shakedown": {"software": {"syscall": {"module": module}}}}
    place = {"scheduler": "local", "launcher": "local", "extras": extras, **partition}
    place["processor"] = {"num_cpus": 1, "num_cpus_per_core": 1}
    site = site_config(modules_system=modules_system, **place)
    return command("run", *site, "--label", "x", "--code", "syscall", "--trials", 1, "--", *SMALL)


def loaded():
    (state,) = Store().load("x").fingerprints
    return state.facts["software.modules"]


def test_a_module_provides_the_executable(command, modules_system, monkeypatch, tmp_path):
    monkeypatch.setenv("MODULEPATH", str(tmp_path / "modulefiles"))
    done = run(command, modules_system, "tools/1")
    assert (done.status, Path("used").exists(), loaded()) == (0, True, "tools/1"), done
    assert command("init").status == 0
    assert f'"modules_system": "{modules_system}"' in Path("config/shakedown/site.py").read_text()
    done = run(command, modules_system, "tools/2")
    assert (done.status, "fail on this node" in done.err, "tools/2" in done.err) == (2, True, True)


def test_a_module_that_only_prepare_cmds_make_visible(command, modules_system, tmp_path):
    use = [f"module use {tmp_path}/modulefiles"]
    done = run(command, modules_system, "tools/1", prepare_cmds=use)
    assert (done.status, Path("used").exists(), loaded()) == (0, True, "tools/1"), done


def test_the_health_suite_names_a_module_that_does_not_load(
    command, modules_system, monkeypatch, tmp_path
):
    monkeypatch.setenv("MODULEPATH", str(tmp_path / "modulefiles"))
    extras = {"shakedown": {"modules": ["tools/1"], "software": {"ior": {"module": "ior/4"}}}}
    place = {"scheduler": "local", "launcher": "local", "processor": {"num_cpus": 1}}
    site = site_config(modules_system=modules_system, extras=extras, **place)
    options = ["--label", "x", "--suite", "health", "--format", "json", "--", "-n", "Modules"]
    (result,) = command("run", *site, *options).json["results"]
    (cause,) = result["causes"]
    assert ": ior/4 does not load: " in cause
    assert "tools/1" not in cause
