from typing import Any

import click

from shakedown.cli.options import format_option, selection_options
from shakedown.cli.printing import show


@click.command("list")
@selection_options
@format_option()
def list_checks(output_format: str, **selection: Any) -> None:
    """List the checks, and why any cannot run here."""
    from shakedown.runner import listing
    from shakedown.runner.request import RunRequest

    show(listing.list_checks(RunRequest(**selection)), output_format)
