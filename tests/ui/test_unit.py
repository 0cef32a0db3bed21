"""A stored unit from month to month."""

import io

import pandas as pd
import pytest

from pdrisk import api
from pdrisk.api.stored import stored_uploads
from pdrisk.clinic.agenda import Agenda
from pdrisk.record.export import Export
from pdrisk.tables.source import Source
from tests.intake import units
from tests.ui.handed_out import named, record_downloads
from tests.ui.idle_worker import IdleLauncher
from tests.ui.results import checked, labelled, screen, section, words

PEOPLE, BLOODS = units.lives()
PEOPLE = PEOPLE.replace({"Switched": "To HD", "Graft": "Transplanted", "Emigrated": "Moved"})
PEOPLE = PEOPLE.rename(columns={"Began": "PD start", "Finished": "PD end", "Fate": "Outcome"})
MARCH, JUNE = pd.Timestamp("2024-03-31"), units.TODAY


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    IdleLauncher.install(monkeypatch)
    return record_downloads(monkeypatch)


def current(day):
    return set(PEOPLE["Ref"][(PEOPLE["PD start"] <= day) & (PEOPLE["PD end"] > day)])


def workbook(day, people=PEOPLE):
    people = people[people["PD start"] <= day]
    stays = people["PD end"] > day
    people = people.assign(Outcome=people["Outcome"].mask(stays, "On PD"))
    bloods = BLOODS[BLOODS["Ref"].isin(people["Ref"]) & (BLOODS["Taken"] <= day)]
    file = io.BytesIO()
    with pd.ExcelWriter(file) as book:
        people.assign(**{"PD end": people["PD end"].mask(stays)}).to_excel(
            book, sheet_name="People", index=False
        )
        bloods.to_excel(book, sheet_name="Bloods", index=False)
    return f"{day:%B}.xlsx", file.getvalue(), "text/csv"


def press(app, label):
    return checked(labelled(app.button, label).click().run())


def give(app, file):
    return checked(app.file_uploader[0].set_value(file).run())


def listed(downloads):
    name = [one for one in downloads if one.startswith("clinic-") and one.endswith(".csv")][-1]
    return pd.read_csv(io.BytesIO(downloads[name]()), index_col="patient")


def stored(day=MARCH, people=PEOPLE):
    press(give(screen("clinic"), workbook(day, people)), "Keep it as my unit")
    [upload] = stored_uploads().values()
    return upload


def trained(upload, **question):
    api.save_spec(upload, upload.spec().but(**question))
    return api.train(api.stored_cohort(upload)[0], model="cox", optimizer="none", jobs=1)


def test_a_file_that_is_only_looked_at_is_not_stored(downloads):
    app = press(give(screen("clinic"), workbook(MARCH)), "Only look")
    assert set(listed(downloads).index) == current(MARCH)
    assert stored_uploads() == {} and "is not stored" in words(app)


def test_the_next_list_is_against_the_last_meeting(downloads):
    upload = stored()
    trained(upload)
    press(screen("clinic"), "Save this meeting")
    before, [day] = listed(downloads), api.meetings(upload).days()
    stays = min(current(MARCH) & current(JUNE))
    api.review(upload, api.meetings(upload).meeting(day), stays.lower(), "Home visit")

    app = give(screen("clinic"), workbook(JUNE))
    assert upload.name == "March.xlsx"
    press(app, "Keep it")
    app, now = screen("clinic"), listed(downloads)
    assert upload.name == "June.xlsx" and set(now.index) == current(JUNE)
    was = before.reindex(now.index)
    newly = (now["flagged"] == 1) & (was["flagged"] != 1)
    assert now["newly_flagged"].tolist() == newly.tolist() and newly.any()
    assert now["previous_risk"].tolist() == pytest.approx(was["risk"].tolist(), nan_ok=True)
    assert set(now.index[now["joined"] == 1]) == current(JUNE) - current(MARCH)
    assert now["last_plan"][stays].endswith(": Home visit")
    left = PEOPLE["Ref"][PEOPLE["PD end"].between(MARCH, JUNE, "right")]
    said = words(app).split("**Left:**")[-1].splitlines()[0]
    assert {one for one in PEOPLE["Ref"] if one in said} == set(left)
    press(app, "Save this meeting")
    pd.testing.assert_frame_equal(listed(downloads), now)


def test_patient_opens_one_who_joined_after_the_training(downloads):
    trained(stored())
    press(give(screen("clinic"), workbook(JUNE)), "Keep it")
    screen("clinic")
    joined = min(current(JUNE) - current(MARCH))
    risk = listed(downloads)["risk"][joined]
    app = checked(screen("patient").text_input("patient-search").set_value(joined).run())
    assert app.subheader[0].value == joined and app.metric[0].value == f"{risk:.0%}"


