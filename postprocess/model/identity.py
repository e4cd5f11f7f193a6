"""When two rows are the same trial, so that it counts once wherever it was written down."""

from typing import Any

import pandas as pd
from numpy.typing import NDArray

from shakedown.postprocess.model.table import COLUMNS, SERIES

#: What identifies a trial that has left its site, where node names and notes may be withheld.
#: Elasticsearch's document ids are made from these, so the list can never change.
SHARED_COLUMNS = [*SERIES, "label", "run", "allocation", "trial", "pair", "time", "result"]
SHARED_COLUMNS += ["value", "mean", "sd", "n"]


def is_dated(table: pd.DataFrame) -> "pd.Series[bool]":
    """Rows that can be recognised when met again. Others may be equal by mere coincidence."""
    return table["time"].notna() | (table["run"] != "")


def content_hashes(table: pd.DataFrame) -> "pd.Series[int]":
    """Of the published columns, so that an export that is imported again is recognised."""
    return pd.util.hash_pandas_object(table[list(COLUMNS)], index=False)


def occurrences(hashes: "pd.Series[int]", origins: NDArray[Any] | None = None) -> "pd.Series[int]":
    """Counts equal rows from 0 within each origin: in one file they are different trials."""
    return hashes.groupby(hashes if origins is None else [origins, hashes]).cumcount()


def trial_keys(table: pd.DataFrame, origins: NDArray[Any] | None = None) -> "pd.Series[int]":
    """Equal for two rows that are the same trial. `origins` numbers the file of each row."""
    hashes = content_hashes(table)
    numbered = pd.concat([hashes, occurrences(hashes, origins)], axis=1)
    return pd.util.hash_pandas_object(numbered, index=False)
