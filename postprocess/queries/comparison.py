"""What a user asks of `compare`, and of every command that builds on a comparison."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from shakedown.postprocess.analysis.compare.comparison import Comparison, compare_results
from shakedown.postprocess.model import selection
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.table import Results
from shakedown.postprocess.queries.sources import Source, load_sources
from shakedown.postprocess.store import Store


@dataclass(frozen=True)
class ComparisonRequest:
    sources: Sequence[Source]
    rules: Rules = field(default_factory=Rules)
    baseline: str | None = None
    split_at: str | None = None
    label_from: str | None = None
    across: Sequence[str] = ()
    filters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: Which sites to take where several have a label and no filter chooses; none is an error.
    sites: Sequence[str] = ()

    @property
    def first_side(self) -> str | None:
        return self.baseline or (None if self.split_at is None or self.across else selection.BEFORE)

    def compare(self, store: Store) -> Comparison:
        return self.compare_sides(self.load_sides(store), store)

    def load_sides(self, store: Store, brief: bool = True) -> Results:
        """The sources, with the labels that are to be compared."""
        sites = self.filters.get("site") or (["*"] if "site" in self.across else self.sites)
        results = load_sources(self.sources, store, self.label_from, sites, brief)
        if self.split_at is not None:
            results = selection.split_at(results, self.split_at)
        if self.across:
            results = selection.across(selection.select(results, self.filters), self.across)
        return results

    def filtered(self, sides: Results) -> Results:
        """With `across`, the filters were applied before the sides were made."""
        return sides if self.across else selection.select(sides, self.filters)

    def compare_sides(self, sides: Results, store: Store) -> Comparison:
        history = None
        if self.rules.drift_pct is None and self._names_a_label(store) and not self.across:
            # A split renames the labels, and their own runs must not pass for earlier ones.
            history = None if self.split_at else store.history(sides.table)
        filters = {} if self.across else self.filters
        return compare_results(sides, self.first_side, self.rules, filters, history)

    def _names_a_label(self, store: Store) -> bool:
        """A comparison of files alone must not depend on what some store holds."""
        return any(
            isinstance(name, str) and (not os.path.exists(name) or store.may_hold(name))  # noqa: PTH110
            for name in self.sources
        )
