"""Which tests are worth more trials on the new side (docs/verdicts.md#measuring-only-the-doubt)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.verdicts import Verdict

FIRST_TRIALS = 3
#: Every look is one more chance of a false verdict, so stopping early takes a surer one.
_STRICTER = 5
#: Below this share of the variance, the rest is drift and the baseline's noise.
_WORTHWHILE = 0.27
_MOST_OVER_BASELINE = 2
#: How many standard errors it roughly takes to rule a loss out, and to be sure of one.
_TO_CLEAR, _TO_BE_SURE = 1.7, 2.5


def interim(rules: Rules) -> Rules:
    """The rules for a look between rounds."""
    return replace(rules, alpha=rules.alpha / _STRICTER)


def worth_more_trials(look: Comparison) -> pd.DataFrame:
    """The rows that are undecided, and that more trials could decide, worst first."""
    rows, error = look.rows, look.errors["ratio"]
    before, now = rows["n_base"].to_numpy(), rows["n_new"].to_numpy()
    with np.errstate(all="ignore"):
        # A few trials may agree by luck, so they count as no quieter than the baseline's.
        noise = np.fmax(error.new, error.base * before / now)
        reducible = noise > _WORTHWHILE * (noise + error.base + error.drift)
        # What would be left after endless trials must leave room for some verdict.
        floor, loss = np.sqrt(error.base + error.drift), -np.log(rows["ratio"].to_numpy())
        could_clear = _TO_CLEAR * floor < look.rules.margin
        hopeful = could_clear | (loss + np.sqrt(noise) > _TO_BE_SURE * floor)
    # Far more trials on one side would catch rare strays that the other's never met.
    hopeful &= reducible & (now < _MOST_OVER_BASELINE * before)
    undecided = rows["verdict"].isin([Verdict.INCONCLUSIVE.value, Verdict.SUSPECT.value])
    # One failure in three trials may be bad luck or a broken test.
    flaky = (rows["failed_new"] > 0) & (rows["verdict"] != Verdict.FAILED.value) & (before > 0)
    flaky &= now + rows["failed_new"] < before + rows["failed_base"]
    lone = (now == 1) & (before > 1)
    # An alarm must survive more trials, since a few can be slow, and alike, by luck.
    alarming = (rows["p_value"] <= look.rules.alpha) & (loss > look.rules.margin)
    unconfirmed = alarming & (now < before) & (reducible | (now <= FIRST_TRIALS))
    return rows[(undecided & (hopeful | lone)) | unconfirmed | flaky]
