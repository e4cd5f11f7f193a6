"""Interleaved trials, each compared with the partner that ran beside it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.postprocess.model import categories
from shakedown.postprocess.model.series import Series
from shakedown.postprocess.stats import levels
from shakedown.postprocess.stats.arrays import Counts, Mask, Values
from shakedown.postprocess.stats.levels import Level


@dataclass(frozen=True)
class Pairs:
    """Each array has an element for every series."""

    count: Counts
    #: The candidate's trial less the baseline's, and that difference's outliers.
    difference: Level
    outliers_below: Values
    outliers_above: Values

    def restate(self, before: Level, after: Level, paired: Mask) -> tuple[Level, Level]:
        """Both levels, so that they differ by what the pairs show and have the pairs' error."""
        middle, difference = (before.mean + after.mean) / 2, self.difference
        half = difference.mean / 2
        return (
            before.unless(paired, Level(middle - half, np.zeros(len(half)), difference.dof)),
            after.unless(paired, Level(middle + half, difference.variance, difference.dof)),
        )


def find_pairs(
    table: pd.DataFrame, series: Series, labels: tuple[str, str], logged: Mask, scale: Values
) -> Pairs | None:
    """`scale` is what a move of 100% would be. None if no trial was interleaved."""
    rows = np.flatnonzero(
        categories.lookup(table["pair"], bool) & table["value"].notna().to_numpy()
    )
    if not len(rows):
        return None
    keys = table[["run", "pair"]].iloc[rows].assign(series=series.of_row[rows])
    pair, first = categories.number_groups(keys, list(keys.columns))
    values = series.converted(table["value"])[rows]
    values = np.where(logged[series.of_row[rows]], np.log(values), values)
    partners = []
    for label in labels:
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
    return Pairs(sizes, *levels.of_groups(in_order, sizes, scale))
