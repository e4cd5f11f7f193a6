"""What two sides show about each series, before any verdict."""

from dataclasses import dataclass

import numpy as np

from shakedown.postprocess.analysis.compare.stalls import Stalls
from shakedown.postprocess.analysis.compare.variation import RunVariation
from shakedown.postprocess.analysis.sides import Side
from shakedown.postprocess.model.direction import performance_ratio
from shakedown.postprocess.model.series import Series
from shakedown.postprocess.stats.arrays import Mask, Values
from shakedown.postprocess.stats.shifts import RatioVariance, Shift

#: With more allocations than this on each side, the t-test needs no other support.
_FEW_ALLOCATIONS = 5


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
    #: Of each side.
    outliers: tuple[Values, Values]
    stalls: Stalls
    coarse: Mask
    #: Between the sides' nearest allocations, as a logarithm; negative if they overlap.
    gap: Values
    #: The standard deviation of that gap, by what the baseline and the history show.
    usual_gap: Values
    #: The candidate's node count where it is not the baseline's; else NaN.
    other_size: Values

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

    def allocations_agree(self, on_gap: Values | float = 0) -> Mask:
        """The two sides' allocations are so far apart, or are too many for that to be asked."""
        fewest = np.minimum(self.base.replication.count, self.new.replication.count)
        return (self.gap > on_gap) | (fewest > _FEW_ALLOCATIONS)

    @property
    def ruled_out(self) -> Values:
        """The smallest loss that a one-sided test rules out. With no direction, either way."""
        shift = self.shift
        # A gain that is put down to variation, where that was only assumed, is little evidence.
        is_luck = ~self.confirmed & (shift.low <= 1) & (shift.high >= 1) & ~self.series.better("")
        luck = np.where(is_luck, np.maximum(self.ratio / (1 + self.series.margin), 1), 1)
        fall = np.where(self.series.better("lower"), 0, 1 - shift.at_least / luck)
        rise = np.where(self.series.better("higher"), 0, 1 - 1 / shift.at_most / luck)
        return np.maximum(np.maximum(fall, rise), 0)

    @property
    def confirmed(self) -> Mask:
        """The verdict rests on measured run-to-run variation or on pairs, or needs neither."""
        measured = self.run_variation.is_measured | (self.pairs > 0)
        summarised = self.base.summarised & self.new.summarised
        return measured | summarised | np.isnan(self.shift.change)
