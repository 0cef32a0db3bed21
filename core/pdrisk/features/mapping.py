"""How much each variable contributes to the outcome, on rows that a forest's trees did not see."""

from typing import Any

import numpy as np

from pdrisk.arrays import Floats, Ints
from pdrisk.cohort.cohort import Cohort

TREES = 120
TRAINING_SHARE = 2 / 3
MOST_ROWS_A_TREE = 2000


def mapping_scores(cohort: Cohort, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each variable's random forest importance, and that of a shuffled copy of it.

    The forest is grown here a tree at a time, since scikit-learn's would split a patient's rows.
    """
    from sklearn import config_context
    from sklearn.impute import SimpleImputer
    from sklearn.tree import DecisionTreeClassifier

    known = np.flatnonzero(cohort.weight > 0)
    outcome, weight = cohort.outcome[known], cohort.weight[known]
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    values = imputer.fit_transform(cohort.patients.values[known]).astype(np.float32)
    inputs = np.hstack([values, rng.permuted(values, axis=0)])
    patient = np.unique(cohort.patients.group[known], return_inverse=True)[1]
    tree = DecisionTreeClassifier(
        max_depth=8,
        max_features="sqrt",
        min_samples_leaf=int(np.clip(len(known) // 150, 3, 20)),
        random_state=np.random.RandomState(rng.integers(2**31)),
    )
    gain = np.zeros(inputs.shape[1])
    with config_context(skip_parameter_validation=True):
        for _ in range(TREES):
            trains = rng.permutation(patient.max() + 1)[patient] < TRAINING_SHARE * patient.max()
            train, test = (
                rng.permutation(np.flatnonzero(side))[:MOST_ROWS_A_TREE]
                for side in (trains, ~trains)
            )
            tree.fit(inputs[train], outcome[train], weight[train], check_input=False)
            gain += _held_out_gain(tree, inputs[test], outcome[test], weight[test])
    real, shuffled = np.split(gain / TREES, 2)
    return real, shuffled


def _held_out_gain(tree: Any, inputs: Floats, outcome: Ints, weight: Floats) -> Floats:
    """Credit each split's variable with how well its change of risk fits the held-out outcomes."""
    nodes, observed = tree.tree_, outcome[:, None] == tree.classes_
    residual = weight[:, None] * (observed - np.average(observed, axis=0, weights=weight))
    reaching = nodes.decision_path(inputs).T @ residual
    risk, splits = nodes.value[:, 0], np.flatnonzero(nodes.children_left >= 0)
    gain = np.zeros(inputs.shape[1])
    for child in (nodes.children_left[splits], nodes.children_right[splits]):
        change = ((risk[child] - risk[splits]) * reaching[child]).sum(axis=1)
        np.add.at(gain, nodes.feature[splits], change)
    return gain / weight.sum()
