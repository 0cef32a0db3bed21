import io
from dataclasses import replace

import pandas as pd
import pytest

from pdrisk import api
from pdrisk.demo import renal
from pdrisk.storage.workspace import Workspace
from pdrisk.support.phrases import whole_percent
from pdrisk.tables.source import Source
from tests.made_up import UNIT
from tests.ui.handed_out import named, record_downloads
from tests.ui.idle_worker import IdleLauncher
from tests.ui.results import charts, checked, labelled, screen, section, words

LATER = UNIT.later.export().main


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    IdleLauncher.install(monkeypatch)
    return record_downloads(monkeypatch)


@pytest.fixture
def imported(unit_run):
    return api.import_model(Source("model.pdrisk", unit_run.export()))


def with_export(file=LATER):
    app = screen("clinic")
    return checked(app.file_uploader[0].set_value((file.name, file.data, "text/csv")).run())


def listed(downloads):
    """By risk, as Python gives it."""
    rows = pd.read_csv(io.BytesIO(named(downloads, "clinic-*.csv")))
    return rows.sort_values(["risk", "patient"], ascending=[False, True], ignore_index=True)


def test_an_imported_model_gives_pythons_list_and_stores_no_patient(imported, downloads):
    app, expected = with_export(), api.clinic(imported.model(), LATER)
    rows = listed(downloads)
    assert rows["patient"].tolist() == expected["patient"].tolist()
    assert rows["risk"].tolist() == pytest.approx(expected["risk"].tolist(), nan_ok=True)
    assert rows["main_reasons"][0] == expected["main_reasons"][0] != ""
    assert Workspace.default().uploads() == Workspace.default().runs() == []

    app.pills[0].set_value("Newly flagged").run()
    newly = expected.query("newly_flagged == 1")["patient"].tolist()
    assert listed(downloads)["patient"].tolist() == newly != []
    assert all(patient in named(downloads, "clinic-*.html") for patient in newly)


def test_the_list_follows_the_horizon_that_was_chosen_elsewhere(unit_run, in_dashboard, downloads):
    in_dashboard(unit_run)
    app = checked(screen("performance").selectbox("horizon_selector").select_index(1).run())
    assert f"{unit_run.metrics['horizons']['2y']['auc']:.2f}" in words(app)
    with_export()
    expected = api.clinic(unit_run, LATER, horizon="2y", reasons=False)["risk"].tolist()
    assert listed(downloads)["risk"].tolist() == pytest.approx(expected, nan_ok=True)


def test_retraining_is_a_new_run_on_the_later_export(unit_run, in_dashboard):
    in_dashboard(unit_run)
    app = section(with_export(), "Is the model still right?")
    assert "predictions made after 31 Dec 2023" in words(app)
    checked(labelled(app.button, "Retrain").click().run())
    [new] = (one for one in Workspace.default().runs() if one.status() != "finished")
    assert new.job().recipe == unit_run.job.recipe
    assert len(new.cohort()) > len(unit_run.cohort) and len(Workspace.default().runs()) == 2


def test_a_patient_can_be_typed_in_for_an_imported_model(binary_run):
    api.import_model(Source("model.pdrisk", binary_run.export()))
    app = checked(labelled(screen("patient").text_input, "Age").set_value("80").run())
    blank = pd.DataFrame({one.name: [None] for one in binary_run.model.schema.variables})
    with pytest.warns(api.FileWarning):
        risk = api.predict(binary_run, blank.assign(**{"Age (years)": 80}))["risk"][0]
    assert app.metric[0].value == whole_percent(risk)


def as_file(name, rows):
    return name, rows.to_csv(index=False).encode(), "text/csv"


def imported_from(tmp_path, cohort):
    run = api.train(cohort, tmp_path / "run", model="cox", optimizer="none", jobs=1)
    return api.import_model(Source("model.pdrisk", run.export()))


def test_answers_for_checking_and_retraining_leave_todays_list_alone(imported, downloads):
    later, begins = UNIT.later, pd.Timestamp("2020-01-01")
    people, labs = later.table.copy(), later.tables["Labs"]
    unentered = people["PD end date"] > "2025-04-15"
    people.loc[unentered, ["PD end date", "Reason for ending"]] = pd.NaT, "Still on PD"
    tables = later.tables | {"Labs": labs[labs["Sample date"] >= begins]}
    app = with_export(replace(later, table=people, tables=tables).export().main)
    before = listed(downloads)
    app = section(app, "Is the model still right?")
    assert "take the export to be of 202" in app.radio[-1].options[0].lower().replace("\\", "")
    checked(labelled(app.button, "Use this answer").click().run())
    checked(labelled(app.button, "Retrain").click().run())
    assert "'Labs' has next to nothing" in words(app) and '"Question"' in charts(app)[0]
    assert Workspace.default().runs() == []

    section(app, "Today's list")
    pd.testing.assert_frame_equal(listed(downloads), before)
    app = section(app, "Is the model still right?")
    checked(labelled(app.button, "Use this answer").click().run())
    [new] = Workspace.default().runs()
    assert new.cohort().patients.time.min() >= (begins - pd.Timestamp(0)).days


def test_a_timeline_in_a_file_of_its_own_is_found_by_its_columns(tmp_path, downloads):
    demo = renal.make(120)
    people = demo.table.drop(columns="synthetic")
    timeline = demo.tables["Timeline"].replace("Moved away", "Transplant")
    spec = demo.spec.but(
        censored=(), table=(), horizon=("1y",), every="1y", exclude=("PD regimen",)
    )
    cohort = api.read_cohort(people, spec=spec, timeline=timeline)
    model = imported_from(tmp_path, cohort).model()
    app = checked(screen("clinic").file_uploader[0].set_value(as_file("people.csv", people)).run())
    assert "Drop in" in words(app)
    checked(app.file_uploader[1].set_value([as_file("march.csv", timeline)]).run())
    expected = api.clinic(model, people, timeline=timeline, reasons=False)
    assert listed(downloads)["risk"].tolist() == pytest.approx(
        expected["risk"].tolist(), nan_ok=True
    )
    assert len(expected) > 10
