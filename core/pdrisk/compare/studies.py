"""Ready-made questions. Each changes one part of a method and holds the rest."""

from dataclasses import dataclass
from typing import Any

from pdrisk.study.presets import PRESETS
from pdrisk.study.recipe import Recipe


@dataclass(frozen=True)
class Study:
    title: str
    question: str
    variants: dict[str, dict[str, Any]]  # name → changes to the recipe
    base: Recipe | None = None  # None: any model and optimizer


_ALONE = {"optimizer": "none", "feature_mask": False}

STUDIES: dict[str, Study] = {
    "ablation": Study(
        "Pro-PD, part by part",
        "Do the dependency map and grey wolf marking each add anything to the network?",
        {
            "Network alone": _ALONE | {"dependency_map": False},
            "With the map": _ALONE,
            "With grey wolf marking": {"dependency_map": False},
            "Whole Pro-PD": {},
            "Pro-PD with random search": {"optimizer": "random"},
        },
        PRESETS["pro-pd"].recipe,
    ),
    "inputs": Study(
        "Values or targets",
        "Is it better to give the model each value, its distance from the clinical target, or both?",
        {
            "Own values (local)": {"inputs": "local"},
            "Against targets (global)": {"inputs": "global"},
            "Both inputs": {"inputs": "both"},
        },
    ),
    "learning-curve": Study(
        "Learning curve",
        "Would more patients help? Trains on 40%, 60% and 80% of them.",
        {f"{share:.0%} of patients": {"training_share": share} for share in (0.4, 0.6, 0.8)},
    ),
    "pca": Study(
        "With and without PCA",
        "Does it help to condense the variables first, by principal component analysis?",
        {"Without PCA": {}, "With PCA": {"pca": True}},
    ),
    "missing": Study(
        "Missing values",
        "Is it better to fill in missing values, or to train on complete rows only?",
        {"Gaps filled in": {}, "Incomplete rows deleted": {"missing": "delete"}},
    ),
    "loss": Study(
        "Plain or weighted loss",
        "Does it help to give the rarer outcome more weight in training?",
        {"Plain loss": {}, "Weighted loss": {"loss": "weighted"}},
    ),
}
