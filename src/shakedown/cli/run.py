from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shakedown.cli.shared import (
    FINDING,
    OK,
    comma_list,
    format_option,
    print_json,
    selection_options,
    store_option,
)
from shakedown.errors import InputError, ShakedownError
from shakedown.text import check_label

if TYPE_CHECKING:
    from shakedown.runner.request import Request


@click.command()
@click.option("--label", help="The name of the machine's present patch set.")
@click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="LABEL=PREFIX",
    help="In place of --label: a patch set that a command prefix switches on. Give several to "
    "interleave them in each allocation.",
)
@selection_options
@click.option(
    "--scale",
    "scales",
    multiple=True,
    callback=comma_list,
    metavar="SIZES",
    help="Node counts and shares of the partition, such as 1,2,10%,100%. Default: 1.",
)
@click.option("--trials", type=click.IntRange(min=1), help="Trials after the warm-up. Default: 10.")
@click.option("--dry-run", is_flag=True, help="Write the job scripts; run and store nothing.")
@click.option(
    "--prefix",
    type=click.Path(file_okay=False, path_type=Path, resolve_path=True),
    default="shakedown-work",
    help="Where jobs run; the compute nodes must see it. Default: ./shakedown-work.",
)
@format_option()
@store_option
def run(
    label: str | None,
    variants: tuple[str, ...],
    scales: list[str],
    dry_run: bool,
    prefix: Path,
    output_format: str,
    store: str | None,
    **selection: Any,
) -> int:
    """Measure the machine, and store the trials under a label.

    With neither --suite nor --code, runs the quick suite. Exits 1 if a trial failed.
    Ctrl-C cancels the jobs and keeps the trials that finished.
    """
    from shakedown.harness.layout import Scale
    from shakedown.harness.plan import Variant
    from shakedown.runner.request import Request, parse_variant

    if (label is not None and variants) or (label is None and not variants and not dry_run):
        raise InputError("give either --label LABEL, or --variant LABEL=PREFIX for each patch set")
    only = Variant("" if label is None else check_label(label), [])
    if not selection["suites"] and not selection["codes"]:
        selection["suites"] = ["quick"]
    request = Request(
        variants=[parse_variant(text) for text in variants] or [only],
        scales=[Scale(text) for text in scales],
        **selection,
    )
    if dry_run:
        return _dry_run(request, prefix, output_format)
    return _run(request, prefix, output_format, store)


def _dry_run(request: "Request", prefix: Path, output_format: str) -> int:
    from shakedown.runner import summary
    from shakedown.runner.survey import require_any, survey
    from shakedown.terminal import open_console

    jobs = survey(request, scripts=prefix / request.run)
    require_any(jobs, [job for job in jobs if job.plan.nodes])
    if output_format == "json":
        print_json({"run": request.run, "jobs": [summary.describe_job(job) for job in jobs]})
    else:
        summary.show_plan(jobs, open_console())
    return OK


def _run(request: "Request", prefix: Path, output_format: str, store: str | None) -> int:
    from shakedown.postprocess.store import Store
    from shakedown.runner import summary
    from shakedown.runner.measure import measure
    from shakedown.terminal import open_console

    outcome = measure(request, Store(store), prefix)
    if output_format == "json":
        print_json(summary.describe_outcome(outcome))
    else:
        summary.show_outcome(outcome, open_console())
    if outcome.troubles:
        raise ShakedownError("\n".join(outcome.troubles))
    return FINDING if any(record.failures for record in outcome.allocations) else OK
