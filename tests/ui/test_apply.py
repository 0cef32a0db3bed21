import io

import pandas as pd
import pytest

from pdrisk import api, cli
from pdrisk.storage.workspace import Workspace
from pdrisk.tables.source import Source
from tests.ui.handed_out import labelled, named, record_downloads
from tests.ui.idle_worker import opened, text_of

PAGE = "pages/apply.py"
MG_IN_MMOL = 38.67  # of cholesterol


@pytest.fixture
def downloads(monkeypatch):
    return record_downloads(monkeypatch)


@pytest.fixture(scope="module")
def newcomers():
    return api.demo("pd-cardio", 300, 12, seed=3).table[:60]


@pytest.fixture(scope="module")
def centres(public_data):
    table = pd.read_csv(public_data / "heart_four_centres.csv", na_values="?")
    return dict(list(table.groupby("centre")))


@pytest.fixture(scope="module")
def heart_run(centres, tmp_path_factory):
    cohort = api.read_cohort(centres["cleveland"].drop(columns="centre"), outcome="disease")
    return api.train(cohort, tmp_path_factory.mktemp("run"), model="logistic", optimizer="none")


def section(name):
    return opened(PAGE).segmented_control("apply-section").set_value(name).run()


def files_to_share():
    app = opened("pages/publish.py")
    return app.segmented_control[0].set_value("Manuscript, report and model file").run()


def give(app, table, uploader=0):
    data = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
    app.file_uploader[uploader].set_value(("new.csv", data, "text/csv")).run()
    assert not app.exception
    return app


def downloaded(downloads):
    content = named(downloads, "worklist-*.csv")
    assert content.startswith(b"\xef\xbb\xbf")  # or Excel garbles µmol/L
    return pd.read_csv(io.BytesIO(content))


def answered(app):
    return labelled(app.button, "Use th").click().run()


def test_a_worklist_is_flagged_at_the_one_threshold(binary_run, in_dashboard, newcomers, downloads):
    run = in_dashboard(binary_run)
    run.save_view(run.view().but(rule="own", own={1: 0.41}))
    app, risk = give(opened(PAGE), newcomers), api.predict(run, newcomers)["risk"]
    assert labelled(app.metric, "Flagged at 41%").value == str((risk >= 0.41).sum())
    assert "final model's risk" in text_of(app)
    rows = downloaded(downloads)
    assert rows["risk"].tolist() == sorted(risk, reverse=True)
    assert rows["main_reasons"].notna().all()
    book = pd.read_excel(io.BytesIO(named(downloads, "worklist-*.xlsx")), engine="calamine")
    pd.testing.assert_frame_equal(book, rows)
    assert Workspace.default().uploads() == []


def test_a_patient_without_a_figure_is_neither_flagged_nor_cleared(newcomers):
    demo = api.demo("pd-cardio", 500, 12)
    cohort = api.read_cohort(demo.table, spec=demo.spec, only="Age (years) >= 50")
    api.train(cohort, model="logistic", optimizer="none", jobs=1)
    rows = give(opened(PAGE), newcomers).dataframe[-1].value
    assert set(rows["flagged"][rows["risk"].isna()]) == {""}
    assert set(rows["flagged"][rows["risk"].notna()]) == {"Yes", "No"}


def test_a_file_stays_while_the_user_looks_elsewhere(binary_run, in_dashboard, newcomers):
    in_dashboard(binary_run)
    app = give(opened(PAGE), newcomers)
    app.switch_page("pages/threshold.py").run().switch_page(PAGE).run()
    assert labelled(app.metric, "Patients").value == "60" and "Still using" in text_of(app)
    assert not labelled(app.button, "Remove").click().run().metric


def test_two_tables_of_episodes_are_scored(episode_run, in_dashboard):
    in_dashboard(episode_run)
    demo = api.demo("pd-peritonitis", 100, seed=3)
    app = give(opened(PAGE), demo.table)
    assert "Organism" in text_of(app)
    app = give(app, demo.episodes, 1)
    assert (
        f"have left: {100 - int(labelled(app.metric, 'Patients').value)} patients"
        in app.info[0].value
    )


def test_other_units_are_refused_until_the_user_consents(
    heart_run, centres, in_dashboard, downloads
):
    run, hungary = in_dashboard(heart_run), centres["hungarian"][:50]
    in_mmol = hungary.assign(chol=hungary["chol"] / MG_IN_MMOL)
    app = give(opened(PAGE), in_mmol)
    assert "mmol/L" in text_of(app).replace("\\", "")
    assert not app.dataframe
    assert "Converted from" in text_of(answered(app))
    expected = sorted(api.predict(run, hungary)["risk"], reverse=True)
    assert downloaded(downloads)["risk"].tolist() == pytest.approx(expected, abs=1e-3)
    assert give(app, in_mmol[:40]).radio  # consent was for the first file alone


