import re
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
from shakedown.text import check_label, printable

if TYPE_CHECKING:
    from shakedown.harness.plan import Variant
    from shakedown.runner.measure import Outcome
    from shakedown.runner.request import Request


def _one_line(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if not text.isprintable():
        raise click.BadParameter("it holds a control character, which would end the directive")
    return text


def _node_list(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if not text:
        return text
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    try:
        if re.fullmatch(r"[\w.,\[\]-]+", text):
            return str(NodeSet(text, resolver=RESOLVER_NOGROUP))
    except NodeSetException:
        pass
    raise click.BadParameter(f"{text!r} is not a list of nodes; write it as n[1-4],n7")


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
@click.option(
    "--setting",
    type=click.Choice(["small", "production"]),
    help="The size of each check's work. Default: production on a cluster, else small.",
)
@click.option("--trials", type=click.IntRange(min=1), help="Trials after the warm-up. Default: 10.")
@click.option("--like", metavar="LABEL", help="Repeat that label's checks at exactly its sizes.")
@click.option("--resume", is_flag=True, help="Finish the last run under the prefix.")
@click.option("--account", default="", callback=_one_line, help="The account to charge.")
@click.option("--queue", default="", callback=_one_line, help="The scheduler's queue or partition.")
@click.option("--reservation", default="", callback=_one_line, help="The reservation to run in.")
@click.option("--nodelist", default="", callback=_node_list, help="Use only these: n[1-4],n7.")
@click.option("--dry-run", is_flag=True, help="Print the plan and write the job scripts only.")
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
    resume: bool,
    dry_run: bool,
    prefix: Path,
    output_format: str,
    store: str | None,
    **choices: Any,
) -> int:
    """Measure the machine, and store the trials under a label.

    With neither --suite nor --code, runs the quick suite. Exits 1 if a trial failed.
    Ctrl-C cancels the jobs and keeps the trials that finished.
    """
    from shakedown.harness.plan import Variant
    from shakedown.runner.request import parse_variant

    given = [parse_variant(text) for text in variants]
    if (label is not None and given) or not (label is not None or given or dry_run or resume):
        raise InputError("give either --label LABEL, or --variant LABEL=PREFIX for each patch set")
    given = given if label is None else [Variant(check_label(label), [])]
    if resume:
        request, store = _rest_of_last_run(prefix, given, store, dry_run)
        if not request.order.wanted:
            click.echo(printable(f"Run {request.order.run} has nothing left to do."), err=True)
            return OK
    else:
        request = _new_request(given or [Variant("", [])], store, **choices)
    if dry_run:
        return _dry_run(request, prefix, output_format)

    from shakedown.postprocess.store import Store
    from shakedown.runner.measure import measure

    return _conclude(measure(request, Store(store), prefix), output_format)


def _new_request(
    variants: list["Variant"], store: str | None, like: str | None, setting: str, **choices: Any
) -> "Request":
    from shakedown.harness.layout import Scale
    from shakedown.harness.order import Admission, Order
    from shakedown.runner.request import Request

    admission = Admission(**{name: choices.pop(name) for name in vars(Admission())})
    for text in choices["scales"]:
        Scale(text)
    if not (like or choices["suites"] or choices["codes"]):
        choices["suites"] = ["quick"]
    order = Order(variants=variants, setting=setting or "", admission=admission)
    request = Request(order, **choices)
    if like is None:
        return request
    if request.scales:
        raise InputError("--like takes its sizes from the label; leave out --scale")

    from shakedown.postprocess.store import Store
    from shakedown.runner.repeat import wanted_like

    return request.only(wanted_like(like, Store(store), request))


def _rest_of_last_run(
    prefix: Path, variants: list["Variant"], store: str | None, dry_run: bool
) -> tuple["Request", str]:
    from shakedown.postprocess.readers.record import tabulate
    from shakedown.postprocess.store import Store
    from shakedown.runner import resume
    from shakedown.runner.measure import keep_lock

    journal = resume.latest(prefix, [variant.label for variant in variants])
    click.echo(printable(f"Resuming {journal.folder}, with the options that it had."), err=True)
    target = Store(store or journal.store)
    for job, record in [] if dry_run else journal.done():
        target.add(tabulate([record]))
        keep_lock(job, target)
    return journal.rest(), str(target.root)


def _dry_run(request: "Request", prefix: Path, output_format: str) -> int:
    from shakedown.harness.plan import new_run_id
    from shakedown.runner import summary
    from shakedown.runner.survey import require_any, survey
    from shakedown.terminal import open_console

    folder = prefix / f"dry-{new_run_id()}"
    jobs = survey(request, scripts=folder)
    require_any(jobs, [job for job in jobs if job.plan.nodes])
    if output_format == "json":
        print_json(summary.describe_plan(jobs))
    else:
        summary.show_plan(jobs, folder, open_console())
    return OK


def _conclude(outcome: "Outcome", output_format: str) -> int:
    from shakedown.runner import summary
    from shakedown.terminal import open_console

    if output_format == "json":
        print_json(summary.describe_outcome(outcome))
    else:
        summary.show_outcome(outcome, open_console())
    if outcome.troubles:
        raise ShakedownError("\n".join(outcome.troubles))
    failed = any(record.failures for record in outcome.allocations)
    return FINDING if failed or outcome.unmet else OK
