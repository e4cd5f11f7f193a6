from dataclasses import asdict
from pathlib import Path

import click

from shakedown import parsers
from shakedown.cli.options import EXISTING_FILE, format_option
from shakedown.cli.printing import show
from shakedown.errors import BadOutput
from shakedown.parsers._reading import Reading
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.views import columns
from shakedown.postprocess.views.view import Column, Table, View
from shakedown.record import Figure


@click.command()
@click.argument("code")
@click.argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE...",
    type=EXISTING_FILE,
)
@format_option()
def parse(code: str, files: tuple[Path, ...], output_format: str) -> int:
    """Read one execution's output as a check does.

    Give its stdout, stderr and result files together. Exits 1 if the execution failed.
    """
    try:
        reading, reason = parsers.parse(code, parsers.read_output(files)), None
    except BadOutput as error:
        reading, reason = Reading([]), str(error)
    metrics, version = list(map(_described, reading.figures)), reading.version or None
    headings = [Column("metric"), columns.number("value", "{:.12g}".format)]
    headings += [columns.word("unit"), columns.word("better")]
    view = View(
        Status.ACTION_NEEDED if reason else Status.CLEAR,
        f"failed: {reason}" if reason else "",
        lambda _: [] if reason else [Table("", headings, [list(m.values()) for m in metrics])],
        lambda: {"ok": not reason, "reason": reason, "version": version, "metrics": metrics},
    )
    return show(view, output_format)


def _described(figure: Figure) -> dict[str, object]:
    return {key: value for key, value in asdict(figure).items() if key != "bounds"}
