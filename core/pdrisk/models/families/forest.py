"""A decision tree, and a random forest of them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from pdrisk.models.families.family import Family, Sample, one_by_one
from pdrisk.models.fitted.trees import Tree, Trees
from pdrisk.models.objectives import Hazards
from pdrisk.search.space import Choice, Settings
from pdrisk.support.arrays import Floats

# A leaf's value is never one patient's outcome.
LEAF = Choice((3, 5, 8, 12, 20, 35, 60), default=5)
MOST_ROWS_A_TREE = 5000


def _fit_tree(sample: Sample, settings: Settings) -> Trees:
    return _grown(
        sample, [sample.weight], max_depth=settings["depth"], min_samples_leaf=settings["leaf_size"]
    )


def _fit_forest(sample: Sample, settings: Settings) -> Trees:
    rows, rng = len(sample.weight), np.random.default_rng(sample.seed)
    draws = (
        np.bincount(rng.integers(rows, size=min(rows, MOST_ROWS_A_TREE)), minlength=rows)
        for _ in range(settings["trees"])
    )
    breadth = max(1, round(len(sample.kept) ** settings["breadth"]))
    return _grown(
        sample,
        (sample.weight * drawn for drawn in draws),
        min_samples_leaf=settings["leaf_size"],
        max_features=breadth,
    )


def _grown(sample: Sample, weights: Iterable[Floats], **limits: int) -> Trees:
    """A tree for each set of weights. scikit-learn's own forest spends five times longer on checks."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    inputs = np.ascontiguousarray(sample.inputs[:, sample.kept])
    hazards = isinstance(sample.objective, Hazards)
    # On marks of the classes, least squares is Gini's criterion.
    targets, events = _residuals(sample) if hazards else (sample.targets.astype(float), None)
    learner = DecisionTreeRegressor(random_state=np.random.RandomState(sample.seed), **limits)
    trees = []
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for weight in weights:
            nodes = learner.fit(inputs, targets, weight, check_input=False).tree_
            value = nodes.value[..., 0] if events is None else _leaf_means(nodes, inputs, events)
            value = np.hstack([1 - value, value]) if value.shape[1] == 1 else value
            # scikit-learn compares float32 values with float64 thresholds: round those down.
            nearest = nodes.threshold.astype(np.float32)
            threshold = np.where(nearest > nodes.threshold, np.nextafter(nearest, -np.inf), nearest)
            column = sample.kept[np.maximum(nodes.feature, 0)]
            trees.append(Tree(column, threshold, nodes.children_left, nodes.children_right, value))
    shares = [replace(tree, value=tree.value / len(trees)) for tree in trees]
    return Trees.of(shares, np.zeros(value.shape[1]), "events" if hazards else "shares")


def _residuals(sample: Sample) -> tuple[Floats, Floats]:
    """Martingale residuals, which split much as a log-rank test would, and what the leaves hold."""
    assert isinstance(sample.objective, Hazards)
    seen, expected = sample.objective.counts(sample.target)
    late = sample.objective.trend > 0
    halves = np.hstack(
        [one[..., half].sum(axis=2) for half in (~late, late) for one in (seen, expected)]
    )
    residuals = (seen - expected).cumsum(axis=2)[..., [(~late).sum() - 1, -1]]
    return residuals.reshape(len(seen), -1), halves


def _leaf_means(nodes: Any, inputs: Floats, values: Floats) -> Floats:
    leaf = nodes.apply(inputs)
    sums = np.column_stack([np.bincount(leaf, column, nodes.node_count) for column in values.T])
    return sums / np.maximum(np.bincount(leaf, minlength=nodes.node_count), 1)[:, None]


TREE = Family(
    "Decision tree",
    "A flow chart of yes/no questions: simple, and usually the least accurate.",
    {"depth": Choice(tuple(range(1, 11)), default=4), "leaf_size": LEAF},
    one_by_one(_fit_tree),
    libraries=("sklearn.tree", "numba"),
)
FOREST = Family(
    "Random forest",
    "A vote of many different decision trees.",
    # Each split looks at (number of inputs) ** breadth of the inputs.
    {
        "leaf_size": Choice((3, 5, 10, 20, 40), default=5),
        "breadth": Choice((0.3, 0.5, 0.7), default=0.5),
    },
    one_by_one(_fit_forest, racing={"trees": 16}),
    constants={"trees": 50},
    learns="hazards",
    seconds=(0.003, 0.055),
    libraries=("sklearn.tree", "numba"),
)
