import numpy as np
import pandas as pd
import pytest
import streamlit as st

from pdrisk import api
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.support.phrases import percent, whole_percent
from pdrisk.ui.patient import listing, what_if
from pdrisk.ui.patient.risk import badges
from tests.ui.handed_out import figure_of, labelled, named, record_downloads
from tests.ui.idle_worker import opened, text_of

PAGE = "pages/patient.py"


@pytest.fixture(scope="module")
def table():
    """With more decimals than a form shows."""
    table = api.demo("pd-cardio", 500, 12).table
    return table.assign(**{"Albumin (g/L)": table["Albumin (g/L)"] + 1 / 3})


@pytest.fixture(scope="module")
def holdout_run(table, tmp_path_factory):
    cohort = api.read_cohort(table, spec=api.demo("pd-cardio", 500, 12).spec)
    choices = {"model": "logistic", "optimizer": "none", "validation": "holdout"}
    return api.train(cohort, tmp_path_factory.mktemp("run"), jobs=1, **choices)


def search(app, label):
    return app.text_input("patient-search").set_value(label).run()


def albumin_field(app, run):
    """Asked for by name if it is not among the main reasons."""
    others = app.multiselect[0]
    if "Albumin (g/L)" in others.options:
        names = [variable.name for variable in run.model.schema.variables]
        others.set_value([names.index("Albumin (g/L)")]).run()
    return labelled(app.text_input, "Albumin")


def test_it_opens_on_the_highest_held_out_risk_and_finds_any_other(binary_run, in_dashboard):
    run = in_dashboard(binary_run)
    app, risks = opened(PAGE), run.predictions.risk[:, 1]
    assert app.metric[0].value == whole_percent(risks.max())
    assert text_of(app).count("not a medical device") == 1
    label = run.cohort.patients.label[run.predictions.position[123]]
    search(app, f" {label.lower()}")
    assert app.dataframe[0].value["Patient"].tolist() == [label]
    assert f"about {round(100 * risks[123])} would" in text_of(app)
    assert opened(PAGE).metric[0].value == whole_percent(risks[123])
    assert "No patient" in text_of(search(app, "(nobody"))


def test_a_risk_at_the_threshold_is_flagged_and_one_below_it_is_not(binary_run, in_dashboard):
    run = in_dashboard(binary_run)
    highest = run.predictions.risk[:, 1].max()
    for threshold, flagged in ((highest, True), (np.nextafter(highest, 1), False)):
        run.save_view(run.view().but(rule="own", own={1: threshold}))
        text = text_of(opened(PAGE))
        assert ("Not flagged" not in text) == flagged
        assert f"At a threshold of {percent(threshold)}: {int(flagged)} flagged" in text


@pytest.mark.parametrize(
    "risk, threshold, said",
    [
        (0.386, 0.388, "Not flagged at 38.6%]"),
        (0.384, 0.382, " Flagged at 38.4%]"),
        (0.384, 0.388, "Not flagged]"),
    ],
)
def test_a_flag_is_explained_where_the_rounded_risk_would_belie_it(risk, threshold, said):
    assert badges(DecisionRule(1, threshold, (0.1, 0.5)), risk).endswith(said)


def test_a_what_if_is_exact_until_something_changes(holdout_run, table, in_dashboard, monkeypatch):
    run = in_dashboard(holdout_run)
    monkeypatch.setattr(what_if, "whole_percent", repr)
    app, held_out = opened(PAGE), run.predictions.risk[:, 1]
    field = albumin_field(app, run)
    assert float(app.metric[1].value) == held_out.max()

    field.set_value("44,5").run()
    row = table.iloc[[run.predictions.position[held_out.argmax()]]]
    filed = api.predict(run, row.assign(**{"Albumin (g/L)": 44.5}))["risk"][0]
    assert float(app.metric[1].value) == filed != held_out.max()

    labelled(app.text_input, "Albumin").set_value("3.4").run()
    assert "Check the value and its unit" in text_of(app)
    assert len(app.metric) == 1
    labelled(app.button, "Start again").click().run()
    assert float(app.metric[1].value) == held_out.max()


