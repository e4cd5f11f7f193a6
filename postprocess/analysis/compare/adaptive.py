"""Which tests are worth more trials on the new side (docs/verdicts.md#adaptive-trial-counts)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shakedown.postprocess.analysis.compare.comparison import Comparison
from shakedown.postprocess.analysis.compare.verdicts import Verdict
from shakedown.postprocess.model.rules import Rules

FIRST_TRIALS = 3
#: Every look is one more chance of a false verdict, so stopping early divides alpha by this.
_STRICTER = 5
#: Below this share of the variance, the rest is run-to-run variation and the baseline's noise.
_WORTHWHILE = 0.27
_MAX_OVER_BASELINE = 2
#: How many standard errors it roughly takes to rule a loss out, and to make one significant.
_TO_CLEAR, _TO_BE_SIGNIFICANT = 1.7, 2.5


def interim_rules(rules: Rules) -> Rules:
    """The rules for a look between rounds."""
    return replace(rules, alpha=rules.alpha / _STRICTER)


def worth_more_trials(interim: Comparison) -> pd.DataFrame:
    """The rows that are undecided, and that more trials could decide, worst first."""
    rows, error = interim.rows, interim.errors["ratio"]
    before, now = rows["n_base"].to_numpy(), rows["n_new"].to_numpy()
    with np.errstate(all="ignore"):
        # A few trials may agree by luck, so they count as no quieter than the baseline's.
        noise = np.fmax(error.new, error.base * before / now)
        reducible = noise > _WORTHWHILE * (noise + error.base + error.between_runs)
        # What would be left after endless trials must leave room for some verdict.
        floor, loss = np.sqrt(error.base + error.between_runs), -np.log(rows["ratio"].to_numpy())
        could_clear = _TO_CLEAR * floor < interim.rules.margin
        decidable = could_clear | (loss + np.sqrt(noise) > _TO_BE_SIGNIFICANT * floor)
    # Far more trials on one side would catch rare outliers that the other's never met.
    decidable &= reducible & (now < _MAX_OVER_BASELINE * before)
    undecided = rows["verdict"].isin([Verdict.INCONCLUSIVE.value, Verdict.SUSPECT.value])
    # One failure in three trials may be bad luck or a broken test.
    flaky = (rows["failed_new"] > 0) & (rows["verdict"] != Verdict.FAILED.value) & (before > 0)
    flaky &= now + rows["failed_new"] < before + rows["failed_base"]
    lone = (now == 1) & (before > 1)
    # An alarm must survive more trials, since a few can be slow, and alike, by luck.
    alarming = (rows["p_value"] <= interim.rules.alpha) & (loss > interim.rules.margin)
    unconfirmed = alarming & (now < before) & (reducible | (now <= FIRST_TRIALS))
    return rows[(undecided & (decidable | lone)) | unconfirmed | flaky]
