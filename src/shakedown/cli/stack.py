from typing import Any

import click

from shakedown.cli.options import flag, format_option, selection_options
from shakedown.cli.printing import show


@click.command()
@selection_options
@flag("--concretize-only", help="Solve the environment; install nothing.")
@format_option()
def stack(concretize_only: bool, output_format: str, **selection: Any) -> None:
    """Build the checks' software once, with Spack or from source.

    Every later run uses those same binaries. What is already there is kept.
    """
    from shakedown.runner.provision import provision
    from shakedown.runner.request import RunRequest

    show(provision(RunRequest(**selection), concretize_only), output_format)
