"""From the trials of two sides to the evidence about each series."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from shakedown import units
from shakedown.postprocess.analysis.compare import variation
from shakedown.postprocess.analysis.compare.evidence import Evidence
from shakedown.postprocess.analysis.compare.pairs import find_pairs
from shakedown.postprocess.analysis.compare.stalls import find_stalls
from shakedown.postprocess.analysis.compare.variation import RunVariation, find_run_variation
from shakedown.postprocess.analysis.sides import Side, find_side, has_only_positive_values
from shakedown.postprocess.model import categories
from shakedown.postprocess.model.direction import performance_ratio
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.series import find_series
from shakedown.postprocess.stats import levels, run_variation
from shakedown.postprocess.stats.allocations import Replication
from shakedown.postprocess.stats.arrays import Mask, Values
from shakedown.postprocess.stats.levels import Level
from shakedown.postprocess.stats.shifts import FixedVariance, RatioVariance, Shift, shift

#: A timer is too coarse if its tick is this share of the margin.
_COARSE = 0.5


class Comparator:
    """Compares any two labels of a table."""

    def __init__(
        self,
        table: pd.DataFrame,
        labels: Sequence[str],
        rules: Rules,
        history: pd.DataFrame | None,
        true_sizes: "pd.Series[int] | None",
    ) -> None:
        """`true_sizes` are the rows' node counts, if close ones have been merged in the table."""
        self._table, self._rules, self._true_sizes = table, rules, true_sizes
        self.series = series = find_series(table, labels[0], rules)
        self._logged = logged = has_only_positive_values(table, series)
        self.sides = {
            label: find_side(table, label, series, logged, best=rules.method == "best")
            for label in labels
        }
        first = self.sides[labels[0]].replication.unless(~logged, Replication.filled(len(series)))
        earlier = variation.from_history(history, series, first)
        of_baseline, *others = (variation.scatter_of(side, logged) for side in self.sides.values())
        self._usual_variation, self._run_variation = (
            find_run_variation(series, now, earlier, rules.drift_pct)
            for now in (of_baseline, sum(others, of_baseline))
        )

    def compare(self, baseline: str, candidate: str) -> Evidence:
        series, rules = self.series, self._rules
        base, new = sides = self.sides[baseline], self.sides[candidate]
        # A summary has only its arithmetic mean, and its sd includes run-to-run variation.
        plain = base.summarised | new.summarised | (rules.method == "welch")
        robust, logged = ~plain & (rules.method == "auto"), self._logged & ~plain
        typical, pairs, outliers = self._typical(sides, plain, robust)
        paired = pairs > 0
        allowed = self._allowed(
            paired, (base.summarised & new.summarised) | (rules.method == "welch")
        )
        moved, error = self._shift(sides, typical, allowed, logged)
        addition = self._addition(allowed, sides, moved, error)
        allowed, usual = (known.widened(addition) for known in (allowed, self._usual_variation))

        stalls = find_stalls(base, new, series, robust & ~series.better(""), rules.alpha)
        # A significant loss in the typical trial must not drown in the noise of a few stalls.
        typical_ratio = performance_ratio(1 + moved.change, series.better("lower"))
        lost = (moved.p_value <= rules.alpha) & (typical_ratio <= 1 - series.margin)
        stalls = replace(stalls, matter=stalls.alarming | (stalls.matter & ~lost))
        if stalls.matter.any() or addition.any():
            means = (
                side.with_stalls.unless(~logged, levels.mean_level(side.spread)) for side in sides
            )
            priced = [x.unless(stalls.matter, mean) for x, mean in zip(typical, means, strict=True)]
            moved, error = self._shift(sides, priced, allowed, logged)

        by_allocation = robust & ~paired & ~allowed.comes_from(variation.OPTION)
        # What the baseline cannot show, the candidate's allocations or the other series must.
        between = np.where(usual.is_measured, usual.variance, allowed.variance)
        usual_gap = np.sqrt(2 * (between + error.base * base.replication.count))
        tick, sizes = self._tick(base, new), [self._size_of(side) for side in sides]
        return Evidence(
            series=series,
            base=base,
            new=new,
            shift=moved,
            error=error,
            run_variation=allowed,
            pairs=pairs,
            outliers=(outliers[0], outliers[1]),
            stalls=stalls,
            coarse=(tick > 0) & (tick >= _COARSE * series.margin * np.abs(moved.base)),
            gap=np.where(by_allocation, self._gap(base, new, moved), np.inf),
            usual_gap=np.where(by_allocation, usual_gap, np.inf),
            other_size=np.where(sizes[0] != sizes[1], sizes[1], np.nan),
        )

    def _typical(
        self, sides: tuple[Side, Side], plain: Mask, robust: Mask
    ) -> tuple[Sequence[Level], Values, list[Values]]:
        """Each side's level, the pairs that those rest on, and each side's outliers."""
        base, new = sides
        before, after = (self._level(side, plain, robust) for side in sides)
        outliers = [
            np.where(robust, side.diagnostics.outliers_below + side.diagnostics.outliers_above, 0)
            for side in sides
        ]
        scale = np.where(self._logged, 1, np.abs(before.mean))
        pairs = find_pairs(self._table, self.series, (base.label, new.label), self._logged, scale)
        if pairs is None:
            return (before, after), np.zeros(len(plain)), outliers
        # A few pairs must not displace many trials that were not paired.
        paired = robust & (pairs.count >= np.maximum(2, np.minimum(base.passed, new.passed) / 2))
        # An outlying pair is attributed to the side that was the slower in it.
        ends = pairs.outliers_below, pairs.outliers_above
        blamed = np.where(self.series.better("higher"), ends[::-1], ends)
        return (
            pairs.restate(before, after, paired),
            np.where(paired, pairs.count, 0),
            list(np.where(paired, blamed, outliers)),
        )

    def _shift(
        self, sides: tuple[Side, Side], means: Sequence[Level], allowed: RunVariation, logged: Mask
    ) -> tuple[Shift, RatioVariance]:
        tick = self._tick(*sides)
        # However a code scales, a size that is 1% off can hardly move it by more than 1%.
        size_variance = (
            np.nan_to_num(np.log(self._size_of(sides[1]) / self._size_of(sides[0]))) ** 2
        )
        before, after = (
            self._fixed_variance(side, level, logged, allowed.variance, tick)
            + size_variance / 2 * np.where(logged, 1, level.mean**2)
            for side, level in zip(sides, means, strict=True)
        )
        fixed = FixedVariance(before, after, allowed.dof)
        return shift(means[0], means[1], fixed, logged, self._rules.alpha)

    def _level(self, side: Side, plain: Mask, robust: Mask) -> Level:
        level = side.level.unless(plain, levels.mean_level(side.spread))
        if self._rules.method == "best":
            return level.unless(plain | self.series.better(""), Level.filled(len(plain)))
        if self._rules.drift_pct is not None:
            return level
        # The allocations' spread includes the trials' noise, so even single trials have an error.
        known, replication = self._run_variation, side.replication
        borrowed = known.trial_variance * np.where(self._logged, 1, replication.mean**2)
        noise = np.where(replication.trial_dof > 0, replication.trial_variance, borrowed)
        dof = replication.trial_dof + np.where(known.is_measured, known.dof, 0)
        return level.unless(robust, Level(replication.mean, noise * replication.trial_weight, dof))

    def _allowed(self, paired: Mask, not_needed: Mask) -> RunVariation:
        known, unused = self._run_variation, paired | not_needed
        return RunVariation(
            np.where(unused, 0, known.variance),
            np.where(unused, np.inf, known.dof),
            np.select([paired, unused], [variation.PAIRS, variation.NONE], known.basis),
            known.trial_variance,
        )

    def _addition(
        self, allowed: RunVariation, sides: tuple[Side, Side], moved: Shift, error: RatioVariance
    ) -> Values:
        """Series that moved apart from each other show this much more run-to-run variance."""
        gains = np.log(performance_ratio(1 + moved.change, self.series.better("lower")))
        used = ~allowed.comes_from(variation.OPTION, variation.PAIRS, variation.NONE)
        used &= ~self.series.better("") & np.isfinite(gains + error.total)
        excess = run_variation.excess_spread(gains[used], error.total[used], self.series.test[used])
        weight = sides[0].replication.run_weight + sides[1].replication.run_weight
        return np.where(used, (excess - 1) * error.total / weight, 0)

    def _gap(self, base: Side, new: Side, moved: Shift) -> Values:
        ours, theirs = base.replication, new.replication
        gap = np.where(moved.change > 0, theirs.low - ours.high, ours.low - theirs.high)
        return np.asarray(gap / np.where(self._logged, 1, np.abs(ours.mean)))

    def _size_of(self, side: Side) -> Values:
        """Of a side's true node counts, the one furthest from the series' own; or NaN."""
        sizes = np.full(len(self.series), np.nan)
        if self._true_sizes is not None:
            true = self._true_sizes.to_numpy(float, na_value=np.nan)
            distance = np.abs(true - self._table["nodes"].to_numpy(float, na_value=np.nan))
            rows = np.flatnonzero(categories.lookup(self._table["label"], side.label.__eq__))
            rows = rows[np.argsort(distance[rows])]
            sizes[self.series.of_row[rows]] = true[rows]
        return sizes

    def _tick(self, base: Side, new: Side) -> Values:
        """The timer's step. Only a time is rounded: a count that never varies is exact."""
        timed = categories.lookup(self.series.frame["unit"], lambda u: bool(units.seconds(u)))
        return np.where(timed, np.minimum(base.diagnostics.tick, new.diagnostics.tick), 0)

    def _fixed_variance(
        self, side: Side, level: Level, logged: Mask, run_variation: Values, tick: Values
    ) -> Values:
        """The variance in a side's level that more trials in its allocations would not reduce."""
        if self._rules.method == "welch":
            return np.zeros(len(run_variation))
        # The best trial comes from one allocation, however many there are.
        weight = 1 if self._rules.method == "best" else side.replication.run_weight
        between_runs = np.where(
            side.summarised, 0, run_variation * weight * np.where(logged, 1, level.mean**2)
        )
        # Rounding averages out only where the trials vary by about a tick or more.
        step = np.where(logged, tick / np.exp(level.mean), tick)
        noise = side.level.variance * (side.level.dof + 1)
        return between_runs + np.where(noise < step**2 / 4, step**2 / 12, 0)
