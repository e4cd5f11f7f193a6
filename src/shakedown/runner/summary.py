"""What a run did, or a dry run would do, as data and as a table."""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rich.console import Console

from shakedown.allocation import Allocation
from shakedown.runner import odd_nodes
from shakedown.runner.harvest import Outcome
from shakedown.runner.session import Job
from shakedown.terminal import plain, print_table
from shakedown.text import count, figure, some

_FEW_FIGURES = 3
_FEW_DIFFERENCES = 10


def describe_job(job: Job) -> dict[str, Any]:
    plan = job.plan
    script = job.stage / "rfm_job.sh"
    return {
        **{
            name: getattr(plan, name) for name in ("system", "partition", "environ", "code", "test")
        },
        "scale": plan.scale,
        "nodes": plan.nodes or None,
        "ranks": plan.ranks if plan.nodes else None,
        "threads": plan.threads if plan.nodes else None,
        "trials": plan.trials,
        "time_limit_s": plan.job_seconds if plan.nodes else None,
        "node_hours": plan.nodes * plan.job_seconds / 3600,
        "script": str(script) if script.exists() else None,
        "reason": plan.obstacle or None,
    }


def describe_plan(jobs: list[Job]) -> dict[str, Any]:
    """The node-hours are an upper bound: every job runs to its time limit."""
    described = [describe_job(job) for job in jobs]
    node_hours = sum(job["node_hours"] for job in described)
    return {"run": jobs[0].plan.run, "node_hours": node_hours, "jobs": described}


def describe_outcome(outcome: Outcome) -> dict[str, Any]:
    return {
        "run": outcome.run,
        "store": str(outcome.store),
        "folder": str(outcome.folder),
        "node_hours": outcome.node_hours,
        "results": [entry for record in outcome.allocations for entry in _by_label(record)],
        "skipped": [describe_job(job) for job in outcome.skipped],
        "not_repeated": outcome.unmet,
        "odd_nodes": [asdict(each) for each in odd_nodes.differences(outcome.allocations)],
    }


def _by_label(record: Allocation) -> list[dict[str, Any]]:
    entries = []
    for label in dict.fromkeys(trial.label for trial in record.trials):
        trials = [trial for trial in record.trials if trial.label == label]
        failures = Counter(trial.failure for trial in trials if trial.failure)
        names = ("system", "partition", "environ", "code", "test", "nodes", "nodelist")
        medians = [
            {"name": median.name, "value": median.value, "unit": median.unit}
            for median in record.medians(label)
        ]
        entries.append(
            {
                **{name: getattr(record, name) for name in names},
                "label": label,
                "passed": len(trials) - failures.total(),
                "failed": failures.total(),
                "causes": [cause for cause, _ in failures.most_common()],
                "disturbances": [trial.note for trial in trials if trial.note],
                "medians": medians,
            }
        )
    return entries


def show_plan(jobs: list[Job], folder: Path, console: Console) -> None:
    planned = [job.plan for job in jobs if job.plan.nodes]
    several_places = len({(plan.partition, plan.environ) for plan in planned}) > 1
    rows = [
        [
            plan.check,
            f"{plan.partition}+{plan.environ}" if several_places else "",
            f"{plan.nodes:,}",
            f"{plan.ranks:,}",
            str(plan.threads),
            f"{plan.job_seconds // 3600}:{plan.job_seconds % 3600 // 60:02}",
            f"{plan.nodes * plan.job_seconds / 3600:,.1f}",
        ]
        for plan in planned
    ]
    numbers = ["nodes", "ranks", "threads", "limit", "node-hours"]
    print_table(console, ["check", "where", *numbers], rows, {"check", "where"}, right=numbers)
    _show_obstacles("No job", [job for job in jobs if not job.plan.nodes], console)
    _show_obstacles("Not ready", [job for job in jobs if job.plan.nodes], console)
    total = describe_plan(jobs)["node_hours"]
    line = f"Dry run: {count(len(planned), 'job')}, at most {total:,.1f} node-hours."
    console.print(plain(f"{line} Nothing was submitted or stored.", "bold"))
    console.print(plain(f"Job scripts: {folder}"), soft_wrap=True)


