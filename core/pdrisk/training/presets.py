"""The five papers' methods as recipes. docs/methods.md says where each is our own reading."""

from dataclasses import dataclass
from typing import Any

from pdrisk.errors import InputError
from pdrisk.support.phrases import joined
from pdrisk.training.recipe import Recipe


@dataclass(frozen=True)
class Preset:
    title: str
    purpose: str  # in a clinician's words
    paper: str
    recipe: Recipe

    @property
    def own_fields(self) -> set[str]:
        """Those of the recipe that the paper settles. The others are the user's."""
        return self.recipe.model_fields_set


# The papers' networks have neither our skip path nor our penalty on inputs.
_PLAIN_NETWORK = {"skip": False, "sparsity": 0.0}

# The parts of a method, each as a title names it. How long to search, how to test and what to do
# about gaps are none of them.
_PARTS = {
    "model": "another model",
    "optimizer": "another optimizer",
    "loss": "another loss",
    "scaling": "other scaling",
    "inputs": "other inputs",
    "pca": "PCA",
    "dependency_map": "the dependency map",
    "feature_mask": "a searched mask",
    "fixed": "fixed settings",
    "threshold": "another threshold",
}

PRESETS: dict[str, Preset] = {
    "pro-pd": Preset(
        "Pro-PD",
        "For wide registries. Sets each value against its clinical target, drops the variables "
        "that add nothing, and sorts patients into low, medium and high risk.",
        "Grey Wolf Marking-Optimized Deep Learning Framework for Cardiovascular Event Prediction "
        "in Peritoneal Dialysis Patients",
        Recipe(
            model="network",
            optimizer="gwm",
            scaling="standard",
            inputs="both",
            dependency_map=True,
            feature_mask=True,
            epochs=100,
            fixed={
                "width": 128,
                "depth": 3,
                "dropout": 0.3,
                "learning_rate": 0.001,
                "batch": 32,
                **_PLAIN_NETWORK,
            },
        ),
    ),
    "optinet": Preset(
        "OptiNet",
        "For telling who has a condition from routine tests. Trains several networks at once and "
        "keeps building on the best.",
        "A population based optimization of convolutional neural networks for chronic kidney "
        "disease prediction",
        Recipe(
            model="network",
            optimizer="poa",
            scaling="standard",
            fixed={"width": 64, "depth": 2, **_PLAIN_NETWORK},
        ),
    ),
    "peritonitis-lstm": Preset(
        "Peritonitis LSTM",
        "For episode histories. After each peritonitis, gives the risk of transfer to "
        "haemodialysis, early enough to plan a fistula.",
        "A study of transfer to haemodialysis after peritonitis in the French RDPLF registry",
        Recipe(
            model="lstm",
            optimizer="random",
            scaling="standard",
            loss="weighted",
            epochs=50,
            threshold="lower",
        ),
    ),
    "i-dbn": Preset(
        "I-DBN",
        "For many overlapping measurements, such as those from images. Condenses them first, then "
        "learns their patterns layer by layer.",
        "Early Prediction of Cardio Vascular Disease (CVD) from Diabetic Retinopathy using "
        "improvised deep Belief Network (I-DBN) with Optimum feature selection technique",
        Recipe(model="dbn", optimizer="pso", scaling=None, pca=True, feature_mask=True, epochs=75),
    ),
    "qsao-bp": Preset(
        "QSAO-BP",
        "For small cohorts with a dozen or so variables. A small network, with its settings "
        "searched thoroughly.",
        "Cardiovascular disease prediction and mortality risk assessment using a QSAO-optimized "
        "BP neural network",
        Recipe(
            model="network",
            optimizer="qsao",
            scaling="minmax",
            fixed={"depth": 1, **_PLAIN_NETWORK},
        ),
    ),
}


def make_recipe(preset: str | None = None, base: Recipe | None = None, **choices: Any) -> Recipe:
    """A preset, a saved recipe or the default, with the choices that are not None laid over it."""
    if preset is not None and preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    recipe = PRESETS[preset].recipe.but(preset=preset) if preset else base or Recipe()
    changes = {name: choice for name, choice in choices.items() if choice is not None}
    if changes.get("model", recipe.model) != recipe.model:
        # What was fixed for one model means nothing to another.
        changes = {
            "fixed": {},
            "scaling": None,
            "epochs": None,
            "preset": None,
            "most_variables": None,
        } | changes
    return named_truly(Recipe.checked(dict(recipe) | changes))


def named_truly(recipe: Recipe) -> Recipe:
    """A preset keeps its paper's name only while it keeps every part that the paper settles."""
    preset = PRESETS.get(recipe.preset or "")
    if preset and preset.own_fields.isdisjoint(_departures(recipe, preset)):
        return recipe
    return recipe.but(preset=None)


def full_title(recipe: Recipe) -> str:
    """With the preset's name if it has earned it, and whatever was added to the preset."""
    preset = PRESETS.get(named_truly(recipe).preset or "")
    if preset is None:
        return recipe.title
    if added := [_PARTS[part] for part in _departures(recipe, preset)]:
        return f"{preset.title} with {joined(added)} ({recipe.title})"
    return f"{preset.title} ({recipe.title})"


def _departures(recipe: Recipe, preset: Preset) -> list[str]:
    ours, papers = (
        dict(one) | {"scaling": one.scaling or one.family.scaling}
        for one in (recipe, preset.recipe)
    )
    return [part for part in _PARTS if ours[part] != papers[part]]
