"""Ratios where a patient has several rows."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.explain.ratios import ratios
from pdrisk.wording.methods import ratio_methods
from pdrisk.wording.publishing import ratio_labels
from tests.made_up import cohort_of, linear_cohort


def passing_effect(patients=600, grain=1):
    """A marker is drawn afresh every 90 days, and multiplies the hazard by 4 while it lasts."""
    rng, people, results = np.random.default_rng(0), [], []
    for patient in range(patients):
        age, lost = round(rng.normal(60, 12)), 90 * int(rng.integers(3, 16))
        for day in range(0, lost, 90):
            marker = int(rng.random() < 0.25)
            results.append((patient, day, marker))
            rate = 4**marker * np.exp(0.03 * (age - 60)) / 2500
            if (wait := grain * np.ceil(rng.exponential(1 / rate) / grain)) <= 90:
                break
        people.append((patient, age, day + min(wait, 90), int(wait <= 90)))
    return (
        pd.DataFrame(people, columns=["id", "Age", "days", "died"]),
        pd.DataFrame(results, columns=["id", "day", "Marker"]),
    )


# lifelines 0.30.3, CoxTimeVaryingFitter, on a row for each result: Marker alone, then both
# adjusted, with Age for ten years. It needs an older pandas, so its answers are kept here.
LIFELINES = {1: (4.07588, 4.16900, 1.43213), 30: (4.07616, 4.16522, 1.43107)}
ROLES = {"patient": "id", "outcome": "died", "follow_up": "days"}


def check_against_lifelines(cohort, grain):
    table = ratios(cohort).table.set_index("variable")
    found = table.loc["Marker", "alone_ratio"], *table.loc[["Marker", "Age"], "ratio"]
    assert found == pytest.approx(LIFELINES[grain], rel=1e-4)


@pytest.mark.parametrize(("horizon", "grain"), [("1y", 1), ("2y", 1), ("1y", 30)])
def test_hazard_ratios_are_a_time_varying_cox_models_at_any_horizon(horizon, grain):
    people, results = passing_effect(grain=grain)
    cohort = api.read_cohort(
        people,
        table={"Labs": results},
        every="90d",
        horizon=horizon,
        exclude=["Marker, 12-month change"],
        **ROLES,
    )
    check_against_lifelines(cohort, grain)
    said = ratio_methods(ratios(cohort)).text
    assert "held until the patient's next" in said
    assert "“Marker, 12-month average” was left out, as repeating the latest result" in said
    assert "“Months since the start” was left out, as the time scale itself" in said


def test_so_are_those_of_a_table_of_visits():
    people, results = passing_effect()
    cohort = api.read_cohort(
        results.merge(people).rename(columns={"day": "visit day"}),
        time="visit day",
        horizon="1y",
        exclude=["Visits so far", "Visits in the last 6 months"],
        **ROLES,
    )
    check_against_lifelines(cohort, 1)


def test_repeating_each_patients_row_does_not_narrow_an_imputed_interval():
    rng, patients = np.random.default_rng(0), 1500
    other = rng.normal(size=patients)
    baseline = 0.5 * other + rng.normal(size=patients)
    outcome = (0.7 * baseline + 0.4 * other + rng.logistic(size=patients) > 0).astype(int)
    values = np.column_stack([np.where(rng.random(patients) < 0.5, np.nan, baseline), other])
    once = ratios(cohort_of(values, outcome)).table
    rows = np.repeat(np.arange(patients), 8)
    repeated = ratios(cohort_of(values[rows], outcome[rows], rows)).table
    widths = [np.log(one["high"] / one["low"])[0] for one in (once, repeated)]
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_with_too_many_terms_each_is_adjusted_for_age_and_sex():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(50, 10, (120, 30)).round(1)).add_prefix("Marker ")
    frame = frame.rename(columns={"Marker 0": "Dosage", "Marker 1": "Age"})
    frame["Sex"] = rng.choice(["F", "M"], 120)
    frame["Died"] = (frame["Age"] + frame["Dosage"] + rng.normal(0, 20, 120) > 110).astype(int)
    found = ratios(api.read_cohort(frame, outcome="Died"))
    design = sm.add_constant(frame[["Dosage", "Age"]].assign(male=1 * (frame["Sex"] == "M")))
    expected = np.exp(sm.Logit(frame["Died"], design).fit(disp=False).params["Dosage"] * 10)
    assert found.table["ratio"].notna().all()
    assert found.table["ratio"][0] == pytest.approx(expected)
    assert "each was adjusted for “Age” and “Sex”" in ratio_methods(found).text
    assert ratio_labels(found)[:2] == ["Dosage, per 10", "Age, per 10 years"]


def test_without_age_or_sex_it_says_that_it_took_the_strongest():
    found = ratios(linear_cohort(150, 40, strength=1.5))
    assert set(found.adjusted_for) == {"x0", "x1"}
    assert "strongest associations alone" in ratio_methods(found).text
