"""The public Python API, re-exported by `shakedown` (docs/python.md)."""

import os
from collections.abc import Mapping
from datetime import datetime

import pandas as pd

from shakedown.postprocess import sources as reading
from shakedown.postprocess.comparison import compare_results
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.render.data import frame
from shakedown.postprocess.sources import Source
from shakedown.postprocess.store import Store


def load(*sources: Source, store: str | os.PathLike[str] | None = None) -> pd.DataFrame:
    """Read labels, paths or frames into one table, a row a measurement."""
    return reading.load_sources(sources, Store(store)).table


def compare(
    *sources: Source,
    store: str | os.PathLike[str] | None = None,
    baseline: str | None = None,
    split_at: str | datetime | None = None,
    method: str = "auto",
    margin_pct: float = 5,
    alpha: float = 0.05,
    better: Mapping[str, str] | None = None,
    strict: bool = False,
) -> pd.DataFrame:
    """Give a verdict on every series, worst first, as `shakedown compare` does.

    The table's `attrs` hold the other keys of the command's JSON, such as `answer`, `failed`
    and `environment_changes`.
    """
    rules = Rules(method, margin_pct, alpha, better or {}, strict)
    results = reading.load_sources(sources, Store(store))
    if split_at is not None:
        results = reading.split_at(results, str(split_at))
    return frame(compare_results(results, baseline, rules))
