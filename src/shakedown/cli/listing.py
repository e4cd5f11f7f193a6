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
    from shakedown.terminal import open_console, print_table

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
    rows = [
        [
            c["name"],
            c["code"],
            ", ".join(c["suites"]),
            f"no: {c['reason']}" if c["reason"] else "yes",
        ]
        for c in checks
    ]
    runs_here = f"runs on {plans[0].system}"
    print_table(open_console(), ["check", "code", "suites", runs_here], rows, {"suites", runs_here})
