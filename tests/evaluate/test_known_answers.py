"""Figures from R's pROC and from dcurves, for a public logistic model of diabetes."""

import numpy as np
import pandas as pd
import pytest

from pdrisk.evaluate.curves import decision_curve
from pdrisk.evaluate.difference import paired_difference
from pdrisk.evaluate.performance import headline_metrics
from pdrisk.evaluate.sample_size import patients_needed, r_squared_from_auc, riley_criteria
from pdrisk.evaluate.thresholds import youden_threshold
from pdrisk.evaluate.triage import triage
from tests.evaluate.samples import rows


@pytest.fixture
def table(public_data):
    return pd.read_csv(public_data / "pima_predictions.csv")


@pytest.fixture
def pima(table):
    return rows(table["outcome"], table["risk"])


def test_headline_figures(pima):
    found = headline_metrics(pima)
    figures = found.auc, found.calibration_slope, found.calibration_intercept
    figures += found.observed_expected, found.brier
    expected = [0.865882, 0.953382, -0.064608, 0.973453, 0.139311]
    assert [figure.value for figure in figures] == pytest.approx(expected, abs=1e-6)
    assert (found.auc.low, found.auc.high) == pytest.approx((0.826355, 0.905409), abs=0.01)


def test_net_benefit(pima):
    curve = decision_curve(pima, np.array([0.1, 0.2, 0.3]))
    assert curve.model.y == pytest.approx([0.279786, 0.241717, 0.192341], abs=1e-6)


def test_youden(pima):
    rates = triage(pima, youden_threshold(pima.event, pima.risk, pima.weight)).rates
    found = rates.sensitivity.value, rates.specificity.value
    assert found == pytest.approx((0.889908, 0.695067), abs=1e-6)


def test_paired_delong(table, pima):
    difference = paired_difference(pima, rows(pima.event, table["glucose"] / 1000))
    assert difference.p_value == pytest.approx(0.000757, abs=1e-6)
    assert difference.auc.excludes(0)


def test_rileys_sample_size():
    assert riley_criteria(24, 0.174, 0.288) == (623, 662, 221)
    assert r_squared_from_auc(0.75, 0.2) == pytest.approx(0.1255, rel=0.01)
    assert patients_needed(20, 0.2, 0.75) == pytest.approx(1332, rel=0.01)
