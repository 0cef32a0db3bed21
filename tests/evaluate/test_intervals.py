from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from pdrisk.evaluate.bootstrap import MOST_UNITS
from pdrisk.evaluate.calibration import calibration_curve, calibration_slope
from pdrisk.evaluate.curves import roc_curve
from pdrisk.evaluate.difference import paired_difference
from pdrisk.evaluate.discrimination import auc, auc_estimate
from pdrisk.evaluate.performance import headline_metrics
from pdrisk.evaluate.triage import triage
from tests.evaluate.samples import DEGENERATE, rows, simulated


def width(estimate):
    return estimate.high - estimate.low


def noisier(risks):
    noise = np.random.default_rng(1).normal(0, 0.7, len(risks.risk))
    return replace(risks, risk=expit(logit(risks.risk) + noise))


@pytest.mark.parametrize("count", [500, 2 * MOST_UNITS])
def test_intervals_match_a_plain_bootstrap_of_the_real_rows(count):
    risks = simulated(count, censored=True)
    times = np.random.default_rng(1).multinomial(count, np.full(count, 1 / count), 600)
    found = headline_metrics(risks)
    for figure, metric in ((found.auc, auc), (found.calibration_slope, calibration_slope)):
        ends = np.quantile(metric(risks.event, risks.risk, times * risks.weight), [0.025, 0.975])
        assert (figure.low, figure.high) == pytest.approx(ends, abs=0.12 * width(figure))


def test_repeating_a_patients_rows_adds_no_certainty():
    once, copies = simulated(300), np.repeat(np.arange(300), 4)

    def widths(risks, other):
        found = headline_metrics(risks)
        figures = found.auc, found.calibration_slope, found.observed_risk
        figures += triage(risks, 0.3).rates.sensitivity, paired_difference(risks, other).auc
        return [width(figure) for figure in figures]

    repeated = widths(once.take(copies), noisier(once).take(copies))
    assert repeated == pytest.approx(widths(once, noisier(once)), rel=0.03)


def test_a_perfect_small_sample_is_not_called_certain():
    risks = DEGENERATE["certain"]
    found, rates = headline_metrics(risks), triage(risks, 0.5).rates
    assert all(
        f.value == 1 and f.low < 0.93 for f in (found.auc, rates.sensitivity, rates.mcc, rates.f1)
    )
    assert found.brier.high > 0.05
    assert np.isnan(found.calibration_slope.value)
    assert (roc_curve(risks).band.low < 0.9).all()


def test_one_well_ranked_event_proves_nothing():
    assert auc_estimate(DEGENERATE["one event"]).low < 0.5


def test_two_perfect_models_tie_without_being_known_to_be_equal():
    separable = DEGENERATE["separable"]
    difference = paired_difference(separable, replace(separable, risk=separable.risk**2))
    assert not difference.auc.excludes(0)
    assert width(difference.auc) > 0.1


def test_a_model_ties_exactly_with_itself():
    difference = paired_difference(simulated(), simulated())
    assert (difference.auc.low, difference.auc.high, difference.p_value) == (0, 0, 1)


def test_a_paired_test_refuses_different_rows():
    with pytest.raises(ValueError, match="same rows"):
        paired_difference(simulated(seed=0), simulated(seed=1))


def test_the_smooth_curve_follows_a_known_miscalibration():
    curve = calibration_curve(simulated(20_000, slope=0.6, shift=0.5))

    def truth(risk):
        return expit(0.6 * (logit(risk) + 0.5) - 1)

    assert curve.smooth.y == pytest.approx(truth(curve.smooth.x), abs=0.04)
    for part in curve.bins:
        assert part.observed.value == pytest.approx(truth(part.mean_risk), abs=0.04)


def test_bins_keep_ties_together_and_never_show_a_few_patients():
    risk = np.repeat([0.01, 0.1, 0.6, 0.99], [2, 280, 16, 2])
    bins = calibration_curve(rows(np.arange(300) % 3 == 0, risk)).bins
    assert [part.rows for part in bins] == [282, 18]


def test_the_slopes_interval_holds_the_truth_in_small_cohorts():
    slopes = [headline_metrics(simulated(60, seed)).calibration_slope for seed in range(60)]
    assert sum(slope.excludes(1) for slope in slopes) <= 5
