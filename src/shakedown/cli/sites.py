from typing import Any

import click

from shakedown.cli.analysis_options import (
    comparison_options,
    comparison_request,
    every_format_option,
)
from shakedown.cli.options import sources_argument, store_option
from shakedown.cli.printing import show
from shakedown.cli.startup import AnalysisCommand


@click.command(cls=AnalysisCommand)
@sources_argument
@comparison_options
@every_format_option
@store_option
def sites(sources: tuple[str, ...], output_format: str, store: str | None, **given: Any) -> None:
    """Show each site's after-over-before ratio beside the others'.

    \b
      shakedown sites before after --code lammps
      shakedown sites ornl:before ornl:after lanl:march lanl:april
    """
    from shakedown.postprocess.queries.report import compare_sites
    from shakedown.postprocess.store import Store
    from shakedown.postprocess.views.sites import view

    request = comparison_request(sources, given)
    show(view(compare_sites(request, Store(store)), request.rules.alpha), output_format)
