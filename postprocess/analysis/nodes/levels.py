"""From trials to what each node, or pair of nodes, now gives in each series."""

import numpy as np
import pandas as pd

from shakedown.postprocess.model import categories
from shakedown.postprocess.model.runs import order_by_allocation
from shakedown.postprocess.model.series import Series
from shakedown.postprocess.model.table import utc
from shakedown.postprocess.stats.levels import with_costly_stalls


def node_levels(table: pd.DataFrame, series: Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The jobs, each a `series` on a `nodelist`, and all their allocations, oldest first.

    A job's `value` is the median over the allocations of its latest run, since a node may have
    broken or been mended. Its `variance` is that of an allocation's mean.
    """
    values = series.converted(table["value"])
    rows = np.flatnonzero(~np.isnan(values))
    job_of_row, _ = categories.number_groups(table.assign(n=series.of_row), ["n", "nodelist"])
    rows, run_begins, begins = order_by_allocation(table, rows, job_of_row[rows])
    firsts, allocation = rows[begins], np.cumsum(begins) - 1
    trials = pd.Series(values[rows]).groupby(allocation).agg(["median", "var", "count"])
    signs = series.signs[series.of_row[firsts]]
    typical, sizes = trials["median"].to_numpy(), trials["count"].to_numpy()
    allocations = pd.DataFrame(
        {
            "job": job_of_row[firsts],
            "series": series.of_row[firsts],
            "nodelist": categories.of(table["nodelist"]).take(firsts).remove_unused_categories(),
            "run": np.cumsum(run_begins)[begins],
            "time": utc(table)[firsts],
            "value": with_costly_stalls(typical, values[rows], sizes, signs),
            "variance": (trials["var"] / sizes).fillna(0).to_numpy(),
        }
    ).sort_values(["job", "time"], kind="stable")
    is_latest = allocations["run"] == allocations.groupby("job")["run"].transform("last")
    summary = {"series": "first", "nodelist": "first", "value": "median", "variance": "median"}
    return allocations[is_latest].groupby("job").agg(summary), allocations
