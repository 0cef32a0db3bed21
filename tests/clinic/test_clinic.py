import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.cli import main
from pdrisk.clinic.reasons import raising_the_risk
from pdrisk.clinic.worklist import clinic_list
from pdrisk.demo import unit
from pdrisk.errors import InputError
from pdrisk.explain.explanation import Contribution, PatientExplanation
from pdrisk.intake.matching import TooEarly
from pdrisk.wording.clinic import reason_text
from tests.made_up import UNIT

pytestmark = pytest.mark.slow

LATER = UNIT.later
ID, START, END = "Patient ID", "PD start date", "PD end date"
CURRENT = LATER.table[LATER.table[END].isna()].set_index(ID)
TODAY = pd.Timestamp(LATER.spec.followed_until)


def listed(model, table=LATER.table, tables=LATER.tables, **options):
    options = {"followed_until": TODAY.date(), "reasons": False} | options
    return api.clinic(model, table, table=tables, **options).set_index("patient")


def train(folder, demo=UNIT, model="cox", **changes):
    cohort = api.read_cohort(demo.table, spec=demo.spec.but(**changes), table=demo.tables)
    return api.train(
        cohort, folder, model=model, optimizer="none", validation="holdout", epochs=2, jobs=1
    )


def test_it_lists_the_current_patients_and_no_figure_for_the_ineligible(unit_run):
    rows = listed(unit_run)
    young = CURRENT["Date of birth"] + pd.DateOffset(years=30) > CURRENT[START]
    assert set(rows.index) == set(CURRENT.index)
    assert set(rows.index[rows["risk"].isna()]) == set(CURRENT.index[young]) != set()
    assert rows["note"][rows["risk"].isna()].str.contains("Not eligible").all()
    assert rows["risk"].dropna().is_monotonic_decreasing


@pytest.mark.parametrize(
    "changes", [{}, {"every": None}, {"every": None, "landmark": "6m"}, {"model": "lstm"}]
)
def test_an_earlier_risk_is_what_that_dates_export_would_have_given(tmp_path, changes):
    run = train(tmp_path / "run", **changes)
    now = listed(run, since=f"{(TODAY.date() - UNIT.spec.followed_until).days}d")
    then = listed(run, UNIT.table, UNIT.tables, followed_until=UNIT.spec.followed_until)
    expected = then["risk"].reindex(now.index)
    assert expected.notna().sum() > 10
    np.testing.assert_allclose(now["previous_risk"], expected, atol=1e-9)
    assert (now["newly_flagged"] == (now["flagged"] & ~(expected >= run.model.threshold(1)))).all()


def test_a_model_of_the_start_gives_the_rest_of_the_curve_or_says_why_not(tmp_path):
    run = train(tmp_path / "run", every=None)
    rows, waited = listed(run), (TODAY - CURRENT[START]).dt.days
    assert (
        set(rows.index[rows["risk"].isna()])
        == set(waited.index[waited + 365.25 > run.model.end + 7.305])
        != set()
    )
    one = rows.index[0]
    patients = api.read_patients(
        run, LATER.table[LATER.table[ID] == one], table=LATER.tables
    ).patients
    then, later = run.model.curves(patients, waited[one] + np.array([0, 365.25]))[0]
    assert rows["risk"][one] == pytest.approx((later[0] - then[0]) / (1 - then.sum()), abs=1e-3)


def test_a_yes_or_no_from_the_start_has_no_figure_for_those_long_past_it(tmp_path):
    rows = listed(train(tmp_path / "run", model="logistic", every=None))
    assert set(rows.index[rows["risk"].notna()]) == set(
        CURRENT.index[(TODAY - CURRENT[START]).dt.days <= 31]
    )


