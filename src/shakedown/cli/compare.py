import click

from shakedown.cli.shared import FINDING, OK, filter_options, format_option, store_option


def _percent(_context: click.Context, _option: click.Parameter, text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a percentage; write it as 5%") from None
    if 0 < value < 1 and not text.endswith("%"):
        raise click.BadParameter(f"{text} is ambiguous; write {100 * value:g}% or {text}%")
    return value


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--baseline", metavar="LABEL", help="The side to compare with. Default: the first.")
@click.option("--split-at", metavar="TIME", help="Make the sides by time: before it, and after.")
@click.option(
    "--method",
    type=click.Choice(["auto", "welch", "best"]),
    default="auto",
    help="auto (the default) allows for drift and stray trials, and uses pairs; welch is the "
    "plain test on means; best compares the best trials.",
)
@click.option(
    "--margin",
    default="5%",
    show_default=True,
    callback=_percent,
    metavar="PERCENT",
    help="The smallest loss that matters.",
)
@click.option("--alpha", default=0.05, show_default=True, help="The level at which a move is sure.")
@click.option(
    "--better",
    multiple=True,
    metavar="[METRIC=]higher|lower",
    help="Which way is better for a metric or pattern; alone, for the metrics that do not say.",
)
@click.option("--strict", is_flag=True, help="Fail on an inconclusive series too.")
@click.option("--all", "show_all", is_flag=True, help="Fold nothing away in the table.")
@filter_options
@format_option("csv", "markdown", "junit")
@store_option
def compare(
    sources: tuple[str, ...],
    baseline: str | None,
    split_at: str | None,
    method: str,
    margin: float,
    alpha: float,
    better: tuple[str, ...],
    strict: bool,
    show_all: bool,
    output_format: str,
    store: str | None,
    **filters: tuple[str, ...],
) -> int:
    """Say what got slower or broke, and how sure that is.

    A SOURCE is a label in the store, or a path: a perflog, a CSV, or a folder of them. Every
    later side is compared with the first. Exits 1 if there is something to act on.
    """
    from shakedown.postprocess import render
    from shakedown.postprocess import sources as reading
    from shakedown.postprocess.comparison import compare_results
    from shakedown.postprocess.comparison.rules import Rules
    from shakedown.postprocess.store import Store

    ways = {metric: way for metric, _, way in (text.rpartition("=") for text in better)}
    rules = Rules(method, margin, alpha, ways, strict)
    results = reading.load_sources(sources, Store(store))
    if split_at is not None:
        results = reading.split_at(results, split_at)
    comparison = compare_results(results, baseline, rules, filters)
    render.show(comparison, output_format, show_all)
    return FINDING if comparison.failed else OK
