import numpy as np
import pandas as pd
import pytest

from pdrisk.compare.results import pairwise_table
from pdrisk.compare.significance import OVERLAP, pairwise_over_splits, share_estimate
from pdrisk.compare.standings import Standings


def standings_of(scores, baseline=None, twins=None):
    scores = pd.DataFrame(scores)
    scores = scores[scores.mean().sort_values(ascending=False).index]
    aucs = {name: share_estimate(scores[name].to_numpy()) for name in scores}
    return Standings.of(aucs, pairwise_over_splits(scores), baseline, twins)


def said(baseline=None, twins=None, **means):
    rng = np.random.default_rng(0)
    scores = {name: rng.normal(mean, 0.005, 10) for name, mean in means.items()}
    found = standings_of(scores, baseline, twins)
    return found.winner, " ".join([found.headline, *found.details])


def test_a_winner_must_beat_everyone():
    winner, text = said("C", {"A": "B"}, A=0.85, B=0.8, C=0.7)
    assert winner == "A" and "A wins." in text and "flattered" in text
    assert "A and B beat logistic regression" in text and "A beats random search" in text
    winner, text = said("C", {"A": "B"}, A=0.803, B=0.8, C=0.7)
    assert winner is None and "A and B are not shown to differ" in text
    assert "Clearly behind the leader" in text
    assert "No optimizer is shown to beat random search" in text


def test_nobody_wins_because_a_rival_failed():
    winner, text = said(A=0.85, B=0.7, C=np.nan)
    assert winner is None and "A wins" not in text and "against the leader: C" in text
    winner, text = said(A=0.8, B=np.nan)
    assert winner is None and text.startswith("There is too little")


def test_only_those_that_are_close_are_not_shown_to_differ():
    """Among nine, neither tree's gap survives a correction over all 36 pairs."""
    rng, swing = np.random.default_rng(0), np.tile([1, -1], 5)
    scores = {f"net {k}": 0.9 + rng.normal(0, 0.003, 10) + 0.01 * swing for k in range(6)}
    scores["leader"] = np.full(10, 0.905)
    scores["tree"] = 0.845 + 0.025 * swing
    scores["stump"] = 0.845 + 0.035 * swing
    found = standings_of(scores)
    assert found.against_leader["tree"].p * 36 > 0.05
    assert found.headline == "No clear winner: 7 of the 9 are close, and not shown to differ."
    close, worse, behind = found.details[1:4]
    assert "tree" not in close and "stump" not in close
    assert worse == "Clearly behind the leader, by 0.060 on average and in every split: tree."
    assert behind.startswith("Behind the leader, by 0.060 on average and in every split: stump.")
    assert "chance is not ruled out" in behind


def test_the_table_of_pairs_agrees_with_the_verdict():
    swing = np.tile([0.04, -0.04], 5)
    scores = pd.DataFrame({"A": np.full(10, 0.9), "B": 0.86 + swing, "C": 0.8 + swing})
    rows = pairwise_table(pairwise_over_splits(scores)).set_index(["first", "second"]).loc["A"]
    assert rows["result"].tolist() == ["ahead", "better"]
    tests = standings_of(scores).against_leader.values()
    assert rows["p_holm"].tolist() == [one.p_holm for one in tests]


def test_a_shaky_lead_is_neither_a_win_nor_a_tie():
    steady = np.random.default_rng(0).normal(0, 0.001, 10)
    shaky = 0.85 + np.tile([0.1, -0.1], 5)
    found = standings_of({"A": shaky, "B": 0.82 + steady, "C": np.full(10, 0.8)}, "C")
    assert found.headline == "No clear winner: A leads, but chance could explain it."
    text = " ".join(found.details)
    assert "in at least 5 of the 10 splits" in text and "too little data" in text
    assert "B beats logistic regression. That lead is smaller" in text


@pytest.mark.parametrize(("equals", "poor"), [(2, 0), (2, 1), (4, 0)])
def test_one_of_several_equals_seldom_wins(equals, poor):
    """Each has luck of its own in this cohort, as large as the corrected test supposes."""
    rng, trials, winners = np.random.default_rng(0), 200, 0
    means = np.array([0.8] * equals + [0.6] * poor)
    for _ in range(trials):
        luck = rng.normal(0, 0.02 * np.sqrt(OVERLAP), len(means))
        scores = means + luck + rng.normal(0, 0.02, (10, len(means)))
        winners += standings_of(pd.DataFrame(scores).rename(columns=str)).winner is not None
    assert winners <= 0.08 * trials  # 5%, and the simulation's own error
