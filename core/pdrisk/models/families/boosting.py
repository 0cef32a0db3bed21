"""Gradient-boosted trees, grown by XGBoost."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pdrisk.models.families.family import (
    Family,
    Member,
    Team,
    Trained,
    TrainerOptions,
    TrainingSet,
    with_setting,
)
from pdrisk.models.fitted.trees import Tree, Trees
from pdrisk.models.objectives import Hazards, from_logs
from pdrisk.progress import Epoch, muted
from pdrisk.search.space import Choice
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.parallel import in_threads

TREES_AN_EPOCH = 10
PATIENCE, RACING_PATIENCE = 3, 2  # epochs
SMALLEST_GAIN = 1e-4


class _Booster:
    """One member, grown a few trees at a time so that its team can stop together."""

    def __init__(self, examples: TrainingSet, member: Member, seed: int) -> None:
        import xgboost

        self.examples, self.fold, self.kept = examples, member.fold, np.flatnonzero(member.scale)
        rows = member.fold.training
        outcome, weight = examples.target.label[rows], examples.weight[rows]
        objective: dict[str, Any]
        if isinstance(examples.objective, Hazards):
            # One row a patient, and one tree for all the margins, with the objective's gradient.
            self.base: Floats = np.zeros(examples.objective.width)
            objective = {"multi_strategy": "multi_output_tree", "num_target": len(self.base)}
            labels: dict[str, Any] = {"label": np.zeros((len(rows), len(self.base)))}
            self.targets = np.ascontiguousarray(examples.targets[rows].T)
        else:
            self.base = from_logs(np.log(np.bincount(outcome, weight)))
            labels = {"label": outcome, "weight": weight}
            objective = {"objective": "binary:logistic"}
            if examples.objective.count > 2:
                objective = {"objective": "multi:softprob", "num_class": examples.objective.count}
        self.training = xgboost.QuantileDMatrix(max_bin=64, **labels, **self._matrix(rows))
        self.validation = xgboost.DMatrix(**self._matrix(member.fold.validation))
        settings = member.settings
        self.booster = xgboost.Booster(
            objective
            | {
                "eta": settings["learning_rate"],
                "max_depth": settings["depth"],
                "min_child_weight": settings["leaf_weight"],
                "lambda": settings["penalty"],
                "colsample_bynode": settings["column_share"],
                "subsample": settings["row_share"],
                "max_bin": 64,
                "nthread": 1,
                "seed": seed,
                "seed_per_iteration": True,
            },
            [self.training, self.validation],
        )

    def _matrix(self, rows: Ints) -> dict[str, Any]:
        margin = np.tile(self.base, (len(rows), 1))
        return {
            "data": self.examples.inputs[rows][:, self.kept],
            "base_margin": margin,
            "nthread": 1,
        }

    def grow(self, epoch: int) -> tuple[Floats, float, float]:
        """The validation log-odds, and the training and validation losses."""
        objective = self.examples.objective
        for tree in range(epoch * TREES_AN_EPOCH, (epoch + 1) * TREES_AN_EPOCH):
            if isinstance(objective, Hazards):
                margins = self._margins(self.training).T
                gradient = objective.gradient(margins, self.targets)
                curvature = objective.curvature(margins, self.targets)
                self.booster.boost(self.training, tree, grad=gradient.T, hess=curvature.T)
            else:
                self.booster.update(self.training, tree)
        training_loss = self.examples.mean_loss(self._margins(self.training), self.fold.training)
        margins = self._margins(self.validation)
        return margins, training_loss, self.examples.mean_loss(margins, self.fold.validation)

    def _margins(self, matrix: Any) -> Floats:
        margins = self.booster.predict(matrix, output_margin=True, validate_features=False)
        return margins.reshape(-1, len(self.base)).copy()


def _plain(saved: bytes, kept: Ints, base: Floats) -> Trees:
    model = json.loads(saved)["learner"]["gradient_booster"]["model"]
    trees = []
    for nodes, output in zip(model["trees"], model["tree_info"], strict=True):
        # A leaf keeps its value where a split keeps its threshold, and "less than" goes left.
        condition = np.array(nodes["split_conditions"], np.float32)
        left, right = np.array(nodes["left_children"]), np.array(nodes["right_children"])
        value = np.outer(condition, np.arange(len(base)) == output)
        if "leaf_weights" in nodes:  # a leaf of several margins points to them with its right child
            value = np.reshape(nodes["leaf_weights"], (-1, len(base)))[np.where(left < 0, right, 0)]
        trees.append(
            Tree(kept[nodes["split_indices"]], np.nextafter(condition, -np.inf), left, right, value)
        )
    return Trees.of(trees, base, "margins")


def _train_team(
    examples: TrainingSet, team: Team, options: TrainerOptions, seed: int
) -> list[Trained]:
    jobs, patience = options.jobs, RACING_PATIENCE if options.race else PATIENCE
    tasks = [partial(_Booster, examples, member, seed + place) for place, member in enumerate(team)]
    boosters = in_threads(tasks, jobs)
    best_loss, best_epoch = np.inf, 0
    for epoch in range(options.epochs):
        grown = in_threads([partial(booster.grow, epoch) for booster in boosters], jobs)
        margins, training, validation = zip(*grown, strict=True)
        loss = float(np.mean(validation))
        options.progress(
            Epoch(epoch=epoch + 1, training_loss=float(np.mean(training)), validation_loss=loss)
        )
        if loss < best_loss - SMALLEST_GAIN:
            best_loss, best_epoch, best = loss, epoch, margins
        if epoch - best_epoch >= patience:
            break
    trees = (best_epoch + 1) * TREES_AN_EPOCH
    return [
        Trained(
            partial(_plain, bytes(one.booster[:trees].save_raw("json")), one.kept, one.base),
            margins,
        )
        for one, margins in zip(boosters, best, strict=True)
    ]


def _train(
    examples: TrainingSet, teams: Sequence[Team], training: TrainerOptions
) -> list[list[Trained]]:
    seed = int(training.rng.integers(2**30))
    if training.race:  # longer steps rank the candidates alike, with half the trees
        teams = with_setting(teams, "learning_rate", lambda settings: 2 * settings["learning_rate"])
    shown = replace(training, jobs=max(1, training.jobs // len(teams)))
    hidden = replace(shown, progress=muted(training.progress))
    tasks = [
        partial(_train_team, examples, team, hidden if place else shown, seed)
        for place, team in enumerate(teams)
    ]
    return in_threads(tasks, training.jobs)


FAMILY = Family(
    "XGBoost",
    "Small decision trees, each correcting the ones before it.",
    {
        "depth": Choice((1, 2, 3, 5), default=3),
        "leaf_weight": Choice((1.0, 8.0), default=1.0),
        "column_share": Choice((0.3, 0.8), default=0.3),
    },
    _train,
    constants={"learning_rate": 0.08, "penalty": 5.0, "row_share": 0.7},
    learns="hazards",
    seconds=(0.012, 0.04),
    libraries=("xgboost", "numba"),
)