def test_a_date_is_kept_with_the_click_that_ends_its_typing():
    upload, day = stored(), (JUNE + pd.Timedelta(days=3)).date()
    app = give(screen("clinic"), workbook(JUNE))
    app.date_input[0].set_value(day)
    press(app, "Keep it")
    assert (upload.name, upload.spec().followed_until) == ("June.xlsx", day)


def test_a_date_that_would_lose_data_is_not_kept_unseen():
    upload = stored()
    app = give(screen("clinic"), workbook(JUNE))
    app.date_input[0].set_value((MARCH - pd.Timedelta(days=40)).date())
    app = press(app, "Keep it")
    assert upload.name == "March.xlsx" and "before the stored" in app.warning[0].value


def test_a_search_that_finds_nobody_says_so():
    stored()
    app = screen("clinic")
    app.text_input("clinic-search").set_value("no such patient").run()
    assert app.info[0].value == "Nobody matches the search."


def test_a_unit_of_current_patients_alone_later_loses_some(downloads):
    people = PEOPLE[PEOPLE["Ref"].isin(current(MARCH))]
    upload = stored(people=people)
    assert set(listed(downloads).index) == current(MARCH)
    assert "too little to learn from" in words(screen("cohort"))
    assert "Nobody in this export has left" in section(screen("clinic"), "Audit").info[0].value
    app = give(screen("clinic"), workbook(JUNE, people))
    while "your answer" in words(app):
        for field in app.radio:
            field.set_value(1)
        app = press(app, "Use th")
    press(app, "Keep it")
    assert set(listed(downloads).index) == current(MARCH) & current(JUNE)
    assert "your answer" not in words(screen("clinic")) and upload.name == "June.xlsx"


@pytest.mark.parametrize(
    ("file", "warning"),
    [
        (workbook(pd.Timestamp("2023-12-31")), "before the stored"),
        (workbook(JUNE, PEOPLE[:99]), "It lacks"),
    ],
    ids=["older", "partial"],
)
def test_an_export_that_would_lose_data_says_so(file, warning):
    upload = stored()
    app = give(screen("clinic"), file)
    assert warning in app.warning[0].value and "Keep it" not in [one.label for one in app.button]
    press(app, "Cancel")
    assert upload.name == "March.xlsx"


def test_each_outcome_adds_its_risk_and_a_weak_model_says_so(downloads):
    upload = stored()
    weak = trained(
        upload, event=["To HD"], competing=["Deceased", "Transplanted"], exclude=["Albumin (g/L)"]
    )
    other = trained(upload, event=["Deceased"], competing=["To HD", "Transplanted"], exclude=[])
    app, rows = screen("clinic"), listed(downloads)
    for column, run in (("risk", other), ("risk_2", weak)):
        expected = api.clinic(run, api.stored_export(upload), reasons=False).set_index("patient")
        assert rows[column].to_dict() == pytest.approx(expected["risk"].to_dict())
    for text in (words(app), named(downloads, "clinic-*-year-*.html")):
        assert "To HD within 1 year: This model" in text


def test_the_verdict_follows_the_horizon_and_retraining_is_always_offered():
    upload = stored(pd.Timestamp("2022-03-31"))
    trained(upload, horizon=["1y", "6m"])
    app = section(screen("clinic"), "Is the model still right?")
    assert "too early" in app.info[0].value and not labelled(app.button, "Retrain").disabled
    api.keep_export(upload, *api.next_export(upload, [Source(*workbook(JUNE)[:2])]))
    assert "of the event within 1 year" in words(checked(app.run()))
    assert "within 6 months" in words(
        checked(app.selectbox("horizon_selector").set_value("6 months").run())
    )


def test_horizons_typed_in_years_stay_in_years_and_cohort_counts_patients():
    upload = stored()
    run = trained(upload, horizon=["2.5y", "6m", "1y"])
    assert sorted(screen("performance").selectbox("horizon_selector").options) == [
        "1 year",
        "2.5 years",
        "6 months",
    ]
    with_event = set(run.cohort.patients.label[run.cohort.outcome == 1])
    shown = labelled(screen("cohort").metric, "Patients with the event")
    assert int(shown.value) == len(with_event) < run.cohort.outcome.sum()


