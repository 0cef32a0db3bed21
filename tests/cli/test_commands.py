import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from benchmarks.cohorts import PUBLIC
from pdrisk import api
from pdrisk.demo import cardio
from tests.cohort.made_up import ward
from tests.made_up import tiny

CARDIO = ("pd-cardio.csv", "--cohort-spec", "pd-cardio-spec.json")
UNTUNED = ("--model", "logistic", "--optimizer", "none")


@pytest.fixture
def small(pdrisk):
    pdrisk("demo", "pd-cardio", "--out", ".", "--patients", 300, "--variables", 8)
    Path("tiny.json").write_text(tiny().model_dump_json())


def test_from_a_demo_to_predictions_reasons_and_a_report(pdrisk, small):
    facts = json.loads(pdrisk("check", *CARDIO, "--json"))
    assert (facts["rows"], len(facts["predictors"])) == (300, 8)
    assert "Patient ID" in facts["set_aside"]
    assert "(synthetic)" in pdrisk("train", *CARDIO, "--recipe", "tiny.json", "--out", "run")

    held_out, metrics = (
        pd.read_csv("run/predictions.csv"),
        json.loads(Path("run/metrics.json").read_text()),
    )
    assert list(held_out) == ["row", "outcome", "risk", "score", "weight", "fold"]
    assert held_out["row"].tolist() == list(range(300))
    assert held_out["outcome"].sum() == facts["events"]
    assert metrics["auc"] == pytest.approx(roc_auc_score(held_out["outcome"], held_out["risk"]))
    assert metrics["brier"] == pytest.approx(
        brier_score_loss(held_out["outcome"], held_out["risk"])
    )
    assert metrics["auc_low"] < metrics["auc"] < metrics["auc_high"]
    # Six fits, each of nine candidates on three folds and three winners on five.
    assert metrics["networks_trained"] == 6 * (9 * 3 + 3 * 5)

    pd.read_csv("pd-cardio.csv").head(9).to_csv("new.csv", index=False)
    pdrisk("predict", "run/model.pdrisk", "new.csv", "--out", "risks.csv")
    pdrisk("explain", "run", "new.csv", "--out", "reasons.csv")
    risks, reasons = pd.read_csv("risks.csv"), pd.read_csv("reasons.csv")
    assert list(reasons) == ["row", "risk", "reference", *facts["predictors"]]
    np.testing.assert_allclose(reasons.iloc[:, 2:].sum(axis=1), risks["risk"], atol=1e-9)

    pdrisk("report", "run", "--out", "report.html")
    assert api.open_run("run").job.fingerprint in Path("report.html").read_text(encoding="utf-8")


def test_a_runs_own_files_repeat_it_here_and_in_python(pdrisk, small):
    pdrisk("train", *CARDIO, "--recipe", "tiny.json", "--seed", 7, "--out", "first", "--jobs", 2)
    again = ("--cohort-spec", "first/cohort-spec.json", "--recipe", "first/recipe.json")
    pdrisk("train", "pd-cardio.csv", *again, "--out", "second", "--jobs", 1)
    api.train(
        api.read_cohort("pd-cardio.csv", spec="pd-cardio-spec.json"), "third", recipe=tiny(seed=7)
    )
    assert (
        len({Path(run, "predictions.csv").read_bytes() for run in ("first", "second", "third")})
        == 1
    )


def test_three_classes_get_a_risk_each(pdrisk, three_class_run):
    cardio.make(100, 12, classes=3).table.to_csv("new.csv", index=False)
    pdrisk(
        "predict", three_class_run.folder.path, "new.csv", "--out", "risks.csv", "--class", "low"
    )
    for table in (
        pd.read_csv(three_class_run.folder.path / "predictions.csv"),
        risks := pd.read_csv("risks.csv"),
    ):
        np.testing.assert_allclose(table[["risk_low", "risk_medium", "risk_high"]].sum(axis=1), 1)
    assert risks["risk"].equals(risks["risk_low"])


def test_episodes_are_predicted_explained_and_validated(pdrisk, episode_run):
    pdrisk("demo", "pd-peritonitis", "--out", ".", "--patients", 100, "--seed", 9)
    files = (
        episode_run.folder.path,
        "pd-peritonitis.csv",
        "--episodes",
        "pd-peritonitis-episodes.csv",
    )
    pdrisk("predict", *files, "--out", "risks.csv")
    pdrisk("explain", *files, "--out", "reasons.csv")
    pdrisk("validate", *files, "--out", "elsewhere")
    tables = [
        pd.read_csv(name).sort_values("row")
        for name in ("risks.csv", "reasons.csv", "elsewhere/predictions.csv")
    ]
    assert len(tables[0]) == len(pd.read_csv("pd-peritonitis-true-risk.csv"))
    for other in tables[1:]:
        np.testing.assert_array_equal(other["risk"], tables[0]["risk"])


def test_recalibration_mends_another_hospitals_level_of_risk(pdrisk, binary_run):
    other = api.demo("pd-cardio", 3000, 12, seed=4)
    rarer = (other.table[other.spec.outcome] == "no") | (np.arange(3000) % 3 == 0)
    other.table[rarer].to_csv("other.csv", index=False)
    pdrisk("validate", binary_run.folder.path, "other.csv", "--out", "plain")
    pdrisk("validate", binary_run.folder.path, "other.csv", "--out", "mended", "--recalibrate")
    plain, mended = api.open_run("plain"), api.open_run("mended")
    assert plain.metrics["mean_risk"] > plain.metrics["observed_risk"] + 0.08
    assert mended.metrics["mean_risk"] == pytest.approx(mended.metrics["observed_risk"], abs=0.005)
    assert len({mended.fold_model(fold).calibrator.slope.item() for fold in range(5)}) == 5


