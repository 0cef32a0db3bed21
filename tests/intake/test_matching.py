import numpy as np
import pandas as pd
import pytest

from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.intake import matching
from pdrisk.record.export import Export
from pdrisk.record.spec import merged
from pdrisk.storage.formats import decode, encode
from tests.cohort.made_up import EPISODES, as_file, cohort_of, plain, with_episodes


def match_patients(source, schema, episodes=None, **answers):
    return matching.match_patients(*_given(source, schema, episodes, answers))


def match_cohort(source, schema, episodes=None, **answers):
    return matching.match_cohort(*_given(source, schema, episodes, answers))


def _given(source, schema, episodes, answers):
    export = Export(source, {"Episodes": episodes} if episodes else {})
    return export, schema, schema.spec.answered(answers | {"episodes": episodes and "Episodes"})


@pytest.fixture(scope="module")
def trained():
    frame, random = plain()
    frame = frame.assign(
        id=[f"SECRET{number}" for number in frame.index],
        chol=random.lognormal(np.log(220), 0.2, 300).round(),
        potassium=random.normal(4.4, 0.5, 300).round(1),
        crp_mg_l=random.lognormal(1.5, 1.3, 300).round(2),
        smoker=random.choice(["yes", "no"], 300),
        region=random.choice(["N", "S", "E", "unknown"], 300),
        dipstick=random.choice(["-", "+", "++"], 300),
        stage=random.choice(["1", "2", "3a"], 300),
    )
    frame.loc[0, "potassium"], frame.loc[1, "chol"] = 47, 0
    frame = frame.rename(columns={"marker": "the marker"})
    cohort = cohort_of(frame)
    return frame, cohort, decode(Schema, encode(Schema.of(cohort)))


def test_a_schema_holds_no_identifier(trained):
    _, cohort, schema = trained
    assert schema == Schema.of(cohort)
    assert "SECRET" not in schema.model_dump_json()


def test_a_patient_gets_the_training_values_in_any_form_of_file(trained):
    frame, cohort, schema = trained
    new = frame.drop(columns="y")
    shouted = new.map(lambda cell: cell.upper() if isinstance(cell, str) else cell)
    for source in [
        as_file(new),
        as_file(new.iloc[:, ::-1], sep=";", decimal=","),
        as_file(shouted.rename(columns=lambda name: name.upper().replace(" ", "_")), sep="\t"),
        as_file(new.assign(smoker=(new["smoker"] == "yes") * 1)),
    ]:
        matched = match_patients(source, schema)
        assert matched.patients.variables == cohort.patients.variables
        np.testing.assert_array_equal(matched.patients.values, cohort.patients.values)
    assert matched.patients.label[2] == "SECRET2"


def test_a_patient_alone_gets_the_training_values(trained):
    frame, cohort, schema = trained
    for row in [*range(25), frame["crp_mg_l"].idxmin(), frame["crp_mg_l"].idxmax()]:
        alone = match_patients(as_file(frame[row : row + 1]), schema)
        np.testing.assert_array_equal(alone.patients.values[0], cohort.patients.values[row])


def test_odd_cells_are_marked_on_their_row(trained):
    frame, _, schema = trained
    new = frame[:40].astype({"the marker": object})
    new.loc[2, "kind"], new.loc[3, "the marker"], new.loc[4, "the marker"] = "HD", 95, "lost"
    notes = match_patients(as_file(new), schema).notes
    for row, words in enumerate(
        ["'47.0' is impossible", "chol", "not seen", "range", "not a number"]
    ):
        assert words in notes[row]
    assert not notes[5:].any()


def test_missing_columns_are_named(trained):
    frame, _, schema = trained
    new = frame.drop(columns="smoker").rename(columns={"potassium": "potasium"})
    with pytest.raises(OpenQuestions) as raised:
        match_patients(as_file(new), schema)
    likely = [question.likely for question in raised.value.questions]
    assert likely == [{"columns": {"potassium": "potasium"}}, {"absent": ["smoker"]}]
    matched = match_patients(as_file(new), schema, **merged(likely))
    assert matched.patients.frame()["potassium"][5] == frame["potassium"][5]
    assert matched.patients.frame()["smoker"].isna().all()
    assert all("smoker is missing" in note for note in matched.notes)


