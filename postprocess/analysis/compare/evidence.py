"""What two sides show about each series, before any verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.postprocess.analysis.compare import variation
from shakedown.postprocess.analysis.compare.variation import RunVariation, find_run_variation
from shakedown.postprocess.analysis.sides import Side, find_side, has_only_positive_values
from shakedown.postprocess.model import categories, units
from shakedown.postprocess.model.direction import performance_ratio
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.series import Series, find_series
from shakedown.postprocess.stats import levels
from shakedown.postprocess.stats.arrays import Counts, Mask, Values
from shakedown.postprocess.stats.levels import Level
from shakedown.postprocess.stats.shifts import FixedVariance, RatioVariance, Shift, shift

#: A timer is too coarse if its tick is this share of the margin.
_COARSE = 0.5


@dataclass(frozen=True)
class Evidence:
    """Each array has an element for every series of the table."""

    series: Series
    base: Side
    new: Side
    shift: Shift
    error: RatioVariance
    run_variation: RunVariation
    #: How many pairs the shift rests on; 0 if it rests on all trials, unpaired.
    pairs: Values
    #: The outliers of each side, and those of them that are on the worse side of the level.
    outliers: tuple[Values, Values]
    slow_outliers: tuple[Values, Values]
    coarse: Mask

    @property
    def listed(self) -> Mask:
        """The series that get a row. A test's row with no metric is for a test that has none."""
        named, test = self.series.has_metric, self.series.test
        present = self.base.present | self.new.present
        return present & (named | (np.bincount(test, present & named) == 0)[test])

    def performance(self, factor: Values) -> Values:
        """From after over before to a ratio for which above 1 is better."""
        return performance_ratio(factor, self.series.better("lower"))

    @property
    def ratio(self) -> Values:
        return self.performance(1 + self.shift.change)


