import csv
import os
import subprocess
from pathlib import Path

import pytest

from shakedown import parsers
from shakedown.reading import BadOutput
from support import shared_data

# The figures in the samples' list, by the names that the parsers give them.
NAMES = {
    "loop time": "loop_time",
    "time steps per second": "timestep_rate",
    "wall time": "wall_time",
    "energy": "energy",
}


def samples(code):
    folder = shared_data("outputs")
    with (folder / "expected.tsv").open() as listing:
        rows = list(csv.DictReader(listing, delimiter="\t"))
    return [(folder / row["file"], row) for row in rows if row["file"].startswith(f"{code}/")]


@pytest.mark.parametrize("code", ["lammps", "nwchem"])
def test_other_sites_outputs(command, code):
    assert samples(code)
    for file, row in samples(code):
        done = command("parse", code, file, "--format", "json")
        if file.name.startswith("failed-"):
            assert (done.status, done.json["ok"], done.json["metrics"]) == (1, False, [])
            continue
        (name,) = [name for words, name in NAMES.items() if words in row["what"]]
        expected = {"name": name, "value": float(row["value"]), "unit": row["unit"]}
        assert {**expected, "better": row["better"]} in done.json["metrics"]


@pytest.mark.parametrize("code", ["lammps", "nwchem"])
def test_a_cut_output_fails_or_has_the_same_figures(code):
    for file in {file for file, _ in samples(code) if not file.name.startswith("failed-")}:
        text = file.read_text()
        whole = parsers.parse(code, text)
        for end in range(0, len(text), len(text) // 40):
            try:
                cut = parsers.parse(code, text[:end])
            except BadOutput:
                continue
            assert cut == whole


def dd(target):
    arguments = ["dd", "if=/dev/zero", f"of={target}", "bs=1", "count=500"]
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(arguments, capture_output=True, text=True, env=environment).stderr


def test_real_dd(command):
    Path("err").write_text(dd("/dev/null"))
    figures = command("parse", "syscall", "err", "--format", "json").json["metrics"]
    assert [(f["name"], f["better"]) for f in figures][:2] == [
        ("rate", "higher"),
        ("blocks", "match"),
    ]
    assert figures[1]["value"] == 500

    Path("err").write_text(dd("/dev/full"))
    done = command("parse", "small-write", "err")
    assert done.status == 1
    assert "No space left" in done.out


@pytest.mark.parametrize(("code", "rate"), [("syscall", 4e6), ("small-write", 2e6)])
def test_the_rate_counts_calls(code, rate):
    report = "100+0 records in\n100+0 records out\n100 bytes copied, 5e-05 s, 2.0 MB/s\n"
    assert parsers.parse(code, report).figures[0].value == pytest.approx(rate)


def test_an_unknown_code_or_file_is_bad_input(command):
    Path("out").write_bytes(b"\xff\x00")
    assert command("parse", "lammps", "out").status == 1
    assert command("parse", "lammps", "absent").status == 2
    assert "choose from lammps" in command("parse", "gromacs", "out").err
