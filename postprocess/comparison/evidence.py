"""What two sides show about each series, before any verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.postprocess import categories, units
from shakedown.postprocess.comparison import allowance
from shakedown.postprocess.comparison.allowance import Drift, find_drift
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.series import Series, find_series
from shakedown.postprocess.comparison.sides import Side, find_side, has_only_positive_values
from shakedown.postprocess.stats import levels
from shakedown.postprocess.stats.arrays import Counts, Mask, Values
from shakedown.postprocess.stats.levels import Level
from shakedown.postprocess.stats.shifts import Allowance, Error, Shift, shift

#: A timer is too coarse if its tick is this share of the margin.
_COARSE = 0.5


@dataclass(frozen=True)
class Evidence:
    """Each array has an element for every series of the table."""

    series: Series
    base: Side
    new: Side
    shift: Shift
    error: Error
    drift: Drift
    #: How many pairs the shift rests on; 0 if it rests on all trials, unpaired.
    pairs: Values
    #: The strays of each side, and those of them that are on the worse side of the level.
    strays: tuple[Values, Values]
    slow_strays: tuple[Values, Values]
    coarse: Mask

    @property
    def listed(self) -> Mask:
        """The series that get a row. A test's row with no metric is for a test that has none."""
        named, test = self.series.has_metric, self.series.test
        present = self.base.present | self.new.present
        return present & (named | (np.bincount(test, present & named) == 0)[test])

    def performance(self, factor: Values) -> Values:
        """After over before, turned so that above 1 is better."""
        factor = np.maximum(factor, 0)
        return np.where(self.series.better("lower"), 1 / factor, factor)

    @property
    def ratio(self) -> Values:
        return self.performance(1 + self.shift.change)


class Scales:
    """Weighs any two labels of a table against each other."""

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
        self._drift = find_drift(series, self.sides.values(), history, rules.drift_pct)
        self._paired_rows = np.flatnonzero(
            categories.lookup(table["pair"], bool) & table["value"].notna().to_numpy()
        )

    def weigh(self, baseline: str, candidate: str) -> Evidence:
        method, size = self._rules.method, len(self.series)
        base, new = sides = self.sides[baseline], self.sides[candidate]
        # A summary has only its arithmetic mean, and its spread already holds the drift.
        plain = base.summarised | new.summarised | (method == "welch")
        logged = self._logged & ~plain
        before, after = (side.level.unless(plain, levels.mean_level(side.spread)) for side in sides)
        if method == "best":
            hopeless = plain | self.series.better("")
            before, after = (x.unless(hopeless, Level.filled(size)) for x in (before, after))
        below, above = (
            [np.where(plain | (method == "best"), 0, vars(side.texture)[end]) for side in sides]
            for end in ("strays_below", "strays_above")
        )
        higher = self.series.better("higher")
        strays = [low + high for low, high in zip(below, above, strict=True)]
        slow = [np.where(higher, low, high) for low, high in zip(below, above, strict=True)]

        pairs = np.zeros(size)
        if method == "auto" and len(self._paired_rows):
            found, difference, lower, upper = self._pairs(
                baseline, candidate, np.abs(before.centre)
            )
            # A few pairs must not displace many trials that were not paired.
            paired = (found >= np.maximum(2, np.minimum(base.passed, new.passed) / 2)) & ~plain
            pairs = np.where(paired, found, 0)
            before, after = _about_their_middle(before, after, difference, paired)
            # A stray pair is put down to the side that was the slower in it.
            blamed = np.where(higher, upper, lower), np.where(higher, lower, upper)
            strays, slow = (list(np.where(paired, blamed, each)) for each in (strays, slow))

        unused = (pairs > 0) | (base.summarised & new.summarised) | (method == "welch")
        drift = Drift(
            np.where(unused, 0, self._drift.variance),
            self._drift.freedom,
            np.select([pairs > 0, unused], [allowance.PAIRS, allowance.NONE], self._drift.basis),
        )
        tick = self._tick(base, new)
        allowed = [
            self._allowed(side, level, logged, drift.variance, tick)
            for side, level in ((base, before), (new, after))
        ]
        moved, error = shift(
            before,
            after,
            Allowance(allowed[0], allowed[1], drift.freedom),
            logged,
            self._rules.alpha,
        )
        coarse = (tick > 0) & (tick >= _COARSE * self._rules.margin * np.abs(moved.base))
        return Evidence(
            *(self.series, base, new, moved, error, drift, pairs),
            *((strays[0], strays[1]), (slow[0], slow[1]), coarse),
        )

    def _tick(self, base: Side, new: Side) -> Values:
        """The timer's step. Only a time is rounded: a count that never varies is exact."""
        timed = categories.lookup(self.series.frame["unit"], lambda u: bool(units.seconds(u)))
        return np.where(timed, np.minimum(base.texture.tick, new.texture.tick), 0)

    def _allowed(
        self, side: Side, level: Level, logged: Mask, drift: Values, tick: Values
    ) -> Values:
        """The variance in a side's level that more trials in its runs would not reduce."""
        if self._rules.method == "welch":
            return np.zeros(len(drift))
        # The best trial comes from one run, however many there are.
        weight = 1 if self._rules.method == "best" else side.texture.drift_weight
        drifting = np.where(
            side.summarised, 0, drift * weight * np.where(logged, 1, level.centre**2)
        )
        # Rounding averages out only where the trials vary by about a tick or more.
        step = np.where(logged, tick / np.exp(level.centre), tick)
        noise = side.level.variance * (side.level.freedom + 1)
        return drifting + np.where(noise < step**2 / 4, step**2 / 12, 0)

    def _pairs(
        self, baseline: str, candidate: str, plain_scale: Values
    ) -> tuple[Counts, Level, Values, Values]:
        """Each series' pairs, the level of their differences, and its strays below and above."""
        rows, table, series = self._paired_rows, self._table, self.series
        keys = table[["run", "pair"]].iloc[rows].assign(series=series.of_row[rows])
        pair, first = categories.number_groups(keys, list(keys.columns))
        values = series.converted(table["value"])[rows]
        values = np.where(self._logged[series.of_row[rows]], np.log(values), values)
        partners = []
        for label in (baseline, candidate):
            own = categories.lookup(table["label"], label.__eq__)[rows]
            # A pair that a side has twice does not say which of the two ran beside its partner.
            once = np.bincount(pair[own], None, len(first)) == 1
            partners.append(np.where(once, np.bincount(pair[own], values[own], len(first)), np.nan))
        differences = partners[1] - partners[0]
        whole = ~np.isnan(differences)
        owner = series.of_row[rows[first[whole]]]
        sizes = np.bincount(owner, None, len(series))
        in_order = differences[whole][np.argsort(owner, kind="stable")]
        return sizes, *levels.of_groups(in_order, sizes, np.where(self._logged, 1, plain_scale))


def _about_their_middle(
    before: Level, after: Level, difference: Level, paired: Mask
) -> tuple[Level, Level]:
    """Both levels restated so that they differ by what the pairs show, with the pairs' error."""
    middle, half = (before.centre + after.centre) / 2, difference.centre / 2
    return (
        before.unless(paired, Level(middle - half, np.zeros(len(half)), difference.freedom)),
        after.unless(paired, Level(middle + half, difference.variance, difference.freedom)),
    )
