import numpy as np
import pytest
import shap

from pdrisk import api
from pdrisk.explain.shapley import Explainer
from pdrisk.training.fit import fit
from tests.made_up import cohort_of, demo_cohort, linear_cohort, tiny


def exact_values(model, patient, event):
    """shap's exact explainer on which variables are the patient's, and which the reference's."""
    reference, count = model.reference, len(model.schema.variables)

    def risk(masks):
        mixed = np.where(masks[:, None, model.encoder.owner] > 0.5, patient, reference.rows)
        risks = model.risks(mixed.reshape(-1, len(patient))).risk[:, event]
        return risks.reshape(len(masks), -1) @ reference.weight

    return shap.explainers.Exact(risk, np.zeros((1, count)))(
        np.ones((1, count)), silent=True
    ).values[0]


@pytest.mark.parametrize(
    ("model", "error"), [("logistic", 0.02), ("network", 0.04), ("blend", 0.04), ("forest", 0.06)]
)
def test_values_match_shaps_exact_explainer(model, error):
    cohort = demo_cohort(api.demo("pd-cardio", 800, 9))
    fitted = fit(cohort, tiny(model=model, optimizer="none", epochs=30))
    few = cohort.patients.take(np.arange(4))
    exact = np.array([exact_values(fitted, patient, 1) for patient in fitted.ensemble.inputs(few)])
    ours = Explainer(fitted).reasons(few).contributions
    assert np.abs(ours - exact).sum() / np.abs(exact).sum() < error


@pytest.fixture(scope="module")
def three_classes():
    cohort = linear_cohort(600, 5, strength=2, classes=3)
    return cohort.patients.take(np.arange(30)), fit(cohort, tiny(epochs=30))


def test_the_signs_are_the_planted_ones_for_the_chosen_class(three_classes):
    patients, model = three_classes
    for event, sign in ((2, 1), (0, -1)):
        reasons = Explainer(model, event).reasons(patients)
        assert sign * np.corrcoef(reasons.values[:, 0], reasons.contributions[:, 0])[0, 1] > 0.8
        assert sign * np.corrcoef(reasons.values[:, 1], reasons.contributions[:, 1])[0, 1] < -0.8
        assert reasons.importance[2:].max() < reasons.importance[:2].min() / 4


def test_the_walks_themselves_add_up_to_the_risk(three_classes):
    patients, model = three_classes
    raw = Explainer(model).contributions(model.ensemble.inputs(patients))
    np.testing.assert_allclose(
        raw.sum(axis=1) + model.reference_risk(2), model.predict(patients).risk[:, 2], atol=1e-5
    )


@pytest.mark.parametrize("run", ["episode_run", "unit_run"])
def test_they_add_up_for_an_lstm_and_for_hazards_too(run, request):
    run = request.getfixturevalue(run)
    model, patients = run.model, run.cohort.patients
    raw = Explainer(model).contributions(model.ensemble.inputs(patients)[:20])
    np.testing.assert_allclose(
        raw.sum(axis=1) + model.reference_risk(1), model.predict(patients).risk[:20, 1], atol=1e-5
    )


def test_a_patients_values_do_not_depend_on_who_is_beside_them(three_classes):
    patients, model = three_classes
    together = Explainer(model).reasons(patients, jobs=2).contributions[17]
    np.testing.assert_allclose(
        Explainer(model).reasons(patients, np.array([17])).contributions[0], together, atol=1e-6
    )


def test_the_reference_is_near_the_average_and_copies_nobody(binary_run):
    model, patients = binary_run.model, binary_run.cohort.patients
    assert model.reference_risk(1) == pytest.approx(
        model.predict(patients).risk[:, 1].mean(), abs=0.005
    )
    distances = np.linalg.norm(
        model.ensemble.inputs(patients)[:, None] - model.reference.rows, axis=2
    )
    assert distances.min() > 0.2


def test_an_lstms_history_is_one_more_bar(episode_run):
    reasons = Explainer(episode_run.model).reasons(episode_run.cohort.patients, np.arange(20))
    assert reasons.names[-1] == "Earlier episodes"
    assert reasons.importance[-1] > 0
    np.testing.assert_array_equal(
        reasons.risk, episode_run.model.predict(episode_run.cohort.patients).risk[:20, 1]
    )


def test_one_variable_gets_the_whole_difference():
    values = np.random.default_rng(0).normal(size=(200, 1))
    cohort = cohort_of(values, values[:, 0] + np.random.default_rng(1).normal(size=200) > 0)
    explanation = Explainer(fit(cohort, tiny())).reasons(cohort.patients).to_shap()
    assert isinstance(explanation, shap.Explanation)
    assert explanation.feature_names == ["x0"]
    assert np.corrcoef(explanation.values[:, 0], values[:, 0])[0, 1] > 0.9
