"""A value is what the file meant."""

import numpy as np
import pytest

from pdrisk import api
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.intake.matching import match_patients
from pdrisk.record.export import Export
from pdrisk.tables.source import Source
from tests.cohort.made_up import died, names, questions, variable, ward


def values(cohort, name):
    return cohort.patients.frame()[name]


@pytest.mark.parametrize(
    ("code", "middle", "spread"),
    [(-9, 40, 8), (999.9, 70, 12), (-1, 140, 4), (88, 2, 0.5), (99999, 900, 300)],
)
def test_a_code_far_from_the_values_is_missing_and_listed(code, middle, spread):
    table, rng = ward()
    table["Reading"] = rng.normal(middle, spread, 400).round(1)
    table.loc[10:29, "Reading"] = code
    cohort = died(table)
    assert np.flatnonzero(values(cohort, "Reading").isna()).tolist() == list(range(10, 30))
    assert cohort.findings.blanked[0].lines == tuple(range(12, 32))


def test_a_model_remembers_a_code_that_one_new_patient_cannot_show():
    table, rng = ward()
    table["Girth"] = np.where(rng.random(400) < 0.1, 999, rng.normal(95, 10, 400).round())
    run = api.train(died(table), model="logistic", optimizer="none", validation="holdout")
    alone = api.read_patients(run, table[:1].assign(Girth=999))
    assert np.isnan(alone.patients.frame()["Girth"][0])


def test_a_code_near_the_values_is_asked_about():
    table, _ = ward()
    table.loc[:24, "Age"] = 99
    [asked] = questions(table)
    assert values(died(table, **asked.likely), "Age").isna().sum() == (table["Age"] == 99).sum()
    assert values(died(table, **asked.choices[1]), "Age").max() == 99


def test_ordinary_nines_are_left_alone():
    table, rng = ward(2000)
    table = table.assign(
        SpO2=100 - rng.poisson(1.5, 2000),
        Pulse=rng.normal(88, 12, 2000).round(),
        Change=rng.integers(-1, 2, 2000),
        Drugs=rng.poisson(4, 2000),
        Ferritin=np.append(rng.lognormal(5.5, 0.8, 1999).round(), 999),
    )
    assert died(table).findings.blanked == ()


@pytest.mark.parametrize(
    ("name", "middle", "factor", "share"),
    [("Hgb", 108, 0.1, 0.2), ("Creatinine", 700, 1 / 88.4, 0.45), ("Height", 168, 0.01, 0.01)],
)
def test_a_known_variable_in_two_units_is_converted(name, middle, factor, share):
    table, rng = ward()
    true = (middle * rng.lognormal(0, 0.08, 400)).round()
    other = np.arange(400) < share * 400
    cohort = died(table.assign(**{name: np.where(other, true * factor, true)}))
    np.testing.assert_allclose(values(cohort, name), true)
    assert cohort.findings.changed[0].count == other.sum()


def test_an_unknown_variable_in_two_units_is_asked_about():
    table, rng = ward()
    true = rng.normal(33, 4, 400).round()
    table["PCV"] = np.where(np.arange(400) < 90, true / 100, true)
    [asked] = questions(table)
    np.testing.assert_allclose(values(died(table, **asked.likely), "PCV"), true)
    assert values(died(table, **asked.choices[1]), "PCV").min() < 1


def test_cells_that_name_two_known_units_are_converted():
    table, _ = ward()
    written = [
        f"{a / 10:.2f} g/dL" if k % 3 == 0 else f"{a} g/L" for k, a in enumerate(table["Albumin"])
    ]
    np.testing.assert_allclose(
        values(died(table.assign(Albumin=written)), "Albumin"), table["Albumin"]
    )


@pytest.mark.parametrize(
    ("high", "low"),
    [(" H", " L"), ("H", ""), (" (High)", " (Low)"), (" h", " l"), ("", "L"), (" HH", " LL")],
)
def test_a_laboratorys_flags_are_no_units(high, low):
    table, rng = ward()
    true = rng.normal(138, 4, 400).round(1)
    cohort = died(
        table.assign(
            Sodium=[f"{one}{high * (one > 144)}{low * (one < 134)}" for one in true.tolist()]
        )
    )
    np.testing.assert_allclose(values(cohort, "Sodium"), true)
    assert variable(cohort, "Sodium").unit == "mmol/L"


