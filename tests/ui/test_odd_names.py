"""A file's words stay text on Drivers, Patient and Apply, and in what they hand out."""

import json

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from tests.ui.handed_out import labelled, named, record_downloads
from tests.ui.idle_worker import opened

FORMULA, IMAGE, TAG = "=1+1", "![x](y)", "<b>x"
MARKDOWN = ("markdown", "caption", "subheader", "error", "warning")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    numbers, kind = rng.normal(size=(2, 150)).round(2), rng.choice([IMAGE, TAG, FORMULA], 150)
    ill = numbers.sum(axis=0) + (kind == TAG) + rng.normal(size=150) > 0.5
    return pd.DataFrame(
        {
            "Patient ID": [f"{FORMULA}{IMAGE}{TAG}{number}" for number in range(150)],
            FORMULA: numbers[0],
            IMAGE: np.where(rng.random(150) < 0.1, np.nan, numbers[1]),
            TAG: kind,
            "status": np.where(ill, IMAGE + TAG, "well"),
        }
    )


@pytest.fixture(scope="module")
def odd_run(table, tmp_path_factory):
    cohort = api.read_cohort(table, outcome="status", event=IMAGE + TAG, patient="Patient ID")
    return api.train(cohort, tmp_path_factory.mktemp("run"), model="logistic", optimizer="none")


def check(app):
    assert not app.exception
    texts = [one.value for kind in MARKDOWN for one in app.main.get(kind)]
    texts += [one.label for one in (*app.text_input, *app.main.selectbox, *app.metric)]
    assert r"\!\[x\]\(y\)" in "".join(texts)
    assert [text for text in texts if IMAGE in text and text != f"` {IMAGE} `"] == []
    for chart in app.get("plotly_chart"):
        assert TAG not in json.dumps(json.loads(chart.proto.spec))


def test_on_drivers(odd_run, in_dashboard):
    in_dashboard(odd_run)
    app = opened("pages/drivers.py")
    for section in ("What matters most", "Patient by patient", "One variable"):
        check(app.segmented_control("drivers-section").set_value(section).run())
    for place in range(3):
        check(labelled(app.selectbox, "Variable").set_value(place).run())


def test_on_patient_and_its_summary(odd_run, in_dashboard, monkeypatch):
    in_dashboard(odd_run)
    downloads, app = record_downloads(monkeypatch), opened("pages/patient.py")
    for typed in ("99", IMAGE):  # a note, then a refusal
        check(labelled(app.text_input, IMAGE).set_value(typed).run())
    summary = named(downloads, "patient-summary-*.html")
    assert "&lt;b&gt;x" in summary
    assert TAG not in summary
    assert named(downloads, "patients-*.csv").splitlines()[1].startswith(b"'=1+1")


def test_on_apply_and_its_worklist(odd_run, table, in_dashboard, monkeypatch):
    in_dashboard(odd_run)
    downloads, app = record_downloads(monkeypatch), opened("pages/apply.py")
    for section in ("Score new patients", "Validate at another hospital"):
        app.segmented_control("apply-section").set_value(section).run()
        for rows in (table.drop(columns=IMAGE), table):
            file = (f"{IMAGE}.csv", rows.to_csv(index=False).encode(), "text/csv")
            check(app.file_uploader[0].set_value(file).run())
    worklist = named(downloads, "worklist-*.csv").decode()
    assert ",'=1+1" in worklist
    assert ",=" not in worklist.replace('"', "")
