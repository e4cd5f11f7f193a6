"""Putting rows in order, sample by sample and run by run."""

import numpy as np
import pandas as pd

from shakedown.postprocess.model import categories
from shakedown.postprocess.model.table import utc
from shakedown.postprocess.stats.arrays import Counts, Mask

#: A perflog names no runs. There, a pause this long in a series begins a new one.
PAUSE_SECONDS = 3600
_NAMED = 2**33


def order_by_run(table: pd.DataFrame, rows: Counts, samples: Counts) -> tuple[Counts, Mask]:
    """The rows in order of their sample and then their run, and which of them begin a run.

    Rows with neither a run nor a time are one run.
    """
    key = utc(table).view(np.int64)[rows]
    key //= 10**6
    np.clip(key, 0, _NAMED - 2 * PAUSE_SECONDS, out=key)
    if (named := categories.lookup(table["run"], bool)[rows]).any():
        runs = categories.codes(table["run"])[rows[named]].astype(np.int64)
        key[named] = _NAMED + runs * (PAUSE_SECONDS + 1)
    key += samples.astype(np.int64) << 36
    order = np.argsort(key)
    key = key[order]
    begins = np.ones(len(key), bool)
    np.greater(np.diff(key), PAUSE_SECONDS, out=begins[1:])
    return rows[order], begins
