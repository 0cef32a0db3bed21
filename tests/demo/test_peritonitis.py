import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from pdrisk.cohort.survival import FollowUp
from pdrisk.demo.peritonitis import WHITE_CELLS, make


def days(dates):
    return (pd.to_datetime(dates, format="%Y-%m-%d") - pd.Timestamp(0)).dt.days


@pytest.fixture(scope="module")
def demo():
    return make(40_000)


@pytest.fixture(scope="module")
def rows(demo):
    """Episodes with their outcomes and histories, worked out from the two tables alone."""
    rows = demo.episodes.merge(demo.table, on=["Patient ID", "synthetic"])
    rows["day"] = days(rows["Episode date"])
    rows["left"] = days(rows["End of follow-up"]) - rows["day"]
    rows["severity"] = np.log(rows[WHITE_CELLS])
    rows["harsh"] = rows["Organism"].isin(["Fungal", "Pseudomonas"])
    transfer, competing = rows["Status"] == "transfer", rows["Status"].isin(demo.spec.competing)
    follow_up = FollowUp(rows["left"].to_numpy(), transfer.to_numpy(), competing.to_numpy(), 183)
    patient = rows.groupby("Patient ID")
    return rows.assign(
        risk=demo.true_risk,
        event=transfer & (rows["left"] <= 183),
        weight=follow_up.weights(),
        earlier=patient.cumcount(),
        gap=patient["day"].diff(),
        same=rows["Organism"] == patient["Organism"].shift(),
        rise=patient["severity"].diff(),
        scarred=patient["harsh"].cumsum() > rows["harsh"],
    )


def observed(rows):
    return np.average(rows["event"], weights=rows["weight"])


def auc(rows, score):
    return roc_auc_score(rows["event"], score, sample_weight=rows["weight"])


def test_episodes_fall_inside_follow_up_in_order(demo, rows):
    assert (rows["day"] > days(rows["PD start date"])).all()
    assert rows["left"].min() > 0
    assert rows["gap"].min() > 0
    assert rows["Patient ID"].nunique() == len(demo.table)
    assert rows["earlier"].max() == 19


def test_rates_are_those_of_a_registry(demo, rows):
    years = (days(demo.table["End of follow-up"]) - days(demo.table["PD start date"])) / 365.25
    assert 0.26 < len(rows) / years.sum() < 0.40
    assert 0.18 < observed(rows) < 0.22
    assert 0.02 < (rows["Organism"] == "Fungal").mean() < 0.05
    assert set(demo.table["Status"]) == {"transfer", "death", "transplant", "still on PD"}


def test_the_true_risk_is_calibrated_and_realistically_strong(rows):
    assert observed(rows) == pytest.approx(rows["risk"].mean(), abs=0.005)
    for split in (pd.qcut(rows["risk"], 5), rows["earlier"].clip(upper=3), "scarred"):
        for _, part in rows.groupby(split):
            assert observed(part) == pytest.approx(part["risk"].mean(), abs=0.02)
    assert 0.80 < auc(rows, rows["risk"]) < 0.85


def test_nothing_foretells_censoring(rows):
    censored, exposure = rows["weight"] == 0, rows["left"].clip(upper=183)
    for half in (rows["risk"] > 0.2, rows["earlier"] > 0, rows["Age at PD start (years)"] > 62):
        rates = censored.groupby(half).sum() / exposure.groupby(half).sum()
        assert rates[True] == pytest.approx(rates[False], rel=0.1)


@pytest.mark.parametrize("past", ["same and gap <= 60", "scarred", "rise > 0.5"])
def test_the_past_matters_among_like_episodes(rows, past):
    alike = rows.query("earlier > 0 and not harsh and 6.9 < severity < 7.7")
    marked = alike.eval(past)
    assert observed(alike[marked]) > observed(alike[~marked]) + 0.08


def test_simple_history_columns_fall_short_of_the_truth(demo, rows):
    columns = [*demo.drivers, "severity", "earlier", "gap", "same"]
    values = scale(pd.get_dummies(rows[columns], dtype=float).fillna(0))
    model = LogisticRegression().fit(values, rows["event"], rows["weight"])
    assert auc(rows, model.decision_function(values)) < auc(rows, rows["risk"]) - 0.03
