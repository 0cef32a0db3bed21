from dataclasses import replace

import numpy as np
import pytest

from pdrisk.cohort.survival import FollowUp
from pdrisk.errors import InputError
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import chosen_validation, outer_splits
from tests.made_up import cohort_of

RNG = np.random.default_rng(0)
GROUP = RNG.integers(0, 400, 1000)
COHORT = replace(
    cohort_of(RNG.normal(size=(1000, 1)), RNG.random(1000) < 0.15, GROUP),
    centre=(GROUP % 12).astype(str).astype(object),
)
TIMED = replace(COHORT, patients=replace(COHORT.patients, time=GROUP + RNG.random(1000)))


@pytest.mark.parametrize("validation", ["nested", "holdout", "centre", "temporal"])
def test_a_patient_stays_on_one_side(validation):
    splits = outer_splits(TIMED, Recipe(validation=validation))
    for split in splits:
        assert not set(GROUP[split.training]) & set(GROUP[split.held_out])
    held_out = np.concatenate([split.held_out for split in splits])
    assert (
        len(set(held_out))
        == len(held_out)
        == pytest.approx(1000 if len(splits) > 1 else 200, abs=40)
    )


def test_folds_are_stratified_by_ever_having_the_event():
    ever = set(GROUP[COHORT.outcome == 1])
    counts = [
        len(ever & set(GROUP[split.held_out]))
        for split in outer_splits(COHORT, Recipe(validation="nested"))
    ]
    assert max(counts) - min(counts) <= 1


@pytest.mark.parametrize("share", [0.4, 0.6, 0.8])
def test_a_holdout_keeps_its_share_of_each_class(share):
    cohort = cohort_of(np.zeros((500, 1)), np.arange(500) < 100)
    (split,) = outer_splits(cohort, Recipe(validation="holdout", training_share=share))
    assert np.bincount(cohort.outcome[split.training]).tolist() == [400 * share, 100 * share]


@pytest.mark.parametrize(("events", "expected"), [(490, "nested"), (500, "holdout")])
def test_auto_holds_out_once_a_fifth_has_100_of_the_rarest_class(events, expected):
    assert (
        chosen_validation(cohort_of(np.zeros((2000, 1)), np.arange(2000) < events), Recipe())
        == expected
    )


def test_whole_centres_are_held_out():
    for split in outer_splits(COHORT, Recipe(validation="centre")):
        assert not set(COHORT.centre[split.training]) & set(COHORT.centre[split.held_out])


def test_the_latest_patients_who_could_reach_the_horizon_are_held_out():
    time, event = TIMED.patients.time, TIMED.outcome == 1
    follow_up = FollowUp(np.where(event, 0.1, 401 - time), event, np.zeros(1000, bool), horizon=100)
    (split,) = outer_splits(replace(TIMED, follow_up=follow_up), Recipe(validation="temporal"))
    assert GROUP[split.training].max() < GROUP[split.held_out].min()
    assert 295 < time[split.held_out].max() < 302


@pytest.mark.parametrize(
    ("cohort", "validation", "cause"),
    [
        (replace(COHORT, centre=None), "centre", "keyword: centre"),
        (COHORT, "temporal", "keyword: time"),
        (
            replace(COHORT, patients=replace(COHORT.patients, time=np.zeros(1000))),
            "temporal",
            "no patients entered later",
        ),
        (
            replace(COHORT, outcome=(GROUP % 12 == 0).astype(int)),
            "centre",
            "0 patients with the outcome 'class 1'",
        ),
    ],
)
def test_a_validation_that_cannot_be_done_names_the_cause(cohort, validation, cause):
    with pytest.raises(InputError, match=cause):
        outer_splits(cohort, Recipe(validation=validation))
