import numpy as np
import pytest

from pdrisk.features.imputation import imputed


def test_the_means_and_covariances_survive_gaps_that_depend_on_another_column():
    rng = np.random.default_rng(0)
    covariance = np.array([[1, 1.4, 0.3], [1.4, 4, 1], [0.3, 1, 1]])
    whole = rng.multivariate_normal([0, 10, 5], covariance, 8000)
    table = whole.copy()
    table[(whole[:, 0] > 0) & (rng.random(8000) < 0.7), 1] = np.nan
    table[rng.random(8000) < 0.3, 2] = np.nan
    assert np.nanmean(table[:, 1]) < 9.5

    filled = imputed(table, 5, rng)
    np.testing.assert_array_equal(filled[~np.isnan(table)], whole[~np.isnan(table)])
    assert filled.mean(axis=0) == pytest.approx([0, 10, 5], abs=0.08)
    np.testing.assert_allclose(np.cov(filled.T), covariance, atol=0.15)
