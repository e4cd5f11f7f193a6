"""`shakedown list`: the checks, and why any cannot run here."""

from collections import defaultdict
from typing import Any

from shakedown.job.plan import Plan
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.views import columns
from shakedown.postprocess.views.view import Block, Paragraph, Table, View
from shakedown.runner.request import RunRequest
from shakedown.runner.survey import survey
from shakedown.testname import base_name


def list_checks(request: RunRequest) -> View:
    jobs, by_check = survey(request), defaultdict(list)
    for job in jobs:
        by_check[job.plan.check].append(job.plan)
    checks, system = list(map(_describe, by_check.values())), jobs[0].plan.system
    document = {"system": system, "checks": checks}
    return View(Status.CLEAR, "", lambda _: _blocks(checks, system), lambda: document)


def _describe(plans: list[Plan]) -> dict[str, Any]:
    """There is a plan for each partition and environment. The check is available if any can run."""
    reasons = dict.fromkeys(plan.skip_reason for plan in plans)
    return {
        "name": plans[0].check,
        "code": plans[0].code,
        "suites": plans[0].suites,
        "available": "" in reasons,
        "reason": None if "" in reasons else "; ".join(reasons),
    }


def _blocks(checks: list[dict[str, Any]], system: str) -> list[Block]:
    """A row for each check, whatever its parameters; then the reasons, which need the room."""
    by_name = defaultdict(list)
    for check in checks:
        by_name[base_name(check["name"])].append(check)
    rows, reasons = [], []
    for name, cases in by_name.items():
        available = sum(case["available"] for case in cases)
        runs = "yes" if available == len(cases) else f"{available} of {len(cases)}"
        suites = ", ".join(sorted({suite for case in cases for suite in case["suites"]}))
        rows.append([name, cases[0]["code"], len(cases), runs if available else "no", suites])
        reasons += [f"{name}: {case['reason']}" for case in cases if case["reason"]][:1]
    headings = [columns.word("check"), columns.word("code"), columns.number("cases")]
    table = Table("", [*headings, columns.word(f"runs on {system}"), columns.text("suites")], rows)
    return [table, Paragraph(reasons)] if reasons else [table]
