"""What a run did."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from shakedown.nodelists import fold
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.model.stored import NotMeasured
from shakedown.postprocess.views import columns
from shakedown.postprocess.views.view import Block, Column, Paragraph, Table, View
from shakedown.record import Allocation, Figure
from shakedown.runner import fingerprint_summary
from shakedown.runner.outcome import Outcome
from shakedown.runner.plan_summary import describe_job, skip_reasons
from shakedown.testname import base_name
from shakedown.text import count, four_digits, some

_FEW_FIGURES = 3


def of_run(outcome: Outcome, addition: View | None = None) -> View:
    """`addition` is what the run's mode has to say."""
    passed = sum(record.passed for record in outcome.allocations)
    failed = sum(len(record.failures) for record in outcome.allocations)
    entries = (entry for record in _merged(outcome.allocations) for entry in _by_label(record))
    missed = sum(len(entry["outside_reference"]) for entry in entries)
    status = Status.UNSETTLED if outcome.not_measured else Status.CLEAR
    status = Status.ACTION_NEEDED if failed or outcome.unmet or missed else status
    headline = f"Run {outcome.run}: {count(passed, 'trial')} passed and {failed:,} failed."
    if expected := sum(len(record.trials) for record in outcome.allocations) - passed - failed:
        headline += f" {expected:,} failed as expected."
    if missed:
        headline += f" {count(missed, 'metric')} outside the tests' own references."
    if outcome.not_measured:
        headline += f" {count(len(outcome.not_measured), 'job')} not measured."
    return View(
        Status.worst([status, addition.status]) if addition else status,
        headline,
        partial(_blocks, outcome, addition),
        lambda: _document(outcome) | (addition.document() if addition else {}),
    )


def _document(outcome: Outcome) -> dict[str, Any]:
    return {
        "run": outcome.run,
        "store": str(outcome.store),
        "folder": str(outcome.directory),
        "node_hours": outcome.node_hours,
        "results": [entry for record in _rounds_joined(outcome) for entry in _by_label(record)],
        "skipped": list(map(describe_job, outcome.skipped)),
        "not_measured": list(map(asdict, outcome.not_measured)),
        "cut_short": list(map(asdict, outcome.cut_short)),
        "queued_s": outcome.queued_seconds,
        "not_repeated": outcome.unmet,
        "remarks": list(dict.fromkeys(outcome.remarks)),
        **fingerprint_summary.document(outcome.allocations),
    }


def _rounds_joined(outcome: Outcome) -> list[Allocation]:
    """An allocation that continues an earlier one's trials is added to it."""
    joined: list[Allocation] = []
    position: dict[tuple[object, ...], int] = {}
    for record in outcome.allocations:
        key = record.key
        pinned = (*key, outcome.pinned_to.get(record.id))
        if record.trials[0].number == 1 or pinned not in position:
            position[pinned] = len(joined)
            joined.append(record)
        else:
            earlier = joined[position[pinned]]
            joined[position[pinned]] = replace(
                earlier,
                trials=[*earlier.trials, *record.trials],
                nodelist=fold([earlier.nodelist, record.nodelist]),
            )
    return joined


def _by_label(record: Allocation) -> list[dict[str, Any]]:
    entries = []
    for label in dict.fromkeys(trial.label for trial in record.trials):
        trials = [trial for trial in record.trials if trial.label == label]
        failures = Counter(trial.failure for trial in record.failures if trial.label == label)
        passed = sum(not trial.failure for trial in trials)
        names = ("system", "partition", "environ", "code", "test", "nodes", "nodelist")
        medians = record.medians(label)
        entries.append(
            {
                **{name: getattr(record, name) for name in names},
                "label": label,
                "passed": passed,
                "failed": failures.total(),
                "failed_as_expected": len(trials) - passed - failures.total(),
                "outside_reference": _outside_reference(medians),
                "causes": [cause for cause, _ in failures.most_common()],
                "disturbances": [trial.note for trial in trials if trial.note],
                "medians": list(map(_described, medians)),
            }
        )
    return entries


def _described(figure: Figure) -> dict[str, Any]:
    return {"name": figure.name, "value": figure.value, "unit": figure.unit}


