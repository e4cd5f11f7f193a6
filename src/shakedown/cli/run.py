import math
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shakedown.cli.compare import rule_options
from shakedown.cli.shared import (
    FINDING,
    OK,
    comma_list,
    format_option,
    node_list,
    print_json,
    selection_options,
    store_option,
)
from shakedown.errors import InputError, ShakedownError
from shakedown.text import check_label, printable

if TYPE_CHECKING:
    from shakedown.harness.plan import Variant
    from shakedown.postprocess.comparison.rules import Rules
    from shakedown.runner.measure import Run
    from shakedown.runner.request import Request


_MODES = ("against", "each_node", "duration")
_OF_AGAINST = ("time_budget", "node_hours", "margin", "alpha", "drift")


def _one_line(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if not text.isprintable():
        raise click.BadParameter("it holds a control character, which would end the directive")
    return text


def _seconds(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*) ?(s|m|min|h|d)", text.strip())
    if not match or not float(match[1]):
        raise click.BadParameter(f"{text!r} is not a length of time; write it as 90s, 30m or 12h")
    return float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2][0]]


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
@click.option(
    "--against", metavar="LABEL", help="As --like, but add trials only where a verdict is in doubt."
)
@click.option("--time-budget", callback=_seconds, metavar="TIME", help="For --against, such as 2h.")
@click.option(
    "--node-hours", type=click.FloatRange(min=0), metavar="N", help="The budget of --against."
)
@rule_options
@click.option(
    "--each-node",
    is_flag=True,
    help="Run on every node; at --scale 2, on every pair of neighbours.",
)
@click.option("--together", is_flag=True, help="Let jobs on different nodes run at the same time.")
@click.option(
    "--duration", callback=_seconds, metavar="TIME", help="Keep the machine loaded for so long."
)
@click.option("--resume", is_flag=True, help="Finish the last run under the prefix.")
@click.option("--account", default="", callback=_one_line, help="The account to charge.")
@click.option("--queue", default="", callback=_one_line, help="The scheduler's queue or partition.")
@click.option("--reservation", default="", callback=_one_line, help="The reservation to run in.")
@click.option("--nodelist", default="", callback=node_list, help="Use only these: n[1-4],n7.")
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

    _check_combination(click.get_current_context())
    mode = {name: choices.pop(name) for name in (*_MODES, *_OF_AGAINST)}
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
        request = _new_request(given or [Variant("", [])], store, mode, **choices)
    if dry_run:
        return _dry_run(request, prefix, mode["each_node"], output_format)

    from shakedown.postprocess.store import Store
    from shakedown.runner.measure import Run

    return _carry_out(Run(request, Store(store), prefix), mode, output_format)


def _check_combination(context: click.Context) -> None:
    def given(*names: str) -> list[str]:
        default = click.core.ParameterSource.DEFAULT
        named = [name for name in names if context.get_parameter_source(name) is not default]
        return [f"--{name.replace('_', '-')}" for name in named]

    for names in ((*_MODES, "resume"), ("like", "against", "each_node")):
        if len(clash := given(*names)) > 1:
            raise InputError(f"{clash[0]} and {clash[1]} do not go together; give one")
    if (stray := given(*_OF_AGAINST)) and not given("against"):
        raise InputError(f"{stray[0]} is an option of --against; give that too, or leave it out")


def _new_request(
    variants: list["Variant"], store: str | None, mode: dict[str, Any], **choices: Any
) -> "Request":
    from shakedown.harness.layout import Scale
    from shakedown.harness.order import Admission, Order
    from shakedown.runner.request import Request

    like, setting = choices.pop("like") or mode["against"], choices.pop("setting")
    if mode["against"]:
        from shakedown.postprocess.comparison.doubt import FIRST_TRIALS

        _rules(mode)
        if len(variants) > 1 or variants[0].label == like:
            raise InputError(f"--against compares one new label with {like!r}; give it as --label")
        choices["trials"] = choices["trials"] or FIRST_TRIALS
    if mode["each_node"]:
        from shakedown.runner.screen import TRIALS

        if not {"1", "2"}.issuperset(choices["scales"]):
            raise InputError("--each-node runs on single nodes and on pairs; give --scale 1 or 2")
        choices["trials"] = choices["trials"] or TRIALS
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
        raise InputError(f"the sizes are those of {like!r}; leave out --scale")

    from shakedown.postprocess.store import Store
    from shakedown.runner.repeat import wanted_like

    return request.only(wanted_like(like, Store(store), request))


