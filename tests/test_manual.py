"""The manual against the code."""

import re
import shlex
import sys

import click

import shakedown
from shakedown.cli import entry as cli
from shakedown.harness import Benchmark
from shakedown.postprocess.model.table import COLUMNS
from support import MANUAL, ROOT, around, both, save, shipped_checks, spawn


def table_in_checks_page(heading):
    """The rows of the table with this first line, as lists of cells."""
    body = (ROOT / "docs/checks.md").read_text().partition(f"{heading}")[2].partition("\n\n")[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in body.splitlines()[2:]]


def test_every_check_is_listed_with_its_code_and_software_name():
    listed, codes = {}, []
    for code, checks, *_ in table_in_checks_page("| code | check |"):
        codes = re.findall(r"`(.*?)`", code) or codes
        for name, entry in re.findall(r"`([A-Z]\w+)`(?: \(`(.*?)`\))?", checks):
            listed[name] = codes, entry
    assert listed.keys() == shipped_checks().keys()
    for name, check in shipped_checks().items():
        codes, entry = listed[name]
        assert check.code in codes
        assert check._software_entry() == (entry or check.code)


def test_every_variable_is_listed_with_its_defaults():
    listed = {
        (check, variable.strip("`")): (small.replace(",", ""), production.replace(",", ""))
        for checks, variable, _, small, production in table_in_checks_page("| checks | variable |")
        for check in re.findall(r"\w+", checks)
    }
    declared = {}
    for name, check in shipped_checks().items():
        for variable in set(check.var_space) - set(Benchmark.var_space):
            default = check.var_space[variable].default_value
            declared[name, variable] = str(default), str(getattr(default, "production", default))
    assert listed == declared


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
