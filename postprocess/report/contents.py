"""All that a report can say about some sources. A part with no data is absent."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from shakedown.errors import InputError
from shakedown.postprocess import categories, impact
from shakedown.postprocess.acceptance.judging import Acceptance, accept
from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.history import History, find_history
from shakedown.postprocess.question import Question
from shakedown.postprocess.screening import MARGIN_PCT, Screening, screen
from shakedown.postprocess.sharing.sites import Pooled, across_sites
from shakedown.postprocess.sources import select
from shakedown.postprocess.stats.peers import FEWEST
from shakedown.postprocess.store import Store
from shakedown.postprocess.table import SERIES, Results

#: With fewer runs than this, a comparison says all that a history could.
_RUNS_FOR_HISTORY = 5


@dataclass(frozen=True)
class Extras:
    criteria: Path | None = None
    partial: bool = False
    shares: Mapping[str, float] = field(default_factory=dict)
    machine: impact.Machine = field(default_factory=impact.Machine)


@dataclass(frozen=True)
class Contents:
    question: Question
    results: Results
    comparison: Comparison | None
    history: History | None
    screening: Screening | None
    acceptance: Acceptance | None
    impacts: list[impact.Impact]
    sites: list[Pooled]


def gather(question: Question, store: Store, extras: Extras) -> Contents:
    question, rules = replace(question, sites=["*"]), question.rules
    sides = question.sides(question.load(store, brief=False))
    results = sides if question.across else select(sides, question.filters)
    comparison = question.weigh(sides, store) if len(sides.labels) > 1 else None
    newest = comparison.candidates[-1] if comparison else results.labels[0]
    latest = results.where(results.table["label"] == newest)

    criteria = extras.criteria
    priced = bool(extras.shares) or extras.machine != impact.Machine()
    if priced and not comparison:
        raise InputError("the impact on a workload needs two sides; name a second source")
    several_sites = comparison and comparison.rows["site"].nunique() > 1
    return Contents(
        question,
        results,
        comparison,
        history=_history(results, comparison, question, store),
        screening=_screening(latest, question),
        acceptance=accept(latest, criteria, rules, extras.partial) if criteria else None,
        impacts=impact.of_comparison(comparison, extras.shares, extras.machine)
        if comparison and priced
        else [],
        sites=across_sites(results, rules, question.first_side) if several_sites else [],
    )


def _history(
    results: Results, comparison: Comparison | None, question: Question, store: Store
) -> History | None:
    table = results.table
    kept = table["time"].notna().to_numpy()
    if comparison:
        # Interleaved sides, or several places, are not one machine's course over time.
        kept = kept & ~categories.lookup(table["pair"], bool) & (not question.across)
        runs = comparison.rows.groupby(SERIES, observed=True, dropna=False)
        if (runs["runs_base"].max() + runs["runs_new"].sum()).max() < _RUNS_FOR_HISTORY:
            return None
    if not kept.any():
        return None
    history = find_history(results.where(kept), replace(question.rules, strict=False), store)
    longest = max(len(trace.timeline.values) for trace in history.traces)
    return history if longest >= (_RUNS_FOR_HISTORY if comparison else 2) else None


def _screening(latest: Results, question: Question) -> Screening | None:
    """Only of a run that went from node to node, not of one that landed on a few by chance."""
    table = latest.table
    small = (table["nodes"].fillna(1) <= 2).to_numpy(bool) & (table["nodelist"] != "").to_numpy()
    # A perflog names no runs; there, a day stands for one.
    jobs = table.assign(day=table["time"].dt.floor("D").where(table["run"] == ""))
    groups, _ = categories.number_groups(jobs, ["run", "day", *SERIES[:-1]])
    places = table["nodelist"].where(small).groupby(groups).nunique().to_numpy()
    if (screened := places[groups] >= FEWEST).any():
        with suppress(InputError):  # Such as several machines, which `nodes` asks to choose among.
            rules = replace(question.rules, margin_pct=MARGIN_PCT)
            return screen(latest.where(screened), rules, "", {})
    return None
