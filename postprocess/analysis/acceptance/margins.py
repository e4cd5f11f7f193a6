"""Margins within which an unchanged machine would stay, learnt from its history."""

import logging
import math
from typing import Any

import numpy as np

from shakedown.errors import InputError
from shakedown.postprocess.analysis.history.timelines import Timeline, timelines
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.table import PLACE, Results
from shakedown.postprocess.stats.run_variation import ordinary_moves
from shakedown.text import count, some

log = logging.getLogger(__name__)

_MIN_RUNS = 5
#: Standard deviations of one run. Fewer leave some one of dozens of series undecided.
_DEVIATIONS = 5
_WIDEST_PCT = 90
_LOOSE_PCT = 25


def learn_margins(results: Results, rules: Rules) -> list[dict[str, Any]]:
    """The file's entries: one for each series that has enough runs."""
    every = [line for line in timelines(results.table, rules) if line.name.metric]
    if not (
        lines := [line for line in every if len(line.values) >= _MIN_RUNS and line.values.min() > 0]
    ):
        raise InputError(
            f"margins are learnt from {_MIN_RUNS} runs or more, and no series has so many; "
            "name more runs, as in 'weekly-*'"
        )
    if left_out := len(every) - len(lines):
        log.warning("left out, with too few runs or a value of zero: %s", count(left_out, "series"))
    # With no more of the place than tells its series apart, the file suits a similar machine.
    telling = [key for key in PLACE if len({getattr(line.name, key) for line in lines}) > 1]
    entries, loose = [], []
    for line in lines:
        name, pct = line.name.as_dict(), _margin_pct(line)
        entry = {key: name[key] for key in (*telling, "test", "nodes", "metric") if name[key]}
        entries.append(entry | {"margin": f"{pct:g}%"})
        loose += [line.name.test] if pct > _LOOSE_PCT else []
    if loose:
        log.warning(
            "so noisy that a loss of %d%% would pass: %s", _LOOSE_PCT, some(dict.fromkeys(loose), 4)
        )
    return entries


def _margin_pct(line: Timeline) -> float:
    moves = ordinary_moves(np.log(line.values), capped=False)
    deviation = math.sqrt(np.mean(moves**2) / 2)
    pct = math.ceil(-100 * math.expm1(-_DEVIATIONS * deviation))
    return max(line.margin_pct, min(pct, _WIDEST_PCT))
