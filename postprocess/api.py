"""The public Python API, re-exported by `shakedown` (docs/python.md)."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime

import pandas as pd

from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.question import Question
from shakedown.postprocess.readers.gathering import Wanted
from shakedown.postprocess.render.data import frame
from shakedown.postprocess.sources import Source, load_sources
from shakedown.postprocess.store import Store
from shakedown.postprocess.table import plain


def load(
    *sources: Source, store: str | os.PathLike[str] | None = None, label_from: str | None = None
) -> pd.DataFrame:
    """Read labels, paths or frames into one table, a row a measurement."""
    return plain(load_sources(sources, Store(store), Wanted(label_from)).table)


def compare(
    *sources: Source,
    store: str | os.PathLike[str] | None = None,
    baseline: str | None = None,
    split_at: str | datetime | None = None,
    label_from: str | None = None,
    across: str | Sequence[str] = (),
    method: str = "auto",
    margin_pct: float = 5,
    alpha: float = 0.05,
    drift_pct: float | None = None,
    better: Mapping[str, str] | None = None,
    strict: bool = False,
) -> pd.DataFrame:
    """Give a verdict on every series, worst first, as `shakedown compare` does.

    The table's `attrs` hold the other keys of the command's JSON, such as `answer`, `failed`
    and `environment_changes`.
    """
    question = Question(
        sources,
        Rules(method, margin_pct, alpha, better or {}, strict, drift_pct),
        baseline,
        None if split_at is None else str(split_at),
        label_from,
        [across] if isinstance(across, str) else across,
    )
    return frame(question.answer(Store(store)))
