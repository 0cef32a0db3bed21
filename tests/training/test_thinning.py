"""Overlapping predictions are thinned within a fit, and a long history is raced in pieces."""

import numpy as np
import pytest

from pdrisk import api
from pdrisk.features.sequences import Sequences
from pdrisk.progress import silent
from pdrisk.training.context import FitContext
from pdrisk.training.recipe import Recipe

DEMO = api.demo("pd-unit", 1500)


def context(model="network", **roles):
    cohort = api.read_cohort(DEMO.table, spec=DEMO.spec.but(table=(), **roles))
    return FitContext(cohort, Recipe(model=model), np.random.default_rng(0), 1, silent)


def test_a_bag_is_judged_on_every_row_and_each_member_learns_from_those_a_horizon_apart():
    fitting = context()
    patients, folds = fitting.cohort.patients, fitting.folds(5)
    judged = np.concatenate([fold.validation for fold in folds])
    assert sorted(judged) == list(range(len(patients)))
    # A row is held out of one fold in five, which may be the one that would have learned from it.
    assert len(np.unique(np.concatenate([fold.training for fold in folds]))) > 0.8 * len(patients)
    for fold in folds:
        group, days = patients.group[fold.training], patients.time[fold.training]
        assert np.diff(days)[np.diff(group) == 0] == pytest.approx(365.25)
        assert not set(group) & set(patients.group[fold.validation])


@pytest.mark.parametrize(
    ("model", "roles"), [("network", {"every": "6m", "horizon": "6m"}), ("lstm", {}), ("cox", {})]
)
def test_without_overlap_or_for_an_lstm_or_a_small_regression_no_row_is_spared(model, roles):
    fitting = context(model, **roles)
    for fold in fitting.folds(5):
        assert len(fold.training) + len(fold.validation) == len(fitting.cohort)


def test_pieces_keep_each_patients_order_and_never_join_two():
    histories = Sequences(np.arange(9)[::-1], np.array([0, 5, 6]), np.array([5, 1, 3]))
    pieces = histories.among([np.array([8, 7, 6, 5, 4, 2, 1])]).in_pieces(2)
    found = [
        pieces.rows[a : a + n].tolist() for a, n in zip(pieces.start, pieces.length, strict=True)
    ]
    assert found == [[8, 7], [6, 5], [4], [2, 1]]
