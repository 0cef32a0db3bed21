import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import SplineTransformer, scale

from pdrisk.demo.cardio import make, measures


@pytest.fixture(scope="module")
def demo():
    return make(30_000)


def events(demo):
    return (demo.table[demo.spec.outcome] == "yes").to_numpy()


def numbers(demo, names):
    values = pd.get_dummies(demo.table[list(names)], drop_first=True, dtype=float)
    return values.fillna(values.median())


@pytest.mark.parametrize(
    ("asked", "patients", "variables"),
    [((), 2_500, 40), ((100, 5), 100, 5), ((7_539, 139), 7_539, 139), ((50, 2_000), 50, 2_000)],
)
def test_sizes(asked, patients, variables):
    table = make(*asked).table
    assert table.shape == (patients, variables + 4)
    assert not table.columns[: 2 + 139].str.startswith("Metabolite").any()


def test_more_variables_describe_the_same_patients():
    few, many = make(200, 12), make(200, 150)
    pd.testing.assert_frame_equal(few.table, many.table[few.table.columns])
    assert np.array_equal(few.true_risk, many.true_risk)


def test_the_population_is_that_of_a_pd_registry(demo):
    table = demo.table
    assert 0.25 < events(demo).mean() < 0.30
    assert table["Centre"].nunique() == 27
    assert table["Age (years)"].agg(["mean", "std"]).tolist() == pytest.approx([49.9, 15], abs=0.5)
    assert table["Age (years)"].min() == 18
    assert (table["Sex"] == "male").mean() == pytest.approx(0.558, abs=0.01)
    assert 0.02 < table.isna().to_numpy().mean() < 0.06
    bmi = table["Weight (kg)"] / (table["Height (cm)"] / 100) ** 2
    assert (bmi - table["BMI (kg/m2)"]).abs().max() < 0.05


def test_the_true_risk_is_calibrated_and_realistically_strong(demo):
    fifths = pd.Series(events(demo) - demo.true_risk).groupby(pd.qcut(demo.true_risk, 5))
    assert fifths.mean().abs().max() < 0.02
    assert 0.80 < roc_auc_score(events(demo), demo.true_risk) < 0.85


def test_curves_fitted_on_one_seed_nearly_reach_the_truth_on_another_and_lines_do_not(demo):
    training = make(10_000, seed=1)
    lines = [scale(numbers(cohort, demo.drivers)) for cohort in (training, demo)]
    splines = SplineTransformer(degree=2).fit(lines[0])
    curves = [splines.transform(values) for values in lines]

    def shortfall(seen, unseen):
        score = LogisticRegression().fit(seen, events(training)).decision_function(unseen)
        return roc_auc_score(events(demo), demo.true_risk) - roc_auc_score(events(demo), score)

    assert shortfall(*curves) < 0.015
    assert shortfall(*lines) > 0.04


def test_only_planted_groups_go_together():
    demo = make(5_000, 150)
    strength = demo.table.select_dtypes("number").rank().corr().abs()
    for name in {one.group for one in measures(150)} - {""}:
        group = [one.name for one in measures(150) if one.group == name]
        members = strength.columns.intersection(group)
        if len(members) > 1:
            within = strength.loc[members, members].to_numpy() - np.eye(len(members))
            assert within.max(axis=1).min() > 0.5, group
        assert (strength.loc[members].drop(columns=members) < 0.25).all(axis=None), group


def test_three_classes_divide_those_without_the_event():
    two, three = make(), make(classes=3)
    severity = three.table[three.spec.outcome]
    assert set(severity) == {"low", "medium", "high"}
    assert np.array_equal(severity == "high", events(two))
    risk = pd.Series(three.true_risk).groupby(severity).mean()
    assert risk["low"] < risk["medium"] < risk["high"]
