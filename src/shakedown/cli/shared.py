"""Options and exit statuses that several commands share."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from shakedown.postprocess.panel import Panel
    from shakedown.postprocess.store import Store
    from shakedown.postprocess.table import Results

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


def options(*each: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one, in this order."""

    def add(command: Command) -> Command:
        for option in reversed(each):
            command = option(command)
        return command

    return add


def filter_option(column: str) -> Callable[[Command], Command]:
    return click.option(
        f"--{column}", multiple=True, metavar="PATTERN", help=f"Keep rows by their {column}."
    )


filter_options = options(*map(filter_option, FILTERS))
sources_argument = click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
all_option = click.option("--all", "show_all", is_flag=True, help="Fold nothing away.")


def output_option(text: str, required: bool = False) -> Callable[[Command], Command]:
    file = click.Path(dir_okay=False, path_type=Path)
    return click.option("-o", "--output", type=file, required=required, help=text)


def comma_list(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> list[str]:
    return [item.strip() for text in given for item in text.split(",")]


def node_list(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if not re.fullmatch(r"[\w.,\[\]-]*", text):
        raise click.BadParameter(f"{text!r} is not a list of nodes; write it as n[1-4],n7")
    if text:
        from shakedown.nodelists import fold

        return fold([text])
    return text


def _absolute(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> list[str]:
    """So that `run --resume` finds them from any folder. A leading colon is ReFrame's."""
    return [text if text.startswith(":") else str(Path(text).absolute()) for text in given]


def selection_options(command: Command) -> Command:
    """Which checks, on which system."""
    return options(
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
    )(command)


def show(answer: str, panels: "Iterable[Panel]") -> None:
    from shakedown.terminal import open_console, plain

    console = open_console()
    console.print(plain(answer, "bold"))
    for panel in panels:
        panel.show(console)


def load_filtered(sources: Sequence[str], store: "Store", given: dict[str, Any]) -> "Results":
    """`given` holds the values of `filter_options`, and perhaps of --label-from."""
    from shakedown.postprocess.readers.gathering import Wanted
    from shakedown.postprocess.sources import load_sources, select

    filters = {column: given[column] for column in FILTERS if column in given}
    wanted = Wanted(given.get("label_from"), sites=filters.get("site", ()))
    return select(load_sources(sources, store, wanted), filters)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))