def test_names_stay_text_and_never_clash(pdrisk):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 3)).round(2), columns=["=1+1", "reference", "score"])
    table.assign(y=(table["=1+1"] + rng.normal(size=80) > 0).astype(int)).to_csv(
        "odd.csv", index=False
    )
    pdrisk("train", "odd.csv", "--outcome", "y", *UNTUNED, "--out", "run")
    pdrisk("explain", "run", "odd.csv", "--out", "reasons.csv")
    assert list(pd.read_csv("reasons.csv"))[3:] == ["'=1+1", "reference_variable", "score"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", (), "empty"),
        ("x,y\n" + "".join(f"{row % 7},1\n" for row in range(50)), (), "'y'"),
        ("x,y\n" + "".join(f"{row % 7},{int(row < 3)}\n" for row in range(50)), (), "3"),
        ("x,z\n1,0\n2,1\n", (), "no column 'y'"),
        (None, (), "bad.csv"),
        ("ok", ("--model", "svm", "--optimizer", "poa"), "neural network"),
        ("ok", ("--model", "lstm"), "no episodes"),
        ("ok", ("--recipe", "bad.csv"), "not valid JSON"),
        ("ok", ("--validation", "centre"), "--centre"),
    ],
    ids=range(9),
)
def test_bad_input_exits_2_with_its_cause_and_writes_nothing(pdrisk, content, options, cause):
    if content == "ok":
        content = "x,y\n" + "".join(f"{row % 7},{row % 2}\n" for row in range(50))
    if content is not None:
        Path("bad.csv").write_text(content)
    message = pdrisk("train", "bad.csv", "--outcome", "y", *options, "--out", "run", status=2)
    assert cause in message
    assert {path.name for path in Path().iterdir()} <= {"bad.csv"}


def test_nothing_of_the_users_is_overwritten(pdrisk, small):
    pdrisk("train", *CARDIO, *UNTUNED, "--out", "run")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert "already exists" in pdrisk(
        "train", *CARDIO, *UNTUNED, "--seed", 1, "--out", "run", status=2
    )
    assert "inputs" in pdrisk("predict", "run", "pd-cardio.csv", "--out", "pd-cardio.csv", status=2)
    for command in (["report", "run"], ["export", "run"], ["predict", "run", "pd-cardio.csv"]):
        assert "left as it is" in pdrisk(*command, "--out", "pd-cardio-true-risk.csv", status=2)
        assert "belongs to a run" in pdrisk(*command, "--out", "run/model.pdrisk", status=2)
        assert "belongs to a run" in pdrisk(*command, "--out", "run/predictions.csv", status=2)
    assert "already exists" in pdrisk("demo", "pd-cardio", "--out", ".", status=2)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_cohort_is_checked_and_trained(pdrisk, public_data, name):
    roles = [
        part
        for role, values in PUBLIC[name].items()
        for value in (values if isinstance(values, list) else [values])
        for part in (f"--{role.replace('_', '-')}", value)
        if part is not True
    ]
    checked = pdrisk("check", public_data / f"{name}.csv", *roles)
    assert "Who is counted" in checked
    assert "Question" not in checked
    pdrisk(
        "train",
        public_data / f"{name}.csv",
        *roles,
        *UNTUNED,
        "--validation",
        "holdout",
        "--out",
        "run",
    )
    assert api.open_run("run").metrics["auc"] > 0.5


def test_a_command_may_replace_what_it_wrote_before(pdrisk, small):
    pdrisk("train", *CARDIO, *UNTUNED, "--out", "run")
    for command in (["report", "run"], ["export", "run"], ["predict", "run", "pd-cardio.csv"]):
        for _ in range(2):
            assert "Wrote" in pdrisk(*command, "--out", f"my-{command[0]}")


def test_the_option_that_a_question_prints_answers_it(pdrisk):
    table, rng = ward(300)
    table = table.rename(columns={"Died": "Alive at 2 years"}).assign(
        **{"Cause (1=other)": rng.choice(["Hypertensive", "Diabetic", "Hypertensiv"], 300)},
        Grip=np.where(rng.random(300) < 0.2, "weak", rng.normal(25, 5, 300).round(1)),
    )
    table.to_csv("ward.csv", index=False)
    roles = ["ward.csv", "--outcome", "Alive at 2 years"]
    asked = pdrisk("train", *roles, *UNTUNED, "--out", "run", status=2)
    assert asked.count("Question:") == 3
    assert pdrisk("check", *roles).count("Question:") == 3
    options = [
        word for line in re.findall(r"\(likely\):  (.*)", asked) for word in shlex.split(line)
    ]
    options += shlex.split(re.search(r"holds numbers, and .*:  (.*)", asked)[1])  # none is likely
    pdrisk("train", *roles, *options, *UNTUNED, "--out", "run")
    assert api.open_run("run").metrics["events"] == (table["Alive at 2 years"] == 0).sum()
