"""The record of an allocation, as rows of the table."""

from datetime import datetime, timezone
from pathlib import Path

import pandas as pd

from shakedown.allocation import FORMAT, Allocation
from shakedown.errors import InputError
from shakedown.postprocess.table import FAIL, PASS, Fingerprint, Results, conform


def read(text: str, file: Path) -> Results | None:
    if f'"format": "{FORMAT}"' not in text[:80]:
        return None
    try:
        return tabulate([Allocation.from_json(text, str(file))])
    except ValueError as error:
        raise InputError(f"{file}: the record is damaged ({error}); move it away") from error


def tabulate(allocations: list[Allocation]) -> Results:
    rows: list[dict[str, object]] = []
    fingerprints = []
    for job in allocations:
        where = {"system": job.system, "partition": job.partition, "environ": job.environ}
        owner = {"run": job.run, "site": "", **where, "test": job.test}
        fingerprints += [
            Fingerprint(label=state.label, **owner, nodelist=state.nodelist, facts=state.facts)
            for state in job.states
        ]
        for trial in job.trials:
            row: dict[str, object] = {
                **owner,
                "label": trial.label,
                "allocation": job.id,
                "trial": trial.number,
                "pair": str(trial.number) if job.interleaved else "",
                "time": datetime.fromtimestamp(trial.time, timezone.utc),
                "code": job.code,
                "nodes": job.nodes,
                "nodelist": job.nodelist,
                "result": FAIL if trial.failure else PASS,
                "note": trial.failure,
                "exit_code": trial.exit_code,
            }
            # A failure, or a pass with nothing to measure, is one row with no metric.
            rows += [
                {**row, "metric": f.name, "unit": f.unit, "better": f.better, "value": f.value}
                for f in trial.figures
            ] or [row]
    return Results(conform(pd.DataFrame(rows)), fingerprints)
