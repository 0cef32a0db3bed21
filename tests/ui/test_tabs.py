"""Two tabs, a run that disappears, and a long day of clicking."""

import gc
import shutil
import weakref

import pytest

from pdrisk import api
from pdrisk.record.export import Export
from pdrisk.storage.run import Run
from pdrisk.storage.workspace import Workspace
from pdrisk.tables.source import Source
from pdrisk.ui.navigation import SCREENS
from tests.ui.idle_worker import IdleLauncher, opened, text_of

RESULTS = [
    SCREENS[name].script for name in ("Performance", "Threshold", "Drivers", "Patient", "Apply")
]


@pytest.fixture(autouse=True)
def launcher(monkeypatch):
    return IdleLauncher.install(monkeypatch)


def test_tabs_share_a_threshold_but_keep_their_own_run(binary_run, three_class_run, in_dashboard):
    other, shown = in_dashboard(three_class_run), in_dashboard(binary_run)
    first, second = opened("pages/performance.py"), opened("pages/threshold.py")
    next(button for button in second.button if button.label.startswith("Use this")).click().run()
    assert "At a threshold of 50%" in text_of(first.run())

    second.selectbox(key="run_selector").set_value(other.folder.name).run()
    assert first.run().selectbox(key="run_selector").value == shown.folder.name
    assert opened("pages/performance.py").selectbox(key="run_selector").value == other.folder.name


@pytest.mark.parametrize("page", RESULTS)
def test_a_run_deleted_while_it_is_on_screen(binary_run, in_dashboard, page):
    run = in_dashboard(binary_run)
    app = opened(page)
    api.delete_run(run.folder)
    assert "There is no" in text_of(app.run())
    assert "has been deleted" in app.info[0].value


def test_delete_in_a_stale_tab_offers_no_other_cohort():
    workspace = Workspace.default()
    for name in "ab":
        workspace.keep_upload(Export(Source(f"{name}.csv", f"{name},died\n1,0\n2,1\n".encode())))
    app = opened("pages/cohort.py")
    shown = app.selectbox("upload_selector").value
    api.delete_cohort(next(one for one in workspace.uploads() if one.key == shown))
    app.button(f"delete-{shown}").click().run()
    assert "has been deleted" in app.info[0].value
    assert "Delete for good" not in [button.label for button in app.button]


@pytest.mark.parametrize("page", RESULTS)
def test_a_damaged_run_is_named_on_every_screen(binary_run, in_dashboard, page):
    (in_dashboard(binary_run).folder.path / "model.pdrisk").write_bytes(b"")
    assert "damaged" in text_of(opened(page))


@pytest.mark.parametrize(
    ("page", "key", "section"),
    [
        ("performance", "performance-section", "Subgroups"),
        ("threshold", "own-by", "Trade-off"),
        ("drivers", "drivers-section", "One variable"),
    ],
)
def test_a_screen_is_found_as_it_was_left(binary_run, in_dashboard, page, key, section):
    in_dashboard(binary_run)
    app = opened(f"pages/{page}.py").segmented_control(key).set_value(section).run()
    for box in app.main.selectbox:
        box.set_value(box.options[1] if page == "performance" else 1)
    chosen = [box.value for box in app.run().main.selectbox]
    app.switch_page("app.py").run().switch_page(f"pages/{page}.py").run()
    assert app.segmented_control(key).value == section
    assert [box.value for box in app.main.selectbox] == chosen


def test_the_server_lets_go_of_runs_that_are_no_longer_looked_at(
    binary_run, in_dashboard, monkeypatch
):
    first = in_dashboard(binary_run)
    app, alive, make = opened("pages/drivers.py"), weakref.WeakSet(), Run.__init__
    monkeypatch.setattr(Run, "__init__", lambda run, path: (alive.add(run), make(run, path))[1])
    for copy in range(14):
        name = shutil.copytree(first.folder.path, first.folder.path.with_name(f"copy-{copy}")).name
        (first.folder.path.with_name(name) / "job.json").write_text(
            first.job.but(title=name).model_dump_json()
        )
        app.run().selectbox(key="run_selector").set_value(name).run()
        for page in RESULTS:
            assert not app.switch_page(page).run().exception
    gc.collect()
    assert 1 <= len(alive) <= 8
