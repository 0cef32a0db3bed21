"""Risk over time, against simulated truths and against other libraries."""

from dataclasses import replace

import numpy as np
import pytest
from sksurv.metrics import brier_score, concordance_index_ipcw, cumulative_dynamic_auc
from sksurv.nonparametric import cumulative_incidence_competing_risks
from sksurv.util import Surv
from statsmodels.duration.hazard_regression import PHReg

from pdrisk import api
from pdrisk.cohort.survival import cox_loss
from pdrisk.evaluate.over_time import concordance, over_time
from pdrisk.evaluate.predictions import EventRisks, RiskCurves
from pdrisk.support.ridge import fit_ridge
from pdrisk.training.fit import fit
from pdrisk.training.libraries import ready_to_train
from tests.made_up import followed_cohort, tiny

TIMES = np.array([0.5, 1, 2, 3])


def trained(cohort, model):
    recipe = tiny(model=model, optimizer="none", epochs=30)
    with ready_to_train(recipe):
        return fit(cohort, recipe)


def error(model, **scenario):
    """The mean gap from new patients' true risks, at each time."""
    new, true_risk = followed_cohort(1000, seed=1, **scenario)
    curves = model.curves(new.patients, TIMES)[..., 0]
    return np.abs(curves - np.column_stack(list(map(true_risk, TIMES)))).mean(axis=0)


@pytest.mark.parametrize(
    ("model", "within"),
    [("cox", 0.02), ("blend", 0.03), ("network", 0.03), ("xgboost", 0.05), ("forest", 0.08)],
)
def test_known_curves_are_recovered_and_never_fall_or_sum_past_one(model, within):
    cohort, _ = followed_cohort(3000)
    fitted = trained(cohort, model)
    assert error(fitted).max() < within
    extreme = replace(cohort.patients, values=cohort.patients.values * 30)
    for patients in (cohort.patients, extreme):
        curves = fitted.curves(patients, np.linspace(0, fitted.end, 30))
        assert np.diff(curves, axis=1).min() >= -1e-9
        assert curves.min() >= 0 and curves.sum(axis=2).max() <= 1


def test_an_effect_that_fades_is_followed_where_cox_cannot():
    cohort, _ = followed_cohort(4000, fading=True)
    blend, cox = (error(trained(cohort, model), fading=True) for model in ("blend", "cox"))
    assert blend.max() < 0.04
    assert blend[:2].mean() < 0.7 * cox[:2].mean()


def test_leaving_that_depends_on_age_neither_removes_it_nor_bends_the_risks():
    cohort, true_risk = followed_cohort(5000, young_leave=True, horizons=(3,))
    assert "Age" not in cohort.findings.set_aside
    assert error(trained(cohort, "blend")).max() < 0.03
    plain = np.average(cohort.outcome, weights=replace(cohort.follow_up, leaving=None).weights())
    truth = true_risk(3).mean()
    assert abs(cohort.class_shares[1] - truth) < 0.7 * (plain - truth)


def test_cox_coefficients_are_statsmodels_own():
    cohort, _ = followed_cohort(600)
    time, event = cohort.follow_up.duration.round(1), cohort.follow_up.event
    ours = fit_ridge(cohort.patients.values, cox_loss(time, event), 1, 0.0)[0][:, 0]
    assert ours == pytest.approx(PHReg(time, cohort.patients.values, event).fit().params, abs=1e-3)


def test_incidence_is_aalen_johansens():
    follow_up = followed_cohort(400)[0].follow_up
    follow_up = replace(follow_up, duration=np.ceil(follow_up.duration * 4) / 4)  # with ties
    times, expected = cumulative_incidence_competing_risks(follow_up.cause, follow_up.duration)
    for cause, ended in ((1, follow_up.event), (2, follow_up.competing)):
        assert follow_up.incidence(ended, times) == pytest.approx(expected[cause], abs=1e-9)


def test_concordance_auc_and_brier_are_scikit_survivals_without_competing_events():
    cohort, true_risk = followed_cohort(800)
    follow_up = replace(cohort.follow_up, competing=np.zeros(800, bool))
    risk, rows = true_risk(2), np.arange(800)
    risks = EventRisks(follow_up.outcome == 1, risk, risk, follow_up.weights(), rows, 0 * rows)
    theirs, curves = (
        Surv.from_arrays(follow_up.event, follow_up.duration),
        np.column_stack(list(map(true_risk, TIMES))),
    )
    assert concordance(follow_up, risks).value == pytest.approx(
        concordance_index_ipcw(theirs, theirs, risk, tau=2)[0], abs=1e-6
    )
    ours = over_time(follow_up, RiskCurves(TIMES, curves), risks)
    assert ours.auc.y == pytest.approx(
        cumulative_dynamic_auc(theirs, theirs, curves, TIMES)[0], abs=1e-6
    )
    assert ours.brier == pytest.approx(brier_score(theirs, theirs, 1 - curves, TIMES)[1], abs=1e-4)


def test_a_patient_with_a_competing_event_stays_in_the_concordance():
    follow_up = replace(
        followed_cohort(400)[0].follow_up.take(np.arange(3)),
        duration=np.array([0.5, 1, 3]),
        event=np.array([False, True, False]),
        competing=np.array([True, False, False]),
    )
    risk, rows = np.array([0.9, 0.5, 0.1]), np.arange(3)
    assert (
        concordance(
            follow_up, EventRisks(follow_up.event, risk, risk, np.ones(3), rows, rows)
        ).value
        == 0.5
    )


def test_the_risk_from_now_is_the_rest_of_the_curve_among_those_still_free():
    cohort, _ = followed_cohort(600, horizons=(1,))
    model, few = trained(cohort, "network"), cohort.patients.take(np.arange(5))
    then, later = model.curves(few, np.array([1.5, 2.5])).swapaxes(0, 1)
    expected = (later[:, 0] - then[:, 0]) / (1 - then.sum(axis=1))
    assert model.risk_from_now(few, np.full(5, 1.5)) == pytest.approx(expected, abs=1e-3)
    assert model.having_waited(1.5).predict(few).risk[:, 1] == pytest.approx(expected, abs=1e-3)


def test_one_run_gives_every_horizon_and_shap_adds_up_at_each():
    cohort, _ = followed_cohort(400)
    run = api.train(cohort, recipe=tiny(optimizer="none", validation="holdout"), jobs=1)
    assert list(run.metrics["horizons"]) == ["2", "1", "3"]
    assert run.metrics["auc"] == run.metrics["horizons"]["2"]["auc"] != run.at(1).metrics["auc"]
    assert {"c_index", "auc"} <= run.metrics["cox"].keys()
    few = cohort.patients.frame()[:4]
    risks, reasons = api.predict(run, few), api.explain(run, few, horizon=3)
    assert (risks["risk_at_1"] < risks["risk"]).all() and (risks["risk"] < risks["risk_at_3"]).all()
    assert reasons.reference + reasons.contributions.sum(axis=1) == pytest.approx(
        risks["risk_at_3"]
    )
