import numpy as np
import pytest

from pdrisk.storage.evaluation import drivers
from tests.ui.handed_out import figure_of, labelled
from tests.ui.idle_worker import opened, text_of

PAGE = "pages/drivers.py"


def test_with_no_run_it_says_what_to_do():
    assert "no trained model here" in text_of(opened(PAGE))


def test_the_bars_are_the_mean_sizes_of_a_sample_in_points(binary_run, in_dashboard):
    run = in_dashboard(binary_run)
    app = opened(PAGE)
    for said in ("random sample of 400 of the 500 patients", "not cause", "synthetic patients"):
        assert said in text_of(app)
    sizes = 100 * np.abs(drivers(run, 1).reasons.contributions).mean(axis=0)
    (bars,) = figure_of(app, "importance")["data"]
    assert bars["text"] == [f"{size:.1f}" for size in sorted(sizes, reverse=True)]
    listed = app.toggle[0].set_value(True).run().dataframe[0].value
    assert listed.iloc[:, 1].tolist() == pytest.approx(sorted(sizes, reverse=True), abs=1e-3)


@pytest.mark.parametrize(
    ("section", "chart"), [("Patient by patient", "beeswarm"), ("One variable", "dependence")]
)
def test_a_dot_opens_its_patient(binary_run, in_dashboard, section, chart):
    run = in_dashboard(binary_run)
    app = opened(PAGE).segmented_control("drivers-section").set_value(section).run()
    dots = figure_of(app, chart)["data"][0]
    app.session_state[chart] = {"selection": {"points": [{"customdata": dots["customdata"][5]}]}}
    app.run()
    patients, position = run.cohort.patients, app.session_state.selection.position
    assert app.subheader[0].value == patients.label[position]
    values = [v.show(x) for v, x in zip(patients.variables, patients.values[position], strict=True)]
    assert dots["hovertext"][5].split("<br>")[0] in values


def test_each_class_has_its_own_drivers(three_class_run, in_dashboard):
    in_dashboard(three_class_run)
    app = opened(PAGE)
    high = figure_of(app, "importance")["data"][0]["text"]
    app.segmented_control("event").set_value(1).run()
    assert "medium" in text_of(app)
    assert figure_of(app, "importance")["data"][0]["text"] != high


def test_an_lstms_history_has_a_bar_and_a_category_has_its_levels(episode_run, in_dashboard):
    in_dashboard(episode_run)
    app = opened(PAGE)
    listed = app.toggle[0].set_value(True).run().dataframe[0].value
    assert "Earlier episodes" in listed["Variable"].tolist()
    app.segmented_control("drivers-section").set_value("One variable").run()
    names = [variable.name for variable in episode_run.model.schema.variables]
    labelled(app.selectbox, "Variable").set_value(names.index("Organism")).run()
    assert "Fungal" in figure_of(app, "dependence")["layout"]["xaxis"]["ticktext"]
