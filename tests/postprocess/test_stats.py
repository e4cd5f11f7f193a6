"""The statistics, against SciPy's own functions and against their stated error rates."""

import math

import numpy as np
import pytest
from scipy import stats

from shakedown.postprocess.stats import methods
from shakedown.postprocess.stats.levels import Summary, mean_level, summarise, trimmed_level
from shakedown.postprocess.stats.methods import Sample
from shakedown.postprocess.stats.shifts import logarithmic_shift


def draw(seed, *sizes):
    rng = np.random.default_rng(seed)
    return [rng.lognormal(0.03 * i, 0.05 * (i + 1), n) for i, n in enumerate(sizes)]


@pytest.mark.parametrize("sizes", [(2, 3), (5, 5), (10, 10), (23, 56)])
def test_welch_and_yuen_match_scipy(sizes):
    a, b = draw(1, *sizes)
    expected = stats.ttest_ind(a, b, equal_var=False)
    assert methods.welch(Sample(a), Sample(b), 0.05).p_value == pytest.approx(expected.pvalue)

    yuen = stats.ttest_ind(np.log(b), np.log(a), equal_var=False, trim=0.2)
    shift = logarithmic_shift(trimmed_level(np.log(a)), trimmed_level(np.log(b)), 0.05)
    assert shift.p_value == pytest.approx(yuen.pvalue)
    assert np.log(shift.interval) == pytest.approx(yuen.confidence_interval(0.95))
    assert np.log(shift.one_sided) == pytest.approx(yuen.confidence_interval(0.90))


def test_drift_is_added_for_each_run_and_counted_as_known():
    a, b = draw(2, 10, 10)
    own = [trimmed_level(np.log(x)).variance for x in (a, b)]
    total = sum(own) + 0.015**2 / 1 + 0.015**2 / 4
    freedom = total**2 / sum(v**2 / 5 for v in own)
    t = (stats.trim_mean(np.log(b), 0.2) - stats.trim_mean(np.log(a), 0.2)) / math.sqrt(total)
    shift = methods.robust(Sample(a), Sample(b, runs=4), 0.05)
    assert shift.p_value == pytest.approx(2 * stats.t.sf(abs(t), freedom))


def test_pairs_too_few_to_trim_match_scipys_paired_test():
    a, b = draw(3, 4, 4)
    expected = stats.ttest_rel(np.log(b), np.log(a))
    shift = methods.paired(a, b, 0.05)
    assert shift.p_value == pytest.approx(expected.pvalue)
    assert math.log(shift.new / shift.base) == pytest.approx(np.mean(np.log(b / a)))


def test_summaries_pool_exactly():
    a, b = draw(4, 7, 12)
    pooled, whole = mean_level([summarise(a), summarise(b)]), np.concatenate([a, b])
    assert (pooled.centre, pooled.variance) == pytest.approx((whole.mean(), stats.sem(whole) ** 2))


def test_summaries_get_no_drift_term():
    base, new = (Sample(np.empty(0), summaries=(Summary(m, 1.0, 20),)) for m in (100, 101))
    expected = stats.ttest_ind_from_stats(100, 1, 20, 101, 1, 20, equal_var=False)
    assert methods.robust(base, new, 0.05).p_value == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("method", ["welch", "robust", "paired", "best"])
def test_intervals_cover_the_truth(method):
    rng = np.random.default_rng(5)
    estimate = {
        "welch": lambda a, b: methods.welch(Sample(a), Sample(b), 0.05),
        "robust": lambda a, b: methods.robust(Sample(a), Sample(b), 0.05),
        "paired": lambda a, b: methods.paired(a, b, 0.05),
        "best": lambda a, b: methods.best(Sample(a), Sample(b), 0.05, highest=False),
    }[method]
    covered = 0
    for _ in range(1500):
        low, high = estimate(rng.lognormal(0, 0.1, 10), 1.5 * rng.lognormal(0, 0.1, 10)).interval
        covered += low <= 1.5 <= high
    assert 0.93 <= covered / 1500 <= 0.99
