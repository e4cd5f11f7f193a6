"""Which tests are worth another allocation (docs/verdicts.md#adaptive-trial-counts)."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from shakedown.postprocess.analysis.compare.comparison import Comparison
from shakedown.postprocess.analysis.compare.verdicts import Verdict
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.stats.allocations import SHARED_WITHIN_A_RUN
from shakedown.postprocess.stats.arrays import Mask

FIRST_TRIALS = 3
#: So many later allocations must bear out a loss. One is enough for a failure.
_CONFIRMATIONS = 3
#: Every look is one more chance of a false verdict, so stopping early divides alpha by this.
_STRICTER = 5
#: Below this share of the variance, more allocations of this run would change little.
_WORTHWHILE = 0.2
_MAX_OVER_BASELINE = 2
#: How many standard errors it roughly takes to rule a loss out, and to make one significant.
_TO_CLEAR, _TO_BE_SIGNIFICANT = 1.7, 2.5

#: A partition, an environment, a test and its node count.
Test = tuple[str, str, str, int]


def interim_rules(rules: Rules) -> Rules:
    """The rules for a look between rounds."""
    return replace(rules, alpha=rules.alpha / _STRICTER)


def further_trials(baseline_trials: int) -> int:
    """In one more allocation: about as many as each of a default run's has."""
    return max(FIRST_TRIALS, baseline_trials // 3)


@dataclass
class Looks:
    """What the comparisons between rounds have shown so far."""

    #: After how many of its allocations each test raised an alarm.
    alarms: Counter[Test] = field(default_factory=Counter)
    #: The tests whose alarm later allocations have yet to bear out.
    unconfirmed: list[Test] = field(default_factory=list)

    def take(self, final: Comparison, interim: Comparison, measured: set[Test]) -> list[Test]:
        """The tests that need another allocation, worst first. `measured` have just had one."""
        verdicts = final.rows["verdict"]
        losses = [Verdict.REGRESSED.value, Verdict.SUSPECT.value, Verdict.CHANGED.value]
        needed = dict.fromkeys(_tests(final.rows[verdicts == Verdict.FAILED.value]), 1)
        needed |= dict.fromkeys(_tests(final.rows[verdicts.isin(losses)]), _CONFIRMATIONS)
        self.alarms.update(measured & needed.keys())
        self.unconfirmed = [test for test, later in needed.items() if self.alarms[test] <= later]
        undecided = _tests(interim.rows[_worth_more(interim)])
        return list(dict.fromkeys([*self.unconfirmed, *undecided]))


def _tests(rows: pd.DataFrame) -> list[Test]:
    return list(rows[["partition", "environ", "test", "nodes"]].itertuples(index=False, name=None))


def _worth_more(interim: Comparison) -> Mask:
    """The rows that are undecided, and that more allocations could decide."""
    rows, error = interim.rows, interim.errors["ratio"]
    before, now = rows["n_base"].to_numpy(), rows["n_new"].to_numpy()
    with np.errstate(all="ignore"):
        # A few trials may agree by luck, so they count as no quieter than the baseline's.
        noise = np.fmax(error.new, error.base * before / now)
        between = (rows["drift_pct"].to_numpy() / 100) ** 2 / rows["allocations_new"].to_numpy()
        between *= 1 - SHARED_WITHIN_A_RUN
        # What would be left after endless allocations must leave room for some verdict.
        left, reducible = np.maximum(error.base + error.between_runs - between, 0), noise + between
        loss = -np.log(rows["ratio"].to_numpy())
        could_clear = _TO_CLEAR * np.sqrt(left) < rows["margin_pct"].to_numpy() / 100
        decidable = could_clear | (loss + np.sqrt(reducible) > _TO_BE_SIGNIFICANT * np.sqrt(left))
    # Far more trials on one side would catch rare outliers that the other's never met.
    decidable &= (reducible > _WORTHWHILE * (reducible + left)) & (
        now < _MAX_OVER_BASELINE * before
    )
    undecided = rows["verdict"].isin([Verdict.INCONCLUSIVE.value, Verdict.SUSPECT.value])
    # One failure in three trials may be bad luck or a broken test.
    flaky = (rows["failed_new"] > 0) & (now > 0) & (before > 0)
    flaky &= now + rows["failed_new"] < before + rows["failed_base"]
    lone = (now == 1) & (before > 1)
    unmeasured = ~rows["confirmed"] & (rows["allocations_new"] == 1)
    unmeasured &= rows["drift_from"] != "option"
    return np.asarray((undecided & (decidable | lone)) | flaky | unmeasured)
