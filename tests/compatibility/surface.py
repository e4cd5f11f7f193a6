"""Everything that a release promises to keep, as data: `python surface.py > COMMIT.json`.

It uses only what users can reach, so that it describes any release in the same way.
"""

import contextlib
import inspect
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

import shakedown
import shakedown.cli

INPUTS = Path(__file__).parent / "inputs"
FORMAT_1 = Path(__file__).parent.parent / "formats" / "1"
#: Objects whose keys are the user's data.
DATA_KEYS = ("failures_by_cause",)
SMALL = "-- -S size=2000"

#: Command lines that read results. They share one store, and run in this order.
READING = [
    "import {inputs}/sides.csv {inputs}/sites.csv",
    "labels",
    "export before",
    "compare {inputs}/sides.csv",
    "compare before patched --store {format_1}/store",
    "impact before after --node-hours 1e6 --years 3",
    "history {format_1}/weekly.csv",
    "history {inputs}/weekly.log",
    "nodes {inputs}/nodes.log --nodelist n[1-9]",
    "nodes {inputs}/pairs.csv",
    "accept patched --criteria {format_1}/criteria.yaml --store {format_1}/store",
    "sites old new",
    "parse syscall {inputs}/dd.txt",
]
#: Command lines that start ReFrame.
RUNNING = [
    "init",
    "list --code syscall",
    "run --dry-run --code syscall",
    f"run --label a --code syscall --trials 1 --scale 1,2 {SMALL}",
    "run --label b --against a --trials 1 --node-hours 0",
    f"run --label c --code syscall --trials 1 --duration 20s {SMALL}",
    "stack --code jitter",
]

#: Prints each shipped check's variables. It needs a ReFrame runtime, hence a process of its own.
LIST_VARIABLES = """
import json, pathlib, reframe, shakedown.checks
from reframe.core import config, runtime
from reframe.frontend.loader import RegressionCheckLoader

settings = config.load_config()
settings.select_subconfig("generic")
runtime.init_runtime(settings)
checks = pathlib.Path(shakedown.checks.__file__).parent
classes = {type(check) for check in RegressionCheckLoader([str(checks)], recurse=True).load_all()}
inherited = set(reframe.RunOnlyRegressionTest.var_space)
print(json.dumps({cls.__name__: sorted(set(cls.var_space) - inherited) for cls in classes}))
"""


def run_json(line):
    """What a command line prints with `--format json`."""
    name, *words = (word.format(inputs=INPUTS, format_1=FORMAT_1) for word in line.split())
    output, previous = io.TextIOWrapper(io.BytesIO(), write_through=True), sys.argv
    sys.argv = ["shakedown", name, "--format", "json", *words]
    try:
        with contextlib.redirect_stdout(output), contextlib.suppress(SystemExit):
            shakedown.cli.main()
    finally:
        sys.argv = previous
    return json.loads(output.buffer.getvalue())


def key_paths(value, path=""):
    """Such as `rows[].ratio`."""
    if isinstance(value, list):
        return {key for item in value for key in key_paths(item, f"{path}[]")}
    if not isinstance(value, dict) or path.endswith(DATA_KEYS):
        return set()
    paths = {f"{path}.{key}".lstrip("."): item for key, item in value.items()}
    return set(paths).union(*(key_paths(item, key) for key, item in paths.items()))


def json_keys(lines):
    return {line: sorted(key_paths(run_json(line))) for line in lines}


def flags(command=shakedown.cli.shakedown, name="shakedown"):
    """Each command's options and arguments, with how they are given."""
    described = []
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    for position, argument in enumerate(arguments, 1):
        described.append(f"argument {position}: " + ("many" if argument.nargs < 0 else "one"))
    for option in (p for p in command.params if isinstance(p, click.Option)):
        kind = "flag" if option.is_flag else "repeatable" if option.multiple else "value"
        traits = [kind, *(f"takes {choice}" for choice in getattr(option.type, "choices", ()))]
        # An option that may be repeated may still be given once.
        traits += ["value"] if option.multiple else []
        traits += [f"reads ${option.envvar}"] if option.envvar else []
        traits += [] if option.required else ["optional"]
        described += [f"{flag}: {trait}" for flag in option.opts for trait in traits]
    commands = {name: sorted(described)}
    for word, subcommand in getattr(command, "commands", {}).items():
        commands |= flags(subcommand, f"{name} {word}")
    return commands


def python_api():
    described = {}
    for name in shakedown.__all__:
        member = getattr(shakedown, name)
        if inspect.isclass(member):
            described[name] = [base.__name__ for base in member.__mro__[1:-2]]
        else:
            described[name] = [
                f"{p.name}, {p.kind.description}"
                + ("" if p.default is p.empty else f", default {p.default!r}")
                for p in inspect.signature(member).parameters.values()
            ]
    rows = shakedown.compare(INPUTS / "sides.csv")
    described["load columns"] = list(shakedown.load(INPUTS / "sides.csv").columns)
    described["compare columns"] = list(rows.columns)
    described["compare attrs"] = list(rows.attrs)
    return described


def checks():
    """Each check's code, suites, and full test names, by which old results match new ones."""
    listed = run_json("list --system cray-ex:gpu")["checks"]
    described = {c["name"]: [f"code {c['code']}", *sorted(c["suites"])] for c in listed}
    suites = ",".join(sorted({suite for check in listed for suite in check["suites"]}))
    for setting in ("small", "production"):
        line = f"run --dry-run --system cray-ex:gpu --suite {suites} --setting {setting}"
        described[f"{setting} tests"] = sorted({job["test"] for job in run_json(line)["jobs"]})
    return described


def variables():
    by_check = json.loads(subprocess.check_output([sys.executable, "-c", LIST_VARIABLES]))
    # These two passed the runner's request to the checks, and were never documented.
    internal = ("order", "slot")
    return {name: [v for v in by_check[name] if v not in internal] for name in sorted(by_check)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(SHAKEDOWN_STORE="store", XDG_CONFIG_HOME=scratch, XDG_DATA_HOME=scratch)
        surface = {
            "flags": flags(),
            "python": python_api(),
            "checks": checks(),
            "variables": variables(),
            "reading": json_keys(READING),
            "running": json_keys(RUNNING),
        }
    print(json.dumps(surface, indent=1))
