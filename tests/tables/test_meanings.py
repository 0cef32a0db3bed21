"""Any value can be given any meaning, in every layout, and the changed cells are listed."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api

SIZE = 200
RNG = np.random.default_rng(0)
PATIENTS = pd.DataFrame(
    {
        "ID": [f"P{row}" for row in range(SIZE)],
        "Start": "2020-01-13",
        "End": pd.Timestamp("2020-01-13") + pd.to_timedelta(RNG.integers(30, 1500, SIZE), "D"),
        "Died": RNG.integers(0, 2, SIZE),
        "Age": RNG.integers(20, 80, SIZE),
    }
)
ROLES = {"outcome": "Died", "event": "1", "patient": "ID", "time": "Start", "follow_up": "End"}
DATED = pd.DataFrame({"ID": PATIENTS["ID"], "Date": "2020-01-13"})
ALBUMIN = RNG.integers(25, 45, SIZE)


def urine(anuric):
    return ["Anuric"] * anuric + [str(100 + 7 * row) for row in range(anuric, SIZE)]


def long_table(anuric):
    tests = {"Urine": urine(anuric), "Albumin": ALBUMIN}
    return pd.concat([DATED.assign(Test=name, Value=values) for name, values in tests.items()])


def read(name, patients, table, same):
    cohort = api.read_cohort(patients, table=table, same=same, horizon="1y", **ROLES)
    changed = [one.count for one in cohort.findings.changed if one.finding.code == "same"]
    return cohort.patients.frame()[name].tolist(), sum(changed)


@pytest.mark.parametrize("anuric", [3, 140])
@pytest.mark.parametrize("layout", ["patients", "wide", "long", "long, by its column of results"])
def test_anuric_is_zero(layout, anuric):
    patients = PATIENTS.assign(Urine=urine(anuric)) if layout == "patients" else PATIENTS
    tables = {"patients": None, "wide": DATED.assign(Urine=urine(anuric))}
    column = "Value" if "results" in layout else "Urine"
    table = tables.get(layout, long_table(anuric))
    values, changed = read("Urine", patients, table, {column: {"anuric": "0"}})
    assert values == [0] * anuric + [100 + 7 * row for row in range(anuric, SIZE)]
    assert changed == anuric


@pytest.mark.parametrize("unit", ["mg/L", ""])
def test_a_word_has_its_meaning_in_a_test_with_two_units(unit):
    albumin = DATED.assign(Test="Albumin", Value=ALBUMIN.astype(object), Unit="g/L")
    albumin.loc[150:, "Value"], albumin.loc[150:, "Unit"] = ALBUMIN[150:] / 10, "g/dL"
    crp = albumin.assign(Test="CRP", Unit=albumin["Unit"].map({"g/L": "mg/L", "g/dL": "mg/dL"}))
    crp.loc[:19, "Value"], crp.loc[:19, "Unit"] = "Undetectable", unit
    values, changed = read(
        "CRP", PATIENTS, pd.concat([albumin, crp]), {"CRP": {"undetectable": "0"}}
    )
    assert values == pytest.approx([0] * 20 + ALBUMIN[20:].tolist())
    assert changed == 20