def test_files_take_the_place_of_those_that_they_are_like():
    def files(day):
        people, bloods = units.export(*units.lives(), day)
        return [
            Source(f"{k}{day:%m}.csv", one.to_csv(index=False).encode())
            for k, one in enumerate((people, bloods))
        ]

    people, bloods = files(MARCH)
    upload = api.store_cohort(Export(people, {"Bloods": bloods}))
    cohort = api.read_cohort(
        people, table={"Bloods": bloods}, **units.ROLES | {"followed_until": MARCH.date()}
    )
    api.save_spec(upload, cohort.spec)
    api.keep_export(upload, *api.next_export(upload, files(JUNE)[::-1]))
    assert upload.name == "006.csv + 106.csv"
    assert set(Agenda(api.unit_of(api.stored_export(upload), upload.spec())).patients) == current(
        JUNE
    )


@pytest.mark.parametrize("same_rows", [True, False])
def test_a_renamed_sheet_is_known_by_its_rows(same_rows, downloads):
    def file(day, sheet, shift=0):
        name, content, kind = workbook(day)
        onsets = PEOPLE[["Ref"]].assign(Onset=PEOPLE["PD start"] + (100 + shift) * units.DAY)
        with pd.ExcelWriter(book := io.BytesIO(content), engine="openpyxl", mode="a") as writer:
            onsets[onsets["Onset"] <= day].to_excel(writer, sheet_name=sheet, index=False)
        return name, book.getvalue(), kind

    press(give(screen("clinic"), file(MARCH, "Peritonitis log")), "Keep it as my unit")
    app = give(screen("clinic"), file(JUNE, "Infections", 0 if same_rows else 1))
    assert ("Infections is read as Peritonitis log" in words(app)) == same_rows
    assert any("It lacks" in one.value for one in app.warning) != same_rows
    press(app, "Keep it" if same_rows else "Replace")
    assert listed(downloads)["alerts"].str.contains("Peritonitis").any() == same_rows


def small_workbook(**more):
    people = pd.DataFrame({"Unit no": range(11, 18), "Commenced PD": pd.Timestamp("2024-01-10")})
    people["Surname"] = ["Ash", "Birch", "Cole", "Dunn", "Eve", "Fox", "Gale"]
    days = pd.DataFrame({"Taken": pd.date_range("2024-02-01", periods=4, freq="MS")})
    bloods = (
        people[["Unit no"]].merge(days, "cross").assign(**{"Kalk (mg/dL)": [9.2] * 27 + [11.6]})
    )
    file = io.BytesIO()
    with pd.ExcelWriter(file) as book:
        for name, one in {"Bloods": bloods, "PD list": people, **more}.items():
            one.to_excel(book, sheet_name=name, index=False)
    return "small.xlsx", file.getvalue(), "text/csv"


def test_the_patients_sheet_is_found_by_its_key_and_another_can_be_chosen(downloads):
    waiting = pd.DataFrame({"Unit no": range(11, 15), "Commenced PD": pd.Timestamp("2024-01-10")})
    app = give(screen("clinic"), small_workbook(Home=waiting))
    assert labelled(app.selectbox, "The sheet").value == "PD list"
    assert labelled(app.selectbox, "Patient identifier").value == "Unit no"
    app = checked(labelled(app.selectbox, "The sheet").set_value("Home").run())
    press(app, "Only look")
    assert len(listed(downloads)) == 4


def test_a_test_that_is_not_found_is_said_in_sight_and_can_be_named(downloads):
    app = press(give(screen("clinic"), small_workbook()), "Keep it as my unit")
    assert any("No alerts for" in one.value and "Calcium" in one.value for one in app.markdown)
    assert "associations" not in words(app)
    app = checked(labelled(app.selectbox, "Calcium is called").set_value("Kalk (mg/dL)").run())
    assert listed(downloads)["alerts"].dropna().tolist() == ["Calcium 11.6 mg/dL on 1 May"]
    press(app, "Take back")
    assert listed(downloads)["alerts"].isna().all()


def test_a_column_of_organisms_under_another_name_can_be_chosen():
    episodes = pd.DataFrame({"Unit no": [11, 12], "Date": "2024-03-15", "Bug": ["Staph", "NG"]})
    app = press(give(screen("clinic"), small_workbook(Peritonitis=episodes)), "Keep it as my unit")
    app = section(app, "Audit")
    assert app.metric[2].value == "–"
    app = checked(labelled(app.selectbox, "The column that names").set_value("Bug").run())
    assert app.metric[2].value == "50%"


def test_a_test_that_is_named_for_the_alerts_keeps_its_name_for_a_model(downloads):
    upload = stored()
    trained(upload)
    screen("clinic")
    before = listed(downloads)["risk"]
    api.answer(upload, {"same_test": {"Albumin (g/L)": "Serum albumin (g/L)"}})
    assert "your answer" not in words(screen("clinic"))
    pd.testing.assert_series_equal(listed(downloads)["risk"], before)