def _rest_of_last_run(
    prefix: Path, variants: list["Variant"], store: str | None, dry_run: bool
) -> tuple["Request", str]:
    from shakedown.postprocess.readers.record import tabulate
    from shakedown.postprocess.store import Store
    from shakedown.runner import resume
    from shakedown.runner.harvest import keep_lock

    journal = resume.latest(prefix, [variant.label for variant in variants])
    click.echo(printable(f"Resuming {journal.folder}, with the options that it had."), err=True)
    target = Store(store or journal.store)
    for job, record in [] if dry_run else journal.done():
        target.add(tabulate([record]))
        keep_lock(job, target)
    return journal.rest(), str(target.root)


def _dry_run(request: "Request", prefix: Path, each_node: bool, output_format: str) -> int:
    from shakedown.harness.plan import new_run_id
    from shakedown.runner import screen, summary
    from shakedown.runner.survey import require_any, survey
    from shakedown.terminal import open_console

    folder = prefix / f"dry-{new_run_id()}"
    if each_node:
        live = replace(request, order=replace(request.order, counts_usable_nodes=True))
        request = request.only(screen.spread([job for job in survey(live) if job.plan.nodes]))
    jobs = survey(request, scripts=folder)
    require_any(jobs, [job for job in jobs if job.plan.nodes])
    if output_format == "json":
        print_json(summary.describe_plan(jobs))
    else:
        summary.show_plan(jobs, folder, open_console())
    return OK


def _rules(mode: dict[str, Any]) -> "Rules":
    from shakedown.postprocess.comparison.rules import Rules

    return Rules(margin_pct=mode["margin"], alpha=mode["alpha"], drift_pct=mode["drift"])


def _carry_out(run: "Run", mode: dict[str, Any], output_format: str) -> int:
    from shakedown.postprocess.render import data, terminal
    from shakedown.runner import against, screen, stability, summary
    from shakedown.terminal import open_console, plain

    pursuit = endurance = None
    if mode["against"]:
        limits = (math.inf if mode[name] is None else mode[name] for name in _OF_AGAINST[:2])
        pursuit = against.pursue(run, mode["against"], _rules(mode), against.Budget(*limits))
    elif mode["duration"]:
        endurance = stability.keep_loaded(run, mode["duration"])
    elif mode["each_node"]:
        screen.screen(run)
    else:
        run.round(run.request.order.wanted)
    outcome, comparison = run.finish(), pursuit.comparison if pursuit else None

    if output_format == "json":
        document = summary.describe_outcome(outcome)
        document |= {"stability": asdict(endurance)} if endurance else {}
        document |= {"rounds": pursuit.rounds, "stopped": pursuit.stopped} if pursuit else {}
        print_json(document | ({"comparison": data.document(comparison)} if comparison else {}))
    else:
        summary.show_outcome(outcome, console := open_console())
        if endurance:
            stability.show(endurance, console)
        if pursuit and comparison:
            why = against.STOPS[pursuit.stopped]
            console.print(plain(f"Stopped after round {pursuit.rounds}: {why}."), end="\n\n")
            terminal.show(comparison, console, show_all=False, spread=False)
    if outcome.troubles:
        raise ShakedownError("\n".join(outcome.troubles))
    failed = any(record.failures for record in outcome.allocations)
    return FINDING if failed or outcome.unmet or (comparison and comparison.failed) else OK