def test_a_model_of_episodes_names_those_who_have_had_none(tmp_path):
    spec = UNIT.spec.but(every=None, table=("Labs",), horizon="6m")
    cohort = api.read_cohort(UNIT.export(), spec=spec, episodes="Peritonitis")
    run = api.train(cohort, tmp_path / "run", model="cox", optimizer="none", validation="holdout")
    rows = api.clinic(run, LATER.export(), reasons=False).set_index("patient")
    assert set(rows.index) == set(CURRENT.index)
    assert set(rows.index[rows["note"].str.contains("has had none")]) == set(CURRENT.index) - set(
        LATER.tables["Peritonitis"][ID]
    )


def test_what_changed_and_old_results_are_named(unit_run):
    first, second = (
        listed(unit_run)["risk"]
        .dropna()
        .index.intersection(CURRENT.index[CURRENT[START] < "2024"])[-2:]
    )
    labs = LATER.tables["Labs"]
    labs = labs[~labs[ID].isin([first, second]) | (labs["Sample date"] < "2024-10-01")]
    added = pd.DataFrame(
        {
            ID: [first, first, second],
            "Sample date": pd.to_datetime(["2025-09-01", "2025-12-01", "2025-04-30"]),
            "Albumin (g/L)": [40, 24, 35],
        }
    )
    rows = listed(unit_run, tables=LATER.tables | {"Labs": pd.concat([labs, added])}, reasons=True)
    assert rows["what_changed"][first].startswith("Albumin 40 → 24")
    assert rows["main_reasons"][first].startswith("Albumin 24 g/L")
    assert "Albumin is 8 months old." in rows["note"][second]
    assert "count as missing" in rows["note"][second]


def test_the_command_finds_the_sheets_from_a_model_file_and_agrees_with_python(unit_run, tmp_path):
    (tmp_path / "unit.xlsx").write_bytes(LATER.export().main.data)
    api.export_model(unit_run, tmp_path / "model.pdrisk")
    for _ in range(2):  # it may replace its own list
        with pytest.raises(SystemExit) as ended:
            main(
                [
                    "clinic",
                    *(str(tmp_path / name) for name in ("model.pdrisk", "unit.xlsx")),
                    "--followed-until",
                    "2025-12-31",
                    "--show",
                    "Sex",
                    "--out",
                    str(tmp_path / "list.csv"),
                ]
            )
        assert ended.value.code == 0
    rows = pd.read_csv(tmp_path / "list.csv", index_col="patient")
    np.testing.assert_allclose(rows["risk"], listed(unit_run)["risk"], atol=1e-9)
    assert rows["Sex"].to_dict() == CURRENT["Sex"].to_dict()


def test_tables_under_other_names_and_in_other_units_are_matched(unit_run):
    labs = LATER.tables["Labs"].rename(columns={"Albumin (g/L)": "Albumin (g/dL)"})
    tables = {
        "bloods": labs.assign(**{"Albumin (g/dL)": labs["Albumin (g/dL)"] / 10}),
        "infections": LATER.tables["Peritonitis"],
    }
    with pytest.raises(InputError, match="is in g/dL"):
        listed(unit_run, tables=tables)
    np.testing.assert_allclose(
        listed(unit_run, tables=tables, convert_units=True)["risk"],
        listed(unit_run)["risk"],
        atol=1e-7,
    )
    with pytest.raises(InputError, match="needs the dated table 'Peritonitis'"):
        listed(unit_run, tables={"Labs": LATER.tables["Labs"]})


def test_a_shift_in_risk_is_caught_and_an_unchanged_unit_is_not(tmp_path):
    run = train(tmp_path / "run", unit.make(1500), horizon="1y")
    for worsening, status in ((1, "holds"), (2, "too_low"), (0.4, "too_high")):
        later = unit.make(1500, worsening=worsening).later
        assert api.check_model(run, later.table, table=later.tables)[1].status == status
    with pytest.raises(TooEarly, match="too early to tell"):
        api.check_model(run, later.table, table=later.tables, followed_until="2024-06-30")


