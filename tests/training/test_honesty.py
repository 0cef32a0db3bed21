"""The rules that keep held-out figures honest, and risks calibrated."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from pdrisk import api
from pdrisk.cohort.cohort import Target
from pdrisk.errors import InputError
from pdrisk.evaluate.calibration import calibration_slope
from pdrisk.evaluate.discrimination import auc
from pdrisk.models.objectives import Classes
from pdrisk.training import validation
from pdrisk.training.calibrator import Calibrator
from pdrisk.training.fit import fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.presets import make_recipe
from pdrisk.wording.verdict import cautions
from tests.made_up import cohort_of, demo_cohort, linear_cohort, tiny

pytestmark = pytest.mark.slow


def held_out_auc(cohort, recipe):
    risks = validation.validate(cohort, recipe).predictions.of(1)
    return auc(risks.event, risks.risk, risks.weight)


def test_held_out_rows_teach_nothing(monkeypatch):
    cohort = linear_cohort(200, 5)
    recipe = tiny(
        model="blend", loss="weighted", inputs="both", dependency_map=True, feature_mask=True
    )
    split = validation.outer_splits(cohort, recipe)[0]
    monkeypatch.setattr(validation, "outer_splits", lambda *_: [split])
    outcome, values = cohort.outcome.copy(), cohort.patients.values.copy()
    outcome[split.held_out] = 1 - outcome[split.held_out]
    values[split.held_out[10:]] *= 50
    changed = replace(cohort, outcome=outcome, patients=replace(cohort.patients, values=values))
    before, after = validation.validate(cohort, recipe), validation.validate(changed, recipe)
    np.testing.assert_array_equal(before.predictions.risk[:10], after.predictions.risk[:10])
    np.testing.assert_array_equal(before.model.cut_offs.youden, after.model.cut_offs.youden)


@pytest.mark.parametrize("model", ["lstm", "points", "blend"])
def test_held_out_follow_up_and_episodes_teach_nothing(monkeypatch, model):
    cohort, recipe = (
        demo_cohort(api.demo("pd-peritonitis", 200)),
        tiny(model=model, optimizer="none", epochs=2),
    )
    split = validation.outer_splits(cohort, recipe)[0]
    monkeypatch.setattr(validation, "outer_splits", lambda *_: [split])
    theirs, follow_up = np.isin(np.arange(len(cohort)), split.held_out), cohort.follow_up
    follow_up = replace(
        follow_up,
        duration=np.where(theirs, follow_up.duration / 9, follow_up.duration),
        event=follow_up.event ^ (theirs & ~follow_up.competing),
    )
    changed = replace(cohort, follow_up=follow_up, outcome=follow_up.outcome)
    before, after = (validation.validate(one, recipe) for one in (cohort, changed))
    np.testing.assert_array_equal(before.predictions.risk, after.predictions.risk)
    np.testing.assert_array_equal(before.model.cut_offs.youden, after.model.cut_offs.youden)


@pytest.mark.parametrize("model", ["blend", "forest"])
@pytest.mark.parametrize("scheme", ["nested", "holdout"])
def test_the_number_of_jobs_changes_nothing(model, scheme):
    cohort = linear_cohort(150, 300 if scheme == "holdout" else 4)
    recipe = tiny(model=model, validation=scheme, epochs=4, candidates=8 if model == "blend" else 1)
    one, three = (validation.validate(cohort, recipe, jobs).predictions.risk for jobs in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("preset", ["pro-pd", "i-dbn"])
def test_selection_finds_nothing_in_noise(preset):
    recipe = make_recipe(preset, effort="quick", candidates=8, epochs=10)
    # Three standard errors of an AUC on 300 rows.
    assert held_out_auc(linear_cohort(300, 200, strength=0), recipe) == pytest.approx(0.5, abs=0.1)


def test_noise_gives_a_flat_positive_slope_and_says_so():
    models = [
        fit(linear_cohort(200, 10, strength=0, seed=seed), tiny(seed=seed)) for seed in range(8)
    ]
    assert all(model.calibrator.slope > 0 for model in models)
    flat = [model for model in models if not model.has_signal]
    assert len(flat) >= 7
    assert all("no usable signal" in cautions(model)[0] for model in flat)
    assert (
        max(model.predict(linear_cohort(500, 10).patients).risk[:, 1].std() for model in flat)
        < 0.06
    )


def test_separable_data_gives_risks_short_of_certainty():
    values = np.linspace(-1, 1, 60)[:, None]
    cohort = cohort_of(values + np.sign(values), values[:, 0] > 0)
    risk = fit(cohort, tiny(model="logistic")).predict(cohort.patients).risk[:, 1]
    assert ((risk > 0.5) == cohort.outcome).all()
    assert 0.001 < risk.min() < 0.1


def test_the_calibrator_recovers_a_known_distortion():
    rng = np.random.default_rng(0)
    truth = rng.normal(-1, 1.5, (20_000, 1))
    outcome = (truth[:, 0] + rng.logistic(size=len(truth)) > 0).astype(int)
    fitted = Calibrator.fit(
        Classes(count=2),
        2 * truth + 3,
        Target(outcome),
        np.ones(len(truth)),
        np.ones(1),
        np.ones(1),
    )
    assert (fitted.slope[0], fitted.intercept[0]) == pytest.approx((0.5, -1.5), abs=0.06)


def test_a_weighted_loss_inflates_the_score_but_not_the_risk():
    cohort = demo_cohort(api.demo("pd-cardio", 6000, 12))
    model = fit(cohort.take(np.arange(1500)), tiny(loss="weighted"))
    risks, observed = (
        model.predict(cohort.patients.take(np.arange(1500, 6000))),
        cohort.outcome[:1500].mean(),
    )
    assert risks.score[:, 1].mean() > observed + 0.1
    assert risks.risk[:, 1].mean() == pytest.approx(observed, abs=0.02)


def test_selected_and_bagged_models_stay_calibrated_on_new_patients():
    """benchmarks/presets.py runs this at the full budget, over ten seeds."""
    cohort = demo_cohort(api.demo("pd-cardio", 5500, 60))
    test, slopes = cohort.take(np.arange(1500, 5500)), []
    for seed in range(5):
        recipe = make_recipe("pro-pd", effort="quick", candidates=16, seed=seed)
        with ready_to_train(recipe):
            model = fit(cohort.take(np.arange(300) + 300 * seed), recipe)
        slopes.append(
            calibration_slope(
                test.outcome == 1, model.predict(test.patients).risk[:, 1], test.weight
            )
        )
    assert 0.7 < np.median(slopes) < 1.4  # one fit's slope has a standard deviation near 0.27


def test_deletion_trains_on_complete_rows_but_scores_everyone():
    cohort = linear_cohort(200, 3)
    cohort.patients.values[:80, 2] = np.nan
    cohort.patients.values[:80, 0] += 100
    model = fit(cohort, tiny(model="logistic", missing="delete"))
    assert abs(model.encoder.fill[0]) < 0.4
    assert np.isfinite(model.predict(cohort.patients).risk).all()
    with pytest.raises(InputError, match="Impute"):
        fit(cohort.take(np.arange(85)), tiny(missing="delete"))


def test_a_searched_mask_finds_no_signal_in_noise():
    """With one search for the whole bag, three of these eight found one."""
    recipe = tiny(model="bayes", optimizer="pso", feature_mask=True, candidates=96)
    models = [fit(linear_cohort(120, 60, strength=0, seed=seed), recipe) for seed in range(8)]
    assert sum(model.has_signal for model in models) <= 1


def test_a_fit_in_a_helper_process_is_the_same_fit(monkeypatch):
    cohort, recipe, helped = linear_cohort(150, 5), tiny(validation="nested"), threading.Event()

    def wait_for_the_helper(event):
        if threading.current_thread() is not threading.main_thread() and event.fit:
            helped.set()
        elif threading.current_thread() is threading.main_thread() and event.kind == "epoch":
            assert helped.wait(120)

    alone = validation.validate(cohort, recipe, 1).predictions.risk
    monkeypatch.setattr(validation, "WORTH_A_PROCESS", 0)
    shared = validation.validate(cohort, recipe, 2, wait_for_the_helper).predictions.risk
    np.testing.assert_array_equal(alone, shared)
