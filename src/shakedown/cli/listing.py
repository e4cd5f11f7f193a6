from typing import Any

import click

from shakedown.cli.shared import format_option, print_json, selection_options


@click.command("list")
@selection_options
@format_option()
def list_checks(output_format: str, **selection: Any) -> None:
    """List the checks, and why any cannot run here."""
    from shakedown.runner.request import Request
    from shakedown.runner.survey import survey

    plans = [job.plan for job in survey(Request(**selection))]
    checks: list[dict[str, Any]] = []
    for name in dict.fromkeys(plan.check for plan in plans):
        # One plan for each partition and environment; the check is available if any can run.
        own = [plan for plan in plans if plan.check == name]
        available = any(not plan.obstacle for plan in own)
        reasons = dict.fromkeys(plan.obstacle for plan in own)
        checks.append(
            {
                "name": name,
                "code": own[0].code,
                "suites": own[0].suites,
                "available": available,
                "reason": None if available else "; ".join(reasons),
            }
        )
    if output_format == "json":
        print_json({"system": plans[0].system, "checks": checks})
        return
    _show(checks, plans[0].system)


def _show(checks: list[dict[str, Any]], system: str) -> None:
    """A row for each check, whatever its parameters; then the reasons, which need the room."""
    from shakedown.terminal import open_console, plain, print_table

    cases: dict[str, list[dict[str, Any]]] = {}
    for check in checks:
        cases.setdefault(check["name"].split()[0], []).append(check)
    rows, reasons = [], []
    for name, own in cases.items():
        available = sum(case["available"] for case in own)
        runs = "yes" if available == len(own) else f"{available} of {len(own)}"
        suites = ", ".join(sorted({suite for case in own for suite in case["suites"]}))
        rows.append([name, own[0]["code"], str(len(own)), runs if available else "no", suites])
        reasons += [f"{name}: {case['reason']}" for case in own if case["reason"]][:1]
    console = open_console()
    headings = ["check", "code", "cases", f"runs on {system}", "suites"]
    print_table(console, headings, rows, {"suites"}, right={"cases"})
    for line in ["", *reasons] if reasons else []:
        console.print(plain(line))
