"""Dates of death, second tables, start-stop rows, coded tests and conditions."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.clinical.icd import groups, icd_code
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from tests.intake.units import DAY, ROLES, TODAY, cohort_of, export, lives

PEOPLE, BLOODS = export(*lives())
FROM_THE_START = ROLES | {"every": None}
DIED_ON = PEOPLE["Finished"].where(PEOPLE["Fate"] == "Deceased")
COLUMNS = PEOPLE[["Ref", "Smoker", "Began"]]


def same(first, second):
    assert np.array_equal(first.patients.values, second.patients.values, equal_nan=True)
    assert np.array_equal(first.follow_up.duration, second.follow_up.duration)
    assert np.array_equal(first.follow_up.cause, second.follow_up.cause)


@pytest.mark.parametrize("roles", [{"death": "Obit"}, {"outcome": "Obit", "follow_up": "Obit"}])
def test_a_date_is_the_only_record_of_the_outcome(roles):
    roles |= {"time": "Began", "horizon": "1y", "followed_until": TODAY.date()}
    follow_up = api.read_cohort(COLUMNS.assign(Obit=DIED_ON), **roles).follow_up
    assert follow_up.event.tolist() == DIED_ON.notna().tolist()
    assert follow_up.duration.tolist() == (DIED_ON.fillna(TODAY) - PEOPLE["Began"]).dt.days.tolist()


def test_deaths_after_the_end_are_asked_about():
    seen = PEOPLE["Finished"].fillna(TODAY) - 3 * DIED_ON.notna() * DAY
    people = COLUMNS.assign(Obit=DIED_ON, Seen=seen)
    roles = {"death": "Obit", "time": "Began", "follow_up": "Seen", "horizon": "1y"}
    with pytest.raises(OpenQuestions) as asked:
        api.read_cohort(people, **roles)
    assert asked.value.questions[0].likely is None
    assert (
        api.read_cohort(people, temporary="30d", **roles).follow_up.event.sum() == DIED_ON.count()
    )


@pytest.mark.parametrize("word", ["Deceased", "7"])
def test_a_death_closes_a_row_that_nobody_closed(word):
    people = PEOPLE.replace("Deceased", word).assign(Obit=DIED_ON)
    roles = FROM_THE_START | {"event": [word, "Switched"], "death": "Obit"}
    forgotten = people.copy()
    forgotten.loc[DIED_ON.dropna().index[:9], ["Finished", "Fate"]] = pd.NaT, "Dialysing"
    same(api.read_cohort(forgotten, **roles), api.read_cohort(PEOPLE, **FROM_THE_START))


def test_a_second_table_of_patients_is_joined_and_a_model_finds_it_again(tmp_path):
    born = PEOPLE["Began"] - np.random.default_rng(0).integers(7000, 30000, len(PEOPLE)) * DAY
    whole = PEOPLE.assign(Birthday=born, **{"Date of death": DIED_ON})
    others = ["Smoker", "Birthday", "Date of death"]
    main, second = (
        whole.drop(columns=others),
        whole[["Ref", *others]].sample(frac=1, random_state=0),
    )
    cohort = api.read_cohort(main, table={"Register": second}, **FROM_THE_START)
    same(cohort, api.read_cohort(whole, **FROM_THE_START))
    assert list(cohort.patients.frame()) == ["Smoker", "Age at the start"]
    run = api.train(cohort, tmp_path / "run", model="cox", optimizer="none")
    apart = api.predict(run, main, table={"Newer": second})
    assert apart["risk"].tolist() == api.predict(run, whole)["risk"].tolist()
    twice = pd.concat([second, second[:1].assign(Smoker="perhaps")])
    with pytest.raises(InputError, match="differ in 'Smoker'"):
        api.read_cohort(main, table={"Register": twice}, **FROM_THE_START)


@pytest.mark.parametrize("between", ["Dialysing", None])
def test_a_row_that_stops_because_the_next_begins_is_no_censoring(between):
    rows = BLOODS.merge(PEOPLE.drop(columns="Began"))
    following = rows.groupby("Ref")["Taken"].shift(-1)
    cut = rows.assign(
        Finished=(following - DAY).fillna(rows["Finished"]),
        Fate=rows["Fate"].where(following.isna(), between),
    )
    roles = FROM_THE_START | {"time": "Taken"}
    same(
        api.read_cohort(cut.sample(frac=1, random_state=0), **roles), api.read_cohort(rows, **roles)
    )


@pytest.mark.parametrize(
    ("columns", "codes", "names"),
    [
        (["q", "x", "uom"], [50862, 50970], ["q 50862", "q 50970"]),
        (["what", "x"], ["ZQ", "ZR"], ["ZQ", "ZR"]),
    ],
)
def test_results_under_codes_are_a_test_each(columns, codes, names):
    wide = BLOODS.set_axis(["Ref", "Taken", *codes], axis=1)
    long = wide.melt(["Ref", "Taken"], var_name=columns[0], value_name=columns[1])
    long = long.assign(at=long["Taken"] + DAY / 3, again=long[columns[1]])
    if "uom" in columns:  # never two on one day, so only the units and scales can tell
        long["uom"] = long["q"].map({50862: "g/L", 50970: "mmol/L"})
        long = long.sample(frac=1, random_state=0).drop_duplicates(["Ref", "Taken"])
    frame = cohort_of(PEOPLE, long).patients.frame()
    assert frame[names].median().round().tolist() == pytest.approx([35, 2], abs=1)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("E11.2", ["diabetes", "diabetes with complications"]),
        ("e119", ["diabetes"]),
        ("250.40", ["diabetes", "diabetes with complications"]),
        ("428", ["heart failure"]),
        ("40491", ["heart failure"]),
        ("42", ["HIV or AIDS"]),
        ("I50.0 Congestive heart failure", ["heart failure"]),
        ("I25.1", []),
        ("I25.2", ["myocardial infarction"]),
        ("C44.9", []),
        ("C78.7", ["metastatic cancer"]),
        ("C03CA01", []),
    ],
)
def test_icd_groups(written, expected):
    assert [name for name, one in groups().items() if one.holds(icd_code(written))] == expected


def conditions(column, labels):
    """Each patient has each from 100 days before the start, from day 200, or never."""
    rng = np.random.default_rng(1)
    rows = PEOPLE[["Ref", "Began"]].merge(pd.DataFrame({column: labels}), how="cross")
    rows["wait"] = rng.choice([-100, 200, -1], len(rows))
    rows = rows[rows["wait"] != -1].assign(Noted=lambda one: one["Began"] + one["wait"] * DAY)
    return rows.drop(columns="Began").reset_index(drop=True)


def has(cohort, rows, column, labels, lasts=np.inf):
    began = PEOPLE.set_index("Ref")["Began"][cohort.patients.label]
    on_pd = cohort.patients.time - (began - pd.Timestamp(0)).dt.days.to_numpy()
    first = rows[rows[column].isin(labels)].groupby("Ref")["wait"].min()
    since = on_pd - first.reindex(cohort.patients.label).to_numpy()
    return (since >= 0) & (since < lasts)


def test_diagnoses_give_groups_and_charlsons_index():
    rows = conditions("Code", ["E11.9", "250.4", "I50.9", "C79.5", "C50.9", "M10.0"])
    cohort = api.read_cohort(PEOPLE, table={"List": rows.drop(columns="wait")}, **ROLES)
    each = {code: has(cohort, rows, "Code", [code]) for code in rows["Code"].unique()}
    frame = cohort.patients.frame() == "yes"
    assert frame["Has diabetes"].tolist() == (each["E11.9"] | each["250.4"]).tolist()
    assert frame["Has M10"].tolist() == each["M10.0"].tolist()
    index = (
        each["I50.9"]
        + np.where(each["250.4"], 2, each["E11.9"])
        + np.where(each["C79.5"], 6, 2 * each["C50.9"])
    )
    assert cohort.comparators["Charlson index"].tolist() == index.tolist()


def test_a_medicine_counts_until_it_stops_and_a_renamed_one_is_asked_about(tmp_path):
    rows = conditions("Drug", ["Bumetanide 1 mg", "Lactulose"])
    table = rows.drop(columns="wait").assign(Dose="1 daily", Bis=rows["Noted"] + 400 * DAY)
    table.loc[:80, "Drug"] = table["Drug"].replace("Bumetanide 1 mg", "BUMETANIDE 5mg tablets")
    cohort = api.read_cohort(PEOPLE, table={"Sheet3": table}, **ROLES)
    frame = cohort.patients.frame().rename(columns=str.lower)
    assert [name for name in frame if name.startswith(("on ", "last"))] == [
        "on bumetanide",
        "on lactulose",
    ]
    expected = has(cohort, rows, "Drug", ["Bumetanide 1 mg"], 400)
    assert (frame["on bumetanide"] == "yes").tolist() == expected.tolist()
    run = api.train(cohort, tmp_path / "run", model="cox", optimizer="none")
    renamed = {"Sheet3": table.replace("Lactulose", "Lactulosa")}
    with pytest.raises(OpenQuestions) as asked:
        api.clinic(run, PEOPLE, table=renamed)
    [likely] = [one.likely for one in asked.value.questions]
    first, second = (
        api.clinic(run, PEOPLE, reasons=False, **given)
        for given in ({"table": renamed} | likely, {"table": {"Sheet3": table}})
    )
    assert first["risk"].tolist() == second["risk"].tolist()


def test_a_ratio_in_a_name_is_no_unit():
    bloods = BLOODS.rename(columns={"Phosphate (mmol/L)": "Renal Kt/V"})
    assert "Renal Kt/V, 12-month average" in cohort_of(PEOPLE, bloods).patients.frame()
