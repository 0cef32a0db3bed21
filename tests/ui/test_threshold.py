import json
import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from pdrisk.report.panels import by_patient
from pdrisk.storage.evaluation import RunEvaluation
from tests.ui.results import charts, checked, labelled, screen, section, words


@pytest.fixture
def run(binary_run, in_dashboard):
    return in_dashboard(binary_run)


def counts_in(chart):
    return [
        int(re.search(r"<b>(\d+)</b>", text)[1]) for text in json.loads(chart)["data"][0]["text"]
    ]


def slide(app, way, value):
    labelled(app.segmented_control, "Set my own").set_value(way).run()
    return checked(app.slider[0].set_value(value).run())


def test_the_matrices_at_a_half_and_at_youden_come_first(run):
    app, risks = screen("threshold"), run.predictions.of(1)
    for chart, threshold in zip(charts(app), (0.5, run.metrics["youden_threshold"]), strict=False):
        expected = confusion_matrix(risks.event, risks.risk >= threshold, labels=[True, False])
        assert counts_in(chart) == expected.ravel().tolist()
    expected = run.metrics["expected_in_new_patients"]["sensitivity"]
    assert f"expect to catch {expected:.0%}" in words(app)
    assert sum(counts_in(charts(app.toggle("per_100").set_value(True).run())[0])) == 100


def test_looking_around_changes_nothing_and_a_button_changes_the_rule(run):
    before, app = run.view(), screen("threshold")
    labelled(app.segmented_control, "Set my own").set_value("Trade-off").run()
    assert run.view() == before
    app.button("use-half").click().run()
    assert run.threshold(run.view()) == 0.5
    assert "At a threshold of 50%" in words(app)


def test_the_slider_shows_the_threshold_in_use_and_ones_own_is_kept(run):
    app = slide(screen("threshold"), "Risk", 12.0)
    assert app.button("use-half").click().run().slider[0].value == 50
    assert app.button("use-own").click().run().slider[0].value == 12


def test_each_way_of_setting_ones_own_meets_its_target(run):
    app, risks = screen("threshold"), run.predictions.of(1)

    def flags():
        return risks.risk >= run.threshold(run.view())

    slide(app, "Risk", 12.5)
    assert run.threshold(run.view()) == 0.125
    slide(app, "Events to catch", 90.0)
    assert flags()[risks.event].sum() == np.ceil(0.9 * risks.event.sum())
    assert app.slider[0].value == 90
    slide(app, "Clinic capacity", 10.0)
    assert flags().sum() == 50
    slide(app, "Trade-off", 9.0)
    assert run.threshold(run.view()) == 0.1
    assert "as bad as 9 false alarms" in run.view().own_reason[1]
    assert screen("threshold").slider[0].value == pytest.approx(10)


def test_each_class_keeps_its_own_threshold(three_class_run, in_dashboard):
    run = in_dashboard(three_class_run)
    app = slide(screen("threshold"), "Risk", 12.5)
    app.segmented_control("event").set_value(0).run()
    assert app.slider[0].value == pytest.approx(100 * run.model.cut_offs.youden[0], abs=0.05)
    slide(app, "Risk", 40.0)
    assert run.view().own == {2: 0.125, 0: 0.4}


def test_who_changes_side_lies_between_the_two_thresholds(run):
    run.save_view(run.view().but(rule="own", own={1: 0.3}))
    listed = section(screen("threshold"), "Who changes side").dataframe[0].value
    risk = run.predictions.risk[:, 1]
    between = run.predictions.position[(risk >= 0.3) & (risk < 0.5)]
    assert sorted(listed["Patient"]) == sorted(run.cohort.patients.label[between])


def test_bands_are_saved_refused_and_put_back(run):
    app, thirds = section(screen("threshold"), "Risk bands"), run.bands(run.view())

    def submit(medium, high, button="Save bands"):
        app.number_input[0].set_value(medium)
        app.number_input[1].set_value(high)
        checked(labelled(app.button, button).click().run())
        return run.bands(run.view())

    assert submit(10.0, 35.0) == (0.1, 0.35)
    low = (run.predictions.risk[:, 1] < 0.1).sum()
    assert app.dataframe[0].value["Patients"][0].startswith(f"{low} (")
    assert submit(40.0, 20.0) == (0.1, 0.35)
    assert "Medium must start below high" in words(app)
    assert submit(10.0, 35.0, "Back to thirds") == thirds
    assert app.number_input[0].value == pytest.approx(100 * thirds[0])


def test_the_loss_table_puts_each_loss_on_its_own_rows(episode_run, in_dashboard):
    run = in_dashboard(episode_run)
    table = section(screen("threshold"), "Plain or weighted loss").dataframe[0].value
    assert table["Loss"].tolist() == ["Plain (this model)"] * 2 + ["Weighted"] * 2
    for row, source in ((0, run.predictions), (2, run.other_loss)):
        events = source.of(1).take(source.outcome == 1)
        missed = np.average(events.score < 0.5, weights=events.weight)
        assert table["Events missed"][row].startswith(f"{missed:.0%}")


def test_flagging_everyone_refers_everyone_and_reaches_the_most_in_time(episode_run, in_dashboard):
    run = in_dashboard(episode_run)
    run.save_view(run.view().but(rule="own", own={1: 0.0}))
    app, held_out = section(screen("threshold"), "By patient"), run.predictions
    in_time, unused = app.metric
    assert in_time.value.endswith(f" of {len(set(held_out.group[held_out.outcome == 1]))}")
    assert f"No model could reach more than {in_time.value.split()[0]}:" in words(app)
    assert unused.value.endswith(f" of {len(set(held_out.group))}")


def test_fistulas_are_named_only_where_the_event_is_a_transfer(episode_run, in_dashboard):
    run = in_dashboard(episode_run)
    assert "Fistulas" in list(by_patient(RunEvaluation(run, 1), 0.3)[0])[1]
    run.cohort = replace(run.cohort, classes=("no death", "death"))
    counts, panel = by_patient(RunEvaluation(run, 1), 0.3)
    assert "fistula" not in f"{counts} {panel.caption}".lower()
