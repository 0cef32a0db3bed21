import json
from dataclasses import replace

import pytest

from pdrisk import api
from pdrisk.compare.cell import SearchStep, run_cell
from pdrisk.compare.comparison import Comparison
from pdrisk.compare.plan import STUDIES
from pdrisk.compare.running import compare_into
from pdrisk.demo import cardio as cardio_demo
from pdrisk.jobs.work import recording
from pdrisk.progress import silent
from pdrisk.storage.workspace import Workspace
from pdrisk.ui.compare.comparison import NEW, RUNS
from tests.compare.small import cardio, cohort_of, plan_of, with_a_gap_in_every_row
from tests.made_up import followed_cohort
from tests.ui.idle_worker import IdleLauncher, opened, text_of
from tests.ui.results import words

COMPARE = "pages/compare.py"


@pytest.fixture(autouse=True)
def launcher(monkeypatch):
    return IdleLauncher.install(monkeypatch)


@pytest.fixture
def form():
    demo = api.demo("pd-cardio", 300, 8)
    upload = Workspace.default().keep_upload(demo.export())
    upload.save(demo.spec)
    return opened(COMPARE)


def choose(app, label, value):
    [control] = [one for one in app.main.segmented_control if one.label == label]
    control.set_value(value).run()
    assert not app.exception


def traces(app):
    return json.loads(app.get("plotly_chart")[0].proto.spec)["data"]


def test_without_a_cohort_the_screen_says_what_to_do():
    assert "no cohort" in text_of(opened(COMPARE))


def test_a_comparison_fills_in_stops_resumes_after_a_reload_and_is_deleted(form, launcher):
    form.multiselect("compare-models").set_value(["bayes"])
    form.number_input("compare-repeats").set_value(2)
    assert "Waiting to start" in text_of(form.button("start-comparison").click().run())
    comparison = Comparison(Workspace.default().runs()[0].path)
    assert comparison.job.upload == Workspace.default().uploads()[0].key

    cell = run_cell(comparison.folder.cohort(), comparison.plan, 0, 0)
    comparison.keep(cell)
    with recording(comparison.folder, silent), comparison.new_steps() as log:
        log(SearchStep(contender=1, repeat=0, evaluations=8, best_loss=0.5))
    app = opened(COMPARE)
    assert "1 of 4 models tested" in text_of(app)
    assert [trace["name"] for trace in traces(app)] == comparison.plan.names
    assert app.dataframe[0].value["Splits"].tolist() == ["1 of 2", "0 of 2"]

    app.button("stop").click().run()
    compare_into(comparison, 1)
    launcher.let_go()
    app = opened(COMPARE)
    assert "was stopped" in text_of(app) and "flattered" not in text_of(app)
    app.button("again").click().run()
    compare_into(comparison, 1)
    launcher.let_go()
    assert "flattered" in text_of(app.run())
    assert "p (Holm)" in app.dataframe[1].value

    app.button(f"delete-{comparison.folder.name}").click().run()
    assert not Workspace.default().runs() and app.button("start-comparison")


def test_a_study_runs_the_chosen_model_and_optimizer_and_names_them(form):
    form.multiselect("compare-models").set_value(["forest"])
    form.multiselect("compare-optimizers").set_value(["qsao"]).run()
    named = "Random forest, under Quartile snow ablation and Random search"
    assert words(form).count(named) == len(STUDIES) - 1
    assert "Always runs Neural network · Grey wolf marking" in words(form)
    form.button("study-pca").click().run()
    assert "Waiting to start" in words(form) and named in words(form)
    recipes = Comparison(Workspace.default().runs()[0].path).plan.rivals
    assert [(one.model, one.optimizer, one.pca) for one in recipes] == [
        ("forest", optimizer, pca) for optimizer in ("qsao", "random") for pca in (False, True)
    ]
    choose(form, "Section", NEW)
    form.multiselect("compare-models").set_value(["tree"])
    assert "no network weights" in text_of(
        form.multiselect("compare-optimizers").select("poa").run()
    )


def test_choices_outlast_a_look_at_finished_runs_and_at_another_screen(form):
    form.multiselect("compare-models").set_value(["bayes"])
    form.multiselect("compare-optimizers").set_value(["qsao"])
    form.number_input("compare-repeats").set_value(3).run()
    choose(form, "Section", RUNS)
    form.switch_page("pages/train.py").run().switch_page(COMPARE).run()
    choose(form, "Section", NEW)
    assert "3 contenders × 3 splits" in text_of(form)
    assert form.multiselect("compare-models").value == ["bayes"]


def test_every_chart_for_three_classes_with_awkward_names():
    cohort = cohort_of(cardio_demo.make(400, 8, classes=3))
    cohort = replace(cohort, classes=("=1+1", "![x](y)", "<b>"))
    api.compare(cohort, models=["bayes"], study="learning-curve", repeats=2, candidates=8, jobs=1)
    app = opened(COMPARE)
    assert [trace["x"] for trace in traces(app)] == [[0.4, 0.6, 0.8]] * 2
    last = app.dataframe[0].value
    choose(app, "Show the risk of", 0)
    first = app.dataframe[0].value
    assert first["AUC"].equals(last["AUC"]) and not first["Brier score"].equals(last["Brier score"])
    counts = {"Spread": 6, "Heatmap": 1, "ROC": 7, "Calibration": 7, "Net benefit": 8, "Search": 6}
    for view, count in counts.items():
        choose(app, "Chart", view)
        assert len(traces(app)) == count


def test_a_failed_contender_is_shown_as_failed():
    plan = plan_of(2, one={}, other={"model": "bayes"}, **{"![x](y)": {"missing": "delete"}})
    api.compare(with_a_gap_in_every_row(cardio()), plan=plan, jobs=1)
    app = opened(COMPARE)
    assert app.dataframe[0].value["Splits"].tolist()[-1] == "0 of 2, 2 failed"
    assert "failed on split 1" in text_of(app) and "![x](y)" not in text_of(app)
    choose(app, "Chart", "Heatmap")


def test_only_runs_on_one_cohort_are_set_side_by_side():
    def train(cohort, model):
        api.train(cohort, model=model, optimizer="none", validation="holdout", jobs=1)

    train(cardio(1), "tree")
    train(cardio(), "bayes")
    app = opened(COMPARE)
    choose(app, "Section", RUNS)
    assert "No other finished run" in text_of(app)
    train(cardio(), "bayes")
    assert "not shown to differ" in text_of(app.run())
    assert len(app.dataframe[0].value) == 2 and app.dataframe[1].value["Shared rows"][0] == 60


def test_losses_of_two_kinds_are_never_drawn_on_one_axis():
    cohort = followed_cohort(300)[0]
    api.compare(cohort, models=["cox"], optimizers=["random"], repeats=2, jobs=1, candidates=4)
    app = opened(COMPARE)
    choose(app, "Chart", "Search")
    charts = [json.loads(one.proto.spec) for one in app.get("plotly_chart")[:2]]
    assert {
        one["layout"]["yaxis"]["title"]["text"]: [trace["name"] for trace in one["data"]]
        for one in charts
    } == {
        "Best hazard loss so far": ["Cox regression"],
        "Best log loss so far": ["Logistic regression"],
    }
