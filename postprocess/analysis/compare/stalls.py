"""Slow trials that are too many, or too slow, to be set aside as outliers."""

from dataclasses import dataclass

import numpy as np

from shakedown.postprocess.analysis.sides import Side
from shakedown.postprocess.model.direction import performance_ratio
from shakedown.postprocess.model.series import Series
from shakedown.postprocess.stats.arrays import Mask
from shakedown.postprocess.stats.levels import COSTLY_STALLS
from shakedown.postprocess.stats.significance import more_often

#: One or two slow trials happen on any machine.
_SEVERAL = 3
#: What stalls leave of a series' speed if they double its time.
_VERY_COSTLY = 0.5


@dataclass(frozen=True)
class Stalls:
    #: The series stalls more than before, and its mean time has lost the margin.
    matter: Mask
    #: And they cost more than bad luck does, or are significantly more frequent.
    alarming: Mask
    significant: Mask


def find_stalls(base: Side, new: Side, series: Series, judged: Mask, alpha: float) -> Stalls:
    lower = series.better("lower")
    mean_ratio = performance_ratio(np.exp(new.with_stalls.mean - base.with_stalls.mean), lower)
    cost = mean_ratio / performance_ratio(new.spread.median / base.spread.median, lower)
    stalls, separate = new.diagnostics.stalls, new.diagnostics.separate_stalls
    doubled = stalls / new.passed > 2 * base.diagnostics.stalls / base.passed
    candidates = judged & doubled & (mean_ratio <= 1 - series.margin)

    p_values = more_often(
        np.where(candidates, separate, 0), new.passed, base.diagnostics.separate_stalls, base.passed
    )
    significant = candidates & (p_values * np.count_nonzero(judged) <= alpha)
    several = separate >= _SEVERAL
    repeated = (separate > 1) | (stalls >= _SEVERAL)
    alarming = (several & (cost <= COSTLY_STALLS)) | (repeated & (cost <= _VERY_COSTLY))
    matter = (several & (cost <= 1 - series.margin)) | (cost <= COSTLY_STALLS) | (p_values <= alpha)
    return Stalls(candidates & matter, candidates & (alarming | significant), significant)
