"""A site's own code as a check, and a site's own builds."""

import re
from pathlib import Path

import pytest

import shakedown
from support import ROOT, dry_run, local_config, need

SOURCE = """\
#include <stdio.h>
int main(void) { printf("answer %d\\ntook 1.5e-1 s\\n", ANSWER); }
"""
CHECK = """\
import reframe as rfm
from shakedown.site_check import Metric
from shakedown.site_check import SiteCheck

@rfm.simple_test
class Mine(SiteCheck):
    code, command, right = "mine", "mine", "answer 42"
    metrics = {"time": Metric(r"took (\\S+) s", "s", "lower")}
"""


@pytest.mark.programs
def test_the_manuals_example(command):
    manual = (ROOT / "docs/own-code.md").read_text()
    Path("mine").mkdir()
    Path("mine/check.py").write_text(re.search(r"(?s)```python\n(.*?)```", manual)[1])
    done = command("run", "--label", "x", "--checks", "mine", "--code", "zeros", "--trials", 2)
    assert done.status == 0, done
    table = shakedown.load("x")
    assert list(table["trial"]) == [1, 2]
    assert set(zip(table["unit"], table["better"], strict=True)) == {("s", "lower")}


@pytest.mark.programs
def test_a_negative_time_is_no_measurement(command):
    Path("check.py").write_text(
        CHECK.replace('"mine", "answer', '"echo answer 42 took -3 s", "answer')
    )
    options = ["--checks", "check.py", "--code", "mine", "--trials", 1]
    assert command("run", "--label", "x", *options).status == 1
    assert list(shakedown.load("x")["note"]) == ["time is -3 s: no measurement"]


@pytest.mark.programs
def test_a_source_is_built_once_and_its_answer_is_checked(command):
    need("cc")
    Path("check.py").write_text(CHECK)
    Path("source").mkdir()
    Path("source/mine.c").write_text(SOURCE)
    Path("source/Makefile").write_text("mine: mine.c\n\tcc -DANSWER=$(ANSWER) -o $@ $<\n")

    def options(answer):
        software = {"mine": {"source": "source", "options": [f"ANSWER={answer}"]}}
        return ["--checks", "check.py", "--code", "mine", *local_config(software=software)]

    (built,) = command("stack", *options(42), "--format", "json").json["software"]
    Path("source/mine.c").write_text("no longer C")
    assert command("run", "--label", "x", "--trials", 1, *options(42)).status == 0
    assert (built["state"], list(shakedown.load("x")["value"])) == ("built", [0.15])
    assert not Path("source/mine").exists()

    broken = command("stack", *options(41))
    assert (broken.status, "shakedown-build.log" in broken.err) == (3, True)
    Path("source/mine.c").write_text(SOURCE)
    assert command("run", "--label", "y", "--trials", 1, *options(41)).status == 1
    assert "no match for 'answer 42'" in shakedown.load("y")["note"][0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"lower"', '"less"', "'higher' or 'lower'"),
        ("(\\S+)", "x", "one group"),
        (", right", ", r", "`right`"),
        ('"answer 42"', '"answer ("', "`right` is not a regular expression"),
        ('"answer 42"', '""; every_rank = True', "needs `right`"),
        ('"answer 42"', '"answer 42"; every_rank = "no"', "write True or False"),
        ("metrics = ", "metrics = False # ", "`metrics` is False"),
        ("metrics = ", "metrics = {'time': 'took (.*)'} # ", "a Metric for each name"),
    ],
)
def test_a_mistake_in_a_check_is_named(command, old, new, message):
    Path("check.py").write_text(CHECK.replace(old, new))
    done = command("list", "--checks", "check.py", "--code", "mine")
    assert (done.status, message in done.err) == (2, True)


def test_a_sites_parameters_may_have_any_ordinary_name(command):
    names = ["order", "source", "cores", "site", "node", "plan", "series", "software", "context"]
    parameters = "".join(f"    {name} = parameter([7])\n" for name in names)
    Path("check.py").write_text(CHECK.replace('"mine", "answer', '"echo", "answer') + parameters)
    (job,) = dry_run(command, "--checks", "check.py", "--code", "mine")
    assert job["reason"] is None
    assert all(f" %{name}=7" in job["test"] for name in names)