def test_a_patient_who_was_only_trained_on_is_marked(holdout_run, in_dashboard):
    run = in_dashboard(holdout_run)
    position = next(one for one in range(500) if run.fold_of(one) is None)
    app = opened(PAGE)
    assert "never saw this patient" in text_of(app)
    assert "was trained on this patient" in text_of(
        search(app, run.cohort.patients.label[position])
    )


def test_a_typed_patient_gets_the_risk_of_a_filed_one(binary_run, in_dashboard, monkeypatch):
    run, downloads = in_dashboard(binary_run), record_downloads(monkeypatch)
    row = api.demo("pd-cardio", 300, 12, seed=3).table[:1].assign(**{"Age (years)": np.nan})
    app = opened(PAGE).segmented_control("patient-source").set_value("Type in a new patient").run()
    assert not app.metric
    for variable in run.model.schema.variables:
        if pd.isna(cell := row[variable.name][0]):
            continue
        if variable.levels:
            labelled(app.selectbox, variable.name).set_value(variable.levels.index(cell))
        else:
            labelled(app.text_input, variable.title).set_value(str(cell))
    risk = whole_percent(api.predict(run, row)["risk"][0])
    assert app.run().metric[0].value == risk
    assert "final model" in text_of(app)
    assert r"missing\: Age" in text_of(app)
    summary = named(downloads, "patient-summary-cardiovascular-event*-pd-cardio-network-*.html")
    assert f'<p class="risk">{risk}</p>' in summary
    assert "<script" not in summary


def typing(albumin):
    app = opened(PAGE).segmented_control("patient-source").set_value("Type in a new patient").run()
    return labelled(app.text_input, "Albumin").set_value(albumin).run()


def test_a_summary_has_the_value_whose_typing_its_click_ends(binary_run, in_dashboard, monkeypatch):
    in_dashboard(binary_run)
    in_browser, button = [], st.download_button

    def recording(label, data, *more, **options):
        in_browser.append(data)
        return button(label, data, *more, **options)

    monkeypatch.setattr(st, "download_button", recording)
    app = typing("40")
    before, clicked = app.metric[0].value, in_browser[-1]
    labelled(app.text_input, "Albumin").set_value("22")
    labelled(app.download_button, "Download a one-page").click().run()
    assert app.metric[0].value != before
    assert f'<p class="risk">{app.metric[0].value}</p>' in clicked()


def test_a_typed_patient_stays_until_the_form_is_cleared(binary_run, in_dashboard):
    in_dashboard(binary_run)
    app = typing("22")
    risk = app.metric[0].value
    app.segmented_control("patient-source").set_value("From the cohort").run()
    app.segmented_control("patient-source").set_value("Type in a new patient").run()
    app.switch_page("pages/threshold.py").run().switch_page(PAGE).run()
    assert labelled(app.text_input, "Albumin").value == "22" and app.metric[0].value == risk
    labelled(app.button, "Clear").click().run()
    assert labelled(app.text_input, "Albumin").value == "" and not app.metric


def test_a_field_has_a_plain_name_and_a_short_value(holdout_run, in_dashboard):
    run = in_dashboard(holdout_run)
    field = albumin_field(opened(PAGE), run)
    assert field.label == "Albumin (g/L)" and len(field.value.replace(".", "")) == 4


def test_the_download_holds_the_patients_beyond_the_list(binary_run, in_dashboard, monkeypatch):
    in_dashboard(binary_run)
    monkeypatch.setattr(listing, "MOST_LISTED", 20)
    downloads, app = record_downloads(monkeypatch), opened(PAGE)
    assert len(app.dataframe[0].value) == 20
    assert len(named(downloads, "patients-*.csv").splitlines()) == 1 + len(binary_run.cohort)


