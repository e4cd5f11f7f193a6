from dataclasses import asdict, replace
from typing import Any

import click

from shakedown.cli.compare import question, question_options, run_lean
from shakedown.cli.shared import format_option, print_json, show, sources_argument, store_option
from shakedown.errors import InputError


@click.command()
@sources_argument
@question_options
@format_option()
@store_option
def sites(sources: tuple[str, ...], output_format: str, store: str | None, **given: Any) -> None:
    """Set each site's own after-over-before ratio beside the others'.

    \b
      shakedown sites before after --code lammps
      shakedown sites ornl:before ornl:after lanl:march lanl:april
    """
    if given["across"]:
        raise InputError("`sites` compares each site with itself; for --across, use `compare`")
    run_lean()
    from shakedown.postprocess.sharing import sites as side_by_side
    from shakedown.postprocess.sources import select
    from shakedown.postprocess.store import Store

    asked = replace(question(sources, given), sites=["*"])
    results = select(asked.sides(asked.load(Store(store))), asked.filters)
    codes = side_by_side.across_sites(results, asked.rules, asked.first_side)
    if output_format == "json":
        print_json({"answer": side_by_side.answer(codes), "codes": list(map(asdict, codes))})
    else:
        show(side_by_side.answer(codes), side_by_side.panels(codes))
