"""Each model and each optimizer in some pairing, and every model from training to explanation."""

from itertools import cycle

import numpy as np
import pytest

from pdrisk import api
from pdrisk.demo import cardio
from pdrisk.errors import InputError
from pdrisk.models import MODELS
from pdrisk.progress import Generation
from pdrisk.search import OPTIMIZERS
from pdrisk.storage.model_file import load_model, save_model
from pdrisk.training.fit import fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.presets import PRESETS, make_recipe
from pdrisk.training.recipe import Recipe, optimizers_for
from tests.made_up import demo_cohort, followed_cohort, linear_cohort, tiny

SEARCHES = list(OPTIMIZERS)
PAIRS = [
    *zip(MODELS, cycle(SEARCHES), strict=False),
    *(("logistic", name) for name in (*SEARCHES, "none")),
    *((name, "poa") for name in MODELS if "poa" in optimizers_for(name)),
]


@pytest.mark.parametrize(("model", "optimizer"), dict.fromkeys(PAIRS))
def test_the_optimizer_tunes_the_model(model, optimizer):
    cohort = followed_cohort(200)[0] if model == "cox" else linear_cohort(80, 2, strength=4)
    events, fixed = [], {"trees": 2} if model == "forest" else {}
    recipe = tiny(model=model, optimizer=optimizer, candidates=12, epochs=1, fixed=fixed)
    with ready_to_train(recipe):
        fitted = fit(cohort, recipe, progress=events.append)
    generations = [event for event in events if isinstance(event, Generation)]
    assert generations[-1].evaluations == (1 if optimizer == "none" else 12)
    assert np.isfinite(generations[-1].best_loss)
    assert fitted.predict(cohort.patients).risk.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("model", "classes"),
    [(name, k) for name in MODELS for k in (2, 3) if name != "cox" and (name, k) != ("points", 3)],
)
def test_train_save_load_predict_and_explain(model, classes, tmp_path):
    demo = cardio.make(400, 8, classes=classes)
    cohort = demo_cohort(demo)
    fitted = fit(cohort, tiny(model=model, optimizer="none", epochs=25))
    save_model(fitted, tmp_path / "model.pdrisk")
    loaded, few = load_model(tmp_path / "model.pdrisk"), demo.table.head(6)
    risk = api.predict(loaded, few)["risk"].to_numpy()
    np.testing.assert_array_equal(risk, fitted.predict(cohort.patients).risk[:6, -1])
    assert np.ptp(risk) > 0.005
    reasons = api.explain(loaded, few)
    np.testing.assert_allclose(
        reasons.reference + reasons.contributions.sum(axis=1), risk, atol=1e-9
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_a_presets_recipe_survives_being_saved(preset):
    recipe = make_recipe(preset)
    assert Recipe.from_json(recipe.model_dump_json().encode(), "recipe") == recipe


@pytest.mark.parametrize(
    "parts",
    [
        {"pca": True, "dependency_map": True, "feature_mask": True, "inputs": "both"},
        {"model": "xgboost", "inputs": "global", "feature_mask": True},
        {"model": "dbn", "optimizer": "poa", "inputs": "both", "loss": "weighted"},
    ],
)
def test_the_papers_parts_mix_freely(parts):
    test = linear_cohort(500, 4, strength=3, seed=1)
    model = fit(linear_cohort(300, 4, strength=3), tiny(epochs=30, **parts))
    assert np.corrcoef(model.predict(test.patients).risk[:, 1], test.outcome)[0, 1] > 0.5


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"model": "forest", "optimizer": "poa"}, "weights of a neural network"),
        ({"model": "magic"}, "no model 'magic'"),
        ({"preset": "magic"}, "no preset 'magic'"),
        ({"fixed": {"colour": 1}}, "no setting 'colour'"),
        ({"fixed": {"width": 2.5}}, "width cannot be 2.5"),
        ({"fixed": {"dropout": 1}}, "dropout cannot be 1"),
        ({"model": "dbn", "scaling": "standard"}, "from 0 to 1"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_meaningless_recipe_is_refused(choices, cause):
    with pytest.raises(InputError, match=cause):
        make_recipe(**choices)