def test_spellings_of_one_category_are_one_level():
    table, rng = ward()
    cohort = died(
        table.assign(
            Sex=rng.choice(["m", "Male", "man", "F", "female"], 400),
            Organism=rng.choice(["E. coli", "E.coli", "e coli", "S. aureus"], 400),
            Smoker=["No (stopped)", "sometimes", *rng.choice(["Y", "yes", "N", "No"], 398)],
            Blood=rng.choice(["A", "B", "AB", "O"], 400),
            Stage=rng.choice(["Stage I", "Stage II", "Stage III"], 400),
            Pressure=rng.choice(["Hypotension", "Hypertension"], 400),
        )
    )
    levels = {
        name: len(variable(cohort, name).levels) for name in names(cohort)[1:] if name != "Albumin"
    }
    assert levels == {"Sex": 2, "Organism": 2, "Smoker": 2, "Blood": 4, "Stage": 3, "Pressure": 2}
    assert values(cohort, "Smoker")[:2].tolist() == ["no", np.nan]


@pytest.mark.parametrize("tick", ["Yes", "x", 1])
def test_a_tick_box_is_yes_and_no_for_new_patients_too(tick):
    table, rng = ward()
    ticked = rng.random(400) < 0.25
    table["Hernia"] = [tick if one else None for one in ticked]
    cohort = died(table)
    assert (values(cohort, "Hernia") == "yes").tolist() == ticked.tolist()
    schema = Schema.of(cohort)
    new = match_patients(Export(Source("new", frame=table[~ticked])), schema, schema.spec)
    assert (new.patients.frame()["Hernia"] == "no").all()


def test_lists_of_codes_are_categories_and_halves_are_numbers():
    table, rng = ward()
    codes = rng.integers(1, 7, 400).astype(str).tolist()
    cohort = died(table.assign(Germs=["2,3", "1,4", *codes[2:]], Dose=["1,5", "2,5", *codes[2:]]))
    assert "2,3" in variable(cohort, "Germs").levels
    assert values(cohort, "Dose")[0] == 1.5


def test_no_unit_is_assumed_where_two_fit():
    table, rng = ward()
    assert variable(died(table.assign(Hgb=rng.normal(7.9, 1, 400).round(1))), "Hgb").unit == ""
    assert variable(died(table.assign(Hgb=rng.normal(11, 1, 400).round(1))), "Hgb").unit == "g/dL"


def test_a_corrected_unit_replaces_the_one_in_the_name():
    table, rng = ward()
    table["CRP (mg/L)"] = rng.lognormal(0, 0.8, 400).round(2)
    crp = variable(died(table, units={"CRP (mg/L)": "mg/dL"}), "CRP (mg/L)")
    assert crp.title == crp.label == "CRP (mg/dL)"


def test_a_centre_that_is_brought_back_is_a_category():
    table, rng = ward()
    cohort = died(table.assign(Centre=rng.integers(1, 12, 400)), keep=["Centre"])
    assert len(variable(cohort, "Centre").levels) == 11


def test_every_spelling_of_the_event_is_the_event():
    table, _ = ward()
    table["Died"] = ["Y"] * 20 + ["yes"] * 70 + ["N"] * 100 + ["No"] * 205 + ["Moved"] * 5
    assert [died(table, event=event).findings.events for event in ("Yes", "Y")] == [90, 90]


@pytest.mark.parametrize(
    "name", ["Survived", "Alive at 1 year", "Censored", "Technique survival", "event_free"]
)
def test_under_a_name_that_means_survival_the_event_is_asked(name):
    table, _ = ward()
    table[name] = 1 - table.pop("Died")
    [asked] = questions(table, outcome=name)
    assert died(table, outcome=name, event=0).findings.events == (table[name] == 0).sum()
    assert sorted(choice["event"] for choice in asked.choices) == ["0", "1"]


@pytest.mark.parametrize(
    ("no", "yes", "code"),
    [(0, 1, 99), (1, 2, -1), ("Alive", "Dead", "Unknown"), ("Alive", "Dead", "Lost to follow-up")],
)
def test_an_outcome_that_may_not_be_known_is_asked_about(no, yes, code):
    table, _ = ward()
    table["Died"] = [code] * 30 + table["Died"].map({0: no, 1: yes}).tolist()[30:]
    [asked] = questions(table, event=yes)
    assert len(died(table, event=yes, **asked.likely)) == 370
    assert len(died(table, event=yes, **asked.choices[1])) == 400


def test_an_answer_about_a_misspelt_column_is_refused():
    with pytest.raises(InputError, match="Did you mean 'Albumin'"):
        died(ward()[0], missing={"Albumen": [99]})
