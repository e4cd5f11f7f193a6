from dataclasses import asdict
from typing import Any

import click

from shakedown.cli.shared import format_option, print_json, selection_options


@click.command()
@selection_options
@click.option("--concretize-only", is_flag=True, help="Solve the environment; install nothing.")
@format_option()
def stack(concretize_only: bool, output_format: str, **selection: Any) -> None:
    """Build the checks' software once, with Spack or from source.

    Every later run uses those same binaries. What is already there is kept.
    """
    from shakedown.runner.provision import provision
    from shakedown.runner.request import Request
    from shakedown.terminal import open_console, print_table

    provided = provision(Request(**selection), concretize_only)
    if output_format == "json":
        print_json({"software": [asdict(each) for each in provided]})
    elif provided:
        rows = [[each.name, each.state, each.prefix or each.hash or ""] for each in provided]
        print_table(open_console(), ["software", "state", "where"], rows, {"software", "where"})
    else:
        click.echo("Nothing to build: these checks take no program from Spack or from source.")