def _outside_reference(medians: list[Figure]) -> list[dict[str, Any]]:
    """The metrics whose median misses the test's own reference. One odd trial is no alarm."""
    return [
        _described(figure) | asdict(figure.bounds)
        for figure in medians
        if figure.bounds and figure.is_out_of_bounds
    ]


def _merged(allocations: list[Allocation]) -> list[Allocation]:
    """The allocations of one test and size as one, for a table that is read by eye."""
    merged: dict[tuple[object, ...], Allocation] = {}
    for record in allocations:
        key = record.key
        merged.setdefault(key, replace(record, trials=[])).trials.extend(record.trials)
    return list(merged.values())


def _medians(medians: list[dict[str, Any]]) -> str:
    figures = (f"{m['name']} {four_digits(m['value'])} {m['unit']}" for m in medians)
    return some(figures, _FEW_FIGURES if len(medians) <= _FEW_FIGURES else 1)


def _blocks(outcome: Outcome, addition: View | None, show_all: bool) -> Iterator[Block]:
    entries = [entry for record in _merged(outcome.allocations) for entry in _by_label(record)]
    several_places = len({(entry["partition"], entry["environ"]) for entry in entries}) > 1
    rows, failures, disturbances = [], [], []
    for entry in entries:
        where = f"{entry['partition']}+{entry['environ']}" if several_places else None
        passed = f"{entry['passed']}/{entry['passed'] + entry['failed']}"
        passed = "xfail" if passed == "0/0" else passed
        rows.append(
            [entry["test"], where, entry["nodes"], entry["label"], passed, entry["medians"]]
        )
        which = f"{entry['test']} ({count(entry['nodes'], 'node')}, {entry['label']})"
        if causes := entry["causes"]:
            others = f" ({count(len(causes) - 1, 'other cause')} too)" if causes[1:] else ""
            failures.append(f"Failed: {which}: {causes[0]}{others}")
        failures += [
            f"Outside its reference: {which}: {_medians([metric])}, against "
            f"{four_digits(metric['reference'])}"
            for metric in entry["outside_reference"]
        ]
        if notes := entry["disturbances"]:
            disturbances.append(f"Disturbed: {count(len(notes), 'trial')} of {which}: {notes[0]}")
    if rows:
        headings = [Column("test"), Column("where"), columns.number("nodes"), Column("label")]
        headings += [columns.number("passed", str), Column("median", format=_medians)]
        yield Table("", headings, rows)
    if failures := failures + [f"Cannot repeat: {text}" for text in outcome.unmet]:
        yield Paragraph(failures, status=Status.ACTION_NEEDED)
    if disturbances:
        yield Paragraph(disturbances, status=Status.UNSETTLED)
    if outcome.not_measured:
        yield _by_reason("Not measured", outcome.not_measured)
    if outcome.cut_short:
        yield _by_reason("Fewer trials than planned", outcome.cut_short)
    yield from skip_reasons("Skipped", [] if outcome.unmet else outcome.skipped)
    if outcome.remarks:
        yield Paragraph([f"Note: {text}" for text in dict.fromkeys(outcome.remarks)])
    yield from fingerprint_summary.blocks(outcome.allocations)
    paths = [f"Store: {outcome.store}", f"Job scripts and output: {outcome.directory}"]
    yield Paragraph(paths, verbatim=True)
    if addition:
        yield Paragraph([addition.headline])
        yield from addition.blocks(show_all)


def _by_reason(heading: str, jobs: list[NotMeasured]) -> Paragraph:
    by_reason = defaultdict(list)
    for job in jobs:
        by_reason[job.reason].append(job)
    lines = []
    for reason, alike in by_reason.items():
        names = some(dict.fromkeys(base_name(job.test) for job in alike), limit=6)
        sizes = some(dict.fromkeys(job.nodes for job in alike))
        where = fold(job.nodelist for job in alike)
        lines.append(
            f"{heading}: {names} {f'on {where}' if where else f'at size {sizes}'}: {reason}"
        )
    return Paragraph(lines, status=Status.UNSETTLED)
