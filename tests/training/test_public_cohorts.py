"""Accuracy on real public cohorts, at small budgets."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.cohorts import PUBLIC, load
from pdrisk import api

pytestmark = pytest.mark.slow

QUICK = {"effort": "quick", "candidates": 16, "jobs": 1}


@pytest.mark.parametrize(
    ("name", "choices", "floor"),
    [
        ("cleveland", {}, 0.88),
        ("cleveland", {"model": "network"}, 0.88),
        ("cleveland", {"preset": "qsao-bp"}, 0.88),
        ("ckd", {"model": "network"}, 0.99),
        ("ckd", {"preset": "optinet"}, 0.99),
        ("debrecen", {"preset": "i-dbn"}, 0.75),
    ],
)
def test_held_out_auc(public_data, name, choices, floor):
    assert api.train(load(name, public_data), **choices, **QUICK).metrics["auc"] >= floor


def test_shuffled_outcomes_cannot_be_predicted(public_data):
    cohort, areas = load("cleveland", public_data), []
    for seed in range(5):
        shuffled = replace(cohort, outcome=np.random.default_rng(seed).permutation(cohort.outcome))
        areas.append(api.train(shuffled, model="network", seed=seed, **QUICK).metrics["auc"])
    assert np.mean(areas) == pytest.approx(0.5, abs=0.05)


def test_copied_rows_earn_a_forest_nothing(public_data):
    copies = load("heart_with_copies", public_data)
    distinct = copies.take(np.unique(copies.patients.group, return_index=True)[1])
    with_copies, without = (
        api.train(one, model="forest", optimizer="none", jobs=1).metrics
        for one in (copies, distinct)
    )
    assert len(distinct) < len(copies) / 3
    assert with_copies["auc"] < without["auc"] + 0.02


@pytest.mark.parametrize(
    ("name", "roles", "aalen_johansen"),
    [
        ("heart_failure", {"follow_up": "time", "horizon": 180}, 0.345707),
        ("hd_brazil", {}, 0.213661),
        ("mgus2", {}, 0.063722),
    ],
)
def test_risks_respect_follow_up(public_data, name, roles, aalen_johansen):
    cohort = api.read_cohort(public_data / f"{name}.csv", **PUBLIC[name], **roles)
    metrics = api.train(
        cohort, model="network", optimizer="none", validation="nested", jobs=1
    ).metrics
    assert metrics["observed_risk"] == pytest.approx(aalen_johansen, abs=1e-6)
    assert metrics["mean_risk"] == pytest.approx(aalen_johansen, rel=0.1)


def test_the_lstm_keeps_up_with_logistic_regression_on_real_visits(public_data):
    run = api.train(
        load("pbcseq", public_data), preset="peritonitis-lstm", optimizer="none", jobs=1
    )
    held_out = run.predictions
    assert len(set(zip(held_out.group, held_out.fold, strict=True))) == 312
    assert run.metrics["auc"] > run.metrics["logistic"]["auc"] - 0.02
