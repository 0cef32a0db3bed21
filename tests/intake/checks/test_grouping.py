"""Whose row is it? Each file has a known number of patients."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.errors import InputError
from tests.cohort.made_up import died, names, plain, ward


def visits(patients=200, seed=0, most=6):
    """One to `most` visits each, with a fixed height and kidney volume."""
    table, rng = ward(patients, seed)
    table = table.assign(
        Height=rng.normal(167, 10, patients).round(),
        Volume=rng.lognormal(5, 0.4, patients).round(1),
    )
    table = table.loc[table.index.repeat(rng.integers(1, most + 1, patients))]
    rows = len(table)
    return table.assign(
        Albumin=(table["Albumin"] + rng.normal(0, 2, rows)).round(1),
        CRP=rng.lognormal(2, 1, rows).round(1),
    ), rng


def same_patients(cohort, truth):
    return pd.crosstab(cohort.patients.group, np.asarray(truth)).astype(bool).sum(
        axis=1
    ).max() == 1 and cohort.findings.patients == len(set(truth))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("name", "first", "span"),
    [("Akte", 10**5, 8 * 10**5), ("Q", 1, 200), ("Subject_ID", 500, 900), ("Folder no", 3, 400)],
)
def test_a_number_that_repeats_with_its_patient_groups_the_rows(name, first, span, shuffled):
    table, rng = visits()
    table[name] = (first + rng.permutation(span)[:200])[table.index]
    table = table.sample(frac=1, random_state=0) if shuffled else table
    cohort = died(table)
    assert same_patients(cohort, table.index)
    assert name not in names(cohort)


def test_a_long_number_groups_the_rows_though_nothing_else_is_fixed():
    table, rng = ward(600)
    table["UR"] = rng.integers(10**6, 10**7, 150).repeat(4)
    assert same_patients(died(table), table["UR"])


@pytest.mark.parametrize("seed", range(4))
def test_without_an_identifier_fixed_values_group_the_rows(seed):
    table, rng = visits(seed=seed, most=2 + seed)
    table = table.assign(
        **{f"lab {k}": rng.normal(size=len(table)).round(1) for k in range(4 * seed)}
    )
    table.loc[table.index % 9 == 0, "Height"] = np.nan
    table = table.sample(frac=1, random_state=0) if seed % 2 else table
    cohort = died(table)
    assert pd.Series(cohort.patients.group).groupby(table.index).nunique().max() == 1
    assert cohort.findings.patients >= 197
    assert "Volume" in names(cohort)


def test_cells_merged_over_a_patients_rows_are_filled_down():
    table, _ = visits()
    later = table.index.duplicated()
    merged = table.assign(MRN=[f"A{k:04}" for k in table.index])
    merged.loc[later, ["MRN", "Age", "Volume", "Height"]] = None
    for answers in ({}, {"patient": "mrn"}):
        cohort = died(merged, **answers)
        assert same_patients(cohort, table.index)
        assert cohort.patients.frame()["Age"].tolist() == table["Age"].tolist()


def test_an_identifier_that_is_merely_missing_is_not_filled_down():
    table, rng = ward()
    table["MRN"] = [f"A{k:04}" if k == 0 or rng.random() < 0.5 else None for k in table.index]
    assert died(table).findings.patients == 400


@pytest.mark.parametrize("seed", range(6))
def test_strangers_are_never_joined(seed):
    """However coarse, sparse or redundant their values, and however the file is sorted."""
    rows = (150, 600, 3000)[seed % 3]
    table, rng = ward(rows, seed)
    height, weight = rng.normal(168, 9, rows).round(), rng.normal(72, 12, rows).round()
    tested = rng.random(rows) < 0.2
    for extra in (
        {},
        {"Height": height, "Weight": weight, "BMI": (weight / height**2 * 1e4).round(1)},
        {f"lab {k}": np.where(tested, rng.normal(size=rows).round(2), np.nan) for k in range(12)},
        {f"sign {k}": (table["Died"] + rng.normal(size=rows) > 1) * 1 for k in range(14)},
        {"Age band": table["Age"] // 10, "Platelets": rng.normal(250, 60, rows).round() * 1000},
    ):
        found = died(table.assign(**extra).sort_values("Age")).findings
        assert (found.patients, found.copies, found.set_aside) == (rows, 0, {})


def test_the_outcome_plays_no_part_in_finding_copies():
    table, _ = visits(most=1)
    relabelled = table[:40].assign(Died=1 - table["Died"][:40])
    assert died(pd.concat([table, relabelled])).findings.copies == 40


def test_one_patients_many_visits_are_not_listed_as_levels_with_one_outcome():
    table, rng = ward(40)
    table = table.assign(id=table.index, Bed=rng.permutation(40) % 20).loc[table.index.repeat(30)]
    assert died(table, patient="id").findings.one_outcome_levels == ()


@pytest.mark.parametrize("later_first", [False, True])
def test_a_file_of_forms_is_predicted_from_its_baseline(later_first):
    table, rng = ward(150)
    table = table.assign(
        record=[f"R-{k:03}" for k in table.index], site_code=rng.choice(list("ABC"), 150)
    )
    first = table.drop(columns="Died").assign(form="Baseline")
    later = table[["record", "Died"]].assign(
        form="Year 1", Albumin=20 + 10 * rng.random(150), Admissions=rng.poisson(2, 150)
    )
    cohort = died(pd.concat([later, first] if later_first else [first, later]))
    assert set(names(cohort)) == {"Age", "Sex", "Albumin"}
    assert cohort.patients.frame()["Albumin"].tolist() == table["Albumin"].tolist()
    assert cohort.outcome.tolist() == table["Died"].tolist()
    assert cohort.spec.centre == "site_code"


def test_neither_a_district_nor_a_number_that_repeats_by_chance_is_a_patient():
    table, rng = ward(1000)
    district = rng.integers(25, size=1000)
    east = rng.permutation(25)[district] + rng.random(1000)
    cohort = died(table.assign(Area=district, East=east, num_x=rng.integers(8000, 9700, 1000)))
    assert cohort.findings.patients == 1000
    assert {"Area", "num_x"} <= set(names(cohort))


def test_identifiers_that_a_float_has_run_together_are_refused():
    frame = plain()[0]
    frame["ID"] = (19_500_000_000 + 300 * np.arange(len(frame))).astype(np.float32)
    with pytest.raises(InputError, match="too few digits"):
        api.read_cohort(frame, outcome="y", patient="ID")
