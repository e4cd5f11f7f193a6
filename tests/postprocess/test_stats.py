"""The statistics, against SciPy's own functions and against their stated error rates."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shakedown
from shakedown.postprocess.stats.significance import benjamini_hochberg, more_often
from support import both, side


def draw(seed, *sizes):
    rng = np.random.default_rng(seed)
    return [rng.lognormal(0.03 * i, 0.01 * (i + 1), n) for i, n in enumerate(sizes)]


def row(a, b, columns=None, **options):
    return shakedown.compare(both(a, b, unit="MB/s", **columns or {}), **options).iloc[0]


@pytest.mark.parametrize("sizes", [(2, 3), (5, 5), (10, 10), (23, 56)])
def test_welch_and_auto_without_drift_match_scipy(sizes):
    a, b = draw(1, *sizes)
    expected = stats.ttest_ind(a, b, equal_var=False)
    assert row(a, b, method="welch").p_value == pytest.approx(expected.pvalue)

    expected, ours = stats.ttest_ind(np.log(b), np.log(a), equal_var=False), row(a, b, drift_pct=0)
    assert ours.p_value == pytest.approx(expected.pvalue)
    assert np.log([ours.ratio_low, ours.ratio_high]) == pytest.approx(
        expected.confidence_interval()
    )


def test_drift_is_added_for_each_run_and_counted_as_known():
    a, b = draw(2, 12, 12)
    own = [stats.sem(np.log(x)) ** 2 for x in (a, b)]
    total = sum(own) + 0.02**2 / 1 + 0.02**2 / 4
    dof = total**2 / sum(v**2 / 11 for v in own)
    t = np.log(stats.gmean(b) / stats.gmean(a)) / np.sqrt(total)
    table = pd.concat([side("a", a, run="a"), side("b", b, run=list("wxyz") * 3)])
    found = shakedown.compare(table, drift_pct=2)["p_value"][0]
    assert found == pytest.approx(2 * stats.t.sf(abs(t), dof))


def test_pairs_match_scipys_paired_test():
    a, b = draw(3, 10, 10)
    expected, ours = stats.ttest_rel(np.log(b), np.log(a)), row(a, b, {"pair": range(10)})
    assert ours.p_value == pytest.approx(expected.pvalue)
    assert ours.ratio == pytest.approx(stats.gmean(b / a))


def test_summaries_pool_exactly_and_get_no_drift_term():
    a, b, c = draw(4, 7, 12, 9)
    summaries = [
        {"label": label, "mean": x.mean(), "sd": x.std(ddof=1), "n": len(x)}
        for label, x in (("base", a), ("base", b), ("new", c))
    ]
    rows = shakedown.compare(pd.DataFrame(summaries).assign(test="t", metric="time"))
    expected = stats.ttest_ind(np.concatenate([a, b]), c, equal_var=False)
    assert rows["p_value"][0] == pytest.approx(expected.pvalue)


def test_the_correction_and_fishers_test_match_scipy():
    p_values = np.random.default_rng(5).random(50) ** 3
    assert benjamini_hochberg(p_values) == pytest.approx(stats.false_discovery_control(p_values))
    for bad, before in [(1, 0), (4, 0), (7, 3), (10, 9)]:
        table = [[bad, 10 - bad], [before, 12 - before]]
        (ours,) = more_often(*np.array([[bad], [10], [before], [12]], float))
        assert ours == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue)


@pytest.mark.parametrize(
    ("method", "paired"), [("welch", False), ("auto", False), ("auto", True), ("best", False)]
)
def test_intervals_cover_the_truth(method, paired):
    rng, series = np.random.default_rng(5), 2000
    columns = {
        "test": np.repeat(range(series), 10),
        "pair": [*range(10)] * series if paired else "",
    }
    a, b = rng.lognormal(0, 0.1, (2, 10 * series))
    rows = shakedown.compare(both(a, 2 * b, **columns), method=method, drift_pct=0)
    assert 0.93 <= ((rows["ratio_low"] <= 0.5) & (rows["ratio_high"] >= 0.5)).mean() <= 0.99
