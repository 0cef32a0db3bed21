import pytest

from pdrisk.demo import DEMOS
from pdrisk.storage.workspace import Workspace
from pdrisk.training.presets import make_recipe
from pdrisk.ui.tour import STEPS
from tests.ui.idle_worker import IdleLauncher, opened, text_of
from tests.ui.results import keyed


@pytest.fixture(autouse=True)
def launcher(monkeypatch):
    return IdleLauncher.install(monkeypatch)


def test_a_first_visit_makes_its_promises_and_lists_no_runs():
    text = text_of(opened())
    assert "stays on this computer" in text
    assert "not a medical device" in text
    assert "Recent runs" not in text


@pytest.mark.parametrize(
    ("demo", "recipe"),
    [
        ("pd-cardio", make_recipe()),
        ("pd-peritonitis", make_recipe("peritonitis-lstm", effort="quick")),
    ],
)
def test_one_click_queues_a_demo_and_shows_it_live(demo, recipe):
    app = opened().button(f"demo-{demo}").click().run()
    (folder,) = Workspace.default().runs()
    job = folder.job()
    assert job.recipe == recipe
    assert job.synthetic
    assert [upload.key for upload in Workspace.default().uploads()] == [job.upload]
    assert "Waiting to start" in text_of(app)
    assert "Tour" not in "".join(one.value for one in app.markdown)


def bar(app):
    return [one.value for one in app.markdown if "Tour " in one.value]


def test_the_tour_outlasts_a_reload_and_ends_after_its_last_step():
    opened().button("tour").click().run()
    for number, step in enumerate(STEPS, 1):
        (shown,) = bar(opened(f"pages/{step.screen.lower()}.py"))
        assert f"Tour {number} of 5" in shown
        assert step.look_at in shown
    opened("pages/apply.py")
    assert bar(opened("pages/patient.py")) == []


@pytest.mark.parametrize("how", ["its button", "another run"])
def test_the_tour_can_be_left_early(how):
    app = opened().button("tour").click().run().switch_page("pages/train.py").run()
    assert bar(app)
    if how == "its button":
        app.button("end-tour").click().run()
    else:
        opened().button("demo-pd-peritonitis").click().run()
    assert bar(opened("pages/train.py")) == []


def test_restarting_the_tour_keeps_what_the_user_excluded():
    opened().button("tour").click().run()
    (upload,) = Workspace.default().uploads()
    upload.save(upload.spec().answered({"exclude": ["Albumin (g/L)"]}))
    opened().button("tour").click().run()
    assert "Albumin (g/L)" in Workspace.default().runs()[0].cohort().spec.exclude


def test_a_screen_that_awaits_results_shows_the_runs_progress():
    opened().button("tour").click().run()
    app = opened("pages/performance.py")
    assert "Waiting to start" in text_of(app) and "training" not in text_of(app)
    assert app.selectbox("run_selector").options[0].startswith("(waiting) ")


def test_use_my_own_cohort_asks_for_a_file_though_a_demo_is_stored():
    opened().button("demo-pd-peritonitis").click().run()
    app = opened().button("own").click().run()
    assert "Upload your patients" in text_of(app) and "To predict" not in text_of(app)


@pytest.mark.parametrize(
    ("page", "place"),
    [("app.py", "home"), ("pages/train.py", "train"), ("pages/threshold.py", "sidebar")],
)
def test_a_run_is_renamed_and_gets_its_usual_name_back(binary_run, in_dashboard, page, place):
    def rename(name):
        app = opened(page)
        (field,) = (one for one in app.text_input if one.key.startswith(f"name-{place}"))
        field.set_value(name)
        next(one for one in app.button if field.key in one.key).click().run()
        return keyed(app.selectbox, "run_selector").options[0]

    in_dashboard(binary_run)
    assert rename("For the audit").startswith("For the audit · ")
    assert rename("").startswith("Cardiovascular event")


def test_a_run_is_listed_with_its_auc_and_can_be_opened(binary_run, in_dashboard):
    older, _ = in_dashboard(binary_run), in_dashboard(binary_run)
    app, metrics = opened(), binary_run.metrics
    assert f"AUC {metrics['auc']:.2f} ({metrics['auc_low']:.2f} to" in text_of(app)
    app.button(f"open-{older.folder.name}").click().run()
    assert app.session_state.selection.run == older.folder.name


def test_deleting_a_run_leaves_the_others(binary_run, in_dashboard):
    kept, deleted = in_dashboard(binary_run), in_dashboard(binary_run)
    app = opened().button(f"delete-{deleted.folder.name}").click().run()
    assert Workspace.default().runs() == [kept.folder]
    assert text_of(app).count("Finished") == 1


@pytest.mark.parametrize("file", ["job.json", "metrics.json"])
def test_a_damaged_run_says_so_and_can_be_deleted(binary_run, in_dashboard, file):
    folder = in_dashboard(binary_run).folder
    (folder.path / file).write_bytes(b"{")
    app = opened()
    assert "Damaged]" in text_of(app)
    app.button(f"delete-{folder.name}").click().run()
    assert Workspace.default().runs() == []


def test_a_cohorts_name_stays_text(binary_run, in_dashboard):
    run = in_dashboard(binary_run)
    job = run.job.but(cohort_name="![x](y).csv")
    (run.folder.path / "job.json").write_text(job.model_dump_json(), encoding="utf-8")
    assert r"\!\[x\]\(y\)" in text_of(opened())


def test_the_renal_export_opens_with_every_usual_question(monkeypatch):
    monkeypatch.setattr("pdrisk.api.stored.demo", lambda name: DEMOS[name].make(150))
    app = opened().button("demo-pd-unit-renal").click().run()
    assert len(app.pills[0].options) == 5 and "Synthetic patients" in text_of(app)
    assert "Are the records complete" in text_of(app) and Workspace.default().runs() == []
