"""New patients' values in the model's terms. Every refusal has an answer."""

import numpy as np
import pytest

from pdrisk import api
from pdrisk.findings import OpenQuestions
from tests.cohort.made_up import died, ward


@pytest.fixture(scope="module")
def table():
    table, rng = ward()
    return table.rename(columns={"Albumin": "Albumin (g/L)"}).assign(
        Diabetes=rng.integers(0, 2, 400),
        Smoker=rng.choice(["no", "yes"], 400),
        Modality=rng.choice(["APD", "CAPD", "Assisted"], 400),
        Hb=rng.normal(8, 1, 400).round(1),
        EF=rng.normal(0.55, 0.08, 400).round(2),
        **{"Urine volume (mL/day)": rng.gamma(6, 180, 400).round()},
    )


@pytest.fixture(scope="module")
def model(table, tmp_path_factory):
    return api.train(
        died(table),
        tmp_path_factory.mktemp("run"),
        model="logistic",
        optimizer="none",
        validation="holdout",
    ).model


def read(model, file, choice=0):
    """With one question, and that choice for its answer."""
    with pytest.raises(OpenQuestions) as raised:
        api.read_patients(model, file)
    [asked] = raised.value.questions
    return api.read_patients(model, file, **asked.choices[choice]).patients.values


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(Diabetes=t["Diabetes"] + 1),
        lambda t: t.assign(Diabetes=t["Diabetes"].map({0: "absent", 1: "present"})),
        lambda t: t.assign(Smoker=t["Smoker"].map({"no": 1, "yes": 2})),
        lambda t: t.assign(Modality=t["Modality"].replace("Assisted", "Assisted PD")),
        lambda t: t.assign(EF=(100 * t["EF"]).round().astype(str) + "%"),
        lambda t: t.rename(columns={"Albumin (g/L)": "Serum albumin"}),
        lambda t: t.assign(**{"Albumin (g/dL)": t["Albumin (g/L)"] / 10}).drop(
            columns="Albumin (g/L)"
        ),
    ],
)
def test_the_likely_answer_gives_the_training_values(model, table, change):
    np.testing.assert_allclose(read(model, change(table)), died(table).patients.values)


def test_what_has_only_one_reading_is_not_asked(model, table):
    new = table.assign(
        Hb=table["Hb"].astype(str) + " g/dL",
        Sex=table["Sex"].str[0],
        Diabetes=table["Diabetes"].map({0: "No", 1: "Yes"}),
    )
    np.testing.assert_allclose(
        api.read_patients(model, new).patients.values, died(table).patients.values
    )


def test_a_ward_of_oliguric_patients_can_be_scored(model, table):
    urine = np.random.default_rng(0).uniform(20, 150, 400).round()
    assert (
        read(model, table.assign(**{"Urine volume (mL/day)": urine}))[:, -1].tolist()
        == urine.tolist()
    )


def test_a_blank_column_is_never_passed_over_in_silence(model, table):
    blank = table.assign(**{"Albumin (g/L)": np.nan})
    with pytest.warns(api.FileWarning, match="Albumin .* 100%"):
        risks = api.predict(model, blank)
    assert "100%" in risks.attrs["notes"][0]
    assert risks["note"].str.contains("is missing").all()
    with pytest.warns(api.FileWarning, match="Albumin"):
        api.explain(model, blank[:3])
