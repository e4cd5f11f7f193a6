"""A comparison: the answer, the worst rows first, the overall means, and what changed."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pandas as pd

from shakedown.postprocess.analysis.compare.comparison import Comparison
from shakedown.postprocess.analysis.compare.rows import Row, each_row, records
from shakedown.postprocess.analysis.compare.verdicts import Verdict
from shakedown.postprocess.model.series import describe_test
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.model.table import SERIES
from shakedown.postprocess.views import changes, compare_summary, verdict_table
from shakedown.postprocess.views.names import Names
from shakedown.postprocess.views.verdict_table import tally
from shakedown.postprocess.views.view import Block, Case, Paragraph, Suite, View
from shakedown.terminal import WIDTH
from shakedown.testname import base_name
from shakedown.text import count, four_digits

_VARIATION_FROM = {
    "runs": "measured between the runs",
    "history": "measured in the store's history",
    "pooled": "measured on the other series",
    "default": "assumed; several runs of several trials would measure it",
    "option": "given with --drift",
}


def view(comparison: Comparison, spread: bool = False) -> View:
    return View(
        comparison.status,
        headline(comparison),
        partial(_blocks, comparison, spread),
        lambda: {**_overview(comparison), "rows": records(comparison.rows)},
        frame=lambda: comparison.rows,
        suites=partial(_suites, comparison),
    )


def headline(comparison: Comparison) -> str:
    rows = comparison.rows
    verdicts, total = rows["verdict"], count(len(rows), "series")
    loss = f"loss of {comparison.rules.margin_pct:g}% or more"
    if comparison.status is Status.CLEAR:
        compared = count(int((verdicts != Verdict.NEW.value).sum()), "series")
        others = tally(verdicts, Verdict.IMPROVED, Verdict.NEW)
        return f"All clear: no {loss} in {compared}" + (f" ({others})." if others else ".")
    undecided = tally(verdicts, Verdict.INCONCLUSIVE)
    if bad := tally(verdicts, *(verdict for verdict in Verdict if verdict.fails)):
        line = f"Action needed: {bad} of {total}" + (f"; {undecided}." if undecided else ".")
        with_worst = f"{line} Worst: {_worst(rows.iloc[0])}."
        return with_worst if len(with_worst) <= WIDTH else line
    if undecided:
        return f"Not settled: no significant {loss}, but {undecided} of {total}."
    flaky = rows.loc[rows["failed_new"] > 0, ["candidate", *SERIES[:-1]]].drop_duplicates()
    if len(flaky):
        return f"No {loss}, but some trials failed in {count(len(flaky), 'test')}."
    return f"Nothing to compare: the baseline has no result for any of {total}."


def _worst(row: "pd.Series[str]") -> str:
    if row["verdict"] == Verdict.REGRESSED.value and not pd.isna(row["ratio"]):
        return f"{base_name(row['test'])} lost {1 - float(row['ratio']):.0%}"
    return f"{base_name(row['test'])} ({row['verdict']})"


def _blocks(comparison: Comparison, spread: bool, show_all: bool) -> Iterator[Block]:
    names, rules = Names.in_table(comparison.rows), comparison.rules
    yield from compare_summary.side_by_side(comparison, names, show_all)
    # The candidate with the worst row comes first.
    for candidate in comparison.rows["candidate"].unique():
        rows, hidden = verdict_table.rows_to_show(comparison, candidate, show_all)
        title = f"{candidate} against {comparison.baseline}{names.on_place}"
        yield replace(verdict_table.build(comparison, rows, names), title=title, omitted=hidden)
        if spread:
            yield verdict_table.descriptives(comparison, rows, names)
    legend = "Ratio: performance after over before; above 1 is better. CI: confidence interval."
    yield Paragraph([f"{legend} Method: {rules.method}.", *variation_lines(comparison)])
    yield from compare_summary.overall(comparison, show_all)
    for candidate in comparison.candidates:
        yield changes.paragraph(comparison, candidate, show_all)


def variation_lines(comparison: Comparison) -> list[str]:
    """How much run-to-run variation was allowed for, and where that figure came from."""
    rows, lines = comparison.rows, []
    for basis, origin in _VARIATION_FROM.items():
        if len(percents := rows["drift_pct"][rows["drift_from"] == basis]):
            sizes = dict.fromkeys(f"{size:.1f}" for size in (percents.min(), percents.max()))
            is_all = len(percents) == rows["drift_pct"].count()
            which = "" if is_all else f" in {count(len(percents), 'series')}"
            lines.append(f"Run-to-run variation{which}: {'-'.join(sizes)}%, {origin}.")
    if paired := int(rows["paired"].sum()):
        series = count(paired, "series")
        lines.append(f"Compared in pairs, which cancels run-to-run variation: {series}.")
    return lines


def _overview(comparison: Comparison) -> dict[str, Any]:
    rules = comparison.rules
    return {
        "answer": headline(comparison),
        "failed": comparison.status is Status.ACTION_NEEDED,
        "baseline": comparison.baseline,
        "candidates": comparison.candidates,
        "method": rules.method,
        "margin_pct": rules.margin_pct,
        "alpha": rules.alpha,
        "environment_changes": [asdict(change) for change in comparison.environment_changes],
        # Not `asdict`, whose deep copies would be slow on thousands.
        "means": [vars(mean) for mean in comparison.means],
        "scaling": [vars(trend) for trend in comparison.trends],
    }


def as_frame(comparison: Comparison) -> pd.DataFrame:
    """For the Python API."""
    rows = comparison.rows
    table = rows.astype(dict.fromkeys(rows.select_dtypes("category").columns, "str"))
    for name in ("better", "drift_from"):
        table[name] = table[name].where(table[name] != "")
    table.attrs.update(_overview(comparison).items())
    return table


def _suites(comparison: Comparison) -> Iterator[Suite]:
    for candidate in comparison.candidates:
        rows = each_row(comparison.rows[comparison.rows["candidate"] == candidate])
        changed = changes.paragraph(comparison, candidate, show_all=True)
        yield Suite(
            f"{candidate} against {comparison.baseline}",
            [_case(comparison, row) for row in rows],
            log=[*changed.lines, *changed.items],
        )


def _case(comparison: Comparison, row: Row) -> Case:
    details = [row.verdict.value]
    if row.base is not None and row.new is not None:
        details.append(f"{four_digits(row.base)} -> {four_digits(row.new)} {row.unit}".strip())
    if row.ratio is not None:
        details.append(f"ratio {row.ratio:.3f}")
    return Case(
        ": ".join(filter(None, [describe_test(row.as_dict()), row.metric])),
        verdict_table.label(comparison, row.verdict),
        "; ".join([*details, *verdict_table.remarks(row)]),
    )
