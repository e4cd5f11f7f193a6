"""The commands of acceptance: `references` and `accept`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shakedown.cli.compare import (
    better_option,
    directions,
    label_from_option,
    margin_option,
    run_lean,
)
from shakedown.cli.shared import (
    FINDING,
    OK,
    all_option,
    filter_options,
    format_option,
    load_filtered,
    options,
    output_option,
    print_json,
    show,
    store_option,
)
from shakedown.errors import InputError
from shakedown.files import check_output, write_output
from shakedown.text import count, printable

if TYPE_CHECKING:
    from shakedown.postprocess.table import Results

_source_options = options(
    click.argument("source"),
    click.option("--label", help="Which, where the source carries several."),
    label_from_option,
    better_option,
    filter_options,
    store_option,
)
partial_option = click.option(
    "--partial", is_flag=True, help="Take a criterion that matches nothing as not measured yet."
)


def _load(given: dict[str, Any]) -> "Results":
    run_lean()
    from shakedown.postprocess.sources import select
    from shakedown.postprocess.store import Store

    results = load_filtered([given["source"]], Store(given["store"]), given)
    return select(results, {"label": [given["label"]] if given["label"] else []})


@click.command()
@output_option("The file to write.", required=True)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["criteria", "reframe"]),
    default="criteria",
    help="Criteria for `accept` (the default), or ReFrame's external references.",
)
@margin_option()
@_source_options
def references(output: Path, force: bool, kind: str, **given: Any) -> None:
    """Learn acceptance criteria from a baseline."""
    check_output(output, [given["source"]])
    if output.is_file() and output.stat().st_size and not force:
        raise InputError(f"{output} exists; name another with -o, or replace it with --force")
    results = _load(given)
    from shakedown.postprocess.acceptance import learning
    from shakedown.postprocess.comparison.rules import Rules

    learn = learning.as_criteria if kind == "criteria" else learning.as_reframe_references
    text, size = learn(
        results, Rules(margin_pct=given["margin"], better=directions(given["better"]))
    )
    write_output(output, text.encode())
    click.echo(printable(f"Wrote {output}, with limits for {count(size, 'series')}."), err=True)


@click.command()
@click.option("--criteria", required=True, type=Path, metavar="FILE", help="The site's criteria.")
@partial_option
@all_option
@format_option()
@_source_options
def accept(criteria: Path, partial: bool, show_all: bool, output_format: str, **given: Any) -> int:
    """Judge a machine by a file of criteria.

    Exits 1 unless every criterion passes: what was not measured never does.
    """
    results = _load(given)
    from shakedown.postprocess.acceptance import judging, wording
    from shakedown.postprocess.comparison.rules import Rules

    found = judging.accept(results, criteria, Rules(better=directions(given["better"])), partial)
    if output_format == "json":
        print_json(wording.document(found))
    else:
        show(wording.answer(found), wording.panels(found, show_all))
    return OK if found.accepted else FINDING
