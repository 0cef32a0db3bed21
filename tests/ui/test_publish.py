import io

import pandas as pd

from pdrisk import api
from pdrisk.storage.workspace import Workspace
from tests.ui.handed_out import named, record_downloads
from tests.ui.idle_worker import IdleLauncher
from tests.ui.results import checked, labelled, screen, section, words


def test_a_regression_hands_out_the_commands_own_formula(binary_run, monkeypatch, tmp_path):
    downloads = record_downloads(monkeypatch)
    run = api.train(binary_run.cohort, model="logistic", most_variables=4, jobs=1)
    app = screen("publish")
    formula, calculator, ratios = api.formula(run, tmp_path / "out")
    pd.testing.assert_frame_equal(
        pd.read_csv(io.BytesIO(named(downloads, "*formula*.csv"))), pd.read_csv(formula)
    )
    assert named(downloads, "*calculator*.html") == calculator.read_text(encoding="utf-8")
    assert len(section(app, "Ratios").dataframe[0].value) == len(pd.read_csv(ratios))


def test_a_network_has_no_formula_and_one_click_trains_a_score(
    binary_run, in_dashboard, monkeypatch
):
    IdleLauncher.install(monkeypatch)
    in_dashboard(binary_run)
    app = screen("publish")
    assert "no formula" in words(app)
    app.radio("simple-kind").set_value("points").run()
    labelled(app.number_input, "Most variables").set_value(4).run()
    checked(labelled(app.button, "Train it").click().run())
    [new] = (one.job() for one in Workspace.default().runs() if one.status() != "finished")
    assert (new.recipe.model, new.recipe.most_variables) == ("points", 4)
    assert new.fingerprint == binary_run.job.fingerprint
