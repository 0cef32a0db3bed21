"""A decision tree, and a random forest of them."""

from typing import Any

import numpy as np

from pdrisk.models.families.family import Family, Sample, one_by_one
from pdrisk.models.fitted.trees import Tree, Trees
from pdrisk.models.objectives import Hazards
from pdrisk.search.space import Choice, Real, Settings
from pdrisk.support.arrays import Floats

# A leaf's value is never one patient's outcome.
LEAF = Choice((3, 5, 8, 12, 20, 35, 60), default=5)
MOST_ROWS_A_TREE = 5000


def _fit_tree(sample: Sample, settings: Settings) -> Trees:
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(
        max_depth=settings["depth"],
        min_samples_leaf=settings["leaf_size"],
        random_state=sample.seed,
    ).fit(sample.inputs[:, sample.kept], sample.outcome, sample.weight)
    return _plain([tree], sample)


def _fit_forest(sample: Sample, settings: Settings) -> Trees:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    hazards = sample.objective if isinstance(sample.objective, Hazards) else None
    forest = (RandomForestRegressor if hazards else RandomForestClassifier)(
        settings["trees"],
        min_samples_leaf=settings["leaf_size"],
        max_features=max(1, round(len(sample.kept) ** settings["breadth"])),
        max_samples=min(len(sample.outcome), MOST_ROWS_A_TREE),
        random_state=sample.seed,
    )
    inputs = np.ascontiguousarray(sample.inputs[:, sample.kept])
    if hazards is None:
        return _plain(forest.fit(inputs, sample.outcome, sample.weight).estimators_, sample)
    # Grown on martingale residuals, which is much as a log-rank test would split, and far quicker.
    seen, expected = hazards.counts(sample.target)
    late = hazards.trend > 0
    halves = np.hstack(
        [one[..., half].sum(axis=2) for half in (~late, late) for one in (seen, expected)]
    )
    residuals = (
        (seen - expected).cumsum(axis=2)[..., [(~late).sum() - 1, -1]].reshape(len(inputs), -1)
    )
    trees = forest.fit(inputs, residuals).estimators_
    return _plain(trees, sample, [_leaf_means(tree.tree_, inputs, halves) for tree in trees])


def _leaf_means(nodes: Any, inputs: Floats, values: Floats) -> Floats:
    leaf = nodes.apply(inputs)
    sums = np.column_stack([np.bincount(leaf, column, nodes.node_count) for column in values.T])
    return sums / np.maximum(np.bincount(leaf, minlength=nodes.node_count), 1)[:, None]


def _plain(estimators: list[Any], sample: Sample, events: list[Floats] | None = None) -> Trees:
    trees = []
    for place, nodes in enumerate(estimator.tree_ for estimator in estimators):
        # scikit-learn compares float32 values with float64 thresholds: round those down.
        nearest = nodes.threshold.astype(np.float32)
        threshold = np.where(nearest > nodes.threshold, np.nextafter(nearest, -np.inf), nearest)
        column = sample.kept[np.maximum(nodes.feature, 0)]
        share = (events[place] if events else nodes.value[:, 0]) / len(estimators)
        trees.append(Tree(column, threshold, nodes.children_left, nodes.children_right, share))
    return Trees.of(trees, np.zeros(share.shape[1]), "events" if events else "shares")


TREE = Family(
    "Decision tree",
    "A flow chart of yes/no questions: simple, and usually the least accurate.",
    {"depth": Choice(tuple(range(1, 11)), default=4), "leaf_size": LEAF},
    one_by_one(_fit_tree),
)
FOREST = Family(
    "Random forest",
    "A vote of many different decision trees.",
    # Each split looks at (number of inputs) ** breadth of the inputs.
    {"leaf_size": LEAF, "breadth": Real(0.2, 0.7, default=0.5)},
    one_by_one(_fit_forest),
    constants={"trees": 50},
    learns="hazards",
    seconds=(0.06, 0.15),
)