class Comparator:
    """Compares any two labels of a table."""

    def __init__(
        self, table: pd.DataFrame, labels: Sequence[str], rules: Rules, history: pd.DataFrame | None
    ) -> None:
        self._table, self._rules = table, rules
        self.series = series = find_series(table, labels[0], rules)
        self._logged = has_only_positive_values(table, series)
        self.sides = {
            label: find_side(table, label, series, self._logged, best=rules.method == "best")
            for label in labels
        }
        self._run_variation = find_run_variation(
            series, self.sides.values(), history, rules.drift_pct
        )
        self._paired_rows = np.flatnonzero(
            categories.lookup(table["pair"], bool) & table["value"].notna().to_numpy()
        )

    def compare(self, baseline: str, candidate: str) -> Evidence:
        method, size = self._rules.method, len(self.series)
        base, new = sides = self.sides[baseline], self.sides[candidate]
        # A summary has only its arithmetic mean, and its sd includes run-to-run variation.
        plain = base.summarised | new.summarised | (method == "welch")
        logged = self._logged & ~plain
        before, after = (side.level.unless(plain, levels.mean_level(side.spread)) for side in sides)
        if method == "best":
            no_best = plain | self.series.better("")
            before, after = (x.unless(no_best, Level.filled(size)) for x in (before, after))
        keeps_all = plain | (method == "best")
        below = [np.where(keeps_all, 0, side.diagnostics.outliers_below) for side in sides]
        above = [np.where(keeps_all, 0, side.diagnostics.outliers_above) for side in sides]
        higher = self.series.better("higher")
        outliers = [low + high for low, high in zip(below, above, strict=True)]
        slow = [np.where(higher, low, high) for low, high in zip(below, above, strict=True)]

        pairs = np.zeros(size)
        if method == "auto" and len(self._paired_rows):
            n, difference, lower, upper = self._pairs(baseline, candidate, np.abs(before.mean))
            # A few pairs must not displace many trials that were not paired.
            paired = (n >= np.maximum(2, np.minimum(base.passed, new.passed) / 2)) & ~plain
            pairs = np.where(paired, n, 0)
            before, after = _about_their_middle(before, after, difference, paired)
            # An outlying pair is attributed to the side that was the slower in it.
            blamed = np.where(higher, upper, lower), np.where(higher, lower, upper)
            outliers, slow = (
                list(np.where(paired, blamed, unpaired)) for unpaired in (outliers, slow)
            )

        unused = (pairs > 0) | (base.summarised & new.summarised) | (method == "welch")
        run_variation = RunVariation(
            np.where(unused, 0, self._run_variation.variance),
            self._run_variation.dof,
            np.select(
                [pairs > 0, unused], [variation.PAIRS, variation.NONE], self._run_variation.basis
            ),
        )
        tick = self._tick(base, new)
        fixed = FixedVariance(
            self._fixed_variance(base, before, logged, run_variation.variance, tick),
            self._fixed_variance(new, after, logged, run_variation.variance, tick),
            run_variation.dof,
        )
        moved, error = shift(before, after, fixed, logged, self._rules.alpha)
        coarse = (tick > 0) & (tick >= _COARSE * self._rules.margin * np.abs(moved.base))
        return Evidence(
            series=self.series,
            base=base,
            new=new,
            shift=moved,
            error=error,
            run_variation=run_variation,
            pairs=pairs,
            outliers=(outliers[0], outliers[1]),
            slow_outliers=(slow[0], slow[1]),
            coarse=coarse,
        )

    def _tick(self, base: Side, new: Side) -> Values:
        """The timer's step. Only a time is rounded: a count that never varies is exact."""
        timed = categories.lookup(self.series.frame["unit"], lambda u: bool(units.seconds(u)))
        return np.where(timed, np.minimum(base.diagnostics.tick, new.diagnostics.tick), 0)

    def _fixed_variance(
        self, side: Side, level: Level, logged: Mask, run_variation: Values, tick: Values
    ) -> Values:
        """The variance in a side's level that more trials in its runs would not reduce."""
        if self._rules.method == "welch":
            return np.zeros(len(run_variation))
        # The best trial comes from one run, however many there are.
        weight = 1 if self._rules.method == "best" else side.diagnostics.run_weight
        between_runs = np.where(
            side.summarised, 0, run_variation * weight * np.where(logged, 1, level.mean**2)
        )
        # Rounding averages out only where the trials vary by about a tick or more.
        step = np.where(logged, tick / np.exp(level.mean), tick)
        noise = side.level.variance * (side.level.dof + 1)
        return between_runs + np.where(noise < step**2 / 4, step**2 / 12, 0)

    def _pairs(
        self, baseline: str, candidate: str, plain_scale: Values
    ) -> tuple[Counts, Level, Values, Values]:
        """Each series' pairs, the level of their differences, and its outliers below and above."""
        rows, table, series = self._paired_rows, self._table, self.series
        keys = table[["run", "pair"]].iloc[rows].assign(series=series.of_row[rows])
        pair, first = categories.number_groups(keys, list(keys.columns))
        values = series.converted(table["value"])[rows]
        values = np.where(self._logged[series.of_row[rows]], np.log(values), values)
        partners = []
        for label in (baseline, candidate):
            in_side = categories.lookup(table["label"], label.__eq__)[rows]
            # A pair that a side has twice does not say which of the two ran beside its partner.
            once = np.bincount(pair[in_side], None, len(first)) == 1
            partners.append(
                np.where(once, np.bincount(pair[in_side], values[in_side], len(first)), np.nan)
            )
        differences = partners[1] - partners[0]
        complete = ~np.isnan(differences)
        owner = series.of_row[rows[first[complete]]]
        sizes = np.bincount(owner, None, len(series))
        in_order = differences[complete][np.argsort(owner, kind="stable")]
        return sizes, *levels.of_groups(in_order, sizes, np.where(self._logged, 1, plain_scale))


def _about_their_middle(
    before: Level, after: Level, difference: Level, paired: Mask
) -> tuple[Level, Level]:
    """Both levels restated so that they differ by what the pairs show, with the pairs' error."""
    middle, half = (before.mean + after.mean) / 2, difference.mean / 2
    return (
        before.unless(paired, Level(middle - half, np.zeros(len(half)), difference.dof)),
        after.unless(paired, Level(middle + half, difference.variance, difference.dof)),
    )
