import os
import shlex
from pathlib import Path

import click

from shakedown.cli.report import write_report
from shakedown.cli.shared import format_option
from shakedown.errors import ShakedownError


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path, resolve_path=True),
    default="shakedown-demo",
    help="Where to leave the store, the report and the jobs' files. Default: ./shakedown-demo.",
)
@click.option("--trials", type=click.IntRange(min=1), help="Trials on each side. Default: 10.")
@click.option(
    "--install",
    is_flag=True,
    help="First install LAMMPS, NWChem and MPI if they are missing, from Debian or conda-forge.",
)
@format_option()
def demo(out: Path, trials: int | None, install: bool, output_format: str) -> None:
    """Do the whole job here: a Spectre mitigation off, then on.

    Runs the quick suite with the variant 4 mitigation off and on, interleaved, and compares
    the two, in the terminal and in a report. Exits 0 whatever the verdicts.
    """
    from shakedown.demo import programs
    from shakedown.demo.experiment import choose_experiment
    from shakedown.harness.order import Order
    from shakedown.postprocess import render
    from shakedown.postprocess.question import Question
    from shakedown.postprocess.report.contents import Extras, gather
    from shakedown.postprocess.store import Store
    from shakedown.runner.measure import measure
    from shakedown.runner.request import Request
    from shakedown.runner.summary import show_outcome
    from shakedown.terminal import open_console, plain

    notes = open_console(stderr=True)
    programs.provide(install)
    experiment = choose_experiment()
    notes.print(plain(experiment.description))

    store = Store(out / "store")
    if store.runs("off"):
        notes.print(plain(f"The comparison will include the earlier runs in {store.root}."))
    request = Request(
        Order(variants=experiment.variants), system="generic", suites=["quick"], trials=trials
    )
    outcome = measure(request, store, out / "work")
    show_outcome(outcome, notes)
    if outcome.troubles:
        raise ShakedownError("\n".join(outcome.troubles))

    again = f"$ shakedown compare off on --store {shlex.quote(str(store.root))}"
    for line in ("", experiment.reminder, again):
        notes.print(plain(line), soft_wrap=line == again)
    question, page = Question(["off", "on"]), out / "report.html"
    render.show(question.answer(store), output_format)
    arguments = ["report", "off", "on", "--store", os.path.relpath(store.root)]
    write_report(gather(question, store, Extras()), page, [*arguments, "-o", os.path.relpath(page)])