@pytest.mark.parametrize("rows", [slice(2, 3), slice(2, 10), slice(None)])
def test_other_units_are_refused_or_converted(trained, rows):
    frame, cohort, schema = trained
    millimoles = frame["chol"] * 0.02586
    for chol in (millimoles, millimoles.astype(str) + " mmol/L"):
        source = as_file(frame.assign(chol=chol)[rows])
        with pytest.raises(InputError, match=r"(?s)'chol'.*mmol/L.*convert_units=True"):
            match_patients(source, schema)
        converted = match_patients(source, schema, convert_units=True)
        np.testing.assert_allclose(converted.patients.values, cohort.patients.values[rows])
        assert str(converted.findings.changed[0].finding) == "Converted from mmol/L to mg/dL"


@pytest.mark.parametrize("rows", [slice(2, 3), slice(None)])
@pytest.mark.parametrize("factor", [0.01, 0.1, 10])
def test_other_units_are_refused_without_the_dictionary(trained, rows, factor):
    frame, _, schema = trained
    source = as_file(frame.assign(**{"the marker": frame["the marker"] * factor})[rows])
    with pytest.raises(InputError, match=r"'the marker'.*another unit"):
        match_patients(source, schema, convert_units=True)


def test_a_skewed_variable_in_a_tenfold_unit_is_refused_unless_vouched_for(trained):
    frame, _, schema = trained
    source = as_file(frame.assign(crp_mg_l=frame["crp_mg_l"] / 10))
    with pytest.raises(InputError, match="mg/dL"):
        match_patients(source, schema)
    vouched = match_patients(source, schema, units={"crp_mg_l": "mg/L"})
    assert vouched.patients.frame()["crp_mg_l"][0] == pytest.approx(frame["crp_mg_l"][0] / 10)


def test_sicker_patients_are_not_other_units(trained):
    frame, _, schema = trained
    sicker = frame.assign(chol=frame["chol"] * 0.7, crp_mg_l=frame["crp_mg_l"] * 3)
    sicker["the marker"] += 8
    assert len(match_patients(as_file(sicker), schema).patients) == 300


def test_a_kept_date_is_read_as_in_training():
    frame, random = plain()
    frame["seen"] = np.datetime64("2020-01-01") + random.integers(0, 900, 300)
    cohort = cohort_of(frame, keep=("seen",))
    matched = match_patients(as_file(frame), Schema.of(cohort))
    np.testing.assert_array_equal(matched.patients.values, cohort.patients.values)


def test_another_cohort_keeps_the_models_classes():
    frame, _ = plain()
    frame["y"] = np.where(frame["y"], "dead", "alive")
    schema = Schema.of(cohort_of(frame, event="alive"))
    cohort = match_cohort(as_file(frame.assign(y=frame["y"].str.upper())), schema)
    assert cohort.classes == ("dead", "alive")
    assert (cohort.outcome == (frame["y"] == "alive")).all()
    renamed = as_file(frame.assign(y=frame["y"].replace({"alive": "living"})))
    with pytest.raises(InputError, match="holds 'living'"):
        match_cohort(renamed, schema)
    own_roles = match_cohort(renamed, schema, event="living")
    assert (own_roles.outcome == cohort.outcome).all()
    assert (
        match_cohort(renamed, schema, same={"y": {"living": "alive"}}).outcome == cohort.outcome
    ).all()


def test_episodes_are_matched_in_file_order_without_an_outcome():
    table, episodes = with_episodes()
    table["PD start day"] = table.index % 50
    episodes = episodes.sample(frac=1, random_state=0)
    cohort = cohort_of(table, episodes, **EPISODES)
    schema, baseline = Schema.of(cohort), table.drop(columns=["state", "until"])
    stranger = pd.DataFrame({"who": ["9999"], "when": 5, "germ": "coli", "cells": 900})
    matched = match_patients(
        as_file(baseline), schema, episodes=as_file(pd.concat([episodes, stranger]))
    )
    assert matched.patients.row.tolist() == list(range(len(episodes) + 1))
    assert "patient is not known" in matched.notes[-1]
    in_order = matched.patients.take(cohort.patients.row)
    np.testing.assert_array_equal(in_order.values, cohort.patients.values)
    again = match_cohort(as_file(table), schema, episodes=as_file(episodes))
    np.testing.assert_array_equal(again.patients.values, cohort.patients.values)
    np.testing.assert_array_equal(again.weight, cohort.weight)
    with pytest.raises(InputError, match="no column 'when'"):
        match_patients(as_file(baseline), schema)
