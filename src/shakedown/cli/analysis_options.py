"""The options of the commands that analyse results, and what they turn into."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from shakedown.cli.options import (
    FILTERS,
    Command,
    filter_options,
    format_option,
    label_from_option,
    list_option,
    options,
    percent,
)
from shakedown.postprocess.output.formats import FORMATS

if TYPE_CHECKING:
    from shakedown.postprocess.model.rules import Rules
    from shakedown.postprocess.model.table import Results
    from shakedown.postprocess.queries.comparison import ComparisonRequest

every_format_option = format_option(*FORMATS)


def margin_option(default: str = "5%") -> Callable[[Command], Command]:
    return click.option(
        "--margin",
        default=default,
        show_default=True,
        callback=percent,
        metavar="PERCENT",
        help="The smallest loss that matters.",
    )


rule_options = options(
    margin_option(),
    click.option("--alpha", default=0.05, show_default=True, help="The significance level."),
    click.option(
        "--drift",
        callback=percent,
        metavar="PERCENT",
        help="The run-to-run variation of an unchanged machine. Default: measured, else 1.5%.",
    ),
)
better_option = click.option(
    "--better",
    multiple=True,
    metavar="[METRIC=]higher|lower",
    help="Which way is better for a metric or pattern; alone, for the metrics that do not say.",
)

#: Of every command that builds on a comparison; `comparison_request` takes them.
comparison_options = options(
    click.option(
        "--baseline", metavar="LABEL", help="The side to compare with. Default: the first."
    ),
    click.option("--split-at", metavar="TIME", help="Compare what ran before TIME with the rest."),
    label_from_option,
    list_option(
        "--across",
        metavar="COLUMNS",
        help="Compare one site, system, partition or environ with another.",
    ),
    click.option(
        "--method",
        type=click.Choice(["auto", "welch", "best"]),
        default="auto",
        help="auto (the default) allows for run-to-run variation and outliers, and uses pairs; "
        "welch is the plain test on means; best compares the best trials.",
    ),
    rule_options,
    better_option,
    filter_options,
)


def rules(given: dict[str, Any]) -> "Rules":
    """From whichever of its options a command has."""
    from shakedown.postprocess.model.rules import Rules

    fields = {"margin": "margin_pct", "drift": "drift_pct"}
    names = given.keys() & {*fields, "method", "alpha", "strict"}
    directions = (text.rpartition("=") for text in given["better"])
    return Rules(
        better={metric: way for metric, _, way in directions},
        **{fields.get(name, name): given[name] for name in names},
    )


def filters(given: dict[str, Any]) -> dict[str, Sequence[str]]:
    return {column: given[column] for column in FILTERS if column in given}


def comparison_request(sources: Sequence[str], given: dict[str, Any]) -> "ComparisonRequest":
    from shakedown.postprocess.queries.comparison import ComparisonRequest

    sides = {name: given[name] for name in ("baseline", "split_at", "label_from", "across")}
    return ComparisonRequest(sources, rules(given), filters=filters(given), **sides)


def load_filtered(sources: Sequence[str], given: dict[str, Any]) -> "Results":
    from shakedown.postprocess.model.selection import select
    from shakedown.postprocess.queries.sources import load_sources
    from shakedown.postprocess.store import Store

    store = Store(given["store"])
    results = load_sources(sources, store, given.get("label_from"), given["site"])
    return select(results, filters(given))
