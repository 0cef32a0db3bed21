import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pdrisk.compare.significance import (
    corrected_t,
    holm,
    pairwise_over_splits,
    share_estimate,
    wilcoxon,
)
from pdrisk.compare.verdict import verdict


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


def said(baseline=None, twins=None, **means):
    rng = np.random.default_rng(0)
    scores = pd.DataFrame({name: rng.normal(mean, 0.005, 10) for name, mean in means.items()})
    aucs = {name: share_estimate(scores[name].to_numpy()) for name in means}
    found = verdict(aucs, pairwise_over_splits(scores), baseline, twins)
    return found.winner, " ".join([found.headline, *found.details])


def test_a_winner_must_beat_everyone():
    winner, text = said("C", {"A": "B"}, A=0.85, B=0.8, C=0.7)
    assert winner == "A" and "flattered" in text
    assert "A and B beat logistic regression" in text and "A beats random search" in text
    winner, text = said("C", {"A": "B"}, A=0.8, B=0.8, C=0.7)
    assert winner is None and "A and B tie" in text and "behind the leader: C" in text
    assert "No optimizer is shown to beat random search" in text


def test_nobody_wins_because_a_rival_failed():
    winner, text = said(A=0.85, B=0.7, C=np.nan)
    assert winner is None and "A wins" not in text and "against the leader: C" in text
    assert said(A=0.8, B=np.nan)[1].startswith("There is too little")


def test_a_steady_small_lead_convinces_wilcoxon_but_not_the_verdict():
    lead = np.array([1, 1, 1, 2, 2, 2, 3, 4, 15, 20]) / 1000
    [pair] = pairwise_over_splits(pd.DataFrame({"A": 0.8 + lead, "B": 0.8}))
    assert pair.wilcoxon_p_holm < 0.01 and pair.result == "tie"


def test_rivals_of_a_shaky_leader_are_not_all_called_tied():
    steady = np.random.default_rng(0).normal(0, 0.001, 10)
    shaky = 0.83 + np.tile([0.1, -0.1], 5)
    scores = pd.DataFrame({"A": shaky, "B": 0.82 + steady, "C": np.full(10, 0.8)})
    aucs = {name: share_estimate(scores[name].to_numpy()) for name in scores}
    found = verdict(aucs, pairwise_over_splits(scores), "C")
    assert found.headline == "No clear winner: the leader ties with each of the other 2."
    assert "B beats logistic regression. That lead is smaller" in " ".join(found.details)
