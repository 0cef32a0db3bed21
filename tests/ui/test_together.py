"""A study through the screens, in which only model files pass between the units."""

import pytest

from pdrisk import api
from pdrisk.jobs.work import train_into
from pdrisk.storage.model_file import read_model
from pdrisk.storage.workspace import Workspace
from pdrisk.tables.source import Source
from tests.training.test_together import exported, unit
from tests.ui.handed_out import named, record_downloads
from tests.ui.idle_worker import IdleLauncher
from tests.ui.results import charts, checked, labelled, screen, words


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("units")
    return [
        exported(folder, name, unit(seed, 300)[0]) for seed, name in ((1, "North"), (2, "East"))
    ]


def task(name):
    return checked(screen("apply").segmented_control("apply-section").set_value(name).run())


def press(app, label):
    return checked(labelled(app.button, label).click().run())


def finish(launcher):
    folder = Workspace.default().runs()[0]
    train_into(folder, jobs=1)
    launcher.let_go()
    return api.open_run(folder.path)


def test_a_unit_trains_the_same_and_then_learns_with_the_others(files, monkeypatch):
    launcher = IdleLauncher.install(monkeypatch)
    api.import_model(Source.at(files[0]))
    app, table = task("Train the same on my patients"), unit(0)[0].to_csv(index=False).encode()
    press(app.file_uploader[0].set_value(("west.csv", table, "text/csv")).run(), "Train on my")
    alone = finish(launcher)
    app = screen("performance")
    assert labelled(app.metric, "Theirs alone").value == f"{alone.metrics['others']['auc']:.2f}"

    own = ("West.pdrisk", alone.export(), "application/zip")
    app = press(app, "Other units' models").switch_page("pages/train.py")
    app.session_state[f"together-{alone.folder.name}"] = True
    app.file_uploader[0].set_value([own, *((one.name, one.read_bytes(), own[2]) for one in files)])
    app.session_state[f"together-{alone.folder.name}"] = True
    assert "West learned from some of these patients" in words(app.run())
    app.session_state[f"together-{alone.folder.name}"] = True
    press(app, "Train again with them")
    together = finish(launcher)
    assert sorted(together.job.borrowed) == ["East", "North"]
    shown = {one.label: one.value for one in screen("performance").metric}
    assert shown["Ours alone"] == f"{alone.metrics['auc']:.2f}"
    assert shown["Together"] == f"{together.metrics['auc']:.2f}"


def test_ticked_models_are_pooled(files, monkeypatch):
    downloads = record_downloads(monkeypatch)
    for file in files:
        api.import_model(Source.at(file))
    app = task("Pool models")
    for name in ("**North", "**East"):
        checked(labelled(app.checkbox, name).check().run())
    assert len(charts(app)) == 3
    assert read_model(named(downloads, "pooled.pdrisk"), "").schema.rows == 600
