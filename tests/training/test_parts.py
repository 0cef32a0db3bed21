from dataclasses import replace

import numpy as np
import pytest

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.explain.case import Case
from pdrisk.storage.model_file import model_bytes, read_model
from pdrisk.training.fit import fit
from pdrisk.training.parts import Parts
from pdrisk.training.recalibration import recalibrated
from pdrisk.training.recipe import Recipe
from pdrisk.wording.assessment import apportioned, part_figures, parts_doubt
from tests.training.leavers import cohort_of, leavers

COX = Recipe(model="cox", optimizer="none")


@pytest.fixture(scope="module")
def cohort():
    return cohort_of(leavers(1500)[0])


@pytest.fixture(scope="module")
def model(cohort):
    return fit(cohort, COX)


@pytest.fixture(scope="module")
def new():
    frame, truth = leavers(600, seed=1)
    return frame, cohort_of(frame).patients, truth


def shares(model, patients, waited=0):
    return model.part_risks(patients, np.ones(len(patients)), waited)["death"]


@pytest.mark.parametrize("name", ["cox", "logistic"])
def test_the_parts_add_up_to_the_risk_and_follow_the_true_risks(name, cohort, model, new):
    frame, patients, truth = new
    model = model if name == "cox" else fit(cohort, COX.but(model=name))
    rows, true = api.predict(model, frame), truth(2)
    parts = rows[["risk_death", "risk_transfer"]].to_numpy().T
    assert parts.sum(axis=0) == pytest.approx(rows["risk"], abs=1e-9)
    assert parts.mean(axis=1) == pytest.approx(true.mean(axis=1), abs=0.025)
    share = true[0] / true.sum(axis=0)
    assert (
        np.abs(shares(model, patients) - share).mean() < 0.25 * np.abs(share - share.mean()).mean()
    )
    assert parts_doubt(model) == ""


def test_each_part_grows_with_time_and_the_later_one_gains_on_those_who_have_waited(model, new):
    _, patients, truth = new
    each = [model.at(time) for time in (0.5, 1, 1.3, 2, 4)]
    parts = [[*one.part_risks(patients, one.predict(patients).risk[:, 1]).values()] for one in each]
    assert (np.diff(parts, axis=0) > 0).all()
    waited, true = shares(model, patients, np.full(len(patients), 2.0)), truth(2, since=2)
    assert waited == pytest.approx(shares(model.having_waited(2), patients))
    assert waited.mean() > shares(model, patients).mean() + 0.1
    assert waited.mean() == pytest.approx((true[0] / true.sum(axis=0)).mean(), abs=0.05)


def test_like_causes_get_one_share_however_often_a_patient_is_predicted():
    frame = leavers(250, apart=0, noise=15)[0]
    cohort = cohort_of(frame, every="2m")
    model = fit(cohort, COX)
    assert shares(model, cohort.patients).std() < 0.03
    assert "much the same way" in api.predict(model, frame).attrs["notes"][-1]


@pytest.mark.parametrize(
    ("endings", "names"),
    [
        ({"Died of sepsis": 6, "Sudden death": 6, "Transfer to HD": 30}, ("death", "transfer")),
        ({"Died": 30, "Transfer to HD": 9}, None),
        ({"Died": 30, "Zed": 5, "Why": 5}, ("death", "other")),
        ({"Died": 30, "Transfer to HD": 20, "Zed": 2}, ("death", "transfer or other")),
        ({"Zed": 10, "7": 20}, ("Status 7", "Zed")),
    ],
)
def test_a_part_is_a_kind_of_ending_or_a_value_that_ten_patients_share(
    endings, names, cohort, model
):
    ending = np.repeat(np.array([*endings], object), [*endings.values()])
    rows = np.flatnonzero(cohort.outcome)[: len(ending)]
    few = cohort.take(np.tile(rows, 3))  # three rows of a patient count as one
    kinds = cohort.spec.ending_kinds | {"Died of sepsis": "death", "Sudden death": "death"}
    few = replace(
        few,
        follow_up=replace(few.follow_up, ending=np.tile(ending, 3)),
        spec=few.spec.but(ending_kinds=kinds),
    )
    parts = Parts.fit(few, model.encoder, model.objective, np.ones(5, bool))
    assert (parts and parts.names) == names


def test_a_variable_that_a_score_does_not_ask_for_moves_no_part(cohort, model):
    usable = np.array([one.name != "Leak" for one in cohort.patients.variables])
    weight = Parts.fit(cohort, model.encoder, model.objective, usable).weight
    assert (weight.any(axis=1) == usable[model.encoder.owner]).all()


def test_recalibration_takes_on_the_new_cohorts_mix(model):
    frame, truth = leavers(1200, seed=2, deaths=3)
    there = cohort_of(frame)
    margins = model.margins(there.patients)
    before, after = (
        api.predict(one, frame) for one in (model, recalibrated(model, there, margins))
    )
    columns, true = ["risk_death", "risk_transfer"], truth(2).mean(axis=1)
    assert after[columns].mean().tolist() == pytest.approx(true, abs=0.025)
    assert before["risk_death"].mean() < true[0] - 0.1
    unknown = replace(there, spec=there.spec.but(ending_kinds={"Died": "death"}))
    assert recalibrated(model, unknown, margins).parts is model.parts


def test_the_parts_are_stored_and_checked(model, new):
    again = read_model(model_bytes(model), "model")
    assert (shares(again, new[1]) == shares(model, new[1])).all()
    with pytest.raises(InputError, match="damaged"):
        read_model(model_bytes(replace(model, parts=model.parts.but(names=["death"]))), "model")


def test_a_what_if_moves_the_part_that_its_variable_bears_on(model, new):
    case = Case.among(model, new[1], 0)
    before, after = (case.changed({0: age}).part_risks(1) for age in (50, 75))
    assert after["death"] > 3 * before["death"] and after["transfer"] < before["transfer"]
    assert sum(case.part_risks(1).values()) == pytest.approx(case.risk(1))


def test_rounded_parts_add_up_to_the_rounded_whole():
    assert apportioned([0.104, 0.103, 0.102], 31) == [11, 10, 10]
    figures = part_figures({"death": 0.104, "transfer": 0.203}, 0.307)
    assert figures == ["Death 11%", "Transfer 20%"]
