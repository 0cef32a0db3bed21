"""Each plain-array predictor against the library that trained it."""

import numpy as np
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from pdrisk.cohort.cohort import Target
from pdrisk.models import MODELS
from pdrisk.models.families import boosting, svm
from pdrisk.models.families.family import Fold, Member, TrainerOptions, TrainingSet
from pdrisk.models.fitted.base import Walks
from pdrisk.models.fitted.networks import Layers
from pdrisk.models.objectives import Classes, from_shares, probabilities

RNG = np.random.default_rng(0)
INPUTS = RNG.normal(size=(300, 5)).round(1).astype(np.float32)  # rounded, so values meet thresholds
LATENT = INPUTS[:, 0] - INPUTS[:, 1] * INPUTS[:, 2] + RNG.normal(size=300)
FOLD = Fold(np.arange(200), np.arange(200, 300))
TRAIN, TEST = INPUTS[:200], INPUTS[200:]
SEED = int(np.random.default_rng(1).integers(2**31))


def outcome(classes):
    return np.digitize(LATENT, [0] if classes == 2 else [-0.7, 0.7])


def trained(model, classes, inputs=INPUTS, scale=(1, 1, 1, 1, 1), **settings):
    family, examples = (
        MODELS[model],
        TrainingSet(inputs, Target(outcome(classes)), np.ones(300), Classes(count=classes)),
    )
    team = [Member(family.defaults | settings, FOLD, np.float32(scale))]
    return family.train(examples, [team], TrainerOptions(np.random.default_rng(1), 8))[0][0]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("model", "theirs"),
    [("logistic", LogisticRegression()), ("bayes", GaussianNB(var_smoothing=0.1))],
)
def test_probabilities_match(model, theirs, classes):
    expected = theirs.fit(TRAIN, outcome(classes)[:200]).predict_proba(TEST)
    np.testing.assert_allclose(probabilities(trained(model, classes).margins), expected, atol=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_tree_splits_as_gini_does(classes):
    tree = DecisionTreeClassifier(max_depth=2, min_samples_leaf=5).fit(
        TRAIN, outcome(classes)[:200]
    )
    np.testing.assert_allclose(
        trained("tree", classes, depth=2).margins, from_shares(tree.predict_proba(TEST)), atol=1e-4
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_forest_votes_match_but_for_chance(classes):
    forest = RandomForestClassifier(400, min_samples_leaf=5, random_state=SEED)
    expected = from_shares(forest.fit(TRAIN, outcome(classes)[:200]).predict_proba(TEST))
    assert (
        np.abs(trained("forest", classes, trees=400).margins - expected).mean() < expected.std() / 8
    )


def test_neighbour_votes_match():
    untied = RNG.normal(size=(300, 5)).astype(np.float32) * 10
    expected = (
        KNeighborsClassifier(25).fit(untied[:200], outcome(3)[:200]).predict_proba(untied[200:])
    )
    np.testing.assert_allclose(trained("knn", 3, untied).margins, from_shares(expected), atol=1e-4)


def test_support_vector_margins_match():
    theirs = SVC(gamma=0.5 / float(TRAIN.var(axis=0).sum()), class_weight="balanced").fit(
        TRAIN, outcome(2)[:200]
    )
    gap = trained("svm", 2).margins[:, 0] - svm.LOG_ODDS_A_MARGIN * theirs.decision_function(TEST)
    assert np.ptp(gap) < 0.01


@pytest.mark.parametrize("classes", [2, 3])
def test_boosted_trees_match(classes):
    objective = (
        {"objective": "multi:softprob", "num_class": 3}
        if classes == 3
        else {"objective": "binary:logistic"}
    )
    base = np.zeros(3 if classes == 3 else 1)
    matrix = xgboost.DMatrix(
        INPUTS, outcome(classes), base_margin=np.tile(base, (300, 1)), nthread=1
    )
    booster = xgboost.train(objective | {"nthread": 1}, matrix, 20)
    ours = boosting._plain(bytes(booster.save_raw("json")), np.arange(5), base).margins(INPUTS)
    np.testing.assert_allclose(
        ours, booster.predict(matrix, output_margin=True).reshape(300, -1), atol=1e-4
    )


@pytest.mark.parametrize(
    "model",
    [
        name
        for name, family in MODELS.items()
        if not family.sequential and name not in ("cox", "points")
    ],
)
def test_walks_and_masks_agree_with_plain_prediction(model):
    one = trained(model, 3, scale=(1, 0, 1, 0.5, 1))
    fitted_model = one.fitted_model()
    changed = TEST + np.float32([0, 5, 0, 0, 0])
    np.testing.assert_allclose(fitted_model.margins(changed), one.margins, atol=1e-3)

    walks = Walks(TRAIN[:20], TEST[:20], RNG.integers(1, 5, (20, 5)).astype(np.int32), 4)
    expected = walks.evaluate(fitted_model.margins)
    np.testing.assert_allclose(expected[-1], one.margins[:20], atol=1e-3)
    along = (
        Layers.summed_along([(0.25, fitted_model), (0.75, fitted_model)], walks)
        if isinstance(fitted_model, Layers)
        else fitted_model.along(walks)
    )
    np.testing.assert_allclose(along, expected, atol=1e-3)