def _show_obstacles(heading: str, jobs: list[Job], console: Console) -> None:
    """A line for each reason, with the checks that share it."""
    by_reason: dict[str, list[Job]] = {}
    for job in jobs:
        if job.plan.obstacle:
            by_reason.setdefault(job.plan.obstacle, []).append(job)
    for reason, sharing in by_reason.items():
        names = some(dict.fromkeys(job.plan.check.split()[0] for job in sharing), most=6)
        sizes = some(dict.fromkeys(job.plan.scale for job in sharing))
        console.print(plain(f"{heading}: {names} at size {sizes}: {reason}", "yellow"))


def _show_odd_nodes(outcome: Outcome, console: Console) -> None:
    if not (found := odd_nodes.differences(outcome.allocations)):
        return
    console.print(plain("Nodes that differ from the rest of their job:", "yellow"))
    # Packages last: a missed patch set can hold hundreds.
    found.sort(key=lambda each: each.key.startswith("package."))
    for each in found[:_FEW_DIFFERENCES]:
        value, others = each.value or "(absent)", each.others or "(absent)"
        console.print(plain(f"  {each.nodelist}: {each.key} is {value}, not {others}"))
    if rest := found[_FEW_DIFFERENCES:]:
        where = some(dict.fromkeys(each.nodelist for each in rest))
        console.print(plain(f"  and {count(len(rest), 'more difference')}, on {where}"))


def _merged(allocations: list[Allocation]) -> list[Allocation]:
    """The allocations of one test and size as one, for a table that is read by eye."""
    merged: dict[tuple[object, ...], Allocation] = {}
    for each in allocations:
        key = each.partition, each.environ, each.test, each.nodes
        merged.setdefault(key, replace(each, trials=[])).trials.extend(each.trials)
    return list(merged.values())


def show_outcome(outcome: Outcome, console: Console) -> None:
    entries = [entry for record in _merged(outcome.allocations) for entry in _by_label(record)]
    several_places = len({(e["partition"], e["environ"]) for e in entries}) > 1
    rows = [
        [
            entry["test"],
            f"{entry['partition']}+{entry['environ']}" if several_places else "",
            str(entry["nodes"]),
            entry["label"],
            f"{entry['passed']}/{entry['passed'] + entry['failed']}",
            some(
                (f"{m['name']} {figure(m['value'])} {m['unit']}" for m in entry["medians"]),
                _FEW_FIGURES if len(entry["medians"]) <= _FEW_FIGURES else 1,
            ),
        ]
        for entry in entries
    ]
    if rows:
        headings = ["test", "where", "nodes", "label", "passed", "median"]
        wrapped = {"test", "where", "label", "median"}
        print_table(console, headings, rows, wrapped, right={"nodes", "passed"})
    for entry in entries:
        which = f"{entry['test']} ({count(entry['nodes'], 'node')}, {entry['label']})"
        if entry["causes"]:
            console.print(plain(f"Failed: {which}: {entry['causes'][0]}", "red"))
        if notes := entry["disturbances"]:
            trials = count(len(notes), "trial")
            console.print(plain(f"Disturbed: {trials} of {which}: {notes[0]}", "yellow"))
    for text in outcome.unmet:
        console.print(plain(f"Cannot repeat: {text}", "red"))
    _show_obstacles("Skipped", [] if outcome.unmet else outcome.skipped, console)
    _show_odd_nodes(outcome, console)
    passed, failed = (sum(entry[key] for entry in entries) for key in ("passed", "failed"))
    tally = f"Run {outcome.run}: {count(passed, 'trial')} passed and {failed:,} failed."
    console.print(plain(tally, "bold"))
    console.print(plain(f"Store: {outcome.store}"), soft_wrap=True)
    console.print(plain(f"Job scripts and output: {outcome.folder}"), soft_wrap=True)
