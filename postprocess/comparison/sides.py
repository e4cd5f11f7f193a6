"""The table regrouped for comparing: for each label, each test's trials, metric by metric."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shakedown.postprocess.stats.levels import Summary
from shakedown.postprocess.stats.methods import Sample
from shakedown.postprocess.table import FAIL, OUT_OF_BOUNDS, SERIES


class TestKey(NamedTuple):
    """A series without its metric."""

    site: str
    system: str
    partition: str
    environ: str
    test: str
    nodes: int | None

    @property
    def place(self) -> str:
        where = ":".join(filter(None, (self.site, self.system, self.partition)))
        return "+".join(filter(None, (where, self.environ)))

    def __str__(self) -> str:
        size = "" if self.nodes is None else f" (nodes: {self.nodes})"
        return self.test + size + (f" @{self.place}" if self.place else "")


@dataclass(frozen=True)
class Trials:
    """One side of one series."""

    sample: Sample = field(default_factory=lambda: Sample(np.empty(0)))
    #: Values by run and pair.
    pairs: dict[tuple[str, str], float] = field(default_factory=dict)
    passed: int = 0
    #: The cause of each failed trial.
    failures: tuple[str, ...] = ()
    out_of_bounds: int = 0
    code: str = ""
    units: frozenset[str] = frozenset()
    ways: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Side:
    label: str
    tests: dict[TestKey, dict[str, Trials]] = field(default_factory=dict)

    def trials(self, test: TestKey, metric: str) -> Trials:
        """A series, with the failures of its whole test, which have no metric of their own."""
        metrics = self.tests.get(test, {})
        own, whole = metrics.get(metric, Trials()), metrics.get("", Trials())
        if not metric:
            return own
        return replace(own, failures=own.failures + whole.failures, code=own.code or whole.code)


def sides_by_label(table: pd.DataFrame) -> dict[str, Side]:
    sides = {label: Side(label) for label in table["label"].unique()}
    text = ("run", "pair", "result", "note", "code", "unit", "better")
    columns = {name: table[name].to_numpy(dtype=object) for name in text}
    for name in ("value", "mean", "sd", "n"):
        columns[name] = table[name].to_numpy(dtype=float, na_value=np.nan)
    keys = table[["label", *SERIES]].fillna({"nodes": -1})
    for key, rows in keys.groupby(["label", *SERIES], sort=False).indices.items():
        label, site, system, partition, environ, test, nodes, metric = cast(tuple[Any, ...], key)
        where = TestKey(site, system, partition, environ, test, None if nodes < 0 else int(nodes))
        trials = _trials({name: column[rows] for name, column in columns.items()})
        sides[label].tests.setdefault(where, {})[metric] = trials
    return sides


def _trials(rows: dict[str, NDArray[Any]]) -> Trials:
    failed = rows["result"] == FAIL
    measured = ~np.isnan(rows["value"])
    summarised = ~measured & ~np.isnan(rows["mean"])
    values, runs = rows["value"][measured], rows["run"][measured]
    summaries = tuple(
        Summary(float(mean), float(sd), int(n))
        for mean, sd, n in zip(*(rows[c][summarised] for c in ("mean", "sd", "n")), strict=True)
    )
    sample = Sample(values, runs=len(set(runs)), summaries=summaries)

    keys = list(zip(runs, rows["pair"][measured], strict=True))
    # A pair that the series has twice does not say which of the two ran beside its partner.
    repeats = Counter(keys)
    pairs = {k: value for k, value in zip(keys, values, strict=True) if k[1] and repeats[k] == 1}

    return Trials(
        sample,
        pairs,
        passed=sample.size or int(np.sum(~failed)),
        failures=tuple(rows["note"][failed]),
        out_of_bounds=int(np.sum(rows["result"] == OUT_OF_BOUNDS)),
        code=max(rows["code"]),
        units=frozenset(rows["unit"]) - {""},
        ways=frozenset(rows["better"]) - {""},
    )
