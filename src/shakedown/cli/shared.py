"""Options and exit statuses that several commands share."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

OK, FINDING, BAD_INPUT, TROUBLE = range(4)

Command = TypeVar("Command", bound=Callable[..., Any])

FILTERS = ("site", "system", "partition", "environ", "code", "test", "nodes", "metric")

store_option = click.option(
    "--store",
    metavar="DIR",
    help="The store. Default: $SHAKEDOWN_STORE, else ~/.local/share/shakedown/store.",
)


def format_option(*others: str) -> Callable[[Command], Command]:
    choices = click.Choice(["table", "json", *others])
    return click.option(
        "--format", "output_format", type=choices, default="table", help="Default: table."
    )


def filter_options(command: Command) -> Command:
    for column in reversed(FILTERS):
        command = click.option(
            f"--{column}", multiple=True, metavar="PATTERN", help=f"Keep rows by their {column}."
        )(command)
    return command


def comma_list(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> list[str]:
    return [item.strip() for text in given for item in text.split(",")]


def _absolute(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> list[str]:
    """So that `run --resume` finds them from any folder. A leading colon is ReFrame's."""
    return [text if text.startswith(":") else str(Path(text).absolute()) for text in given]


def selection_options(command: Command) -> Command:
    """Which checks, on which system."""
    options = [
        click.option(
            "--system", metavar="NAME", help="SYSTEM or SYSTEM:PARTITION. Default: detect."
        ),
        click.option(
            "-C",
            "--config-file",
            "configs",
            multiple=True,
            metavar="FILE",
            callback=_absolute,
            help="A ReFrame configuration. Default: the one that `init` wrote, else this machine.",
        ),
        click.option(
            "--checks",
            multiple=True,
            envvar="SHAKEDOWN_CHECKS",
            type=click.Path(exists=True, resolve_path=True),
            help="A file or folder of the site's own checks. Default: $SHAKEDOWN_CHECKS.",
        ),
        click.option(
            "--suite", "suites", multiple=True, callback=comma_list, help="Suites, by commas."
        ),
        click.option(
            "--code", "codes", multiple=True, callback=comma_list, help="Codes, by commas."
        ),
        click.argument("reframe_options", nargs=-1, metavar="[-- REFRAME OPTIONS]"),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))
