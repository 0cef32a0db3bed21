import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from pdrisk import api, cli
from pdrisk.clinic import worklist as lists
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.explain.explanation import PatientExplanation
from pdrisk.report.spreadsheet import workbook_bytes
from pdrisk.wording import assessment
from pdrisk.wording.clinic import worklist_reasons

YARDSTICK = DecisionRule(event=1, threshold=0.3, bands=(0.1, 0.4))


@pytest.fixture(scope="module")
def newcomers():
    return api.demo("pd-cardio", 300, 12, seed=3).table[:40]


def test_it_is_ranked_and_uses_the_given_threshold_and_bands(binary_run, newcomers):
    rows = lists.worklist(
        binary_run.model, api.read_patients(binary_run, newcomers), YARDSTICK
    ).table
    risk = api.predict(binary_run, newcomers)["risk"].sort_values(ascending=False)
    assert rows["risk"].tolist() == risk.tolist()
    assert rows["patient"].tolist() == newcomers["Patient ID"][risk.index].tolist()
    assert rows["flagged"].tolist() == (risk >= 0.3).tolist()
    bands = pd.cut(risk, [0, 0.1, 0.4, 1], right=False, labels=["Low", "Medium", "High"])
    assert rows["band"].tolist() == bands.tolist()


def test_a_patient_gets_one_risk_however_the_file_is_written(binary_run, newcomers, tmp_path):
    expected = api.predict(binary_run, newcomers)["risk"]
    assert api.predict(binary_run, newcomers[7:8])["risk"][0] == expected[7]
    file, out = tmp_path / "other.csv", tmp_path / "risks.csv"
    shouted = newcomers.map(lambda cell: cell.upper() if isinstance(cell, str) else cell)
    shouted.rename(columns=str.lower).iloc[:, ::-1].to_csv(file, sep=";", decimal=",", index=False)
    with pytest.raises(SystemExit, match="0"):
        cli.main(["predict", str(binary_run.folder.path), str(file), "--out", str(out)])
    assert pd.read_csv(out)["risk"].tolist() == expected.tolist()


def test_episodes_are_listed_at_the_latest_with_reasons_that_know_the_history(
    episode_run, monkeypatch
):
    monkeypatch.setattr(lists, "MOST_EXPLAINED", 20)
    demo, model = api.demo("pd-peritonitis", 100, seed=3), episode_run.model
    matched = api.read_patients(model, demo.table, episodes=demo.episodes)
    worklist = lists.worklist(model, matched, YARDSTICK)
    rows = worklist.table
    still = demo.table["Patient ID"][
        ~demo.table[demo.spec.outcome].isin([*demo.spec.event, *demo.spec.competing])
    ]
    assert set(rows["patient"]) <= set(still) and len(rows) > 20
    listed = demo.episodes[demo.episodes["Patient ID"].isin(rows["patient"])]
    latest = listed.groupby("Patient ID")["Episode date"].max().astype(str)
    assert dict(zip(rows["patient"], rows["episode"], strict=True)) == latest.to_dict()
    assert len(lists.worklist(model, matched, YARDSTICK, every_episode=True).table) == len(listed)
    whole = api.explain(model, matched, jobs=1)
    expected = [assessment.in_brief(PatientExplanation.of(whole, row)) for row in rows["row"][:20]]
    assert worklist_reasons(worklist).tolist() == expected + [""] * (len(rows) - 20)


def test_a_workbook_keeps_numbers_and_holds_no_formula_or_link():
    texts = ["=1+1", "{=1+1}", "http://127.0.0.1/", "0012", "<r>&</r>"]
    rows = pd.DataFrame({"patient": texts, "risk": [0.5, 0.25, np.nan, 0.0, 1.0], "=2+2": 1})
    book = workbook_bytes(rows, ["=3+3"])
    read = pd.read_excel(io.BytesIO(book), engine="calamine", dtype={"patient": str})
    pd.testing.assert_frame_equal(read.assign(patient=read["patient"].str.strip()), rows)
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        sheets = b"".join(archive.read(f"xl/worksheets/sheet{number}.xml") for number in (1, 2))
    assert b"<f" not in sheets
    assert b"<hyperlink" not in sheets