def test_a_list_is_set_against_an_earlier_one_as_a_spreadsheet_saved_it(unit_run, tmp_path):
    before = listed(unit_run, followed_until="2025-10-15")
    before.drop(columns="date").iloc[::-1].to_csv(tmp_path / "old.csv", sep=";", decimal=",")
    for previous in (before.reset_index(), tmp_path / "old.csv"):
        now = listed(unit_run, previous=previous)
        then = before.reindex(now.index)
        np.testing.assert_allclose(now["previous_risk"], then["risk"], atol=1e-9)
        newly = (now["flagged"] == 1) & (then["flagged"] != 1)
        assert now["newly_flagged"].tolist() == newly.tolist() and newly.any()
        assert set(now.index[now["joined"] == 1]) == set(now.index) - set(before.index) != set()
        [gone] = [one for one in now.attrs["notes"] if one.startswith("On the earlier list")]
        assert {one for one in before.index if one in gone} == set(before.index) - set(now.index)
    with pytest.raises(InputError, match="later than this export"):
        listed(unit_run, followed_until="2025-06-30", previous=before.reset_index())


def test_at_a_horizon_without_a_threshold_the_flags_are_those_of_the_models_own(unit_run):
    usual, soon = listed(unit_run), listed(unit_run, horizon="3m")
    columns = ["flagged", "newly_flagged", "band"]
    pd.testing.assert_frame_equal(soon[columns].sort_index(), usual[columns].sort_index())
    assert soon["risk"].mean() < usual["risk"].mean() / 2 and usual["flagged"].sum() > 10
    assert "go by the risk within 1 year" in soon.attrs["notes"][0]
    own = listed(unit_run, horizon="3m", threshold=0.05)
    assert (own["flagged"] == (own["risk"] >= 0.05)).all()


def test_the_reasons_add_up_to_the_risk_from_today(tmp_path):
    run = train(tmp_path / "run", every=None)
    clinic = api.read_clinic(run, LATER.table, table=LATER.tables, followed_until=TODAY.date())
    patients = clinic_list(clinic, clinic.model.decision_rule(1))
    rows, explanations = patients.table, patients.explanations().values()
    sums = [one.reference + sum(part.contribution for part in one.reasons) for one in explanations]
    np.testing.assert_allclose(sorted(sums), np.sort(rows["risk"].dropna()), atol=1e-6)


def test_a_reason_quotes_the_value_that_raises_the_risk(unit_run):
    named = {one.name: one for one in unit_run.model.schema.variables}
    reasons = (
        Contribution(named["CRP, 12-month average"], 15.4, 0.06),
        Contribution(named["CRP (mg/L)"], 4.1, -0.01),
    )
    [reason] = raising_the_risk(PatientExplanation(reasons, 0.1, 0.15))
    assert reason_text(reason) == "CRP, 12-month average 15.4 mg/L"


@pytest.mark.parametrize(
    "answers",
    [
        {"absent": ["Albumen"]},
        {"missing": {"Diabetis": ["9"]}},
        {"table_options": {"Lab": {"day_first": True}}},
    ],
)
def test_an_answer_about_nothing_that_the_model_knows_is_refused(unit_run, answers):
    with pytest.raises(InputError, match=r"no (column|table) '(Albumen|Diabetis|Lab)'"):
        listed(unit_run, **answers)


def test_the_commands_csv_opens_rightly_in_excel(unit_run, tmp_path):
    (export := tmp_path / "export.xlsx").write_bytes(LATER.export().main.data)
    with pytest.raises(SystemExit):
        main(
            ["clinic", str(unit_run.folder.path), str(export), "--out", str(tmp_path / "list.csv")]
        )
    written = (tmp_path / "list.csv").read_bytes()
    assert written.startswith(b"\xef\xbb\xbfpatient,") and "→".encode() in written


def test_a_list_is_not_set_against_one_for_another_horizon(unit_run):
    before = listed(unit_run, followed_until="2025-10-15", horizon="3m").reset_index()
    with pytest.raises(InputError, match=r"within 3 months”, and this list of “.* within 1 year"):
        listed(unit_run, previous=before)
    notes = listed(unit_run, previous=before.drop(columns="risk_of")).attrs["notes"]
    assert any("does not say what its risks are of" in one for one in notes)
