from typing import Any

import click

from shakedown.cli.compare import better_option, directions, margin_option, run_lean
from shakedown.cli.shared import (
    FILTERS,
    FINDING,
    OK,
    all_option,
    filter_options,
    format_option,
    load_filtered,
    print_json,
    show,
    store_option,
)
from shakedown.errors import InputError
from shakedown.text import count


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE...]")
@margin_option()
@better_option
@click.option("--since", metavar="TIME", help="Let no earlier loss alarm.")
@click.option("--strict", is_flag=True, help="Alarm at one bad run outside the limits, too.")
@click.option("--acknowledge", metavar="REASON", help="Stop the new losses shown from alarming.")
@click.option("--event", type=int, metavar="N", help="Acknowledge only this event's.")
@filter_options
@all_option
@format_option()
@store_option
def history(
    sources: tuple[str, ...],
    since: str | None,
    acknowledge: str | None,
    event: int | None,
    show_all: bool,
    output_format: str,
    store: str | None,
    **given: Any,
) -> int:
    """Find the steps and drifts in every series over time.

    With no SOURCE, reads the whole store. Exits 1 if there is a new, unacknowledged loss.
    """
    if (event is not None or acknowledge is not None) and not (acknowledge or "").strip():
        raise InputError('give a reason to acknowledge with: --acknowledge "the Spectre patches"')
    run_lean()
    from shakedown.postprocess.comparison.rules import Rules
    from shakedown.postprocess.history import alarms, find_history, of_whole_store, wording
    from shakedown.postprocess.sources import select
    from shakedown.postprocess.store import Store

    ways, target = directions(given["better"]), Store(store)
    rules = Rules(margin_pct=given["margin"], better=ways, strict=given["strict"])
    if sources:
        results = load_filtered(sources, target, given)
    else:
        results = select(of_whole_store(target), {column: given[column] for column in FILTERS})
    found = find_history(results, rules, target, since)
    if acknowledge:
        silenced = alarms.acknowledge(found.traces, target, acknowledge.strip(), event)
        click.echo(f"Acknowledged in {count(silenced, 'series')}.", err=True)
        alarms.settle(found.traces, rules, target, since)
    if output_format == "json":
        print_json(wording.document(found))
    else:
        show(wording.answer(found), wording.panels(found, show_all))
    return FINDING if found.alarming else OK
