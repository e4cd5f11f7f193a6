"""What a run did, or a dry run would do, as data and as a table."""

from typing import Any

from rich.console import Console

from shakedown.allocation import Allocation
from shakedown.runner.measure import Outcome
from shakedown.runner.session import Job
from shakedown.terminal import plain, print_table
from shakedown.text import count, figure


def describe_job(job: Job) -> dict[str, Any]:
    plan = job.plan
    script = job.stage / "rfm_job.sh"
    return {
        **{
            name: getattr(plan, name) for name in ("system", "partition", "environ", "code", "test")
        },
        "scale": plan.scale,
        "nodes": plan.nodes or None,
        "script": str(script) if script.exists() else None,
        "reason": plan.obstacle or None,
    }


def describe_outcome(outcome: Outcome) -> dict[str, Any]:
    return {
        "run": outcome.run,
        "store": str(outcome.store),
        "folder": str(outcome.folder),
        "results": [entry for record in outcome.allocations for entry in _by_label(record)],
        "skipped": [describe_job(job) for job in outcome.skipped],
    }


def _by_label(record: Allocation) -> list[dict[str, Any]]:
    entries = []
    for label in dict.fromkeys(trial.label for trial in record.trials):
        trials = [trial for trial in record.trials if trial.label == label]
        failures = [trial.failure for trial in trials if trial.failure]
        names = ("system", "partition", "environ", "code", "test", "nodes", "nodelist")
        medians = [
            {"name": median.name, "value": median.value, "unit": median.unit}
            for median in record.medians(label)
        ]
        entries.append(
            {
                **{name: getattr(record, name) for name in names},
                "label": label,
                "passed": len(trials) - len(failures),
                "failed": len(failures),
                "causes": list(dict.fromkeys(failures)),
                "medians": medians,
            }
        )
    return entries


def show_plan(jobs: list[Job], console: Console) -> None:
    for job in jobs:
        described = describe_job(job)
        console.print(plain(job.name, "bold"))
        if described["script"]:
            console.print(plain(f"  {described['script']}"), soft_wrap=True)
        if described["reason"]:
            console.print(plain(f"  would be skipped: {described['reason']}"), soft_wrap=True)
    console.print("Dry run: nothing was submitted or stored.")


def show_outcome(outcome: Outcome, console: Console) -> None:
    entries = describe_outcome(outcome)["results"]
    several_places = len({(e["partition"], e["environ"]) for e in entries}) > 1
    rows = [
        [
            entry["test"],
            f"{entry['partition']}+{entry['environ']}" if several_places else "",
            str(entry["nodes"]),
            entry["label"],
            f"{entry['passed']}/{entry['passed'] + entry['failed']}",
            ", ".join(f"{m['name']} {figure(m['value'])} {m['unit']}" for m in entry["medians"]),
        ]
        for entry in entries
    ]
    if rows:
        headings = ["test", "where", "nodes", "label", "passed", "median"]
        wrapped = {"test", "where", "label", "median"}
        print_table(console, headings, rows, wrapped, right={"nodes", "passed"})
    for entry in entries:
        if entry["causes"]:
            which = f"{entry['test']} ({count(entry['nodes'], 'node')}, {entry['label']})"
            console.print(plain(f"Failed: {which}: {entry['causes'][0]}", "red"))
    for job in outcome.skipped:
        console.print(plain(f"Skipped: {job.name}: {job.plan.obstacle}", "yellow"))
    passed, failed = (sum(entry[key] for entry in entries) for key in ("passed", "failed"))
    tally = f"Run {outcome.run}: {count(passed, 'trial')} passed and {failed:,} failed."
    console.print(plain(tally, "bold"))
    console.print(plain(f"Store: {outcome.store}"), soft_wrap=True)
    console.print(plain(f"Job scripts and output: {outcome.folder}"), soft_wrap=True)
