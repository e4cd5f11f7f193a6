"""The commands that look after the store: `import` and `labels`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from shakedown.cli.compare import label_from_option
from shakedown.cli.shared import BAD_INPUT, OK, format_option, print_json, store_option
from shakedown.errors import InputError
from shakedown.text import check_label, count, printable, some

_run_option = click.option("--run", metavar="RUN", help="One run. Default: all of the label's.")


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=Path)
@click.option("--label", help="The label to store them under; not needed if they carry labels.")
@label_from_option
@format_option()
@store_option
def import_results(
    paths: tuple[Path, ...],
    label: str | None,
    label_from: str | None,
    output_format: str,
    store: str | None,
) -> None:
    """Add perflogs, ReFrame reports, CSV files or bundles to the store.

    What the store already holds is not added again.
    """
    from shakedown.postprocess.readers import bundle, read_path
    from shakedown.postprocess.readers.gathering import Wanted
    from shakedown.postprocess.store import Store

    parts = []
    for path in paths:
        results = read_path(path, Wanted(label_from))
        if label is not None:
            if len(results.labels) > 1:
                raise InputError(
                    f"{path} carries several labels ({some(results.labels)}), which --label "
                    "would pool; leave --label out, and use `labels relabel` afterwards"
                )
            results = results.renamed(results.labels[0], check_label(label))
        elif "" in results.labels:
            raise InputError(f"{path} has rows with no label; give one with --label")
        parts.append(results)

    target = Store(store)
    for path in paths:
        for lock in bundle.locks_under(path).values():
            target.keep_lock(lock)
    offered, added = Counter[str](), Counter[str]()
    for results in parts:
        offered.update(results.table["label"].tolist())
        added.update(target.add(results))
    imported = [
        {"label": name, "added": added[name], "already_held": rows - added[name]}
        for name, rows in offered.items()
    ]
    if output_format == "json":
        print_json({"store": str(target.root), "labels": imported})
        return
    for name, rows in offered.items():
        held = f" ({rows - added[name]:,} already held)" if rows > added[name] else ""
        click.echo(printable(f"{name}: added {count(added[name], 'row')}{held}"))


@click.group(invoke_without_command=True)
@format_option()
@store_option
@click.pass_context
def labels(context: click.Context, output_format: str, store: str | None) -> int:
    """List the store's labels and runs; withdraw or relabel them."""
    if context.invoked_subcommand:
        return OK
    from shakedown.postprocess.store import Store, inventory
    from shakedown.terminal import open_console

    target = Store(store)
    entries, whole = inventory.describe(target)
    if output_format == "json":
        print_json({"store": str(target.root), "labels": entries})
    else:
        inventory.show(entries, target, open_console())
    return OK if whole else BAD_INPUT


@labels.command()
@click.argument("label")
@_run_option
@click.option("--reason", default="", help="Why; `labels` shows it.")
@store_option
def withdraw(label: str, run: str | None, reason: str, store: str | None) -> None:
    """Leave runs out of every comparison. Nothing is deleted."""
    _amend(store, label, run, "withdrawn", {"withdrawn": True, "reason": reason})


@labels.command()
@click.argument("label")
@_run_option
@store_option
def restore(label: str, run: str | None, store: str | None) -> None:
    """Undo a withdrawal."""
    _amend(store, label, run, "restored", {"withdrawn": False, "reason": ""})


@labels.command()
@click.argument("label")
@click.argument("new_label")
@_run_option
@store_option
def relabel(label: str, new_label: str, run: str | None, store: str | None) -> None:
    """Move runs to another label."""
    _amend(store, label, run, f"moved to {new_label}", {"label": check_label(new_label)})


def _amend(store: str | None, label: str, run: str | None, done: str, now: dict[str, Any]) -> None:
    from shakedown.postprocess.store import Store

    # --store may stand on either side of the subcommand's name.
    group = click.get_current_context().parent
    target = Store(store or (group.params["store"] if group else None))
    runs = target.select(label, run)
    target.amend({each.key: replace(each.standing, **now) for each in runs})
    for each in runs:
        click.echo(printable(f"{label}, run {each.key.run}: {done}"))
