from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from pdrisk.evaluate.calibration import calibration_intercept, calibration_slope
from pdrisk.evaluate.curves import precision_recall_curve, roc_curve
from pdrisk.evaluate.discrimination import auc
from pdrisk.evaluate.performance import headline_metrics
from pdrisk.evaluate.thresholds import youden_threshold
from pdrisk.evaluate.triage import triage
from tests.evaluate.samples import rows, simulated


@pytest.fixture(params=[12, 2], ids=["distinct", "tied"])
def risks(request):
    sample = simulated(slope=0.7, shift=0.3, censored=True)
    return replace(sample, risk=sample.risk.round(request.param).clip(0.01, 0.99))


def test_threshold_free_metrics(risks):
    found, weighted = headline_metrics(risks), {"sample_weight": risks.weight}
    for value, reference in (
        (found.auc.value, metrics.roc_auc_score),
        (found.brier.value, metrics.brier_score_loss),
        (found.log_loss.value, metrics.log_loss),
        (precision_recall_curve(risks).average_precision, metrics.average_precision_score),
    ):
        assert value == pytest.approx(reference(risks.event, risks.risk, **weighted))
    assert found.mean_risk.value == pytest.approx(risks.risk.mean())
    assert found.observed_risk.value == pytest.approx(np.average(risks.event, weights=risks.weight))


def test_metrics_at_a_threshold(risks):
    result = triage(risks, 0.3)
    given, weighted = (risks.event, risks.risk >= 0.3), {"sample_weight": risks.weight}
    rates = result.rates
    for figure, reference in (
        (rates.accuracy, metrics.accuracy_score(*given, **weighted)),
        (rates.precision, metrics.precision_score(*given, **weighted)),
        (rates.sensitivity, metrics.recall_score(*given, **weighted)),
        (rates.f1, metrics.f1_score(*given, **weighted)),
        (rates.mcc, metrics.matthews_corrcoef(*given, **weighted)),
        (rates.specificity, metrics.recall_score(*given, pos_label=False, **weighted)),
        (rates.npv, metrics.precision_score(*given, pos_label=False, **weighted)),
        (rates.fpr, 1 - rates.specificity.value),
        (rates.fnr, 1 - rates.sensitivity.value),
    ):
        assert figure.value == pytest.approx(reference)
        assert figure.low < figure.value < figure.high
    assert result.counts == pytest.approx(
        metrics.confusion_matrix(*given, **weighted).ravel()[::-1]
    )


def test_slope_and_intercept(risks):
    odds, given = logit(risks.risk), (risks.event, risks.risk, risks.weight)
    fit = LogisticRegression(C=np.inf, tol=1e-10).fit(odds[:, None], risks.event, risks.weight)
    assert calibration_slope(*given) == pytest.approx(fit.coef_.item(), abs=1e-5)
    root = optimize.brentq(lambda shift: risks.weight @ (risks.event - expit(odds + shift)), -5, 5)
    assert calibration_intercept(*given) == pytest.approx(root, abs=1e-6)


def test_the_slope_of_wildly_overconfident_risks_is_found():
    risks = simulated(4000, slope=0.2)
    assert calibration_slope(risks.event, risks.risk, risks.weight) == pytest.approx(0.2, abs=0.03)


def test_youden_reaches_the_best_point_of_the_roc(risks):
    fpr, tpr, _ = metrics.roc_curve(risks.event, risks.risk, sample_weight=risks.weight)
    rates = triage(risks, youden_threshold(risks.event, risks.risk, risks.weight)).rates
    assert rates.sensitivity.value - rates.fpr.value == pytest.approx((tpr - fpr).max())


def test_each_point_of_the_roc_is_what_its_threshold_gives(risks):
    roc = roc_curve(risks)
    for point in range(0, len(roc.threshold), 15):
        rates = triage(risks, roc.threshold[point]).rates
        assert rates.sensitivity.value == pytest.approx(roc.sensitivity[point])
        assert rates.fpr.value == pytest.approx(roc.false_alarm_rate[point])
    assert np.trapezoid(roc.band.y, roc.band.x) == pytest.approx(roc.auc.value, abs=0.003)


def test_the_precision_recall_curve_encloses_the_average_precision():
    curve = precision_recall_curve(simulated(5000))
    assert curve.band.y.mean() == pytest.approx(curve.average_precision, abs=0.01)


@pytest.mark.parametrize("metric", [auc, calibration_slope, calibration_intercept])
def test_stacked_weights_match_repeated_rows(metric):
    risks = simulated(200)
    times = np.random.default_rng(0).poisson(1, (2, 3, 200))
    stacked = metric(risks.event, risks.risk, times.astype(float))
    repeated = risks.take(np.repeat(np.arange(200), times[1, 2]))
    assert stacked.shape == (2, 3)
    assert stacked[1, 2] == pytest.approx(metric(repeated.event, repeated.risk, repeated.weight))


@pytest.mark.parametrize("caught", [0, 1, 13, 20])
def test_a_plain_share_gets_wilsons_interval(caught):
    found = triage(rows(np.ones(20), np.arange(20) < caught), 0.5).rates.sensitivity
    reference = stats.binomtest(caught, 20).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(reference), abs=1e-9)