def test_the_command_line_refuses_other_units_and_names_a_missing_column(
    heart_run, centres, tmp_path, capsys
):
    hungary, file = centres["hungarian"], tmp_path / "new.csv"
    for table, said in (
        (hungary.assign(chol=hungary["chol"] / MG_IN_MMOL), "mmol/L"),
        (hungary.drop(columns="thalach"), "no column 'thalach'"),
    ):
        table.to_csv(file, index=False)
        with pytest.raises(SystemExit, match="2"):
            cli.main(
                ["validate", str(heart_run.folder.path), str(file), "--out", str(tmp_path / "r")]
            )
        assert said in capsys.readouterr().err
    assert not (tmp_path / "r").exists()


def test_a_model_from_one_centre_validates_on_each_other(
    heart_run, centres, in_dashboard, tmp_path
):
    for name in centres.keys() - {"cleveland"}:
        in_dashboard(heart_run)
        app = give(section("Validate at another hospital"), centres[name])
        assert not app.error
        assert not app.warning
        assert "chol" in " ".join(app.dataframe[0].value["Variable"])
        assert not labelled(app.button, "Validate").click().run().exception
        validated = api.open_run(Workspace.default().runs()[0].path)
        assert app.session_state.selection.run == validated.folder.name
        assert validated.metrics == api.validate(heart_run, centres[name], tmp_path / name).metrics
        assert validated.metrics["auc_low"] > 0.5
        api.delete_run(validated.folder)


def test_a_recalibrated_run_has_its_own_roles_works_everywhere_and_goes_with_its_file(
    binary_run, in_dashboard
):
    run = in_dashboard(binary_run)
    table = api.demo("pd-cardio", 300, 12, seed=3).table
    table["Course"] = table.pop(run.cohort.spec.outcome).map({"yes": "ill", "no": "well"})
    app = give(section("Validate at another hospital"), table)
    assert "no column" in text_of(app)
    labelled(app.selectbox, "Outcome").set_value("Course").run()

    answered(app)
    assert f"{(table['Course'] == 'ill').sum()} with the outcome" in text_of(app)
    labelled(app.checkbox, "Recalibrate").check()
    labelled(app.button, "Validate").click().run()
    assert Workspace.default().runs()[0].job().validation == "recalibrated"
    for page in ("drivers", "patient"):
        assert opened(f"pages/{page}.py").get("plotly_chart")
    (upload,) = Workspace.default().uploads()
    api.delete_cohort(upload)
    assert Workspace.default().runs() == [run.folder]


def test_validating_on_the_training_file_is_pointed_out(binary_run, in_dashboard):
    in_dashboard(binary_run)
    app = give(section("Validate at another hospital"), api.demo("pd-cardio", 500, 12).table)
    assert "learned from every one" in text_of(app)


def test_an_exported_model_works_with_no_run_at_all(binary_run, in_dashboard, newcomers, downloads):
    run = in_dashboard(binary_run)
    files_to_share()
    assert "pd-cardio" in named(downloads, "report-*.html")
    exported = named(downloads, "cardiovascular-event*-pd-cardio-network-*.pdrisk")
    api.delete_run(run.folder)

    assert "damaged" in give(opened(PAGE), exported[:-40]).error[0].value
    assert Workspace.default().models() == []
    give(opened(PAGE), exported)
    give(opened(PAGE), newcomers)
    expected = sorted(api.predict(binary_run, newcomers)["risk"], reverse=True)
    assert downloaded(downloads)["risk"].tolist() == expected

    (imported,) = Workspace.default().models()
    app = section("Import a model").button(f"delete-{imported.key}").click().run()
    assert "no finished model" in text_of(app)
    assert not imported.path.exists()


def test_a_model_made_of_rows_is_not_exported(newcomers, binary_run, downloads):
    api.train(binary_run.cohort, model="knn", optimizer="none", validation="holdout", jobs=1)
    assert "made of patients' rows" in text_of(files_to_share())
    assert not any(name.endswith(".pdrisk") for name in downloads)


def test_two_imports_of_one_name_are_told_apart_and_the_choice_lasts(binary_run, heart_run):
    keys = [
        api.import_model(Source("model.pdrisk", run.export())).key
        for run in (binary_run, heart_run)
    ]
    assert len(set(opened(PAGE).selectbox("model_selector").options)) == 2
    for key, run in zip(keys, (binary_run, heart_run), strict=True):
        opened(PAGE).selectbox("model_selector").set_value(key).run()
        assert f"trained on {run.model.schema.rows} rows" in text_of(opened(PAGE))
