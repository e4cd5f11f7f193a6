"""Laying the contents out as one page that needs nothing else."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from shakedown.postprocess import impact
from shakedown.postprocess.acceptance import wording as of_acceptance
from shakedown.postprocess.acceptance.measured import measure
from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.rows import Row, each_row
from shakedown.postprocess.comparison.verdicts import SEVERITY, Verdict
from shakedown.postprocess.history import wording as of_history
from shakedown.postprocess.panel import Panel
from shakedown.postprocess.render import panels, wording
from shakedown.postprocess.report import summary
from shakedown.postprocess.report.contents import Contents
from shakedown.postprocess.report.figures.canvas import Drawing
from shakedown.postprocess.screening import wording as of_screening
from shakedown.postprocess.sharing import sites
from shakedown.text import count, figure, printable

_FEW_FINDINGS, _FEW_CHANGES = 15, 20
_LIBRARIES = ("hpc-shakedown", "numpy", "scipy", "pandas", "matplotlib")


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[str] = ()
    tables: Sequence[Panel] = ()
    figures: Sequence[Drawing] = ()
    #: Tables that a reader opens if they want to.
    folded: Sequence[Panel] = ()


def render(contents: Contents, drawings: list[Drawing], command: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    comparison, table = contents.comparison, contents.results.table
    counts = comparison.rows["verdict"].value_counts() if comparison else None
    sections = _sections(contents, drawings)
    return environment.get_template("page.html").render(
        title=_title(contents),
        period=_period(table["time"].min(), table["time"].max()) if table["time"].count() else "",
        answers=summary.answers(contents),
        counts=[] if counts is None else [(v, counts[v.value]) for v in Verdict if counts[v.value]],
        overall=list(summary.overall(comparison)) if comparison else [],
        steps=summary.next_steps(contents),
        sections=[s for s in sections if s.lines or s.tables or s.figures],
        svg=lambda drawing: Markup(drawing.inline()),
        series=_every_series(contents),
        severity={verdict.value: rank for verdict, rank in SEVERITY.items()},
        rules=contents.question.rules,
        drift=wording.drift_lines(comparison) if comparison else None,
        versions=", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES),
        python=platform.python_version(),
        made=f"{datetime.now(timezone.utc):%Y-%m-%d %H:%M} UTC",
        command=command,
    )


def _as_text(value: Any) -> Any:
    return printable(value) if type(value) is str and not value.isprintable() else value


def _title(contents: Contents) -> str:
    if not (comparison := contents.comparison):
        return contents.results.labels[0]
    others = comparison.candidates
    sides = f"“{others[0]}”" if len(others) == 1 else count(len(others), "patch set")
    place = wording.Names(comparison.rows).only_place
    return f"{sides} against “{comparison.baseline}”" + (f" on {place}" if place else "")


def _period(first: datetime, last: datetime) -> str:
    return " to ".join(dict.fromkeys(f"{time:%Y-%m-%d}" for time in (first, last)))


def _sections(contents: Contents, drawings: list[Drawing]) -> list[Section]:
    own = {name: [d for d in drawings if d.name == name] for name in ("history", "nodes", "sites")}
    found = []
    if comparison := contents.comparison:
        found += _findings(comparison)
        found.append(_changes(comparison))
        tables = [*panels.side_by_side(comparison, False), *panels.whole(comparison, False)]
        found.append(Section("Figures", (), tables, [d for d in drawings if d.name not in own]))
    if history := contents.history:
        lines, tables = [of_history.answer(history)], of_history.panels(history, False)
        found.append(Section("History", lines, tables[1:], own["history"], tables[:1]))
    if screening := contents.screening:
        lines = [of_screening.answer(screening)]
        lines += [f"For Slurm: {screening.suspects}"] if screening.suspects else []
        found.append(Section("Nodes", lines, of_screening.panels(screening, False), own["nodes"]))
    if codes := contents.sites:
        found.append(
            Section("Across sites", [sites.answer(codes)], sites.panels(codes), own["sites"])
        )
    if acceptance := contents.acceptance:
        tables = of_acceptance.panels(acceptance, False)
        found.append(Section("Acceptance", [of_acceptance.answer(acceptance)], tables))
    described = [impact.describe(each) for each in contents.impacts]
    lines = [" ".join(sentences) for sentences, _ in described]
    found.append(Section("Impact on the workload", lines, [panel for _, panel in described]))
    # A page has no such option.
    return [
        replace(
            s,
            tables=[replace(t, footnote=t.footnote.replace(" (see --all)", "")) for t in s.tables],
        )
        for s in found
    ]


def _verdicts(comparison: Comparison, rows: list[Row], notes: list[str], footnote: str) -> Panel:
    names, several = wording.Names(comparison.rows), len(comparison.candidates) > 1
    cells = []
    for row, note in zip(rows, notes, strict=True):
        verdict, *rest = wording.cells(row, names)
        cells.append([verdict, row.candidate if several else "", *rest, note])
    verdict, *rest = wording.HEADINGS
    return Panel("", [verdict, "side", *rest, "note"], cells, 5, footnote, ["note"])


def _findings(comparison: Comparison) -> list[Section]:
    kinds = {
        "What broke": (Verdict.FAILED, Verdict.MISSING),
        "What got slower": (Verdict.REGRESSED, Verdict.CHANGED),
        "What is still in doubt": (Verdict.SUSPECT, Verdict.INCONCLUSIVE),
    }
    sections = []
    for title, verdicts in kinds.items():
        rows = comparison.rows[comparison.rows["verdict"].isin([v.value for v in verdicts])]
        rest = len(rows) - _FEW_FINDINGS
        footnote = f"And {rest:,} more, in the table of every series." if rest > 0 else ""
        if len(rows):
            shown = each_row(rows.iloc[:_FEW_FINDINGS])
            marks, notes = wording.numbered_remarks(shown)
            table = _verdicts(comparison, shown, marks, "\n".join([*notes, footnote]).strip())
            sections.append(Section(title, (), [table]))
    return sections


def _changes(comparison: Comparison) -> Section:
    several = len(comparison.candidates) > 1
    places = wording.Names(comparison.rows).only_place is None
    rows = [
        [
            change.candidate if several else "",
            ":".join(filter(None, (change.site, change.system, change.partition))) * places,
            *(change.key, *wording.changed_words(change)),
        ]
        for change in comparison.environment_changes
    ]
    changed = {change.candidate for change in comparison.environment_changes}
    lines = [
        wording.changes_heading(comparison, c) for c in comparison.fingerprinted if c not in changed
    ]
    headings = ["side", "where", "what", "before", "after"]
    shown, rest = rows[:_FEW_CHANGES], rows[_FEW_CHANGES:]
    return Section(
        "What changed on the nodes",
        lines,
        [Panel("", headings, shown, 5)] if shown else [],
        folded=[Panel(count(len(rest), "more change"), headings, rest, 5)] if rest else [],
    )


def _every_series(contents: Contents) -> Panel:
    if comparison := contents.comparison:
        every = each_row(comparison.rows)
        return _verdicts(comparison, every, ["; ".join(wording.remarks(r)) for r in every], "")
    names = wording.Names(contents.results.table)
    rows = [
        [
            *names.series(each.name),
            *(figure(x if x == x else None) for x in (each.median, each.least, each.most)),
            *(f"{each.passed:,}", f"{each.failed:,}", each.cause),
        ]
        for each in measure(contents.results, contents.question.rules)
    ]
    headings = ["test", "nodes", "metric", "median", "least", "most", "passed", "failed", "note"]
    return Panel("", headings, rows, 3, "", ["note"])
