"""Values that no working trial gives, and that therefore are no measurement."""

import numpy as np
import pandas as pd

from shakedown.postprocess.model import categories
from shakedown.postprocess.model.direction import is_rate, is_time
from shakedown.postprocess.model.table import FAIL, SERIES, with_columns

_CAUSES = [
    "",
    "a time of zero or less is no measurement",
    "a rate of zero or less is no measurement",
]


def as_failures(table: pd.DataFrame, within: str = "label") -> pd.DataFrame:
    """With such trials failed. A rate of zero `within` real rates stays: that trial stalled."""
    values = table["value"].to_numpy()
    if not (values <= 0).any():
        return table
    kind, examples = categories.number_groups(table, ["metric", "unit"])
    kinds = table[["metric", "unit"]].iloc[examples].to_numpy().tolist()
    time, rate = (np.array([test(*pair) for pair in kinds])[kind] for test in (is_time, is_rate))
    sample, _ = categories.number_groups(table, [within, *SERIES])
    never_moves = (np.bincount(sample, values > 0) == 0)[sample]
    bad_time = time & (values <= 0)
    bad_rate = rate & ((values < 0) | ((values == 0) & never_moves))
    bad = bad_time | bad_rate
    causes = categories.from_codes(np.select([bad_time, bad_rate], [1, 2], 0), _CAUSES)
    failures = categories.from_codes(bad.astype(np.int8), ["", FAIL])
    return with_columns(
        table,
        value=np.where(bad, np.nan, values),
        result=categories.either(failures, table["result"]),
        note=categories.either(causes, table["note"]),
    )
