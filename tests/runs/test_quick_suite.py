"""The main job on the real programs."""

import re
from pathlib import Path

import pytest

import shakedown
from support import REFRAME, ROOT, SMALL, need, script, spawn

pytestmark = pytest.mark.programs

CODES = ["lammps", "nwchem", "small-write", "syscall"]
ONE_RANK = ["-S", "ranks_per_node=1"]


@pytest.fixture(autouse=True)
def real_programs():
    need("lmp")
    need("nwchem", "nwchem.openmpi")
    need("mpirun")


def test_before_and_after(command):
    done = command("run", "--label", "before", "--trials", 2, "--", *SMALL)
    assert done.status == 0, done
    assert "[4/4]" in done.err
    assert "8 trials passed and 0 failed" in done.out
    table = shakedown.load("before")
    assert table.groupby("code")["trial"].agg(list).to_dict() == {code: [1, 2] for code in CODES}
    assert (table["value"] > 0).all()
    assert set(table["exit_code"]) == {0}

    # `parse` reads a trial as the check did.
    (output,) = Path("shakedown-work").glob("*/part-2/*/*/*/Lammps*/trials/02-0/stdout")
    figures = command("parse", "lammps", output, "--format", "json").json["metrics"]
    assert figures[0]["value"] == table.query("code == 'lammps'")["value"].iloc[1]

    command(
        "run", "--label", "after", "--trials", 2, "--like", "before", "--code", "lammps,syscall"
    )
    done = command("compare", "before", "after", "--format", "json")
    rows = {row["code"]: row for row in done.json["rows"]}
    assert [code for code in CODES if rows[code]["verdict"] == "missing"] == CODES[1:3]
    assert (rows["lammps"]["n_base"], rows["lammps"]["n_new"]) == (2, 2)
    assert done.json["environment_changes"] == []
    assert done.status == 1

    # The perflogs hold the same trials, so importing them adds nothing.
    imported = command("import", "shakedown-work/perflogs", "--format", "json").json["labels"]
    assert [(each["added"], each["already_held"]) for each in imported] == [(0, 8), (0, 4)]


def test_plain_reframe_logs_every_trial(tmp_path):
    options = [
        "-C",
        "config/generic.py",
        "-c",
        "checks",
        "-R",
        "-r",
        "-t",
        "quick",
        "-S",
        "trials=2",
        *SMALL,
    ]
    options += ["--prefix", tmp_path, "--report-file", tmp_path / "report.json"]
    done = spawn(*options, program=REFRAME, cwd=ROOT)
    assert done.status == 0, done.out
    table = shakedown.load("perflogs").sort_values("time")
    assert table["code"].value_counts().to_dict() == dict.fromkeys(CODES, 2)
    assert table["run"].nunique() == 1
    # One job at a time: no code's trials fall between another's.
    assert list(table["code"][::2]) == list(table["code"][1::2])
    assert re.search(r"P: loop_time: [\d.]+ s", done.out)


def rewriting(name, old, new):
    """A variant that runs the real program with one argument changed."""
    body = f'for word; do shift; [ "$word" = {old} ] && word={new}; set -- "$@" "$word"; done'
    script(Path(f"{name}.sh"), body + '; exec "$@"')
    return ["--variant", f"{name}=./{name}.sh"]


def causes(*labels):
    table = shakedown.load(*labels)
    assert set(table["result"]) == {"fail"}
    assert table["value"].isna().all()
    return list(table["note"])


def test_lammps_must_give_the_right_answer(command):
    variants = [
        *rewriting("hot", "2.0", "2.1"),
        *rewriting("small", "5", "4"),
        *rewriting("lost", "in.melt", "in.absent"),
    ]
    done = command("run", *variants, "--code", "lammps", "--trials", 1, "--", *SMALL, *ONE_RANK)
    assert done.status == 1
    hot, small, lost = causes("hot", "small", "lost")
    assert hot.startswith("wrong answer: energy is -3.1")
    assert small == "wrong answer: atoms is 256, expected 500"
    assert re.match("exit code 1: ERROR.*Cannot open input script", lost)


def test_lammps_must_use_every_rank(command):
    """Two copies of a serial run print a plausible answer, as with a mismatched MPI."""
    variant = "apart=env -i PATH=/usr/bin:/bin"
    done = command("run", "--variant", variant, "--code", "lammps", "--trials", 1, "--", *SMALL)
    if "%ranks_per_node=1" in done.out:
        pytest.skip("this machine has one core")
    # Their lines may be shuffled, so which answer is first found wanting varies.
    assert re.match("wrong answer: ranks is 1|no energy", causes("apart")[0])


def test_nwchem_must_give_the_right_answer(command):
    original = (ROOT / "checks/apps/nwchem/src/water.nw").read_text()
    variants = []
    for name, basis in {"cheap": "sto-3g", "broken": "no-such-basis"}.items():
        Path(f"{name}.nw").write_text(original.replace("cc-pvtz", basis))
        variants += rewriting(name, "water.nw", Path(f"{name}.nw").absolute())
    assert command("run", *variants, "--trials", 1, "--", "-n", "Water", *ONE_RANK).status == 1
    cheap, broken = causes("cheap", "broken")
    assert cheap.startswith("wrong answer: energy is -75.0")
    assert "basis" in broken
    (output,) = Path("shakedown-work").glob("*/*/*/*/*/trials/01-1/stdout")
    assert "failed opening basis file" in command("parse", "nwchem", output).out
