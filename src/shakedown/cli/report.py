import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shakedown.cli.accept import partial_option
from shakedown.cli.compare import question, question_options, run_lean
from shakedown.cli.impact import workload_options
from shakedown.cli.shared import output_option, sources_argument, store_option
from shakedown.files import check_output, write_output
from shakedown.text import count, printable

if TYPE_CHECKING:
    from shakedown.postprocess.report.contents import Contents


@click.command()
@sources_argument
@output_option("The HTML file to write.", required=True)
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder in which to save each figure too.",
)
@click.option(
    "--figure-format",
    "kinds",
    multiple=True,
    type=click.Choice(["svg", "png", "pdf"]),
    help="Of those files; can be repeated. Default: svg.",
)
@click.option("--criteria", type=Path, metavar="FILE", help="Judge the last side by these.")
@partial_option
@workload_options
@question_options
@click.option("--strict", is_flag=True, help="Count an inconclusive series as a finding.")
@store_option
def report(
    sources: tuple[str, ...], output: Path, figures: Path | None, kinds: Any, **given: Any
) -> None:
    """Write the comparison as one HTML file, which needs no network.

    Of one side alone it shows the history, nodes and acceptance. Exits 0 whatever the verdicts.
    """
    check_output(output, [*sources, str(given["criteria"] or "")])
    run_lean()
    from shakedown.postprocess.impact import Machine
    from shakedown.postprocess.report.contents import Extras, gather
    from shakedown.postprocess.store import Store

    machine = Machine(given["node_hours"], given["years"])
    extras = Extras(given["criteria"], given["partial"], given["shares"], machine)
    contents = gather(question(sources, given, given["strict"]), Store(given["store"]), extras)
    write_report(contents, output, sys.argv[1:], figures, kinds or ["svg"])


def write_report(
    contents: "Contents",
    output: Path,
    arguments: list[str],
    folder: Path | None = None,
    kinds: Any = (),
) -> None:
    from shakedown.postprocess.report import figures, page
    from shakedown.postprocess.report.figures.canvas import styled

    with styled():
        drawings = list(figures.draw(contents))
        html = page.render(contents, drawings, shlex.join(["shakedown", *arguments]))
        write_output(output, html.encode(errors="backslashreplace"))
        click.echo(printable(f"Wrote {output}"), err=True)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            for drawing, kind in ((drawing, kind) for drawing in drawings for kind in kinds):
                write_output(folder / f"{drawing.name}.{kind}", drawing.save(kind))
            click.echo(printable(f"Saved {count(len(drawings), 'figure')} in {folder}"), err=True)
