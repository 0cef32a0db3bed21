import base64
import json

import numpy as np
import pytest

from pdrisk import api
from pdrisk.jobs.work import recording, train_into
from pdrisk.models import MODELS
from pdrisk.progress import Epoch, Generation, Reconstruction, Round, Stage, silent
from pdrisk.storage.job_folder import End
from pdrisk.storage.workspace import Workspace
from pdrisk.support.files import delete_folder
from pdrisk.training.presets import PRESETS, make_recipe
from pdrisk.training.recipe import Recipe
from pdrisk.ui.train.sections import NEW, SELECTED
from tests.ui.idle_worker import IdleLauncher, opened, text_of
from tests.ui.results import keyed

TRAIN = "pages/train.py"


@pytest.fixture(autouse=True)
def launcher(monkeypatch):
    return IdleLauncher.install(monkeypatch)


def keep(demo):
    upload = Workspace.default().keep_upload(demo.export())
    upload.save(demo.export_spec)
    return upload


@pytest.fixture
def app():
    keep(api.demo("pd-cardio", 200, 12))
    return opened(TRAIN)


def start(app):
    app.button("start").click().run()
    assert not app.exception
    return Workspace.default().runs()[0]


def upload_recipe(app, content):
    app.file_uploader("recipe-file").set_value(("recipe.json", content.encode(), "text/json"))
    return app.run()


def report(folder, *events):
    with recording(folder, silent) as progress:
        for event in events:
            progress(event)


def generation(evaluations, losses, **fields):
    return Generation(
        evaluations=evaluations,
        budget=48,
        losses=losses,
        best_loss=min(losses, default=np.inf),
        best_settings={"learning_rate": 0.0123, "dropout": 0.25},
        **fields,
    )


def charts(app):
    return {one.key: json.loads(one.proto.spec) for one in app.get("plotly_chart")}


def curves(app, key):
    def numbers(y):
        return y if isinstance(y, list) else np.frombuffer(base64.b64decode(y["bdata"])).tolist()

    traces = charts(app)[f"live-{key}"]["data"]
    return {trace["name"]: numbers(trace["y"]) for trace in traces}


def test_without_a_cohort_it_says_what_to_do():
    assert "no cohort" in text_of(opened(TRAIN))


def test_an_untouched_form_gives_the_command_lines_recipe(app):
    job = start(app).job()
    assert job.recipe == make_recipe()
    assert job.upload == Workspace.default().uploads()[0].key


@pytest.mark.parametrize("preset", PRESETS)
def test_a_card_gives_its_preset(preset):
    keep(api.demo("pd-peritonitis", 150))
    app = opened(TRAIN).button(f"preset-{preset}").click().run()
    assert start(app).job().recipe == make_recipe(preset)


def test_only_what_suits_the_cohort_and_the_model_is_offered(app):
    assert app.button("preset-peritonitis-lstm").disabled and "has none" in text_of(app)
    assert "LSTM" not in keyed(app.selectbox, "recipe-model").options
    app.button("preset-optinet").click().run()
    keyed(app.selectbox, "recipe-model").set_value("forest").run()
    assert not any("POA" in option for option in keyed(app.selectbox, "recipe-optimizer").options)
    assert start(app).job().recipe == make_recipe(model="forest")


def test_a_card_keeps_the_users_choices_but_not_the_last_cards(app):
    keyed(app.selectbox, "recipe-missing").set_value("delete").run()
    keyed(app.selectbox, "recipe-scaling").set_value("robust").run()
    keyed(app.toggle, "recipe-pca").set_value(True).run()
    app.button("preset-pro-pd").click().run()
    app.button("preset-optinet").click().run()
    assert "will be called OptiNet with PCA" in text_of(app)
    job = start(app).job()
    assert job.recipe == make_recipe("optinet", missing="delete", pca=True)
    assert job.title.startswith("OptiNet with PCA (")


def test_a_preset_loses_its_name_with_a_part_of_its_method_and_regains_both(app):
    app.button("preset-pro-pd").click().run()
    keyed(app.toggle, "recipe-dependency_map").set_value(False).run()
    assert "no longer Pro-PD" in text_of(app) and app.button("preset-pro-pd").label.startswith(
        "Choose "
    )
    keyed(app.toggle, "recipe-dependency_map").set_value(True).run()
    assert app.button("preset-pro-pd").label.startswith("Chosen ")
    keyed(app.toggle, "recipe-feature_mask").set_value(False).run()
    assert start(app).job().title == "Neural network · Grey wolf marking"


def test_the_form_is_found_as_it_was_left(binary_run, in_dashboard):
    in_dashboard(binary_run)
    keep(api.demo("pd-cardio", 500, 12))
    app = opened(TRAIN).segmented_control("train_section").set_value(NEW).run()
    keyed(app.toggle, "recipe-pca").set_value(True).run()
    app.switch_page("app.py").run().switch_page(TRAIN).run()
    assert keyed(app.toggle, "recipe-pca").value


def test_every_choice_reaches_the_recipe(app):
    choices = {
        "selectbox": {
            "model": "network",
            "optimizer": "woa",
            "scaling": "minmax",
            "missing": "delete",
            "inputs": "both",
            "loss": "weighted",
            "validation": "holdout",
            "population": 12,
        },
        "segmented_control": {"effort": "quick"},
        "toggle": {"pca": True, "dependency_map": True, "feature_mask": True},
        "number_input": {"seed": 7},
    }
    for kind, fields in choices.items():
        for field, choice in fields.items():
            keyed(getattr(app, kind), f"recipe-{field}").set_value(choice).run()
    expected = {field: choice for fields in choices.values() for field, choice in fields.items()}
    assert start(app).job().recipe == Recipe(**expected)


