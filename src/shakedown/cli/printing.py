"""Printing a command's result, and the exit status that goes with it."""

import json

import click

from shakedown.postprocess.model.status import Status
from shakedown.postprocess.output import formats
from shakedown.postprocess.views.view import View
from shakedown.text import count, printable

OK, FINDING, BAD_INPUT, TROUBLE = range(4)


def show(view: View, output_format: str, show_all: bool = False) -> int:
    formats.show(view, output_format, show_all)
    return exit_status(view.status)


def exit_status(status: Status) -> int:
    return FINDING if status is Status.ACTION_NEEDED else OK


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def print_added(name: str, added: int, already_held: int, noun: str = "row") -> None:
    held = f" ({already_held:,} already held)" if already_held else ""
    click.echo(printable(f"{name}: added {count(added, noun)}{held}"))
