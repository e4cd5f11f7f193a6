from typing import Any

import click

from shakedown.cli.compare import better_option, directions, margin_option, run_lean
from shakedown.cli.shared import (
    FINDING,
    OK,
    all_option,
    filter_options,
    format_option,
    load_filtered,
    node_list,
    print_json,
    show,
    sources_argument,
    store_option,
)
from shakedown.text import printable


def _kinds(context: click.Context, option: click.Parameter, given: Any) -> dict[str, str]:
    parts = [text.rpartition("=") for text in given]
    return {name or nodes: node_list(context, option, nodes) for name, _, nodes in parts}


@click.command()
@sources_argument
@margin_option("3%")
@better_option
@click.option(
    "--nodelist", default="", callback=node_list, help="The nodes that should have reported."
)
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    callback=_kinds,
    metavar="NAME=NODELIST",
    help="Nodes that are each other's peers. Default: by partition, processor and GPU.",
)
@filter_options
@all_option
@format_option("nodelist")
@store_option
def nodes(
    sources: tuple[str, ...],
    nodelist: str,
    kinds: dict[str, str],
    show_all: bool,
    output_format: str,
    store: str | None,
    **given: Any,
) -> int:
    """Name the nodes that are slow, failed, silent or different.

    Reads results from single nodes and pairs, as `run --each-node` makes. Exits 1 if it names any.
    """
    run_lean()
    from shakedown.postprocess.comparison.rules import Rules
    from shakedown.postprocess.screening import screen, wording
    from shakedown.postprocess.store import Store

    rules = Rules(margin_pct=given["margin"], better=directions(given["better"]))
    found = screen(load_filtered(sources, Store(store), given), rules, nodelist, kinds)
    suspects = printable(found.suspects)
    if output_format == "json":
        print_json(wording.document(found))
    elif output_format == "nodelist":
        click.echo(suspects)
    else:
        show(wording.answer(found), wording.panels(found, show_all))
        if suspects:
            click.echo(f"\nFor Slurm: {suspects}")
    return FINDING if suspects else OK
