"""What holds for the package as a whole: its imports, its exit statuses and its manual."""

import re
import shlex
import subprocess
import sys

import click
import pytest

import shakedown
from shakedown.cli import entry as cli
from shakedown.postprocess.model.table import COLUMNS
from support import ROOT, SHAKEDOWN, around, both, save, spawn

MANUAL = "\n".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))


def imported_by(*arguments):
    done = spawn("-X", "importtime", *arguments, program=sys.executable)
    assert done.status == 0
    return set(re.findall(r"\| +(\w+)", done.err))


@pytest.mark.parametrize("words", [[], *([name] for name in cli.shakedown.commands)])
def test_help_imports_nothing_heavy(words):
    modules = imported_by("-m", "shakedown", *words, "--help")
    assert "click" in modules
    assert not modules & {"pandas", "numpy", "scipy", "reframe"}


def test_the_post_processor_and_parsers_never_import_reframe():
    program = (
        "import importlib, pkgutil, shakedown.parsers as a, shakedown.postprocess as b\n"
        "for package in (a, b):\n"
        "    for module in pkgutil.walk_packages(package.__path__, package.__name__ + '.'):\n"
        "        importlib.import_module(module.name)"
    )
    modules = imported_by("-c", program)
    assert "pandas" in modules
    assert "reframe" not in modules


def test_the_public_api():
    assert shakedown.__all__ == ["InputError", "ShakedownError", "compare", "load"]
    with pytest.raises(shakedown.InputError, match="needs the columns"):
        shakedown.load(both([1], [2]).drop(columns="value"))


def test_a_crash_or_a_closed_pipe_is_never_a_finding(monkeypatch, capsys):
    save("t.csv", both(around(1, n=2000), around(1, n=2000)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([SHAKEDOWN, "compare", "t.csv"], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 3)

    monkeypatch.setattr("shakedown.postprocess.queries.comparison.load_sources", lambda *_: 1 / 0)
    monkeypatch.setattr(sys, "argv", ["shakedown", "compare", "t.csv"])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    assert stop.value.code == 3
    assert "bug in Shakedown" in capsys.readouterr().err


def test_the_manual_names_every_option_column_and_key():
    commands = [*cli.shakedown.commands.values(), *cli.labels.labels.commands.values()]
    options = {p.opts[-1] for c in commands for p in c.params if isinstance(p, click.Option)}
    rows = shakedown.compare(both([1], [1]))
    words = set(re.findall(r"[-\w]+", MANUAL))
    assert {*options, *COLUMNS, *rows.columns, *rows.attrs} - words == set()


def test_the_manuals_commands_and_links_are_real():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    for page in pages:
        for line in re.findall(r"(?m)^(?:    )?shakedown (.*)", page.read_text()):
            name, *words = shlex.split(line, comments=True)
            command = cli.shakedown.commands[name]
            command = getattr(command, "commands", {}).get("".join(words[:1]), command)
            known = {option for parameter in command.params for option in parameter.opts}
            ours = words[: words.index("--")] if "--" in words else words
            assert {word for word in ours if word.startswith("-")} <= known, line
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_manuals_python_example_runs():
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL
    )
    spawn("import", save("t.csv", both(around(1), around(2), code="lammps")))
    done = spawn("-c", example, program=sys.executable)
    assert "Action needed" in done.out
