"""How much each variable contributes to the outcome, on rows that the forest did not see."""

from typing import Any

import numpy as np

from pdrisk.arrays import Floats, Ints
from pdrisk.cohort.cohort import Cohort

FOLDS = 3
TREES = 40
MOST_ROWS_A_TREE = 2500


def mapping_scores(cohort: Cohort, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each variable's random forest importance, and that of a shuffled copy of it."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.impute import SimpleImputer

    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    values = imputer.fit_transform(cohort.patients.values).astype(np.float32)
    groups = np.unique(cohort.patients.group, return_inverse=True)[1]
    fold = rng.permutation(groups.max() + 1)[groups] % FOLDS
    known = cohort.weight > 0
    total = np.zeros(2 * values.shape[1])
    for held_out in range(FOLDS):
        inputs = np.hstack([values, rng.permuted(values, axis=0)])
        train, test = known & (fold != held_out), known & (fold == held_out)
        if not train.any() or not test.any():
            continue
        forest = RandomForestClassifier(
            TREES,
            max_depth=8,
            min_samples_leaf=max(3, min(20, train.sum() // 100)),
            max_samples=int(min(train.sum(), MOST_ROWS_A_TREE)),
            random_state=rng.integers(2**31),
        ).fit(inputs[train], cohort.outcome[train], cohort.weight[train])
        total += _held_out_gain(forest, inputs[test], cohort.outcome[test], cohort.weight[test])
    real, shuffled = np.split(total / FOLDS, 2)
    return real, shuffled


def _held_out_gain(forest: Any, inputs: Floats, outcome: Ints, weight: Floats) -> Floats:
    """Credit each split's variable with how well its change of risk fits the held-out outcomes."""
    observed = outcome[:, None] == forest.classes_
    residual = weight[:, None] * (observed - np.average(observed, axis=0, weights=weight))
    gain = np.zeros(inputs.shape[1])
    for estimator in forest.estimators_:
        tree = estimator.tree_
        reaching = tree.decision_path(inputs).T @ residual
        risk, splits = tree.value[:, 0], np.flatnonzero(tree.children_left >= 0)
        for child in (tree.children_left[splits], tree.children_right[splits]):
            change = ((risk[child] - risk[splits]) * reaching[child]).sum(axis=1)
            np.add.at(gain, tree.feature[splits], change)
    return gain / (len(forest.estimators_) * weight.sum())
