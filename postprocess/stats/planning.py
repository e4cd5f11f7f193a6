"""How much more measuring would settle a series."""

import numpy as np
from scipy.special import ndtri

from shakedown.postprocess.stats.arrays import Values
from shakedown.postprocess.stats.shifts import Error

#: Trials are no remedy if drift alone takes up more than this share of the variance allowed.
_ROOM_FOR_TRIALS = 0.9


def more_needed(
    log_ratio: Values,
    error: Error,
    trials: Values,
    runs: Values,
    margin: float,
    alpha: float,
    sure_at: float,
) -> tuple[Values, Values]:
    """The trials to add on each side; or, where that is NaN, the runs like the present ones.

    A loss of the margin or more must come to a p-value of `sure_at`; for a smaller one, the
    margin must be ruled out. An estimate that is within its own error of the margin is taken to
    lie that far from it, since it will move.
    """
    edge = -np.log1p(-margin)
    lost = log_ratio <= -edge
    to_clear = np.maximum(log_ratio + edge, np.minimum(np.sqrt(error.total), edge))
    reach = np.where(lost, -ndtri(sure_at / 2), -ndtri(alpha))
    allowed = (np.where(lost, log_ratio, to_clear) / reach) ** 2

    # The last term makes up for Student's t being wider than the normal distribution.
    needed = trials * error.sampling / (allowed - error.drift) + reach**2 / 2
    by_trials = error.drift <= _ROOM_FOR_TRIALS * allowed
    more_trials = np.maximum(np.ceil(needed - trials), 1)
    more_runs = np.maximum(np.ceil(runs * error.total / allowed - runs), 1)
    return np.where(by_trials, more_trials, np.nan), np.where(by_trials, np.nan, more_runs)