def test_a_saved_recipe_fills_in_the_form_and_can_then_be_changed(app):
    saved = make_recipe("pro-pd", candidates=9, seed=3)
    assert "9 candidates" in text_of(upload_recipe(app, saved.model_dump_json()))
    keyed(app.number_input, "recipe-seed").set_value(4).run()
    assert start(app).job().recipe == saved.but(seed=4)


@pytest.mark.parametrize(
    ("content", "message"),
    [("a,b", "not valid JSON"), ('{"model": "oracle"}', "no model"), ('{"seed": -1}', "seed")],
)
def test_a_bad_recipe_is_refused_and_changes_nothing(app, content, message):
    assert message in upload_recipe(app, content).error[0].value
    assert start(app).job().recipe == make_recipe()


def test_a_recipe_that_cannot_run_here_starts_nothing(app):
    upload_recipe(app, '{"model": "lstm"}').button("start").click().run()
    assert "no episodes" in app.error[0].value
    assert Workspace.default().runs() == []


def test_the_curves_are_the_workers_own_and_survive_a_reload(app):
    folder = start(app)
    assert "Waiting to start" in text_of(app)
    report(folder, Stage(name="Searching", share=0.25), generation(8, [0.7, 0.5, 0.6]))
    assert curves(app.run(), "search")["Median"] == [0.6]
    report(
        folder,
        generation(16, []),
        generation(24, [0.4, 0.45, 9.0]),
        Epoch(epoch=1, training_loss=0.8, validation_loss=0.9),
    )
    for shown in (app.run(), opened(TRAIN)):
        assert curves(shown, "search")["Best so far"] == [0.5, 0.4]
        assert curves(shown, "search")["Median"] == [0.6, 0.45]
        assert curves(shown, "epochs") == {"Training": [0.8], "Validation": [0.9]}
        assert charts(shown)["live-search"]["layout"]["xaxis"]["fixedrange"]
        assert "25% done" in text_of(shown)
        assert "Learning speed]  \n**0.012**" in text_of(shown)


def test_each_preset_has_its_own_picture(app):
    report(
        start(app),
        Stage(name="Searching", share=0),
        generation(8, [0.5], kept={"=1+1": 0.25, "<b>": 1.0}),
        Round(round=1, losses=[0.7, 0.6]),
        Round(round=2, losses=[0.5, 0.55]),
        Reconstruction(layer=1, epoch=1, error=0.3),
        Reconstruction(layer=2, epoch=1, error=0.2),
    )
    assert curves(app.run(), "rounds") == {"Network 1": [0.7, 0.5], "Network 2": [0.6, 0.55]}
    assert curves(app, "layers") == {"Layer 1": [0.3], "Layer 2": [0.2]}
    assert charts(app)["live-kept"]["layout"]["yaxis"]["ticktext"] == ["&lt;b&gt;", "=1+1"]


def test_stop_reaches_the_worker(app):
    folder = start(app)
    report(folder, Stage(name="Searching", share=0))
    assert "Stopping" in text_of(app.run().button("stop").click().run())
    train_into(folder, jobs=1)
    assert "was stopped" in text_of(app.run())


@pytest.mark.parametrize(
    ("end", "said"),
    [
        (End(outcome="stopped"), "was stopped"),
        (End(outcome="failed", message="Column ![x](y)"), r"failed.** Column \!\[x\]\(y\)"),
        (None, "was interrupted"),
    ],
)
def test_an_unfinished_run_keeps_its_curve_and_can_start_again(app, launcher, end, said):
    folder = start(app)
    report(folder, generation(8, [0.5]))
    if end:
        folder.mark_end(end)
    launcher.let_go()
    assert said in text_of(app.run())
    assert list(charts(app)) == ["live-search"]
    app.button("again").click().run()
    assert folder.status() == "queued"
    assert charts(app) == {}


def test_a_run_deleted_while_on_screen_gives_way_to_the_form(app, launcher):
    folder = start(app)
    launcher.let_go()
    delete_folder(folder.path)
    assert app.run().button("start")


@pytest.mark.parametrize(
    ("model", "drawn"), [("blend", ["live-epochs", "blend-shares"]), ("logistic", [])]
)
def test_a_run_without_an_optimizer_shows_what_it_has(app, model, drawn):
    recipe = make_recipe(model=model, optimizer="none", validation="holdout", epochs=3)
    train_into(start(upload_recipe(app, recipe.model_dump_json())), jobs=1)
    assert "without a search" in text_of(app.run())
    assert list(charts(app)) == drawn


@pytest.mark.parametrize("name", ["binary_run", "three_class_run", "episode_run"])
def test_a_finished_run_keeps_its_curves_beside_its_auc(request, in_dashboard, name):
    metrics = in_dashboard(request.getfixturevalue(name)).metrics
    app = opened(TRAIN)
    aucs = [f"{block['auc']:.2f}" for block in (metrics, metrics.get("cox", metrics["logistic"]))]
    assert [metric.value for metric in app.metric] == aucs
    assert list(charts(app)) == ["live-search", "live-epochs"]
    assert "fixedrange" not in charts(app)["live-search"]["layout"]["xaxis"]
    assert not any(setting in text_of(app) for setting in MODELS["network"].dimensions)


def test_another_cohorts_result_is_not_taken_for_the_selected_ones(binary_run, in_dashboard):
    in_dashboard(binary_run)
    upload = keep(api.demo("pd-cardio", 500, 12))
    assert opened(TRAIN).session_state.train_section == SELECTED
    first = binary_run.cohort.patients.variables[0]
    upload.save(upload.spec().but(exclude=(first.name,)))
    assert opened(TRAIN).session_state.train_section == NEW
