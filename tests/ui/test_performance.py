import json

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, confusion_matrix, recall_score, roc_auc_score

from pdrisk import api
from tests.report.odd_runs import (
    FORMULA,
    IMAGE,
    TAG,
    elsewhere,
    odd_run,
    odd_table,
    with_two_events,
)
from tests.ui.idle_worker import text_of
from tests.ui.results import charts, every_section, labelled, screen, section, words


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    return odd_run(tmp_path_factory.mktemp("odd"))


def test_without_a_run_it_says_what_to_do():
    assert "no trained model here yet" in words(screen("performance"))


def test_arrival_gives_the_verdict_its_basis_and_two_curves(binary_run, in_dashboard):
    in_dashboard(binary_run)
    app, metrics = screen("performance"), binary_run.metrics
    assert f"AUC {metrics['auc']:.2f} ({metrics['auc_low']:.2f} to" in words(app)
    assert "Nested cross-validation: each of 500 patients" in words(app)
    assert "logistic regression" in words(app)
    roc, calibration = charts(app)
    assert "Logistic, AUC" in roc
    assert "Score" not in calibration
    assert "Score" in charts(app.toggle("with_score").set_value(True).run())[1]


def test_the_measures_are_at_the_saved_threshold_beside_logistic(binary_run, in_dashboard):
    run = in_dashboard(binary_run)
    run.save_view(run.view().but(rule="own", own={1: 0.2}))
    table = section(screen("performance"), "All measures").dataframe[0].value.set_index("Measure")
    for column, source in (("This model", run.predictions), ("Logistic regression", run.baseline)):
        event, risk, shown = source.outcome, source.risk[:, 1], table[column]
        assert shown["AUC"].startswith(f"{roc_auc_score(event, risk):.2f} (")
        assert shown["Brier score"].startswith(f"{brier_score_loss(event, risk):.3f} (")
        assert shown["Sensitivity (recall)"].startswith(f"{recall_score(event, risk >= 0.2):.0%} (")


def test_three_classes_get_their_own_matrix_and_a_choice_of_class(three_class_run, in_dashboard):
    held_out = in_dashboard(three_class_run).predictions
    app = section(screen("performance"), "All measures")
    shown = np.array(json.loads(charts(app)[1])["data"][0]["text"], int)
    assert (shown == confusion_matrix(held_out.outcome, held_out.risk.argmax(axis=1))).all()
    app.segmented_control("event").set_value(0).run()
    assert app.metric[0].value == f"{roc_auc_score(held_out.outcome == 0, held_out.risk[:, 0]):.2f}"


def test_a_subgroup_of_episodes_counts_patients(episode_run, in_dashboard):
    run = in_dashboard(episode_run)
    table = section(screen("performance"), "Subgroups").dataframe[0].value
    patients = run.cohort.patients.take(run.predictions.position)
    expected = patients.frame().assign(who=patients.group).groupby("Sex")["who"].nunique()
    assert table["Patients"].astype(int).tolist() == expected.tolist()


def test_small_groups_are_marked_and_the_users_words_stay_text(odd, in_dashboard):
    in_dashboard(odd)
    app = section(screen("performance"), "Subgroups")
    assert IMAGE in words(app)
    assert IMAGE not in text_of(app)
    assert TAG not in text_of(app)
    assert "&lt;b&gt;" in str(json.loads(charts(app)[0]))
    choice = labelled(app.selectbox, "Group patients by")
    assert choice.options[:3] == ["Sex", "Centre", FORMULA]
    groups = choice.set_value("Centre").run().dataframe[0].value["Group"]
    assert [name for name in groups if "too small" in name] == [
        "Dr Quill's ward (too small to judge)"
    ]


def test_another_hospital_shows_its_largest_difference_first(odd, in_dashboard):
    elsewhere(odd, None)
    app = section(screen("performance"), "Case mix")
    assert "External validation" in words(app)
    first = app.dataframe[0].value.iloc[0]
    assert (first["Variable"], first["Standardised difference"]) == (
        FORMULA,
        pytest.approx(1, abs=0.2),
    )


@pytest.mark.parametrize("page", ["performance", "threshold"])
@pytest.mark.parametrize("kind", ["episodes", "two events", "recalibrated", "one predictor"])
def test_every_section_of_every_kind_of_run_shows_something(page, kind, request, in_dashboard):
    if kind == "episodes":
        in_dashboard(request.getfixturevalue("episode_run"))
    elif kind == "two events":
        with_two_events(request.getfixturevalue("odd"), None)
    elif kind == "one predictor":
        odd_run(None, odd_table()[[FORMULA, IMAGE]], validation="holdout", loss="weighted")
    else:
        elsewhere(request.getfixturevalue("odd"), None, recalibrate=True)
    for name, app in every_section(screen(page)):
        assert not app.error, name
        assert app.subheader, name
        assert " nan" not in words(app), name


def test_a_section_that_the_next_run_lacks_gives_way_to_the_first(binary_run, in_dashboard):
    external = api.validate(binary_run, api.demo("pd-cardio", 200, 12, seed=1).table)
    in_dashboard(binary_run)
    app = section(screen("performance"), "Overfitting")
    app.selectbox("run_selector").set_value(external.folder.name).run()
    assert "Does it tell patients apart?" in words(app)