def test_a_missing_value_is_starred_and_hatched(binary_run, in_dashboard):
    in_dashboard(binary_run)
    app = opened(PAGE).segmented_control("patient-source").set_value("Type in a new patient").run()
    waterfall = figure_of(labelled(app.text_input, "Age").set_value("88").run(), "waterfall")
    labels = waterfall["layout"]["yaxis"]["ticktext"][1:-2]
    hatching = waterfall["data"][1]["marker"]["pattern"]["shape"][:-1]
    assert [label for label in labels if not label.endswith("missing *")] == ["Age 88 years"]
    assert hatching == ["/" * label.endswith("*") for label in labels]


def test_the_timeline_holds_each_held_out_risk_and_opens_an_episode(episode_run, in_dashboard):
    run = in_dashboard(episode_run)
    held_out = pd.Series(run.predictions.risk[:, 1], run.predictions.position).sort_index()
    labels = run.cohort.patients.label[held_out.index]
    label = pd.Series(labels).value_counts().index[0]
    risks = held_out[labels == label].tolist()
    app = search(opened(PAGE), label)
    key = f"timeline-{app.session_state.selection.position}"
    assert figure_of(app, key)["data"][0]["y"] == pytest.approx(risks, abs=1e-9)
    assert labelled(app.selectbox, "Episode on show").set_value(0).run().metric[
        0
    ].value == whole_percent(risks[0])

    app.segmented_control("what-if-episode").set_value("Another episode happened").run()
    *earlier, added = figure_of(app, "what-if-timeline")["data"][0]["y"]
    assert earlier == pytest.approx(risks, abs=1e-9)
    assert app.metric[1].value == whole_percent(added)


def test_the_risk_is_the_chosen_classs(three_class_run, in_dashboard):
    run = in_dashboard(three_class_run)
    app = opened(PAGE).segmented_control("event").set_value(0).run()
    assert app.metric[0].value == whole_percent(run.predictions.risk[:, 0].max())


def test_months_on_pd_follow_the_gap_to_another_episode(episode_run, in_dashboard):
    run = in_dashboard(episode_run)
    place = [one.name for one in run.model.schema.variables].index("Months on PD")
    app = (
        opened(PAGE)
        .segmented_control("what-if-episode")
        .set_value("Another episode happened")
        .run()
    )
    app.multiselect[0].set_value([place]).run()
    months = []
    for gap in (30, 700):
        labelled(app.number_input, "Days since").set_value(gap).run()
        months.append(float(labelled(app.text_input, "Months on PD").value))
    assert months[1] - months[0] == pytest.approx(670 / 30.4375, abs=0.6)


def test_a_current_patient_has_the_clinics_risk_and_any_other_a_date():
    upload = api.store_demo("pd-unit")
    run = api.train(api.stored_cohort(upload)[0], model="cox", optimizer="none", jobs=1)
    listed = api.clinic(run, api.stored_export(upload), reasons=False).set_index("patient")["risk"]
    app = opened(PAGE)
    assert app.metric[0].value == whole_percent(listed.max()) and "31 Dec 2023" in text_of(app)
    patients = run.cohort.patients
    gone = next(one for one in patients.label if one not in listed)
    day = np.datetime64(int(patients.time[patients.label == gone].max()), "D").item()
    assert f"from **{day:%d %b %Y}**" in text_of(app.text_input[0].set_value(gone).run())
    app.selectbox("horizon_selector").set_value("2 years").run()
    assert not any("within 1 year" in one.value for one in app.main.caption)


def test_a_current_patient_whom_the_model_cannot_reach_is_still_current():
    upload = api.store_demo("pd-unit")
    upload.save(upload.spec().but(every=None))
    run = api.train(api.stored_cohort(upload)[0], model="cox", optimizer="none", jobs=1)
    listed = api.clinic(run, api.stored_export(upload), reasons=False).set_index("patient")["risk"]
    app, beyond = opened(PAGE), listed.index[listed.isna()][0]
    assert "It reads no result from after the start" in text_of(app)
    app.text_input[0].set_value(beyond).run()
    assert "current patient, with no figure for today" in app.warning[0].value
    row = app.dataframe[0].value.iloc[0]
    assert (row["Patient"], row["Current"], row["Status"]) == (beyond, True, "No figure")
