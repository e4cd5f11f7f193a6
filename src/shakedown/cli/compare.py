import gc
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from shakedown.cli.shared import (
    FILTERS,
    FINDING,
    OK,
    Command,
    all_option,
    comma_list,
    filter_options,
    format_option,
    options,
    sources_argument,
    store_option,
)

if TYPE_CHECKING:
    from shakedown.postprocess.question import Question


def run_lean() -> None:
    """For a command that only reads and computes, and starts no job to inherit these settings."""
    if "numpy" not in sys.modules:
        # Nothing multiplies matrices, yet each BLAS would spin up a thread for every core.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        # Arrow's own allocator keeps what it frees from NumPy.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        # The libraries' million objects live to the end: searching them for garbage is wasted.
        gc.disable()
        import shakedown.postprocess.question  # noqa: F401

        gc.freeze()
        gc.enable()


def parse_percent(text: str) -> float:
    try:
        value = float(text.strip().removesuffix("%"))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a percentage; write it as 5%") from None
    if 0 < value < 1 and not text.strip().endswith("%"):
        raise click.BadParameter(f"{text} is ambiguous; write {100 * value:g}% or {text}%")
    return value


def percent(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    return None if text is None else parse_percent(text)


label_from_option = click.option(
    "--label-from",
    metavar="KEY",
    help="Label ReFrame's reports and database by this key of their --session-extras.",
)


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
    click.option(
        "--alpha", default=0.05, show_default=True, help="The level at which a move is sure."
    ),
    click.option(
        "--drift",
        callback=percent,
        metavar="PERCENT",
        help="How much an unchanged machine moves between runs. Default: measured, else 1.5%.",
    ),
)
better_option = click.option(
    "--better",
    multiple=True,
    metavar="[METRIC=]higher|lower",
    help="Which way is better for a metric or pattern; alone, for the metrics that do not say.",
)

#: Of every command that builds on a comparison; `question` takes them.
question_options = options(
    click.option(
        "--baseline", metavar="LABEL", help="The side to compare with. Default: the first."
    ),
    click.option(
        "--split-at", metavar="TIME", help="Make the sides by time: before it, and after."
    ),
    label_from_option,
    click.option(
        "--across",
        multiple=True,
        callback=comma_list,
        metavar="COLUMNS",
        help="Compare different places on purpose: site, system, partition or environ, by commas.",
    ),
    click.option(
        "--method",
        type=click.Choice(["auto", "welch", "best"]),
        default="auto",
        help="auto (the default) allows for drift and stray trials, and uses pairs; welch is the "
        "plain test on means; best compares the best trials.",
    ),
    rule_options,
    better_option,
    filter_options,
)


def directions(texts: tuple[str, ...]) -> dict[str, str]:
    return {metric: way for metric, _, way in (text.rpartition("=") for text in texts)}


def question(sources: tuple[str, ...], given: dict[str, Any], strict: bool = False) -> "Question":
    from shakedown.postprocess.comparison.rules import Rules
    from shakedown.postprocess.question import Question

    ways = directions(given["better"])
    return Question(
        sources,
        Rules(given["method"], given["margin"], given["alpha"], ways, strict, given["drift"]),
        **{name: given[name] for name in ("baseline", "split_at", "label_from", "across")},
        filters={column: given[column] for column in FILTERS},
    )


@click.command()
@sources_argument
@question_options
@click.option("--strict", is_flag=True, help="Fail on an inconclusive series too.")
@all_option
@click.option("--spread", is_flag=True, help="Also show each side's least, median, most and sd.")
@format_option("csv", "markdown", "junit")
@store_option
def compare(
    sources: tuple[str, ...],
    strict: bool,
    show_all: bool,
    spread: bool,
    output_format: str,
    store: str | None,
    **given: Any,
) -> int:
    """Say what got slower or broke, and how sure that is.

    A SOURCE is a label in the store, or a path: a ReFrame perflog, report or results database, a
    CSV, a bundle, or a folder of them. Every later side is compared with the first. Exits 1
    if there is something to act on.
    """
    run_lean()
    from shakedown.postprocess import render
    from shakedown.postprocess.store import Store

    comparison = question(sources, given, strict).answer(Store(store))
    render.show(comparison, output_format, show_all, spread)
    return FINDING if comparison.failed else OK
