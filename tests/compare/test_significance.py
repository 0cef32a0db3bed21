import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pdrisk.compare.significance import (
    corrected_t,
    holm,
    pairwise_over_splits,
    wilcoxon,
)


@pytest.mark.parametrize("count", [2, 5, 8, 10, 13, 14, 30])
def test_wilcoxon_matches_scipy(count):
    rng = np.random.default_rng(count)
    samples = [rng.normal(shift, 1, count) for shift in (0, 0.5, 3)]
    if count != 13:  # scipy takes seconds over that many with ties
        samples += [np.append(1, rng.integers(-2, 4, count - 1)).astype(float) for _ in range(2)]
    for differences in samples:
        assert wilcoxon(differences) == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_the_corrected_t_is_students_with_the_variance_of_overlapping_splits():
    values = np.random.default_rng(0).normal(0.02, 0.02, 10)
    t = stats.ttest_1samp(values, 0).statistic * np.sqrt(0.1 / (0.1 + 20 / 80))
    estimate, p = corrected_t(values)
    assert p == pytest.approx(2 * stats.t.sf(t, 9))
    assert (estimate.low, estimate.high) == pytest.approx(
        stats.t.interval(0.95, 9, values.mean(), values.mean() / t)
    )


def test_splits_that_agree_exactly_are_only_a_sign_test():
    assert corrected_t(np.zeros(10))[1] == 1
    assert corrected_t(np.full(3, 0.01))[1] == stats.binomtest(3, 3).pvalue
    assert np.isnan(corrected_t(np.array([0.1, np.nan]))[1])


def test_holm_by_hand():
    np.testing.assert_allclose(
        holm([0.01, 0.04, np.nan, 0.03, 0.005]), [0.03, 0.06, np.nan, 0.06, 0.02]
    )


def test_a_steady_small_lead_convinces_wilcoxon_but_not_the_verdict():
    lead = np.array([1, 1, 1, 2, 2, 2, 3, 4, 15, 20]) / 1000
    [pair] = pairwise_over_splits(pd.DataFrame({"A": 0.8 + lead, "B": 0.8}))
    assert pair.wilcoxon_p_holm < 0.01 and pair.result == "tie"
