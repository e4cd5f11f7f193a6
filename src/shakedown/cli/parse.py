from dataclasses import asdict
from pathlib import Path

import click

from shakedown import parsers
from shakedown.cli.shared import FINDING, OK, format_option, print_json
from shakedown.reading import BadOutput, Reading
from shakedown.text import printable


@click.command()
@click.argument("code")
@click.argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE...",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@format_option()
def parse(code: str, files: tuple[Path, ...], output_format: str) -> int:
    """Read one execution's output as a check does.

    Give its stdout, stderr and result files together. Exits 1 if the execution failed.
    """
    from shakedown.terminal import open_console, print_table

    try:
        reading, reason = parsers.parse(code, parsers.read_output(files)), None
    except BadOutput as error:
        reading, reason = Reading([]), str(error)
    if output_format == "json":
        metrics = [asdict(figure) for figure in reading.figures]
        version = reading.version or None
        print_json({"ok": not reason, "reason": reason, "version": version, "metrics": metrics})
    elif reason:
        click.echo(printable(f"failed: {reason}"))
    else:
        rows = [[f.name, f"{f.value:.12g}", f.unit, f.better] for f in reading.figures]
        print_table(open_console(), ["metric", "value", "unit", "better"], rows, right={"value"})
    return FINDING if reason else OK
