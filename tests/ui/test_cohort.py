import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from pdrisk import api
from pdrisk.cohort.describe import correlated_pairs, correlations, distribution, table_one
from pdrisk.record.spec import FileSpec
from pdrisk.storage.workspace import Workspace
from tests.cohort import made_up
from tests.intake import units

APP = Path(__file__).resolve().parents[2] / "app.py"
SECTIONS = (
    "Values", "Table 1", "Distributions", "Correlations", "Dependency map", "File",
    "The question", "Checks",
)  # fmt: skip


class Screen:
    """The Cohort screen in a new tab, worked by the labels that a user sees."""

    def __init__(self):
        self.app = AppTest.from_file(APP, default_timeout=120).switch_page("pages/cohort.py")
        self._run()

    def _run(self):
        self.app.run()
        assert not self.app.exception
        return self

    def widget(self, label):
        kinds = (
            "selectbox",
            "multiselect",
            "number_input",
            "slider",
            "file_uploader",
            "button",
            "radio",
        )
        every = [*(w for kind in kinds for w in getattr(self.app, kind)), *self.app.button_group]
        return next(w for w in every if label in (w.label.split(" *")[0], w.key))

    def set(self, label, value):
        self.widget(label).set_value(value)
        return self._run()

    def click(self, label):
        return self.set(label, True)

    def upload(self, content, name="cohort.csv", label="Cohort file"):
        data = content if isinstance(content, bytes) else content.to_csv(index=False).encode()
        return self.set(label, (name, data, "text/csv"))

    def table(self, heading):
        return next(each.value for each in self.app.dataframe if heading in each.value)

    @property
    def figures(self):
        return {metric.label: metric.value for metric in self.app.metric}

    @property
    def text(self):
        parts = (*self.app.markdown, *self.app.caption, *self.app.error, *self.app.toast)
        return " ".join(part.value for part in parts).replace("\\", "")


def stored():
    return api.stored_cohort(Workspace.default().uploads()[0])[0]


def predictors():
    return made_up.names(stored())


@pytest.fixture
def patients():
    rng = np.random.default_rng(0)
    age = rng.integers(30, 85, 200)
    return pd.DataFrame(
        {
            "age": age,
            "sex": rng.choice(["female", "male"], 200),
            "Potassium": np.append(47, rng.normal(4.5, 0.5, 199).round(1)),
            "CRP": rng.lognormal(1, 0.6, 200).round(1),
            "outcome": (age + rng.normal(0, 20, 200)).argsort().argsort() >= 140,
        }
    ).astype({"outcome": int})


def test_one_click_confirms_a_plain_file_and_a_reload_finds_it(patients):
    Screen().upload(patients).click("Confirm")
    reloaded = Screen()
    assert reloaded.figures == {
        "Patients": "200",
        "Events": "60",
        "Predictors": "4",
        "Columns set aside": "0",
    }
    assert "What is the risk of “outcome”?" in reloaded.text


def test_under_a_name_such_as_survived_the_proposed_event_is_no(patients):
    survived = patients.assign(Survived=patients.pop("outcome").map({0: "Yes", 1: "No"}))
    screen = Screen().upload(survived)
    assert screen.widget("no").value == "event"
    assert screen.click("Confirm").figures["Events"] == "60"


def test_no_other_column_is_proposed_in_place_of_an_outcome_with_one_value(patients):
    screen = Screen().upload(patients.assign(outcome=0))
    assert screen.widget("Outcome").value is None
    assert "holds only '0'" in screen.set("Outcome", "outcome").click("Confirm").text


def test_too_few_events_are_refused_and_nothing_is_confirmed(patients):
    screen = Screen().upload(patients.assign(outcome=[1] * 4 + [0] * 196)).click("Confirm")
    assert "too few events" in screen.text
    assert Workspace.default().uploads()[0].spec() == FileSpec()


def test_an_empty_file_is_named_and_the_earlier_cohort_is_still_there(patients):
    screen = Screen().upload(patients).click("Confirm")
    first = Workspace.default().uploads()[0].key
    assert "blank.csv" in screen.upload(b"", "blank.csv").app.error[0].value.replace("\\", "")
    assert screen.set("Cohort", first).figures["Patients"] == "200"


def test_a_workbook_with_two_tables_asks_for_the_sheet(patients, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        patients.to_excel(book, sheet_name="2023", index=False)
        patients.head(150).to_excel(book, sheet_name="2024", index=False)
    screen = Screen().upload((tmp_path / "two.xlsx").read_bytes(), "two.xlsx")
    assert "several sheets" in screen.text and "--sheet" not in screen.text
    assert (
        screen.set("Your answer", 1).click("Use this answer").click("Confirm").figures["Patients"]
        == "150"
    )


def test_an_ambiguous_date_is_asked_and_the_answer_shows_in_the_preview(patients):
    patients.insert(0, "seen", [f"0{1 + row % 9}/03/2021" for row in range(200)])
    screen = Screen().upload(patients).set("Start", "seen").click("Confirm")
    assert "could be first or second" in screen.text
    screen.set("Your answer", 1).click("Use this answer").set("Section", "File")
    assert screen.table("Examples")["Examples"][0].startswith("03 Jan 2021 · 03 Feb 2021")
    assert "could be first or second" not in screen.text


def test_a_kind_and_a_unit_can_be_stated(patients):
    patients.insert(0, "stage", np.arange(200) % 4 + 1)
    screen = Screen().upload(patients).click("Confirm").set("Section", "File")
    screen.set("Read as", "category").set("Column to change", "CRP").set("Unit", "mg/L")
    assert made_up.variable(stored(), "stage").levels == ("1", "2", "3", "4")
    assert made_up.variable(stored(), "CRP").unit == "mg/L"


def test_a_column_with_many_words_among_its_numbers_is_settled_by_its_kind(patients):
    patients["CRP"] = patients["CRP"].astype(str).mask(patients.index % 8 == 0, "clotted")
    screen = Screen().upload(patients).click("Confirm")
    assert "should hold numbers" in screen.click("Use this answer").text  # none is filled in
    screen.set("Your answer", 0).click("Use this answer")
    assert screen.set("Section", "Values").table("All")["All"][0] == 12.5
    assert "should hold numbers" in screen.set("Section", "File").click("Take back").text


def test_a_value_can_be_called_missing_or_the_same_as_another(patients):
    patients.insert(0, "cause", ["GN", "glomerular", "other", "n.d.a"] * 50)
    screen = Screen().upload(patients).click("Confirm").set("Section", "File")
    for value, meaning in (("n.d.a", None), ("GN", "glomerular")):
        screen.widget("A value in it").set_value(value)
        screen.widget("Means").set_value(meaning)
        screen.click("Read it that way")
    assert made_up.variable(stored(), "cause").levels == ("glomerular", "other")


def test_a_word_among_numbers_can_be_given_a_typed_meaning(patients):
    patients.insert(0, "Urine", ["anuric" if row % 4 == 0 else 100 + 7 * row for row in range(200)])
    screen = Screen().upload(patients).click("Confirm")
    screen.widget("A value in it").set_value("anuric")
    screen.widget("Means").options.append("0")  # as typing it does
    screen.widget("Means").set_value("0")
    screen.click("Read it that way")
    assert (stored().patients.frame()["Urine"] == 0).sum() == 50
    assert "Read as '0'" in screen.set("Section", "Values").table("Line")["What was done"].tolist()


def test_episodes_are_added_and_removed_without_losing_answers_or_runs(patients):
    patients.insert(0, "id", [f"P{row:03}" for row in range(200)])
    screen = (
        Screen()
        .upload(patients)
        .click("Confirm")
        .set("Exclude predictors", ["CRP"])
        .click("Exclude these")
    )
    [upload] = Workspace.default().uploads()
    api.train(stored(), model="logistic", optimizer="none", validation="holdout")
    episodes = pd.DataFrame(
        {"id": patients["id"].repeat(2), "Episode date": pd.date_range("2020-01-01", periods=400)}
    )
    screen.upload(episodes, "episodes.csv", "Its file").click("Confirm")
    assert stored().schedule.repeats and "CRP" not in made_up.names(stored())
    api.train(stored(), model="logistic", optimizer="none", validation="holdout")
    screen.click("Remove")
    assert not stored().schedule.repeats and "CRP" not in made_up.names(stored())
    assert Workspace.default().uploads() == [upload] and not list(upload.path.glob("dated-*"))
    assert len(Workspace.default().runs()) == 2
    screen.click("Delete").click("Delete for good")
    assert Workspace.default().runs() == []


def test_delete_in_a_stale_tab_never_offers_another_cohort(patients):
    Screen().upload(patients[:150], "first.csv")
    stale = Screen().upload(patients, "second.csv")
    Screen().click("Delete").click("Delete for good")
    assert "Delete for good" not in [button.label for button in stale.click("Delete").app.button]


def test_an_impossible_value_is_listed_by_its_line(patients):
    screen = Screen().upload(patients).click("Confirm").set("Section", "Values")
    assert screen.table("Line").iloc[0, :4].tolist() == [
        "Potassium",
        2,
        "47.0",
        "Impossible (outside 0.7 to 15), so blanked",
    ]


def test_columns_are_brought_back_and_excluded_with_one_click(patients):
    patients.insert(0, "copy", patients["outcome"])
    screen = Screen().upload(patients).click("Confirm")
    assert "copy" not in predictors()
    assert "Brought back" in screen.click("Bring back-copy").text and "copy" in predictors()
    screen.click("Exclude-copy").click("Exclude-age")
    assert set(predictors()) == {"sex", "Potassium", "CRP"}
    screen.click("Bring back-age").set("Section", "The question").click("Confirm")
    assert set(predictors()) == {"age", "sex", "Potassium", "CRP"}
    assert stored().spec.exclude == ("copy",)


def test_the_last_predictor_cannot_be_excluded(patients):
    screen = Screen().upload(patients[["age", "outcome"]]).click("Confirm").click("Exclude-age")
    assert "Nothing was changed" in screen.text
    for section in SECTIONS:
        screen.set("Section", section)
    screen.set("Section", "Dependency map").click("Draw the dependency map")
    assert screen.table("Verdict")["Verdict"].tolist() == ["Kept"]


def test_two_tables_become_one_cohort_of_episodes():
    demo = api.demo("pd-peritonitis", 300)
    table, episodes = demo.export().main, next(iter(demo.export().files.values()), None)
    screen = Screen().upload(table.data).upload(episodes.data, "episodes.csv", "Its file")
    screen.set("When", "At each episode").click("Confirm")
    assert set(stored().spec.event) >= set(demo.spec.event)
    assert len(Workspace.default().uploads()) == 1
    assert len(stored()) == len(demo.episodes) and stored().schedule.repeats
    assert "Synthetic patients" in screen.text
    for section in SECTIONS:
        assert not screen.set("Section", section).app.error


def test_an_export_is_confirmed_in_one_click_and_keeps_its_answers_when_replaced():
    demo = api.demo("pd-unit", 150)
    screen = Screen().upload(demo.export().main.data, "unit.xlsx").click("Confirm")
    expected = api.read_cohort(demo.export(), spec=demo.spec.but(comparator=()))
    np.testing.assert_array_equal(stored().patients.values, expected.patients.values)
    np.testing.assert_array_equal(stored().outcome, expected.outcome)
    for section in SECTIONS:
        assert not screen.set("Section", section).app.error
    screen.set("Exclude predictors", ["Albumin (g/L)"]).click("Exclude these")
    screen.set("This file is", "A newer unit.xlsx").upload(
        demo.later.export().main.data, "later.xlsx", "Its file"
    )
    assert screen.click("Use this answer").figures["Patients"] == f"{len(demo.later.table)}"
    assert not any("Albumin" in name for name in predictors())


def test_deleting_names_a_cohorts_own_runs_and_spares_anothers_from_the_same_file(patients):
    home, quick = Workspace.default(), {"model": "logistic", "optimizer": "none", "jobs": 1}
    screen = Screen().upload(patients).click("Confirm")
    [first] = home.uploads()
    runs = {"First's": api.train(stored(), **quick)}
    screen.set("This file is", "A newer cohort.csv").upload(patients[:150], label="Its file")
    screen.upload(patients).click("Confirm")
    [second] = set(home.uploads()) - {first}
    runs["Second's"] = api.train(api.stored_cohort(second)[0], **quick)
    runs["Python's"] = api.train(api.read_cohort(second.export().main, outcome="outcome"), **quick)
    for name, run in runs.items():
        run.folder.rename(name)
    said = screen.click("Delete").text
    assert "**1 run**" in said and "Second's" in said and "First's" not in said
    [offer] = [box for box in screen.app.checkbox if "Python" in box.label]
    assert not offer.value  # the first cohort has held that file too
    screen.click("Delete for good")
    assert home.uploads() == [first]
    assert {run.given_name() for run in home.runs()} == {"First's", "Python's"}
    Screen().click("Delete").click("Delete for good")
    assert home.uploads() == [] == home.runs()


def test_a_pdf_given_as_a_newer_file_leaves_the_cohort_as_it_was(patients):
    screen = Screen().upload(patients).click("Confirm").set("This file is", "A newer cohort.csv")
    said = screen.upload(b"%PDF-1.7 minutes", "minutes.pdf", "Its file").text
    assert "nothing was changed" in said and Screen().figures["Patients"] == "200"


def test_a_damaged_cohort_can_be_deleted(patients):
    Screen().upload(patients)
    (Workspace.default().uploads()[0].path / "answers.json").write_bytes(b"{")
    assert "damaged" in Screen().text
    Screen().click("Delete").click("Delete for good")
    assert Workspace.default().uploads() == []


def test_the_users_words_stay_text(patients):
    odd = patients.rename(columns={"age": "![x](y)", "CRP": "<b>", "sex": "=1+1"})
    screen = Screen().upload(odd.assign(outcome=odd["outcome"].map({0: "<i>", 1: "![e](f)"})))
    screen.click("Confirm")
    screen.set("Section", "Dependency map").click("Draw the dependency map")
    for section in SECTIONS:
        app = screen.set("Section", section).app
        assert not any("![" in part.value for part in (*app.markdown, *app.caption))
        for chart in app.get("plotly_chart"):
            drawn = json.dumps(json.loads(chart.proto.spec))
            assert not re.search(r"<b>(?![−\d]|\\u2212)|<i>", drawn)


def test_the_dependency_map_groups_twins_and_drops_one(patients):
    patients.insert(0, "twin", patients["age"] * 12 + np.arange(200) % 12)
    screen = Screen().upload(patients).click("Confirm").set("Section", "Dependency map")
    screen.click("Draw the dependency map")
    verdicts = Screen().set("Section", "Dependency map").table("Verdict")
    twins = verdicts[verdicts["Group"].notna()]
    assert set(twins["Variable"]) == {"twin", "age"}
    assert list(twins["Verdict"]) == ["Dropped", "Kept"]


def test_follow_up_gives_the_known_risk_at_the_horizon(public_data):
    screen = Screen().upload((public_data / "mgus2.csv").read_bytes())
    assert [screen.widget(value).value for value in ("progression", "death")] == [
        "event",
        "competing",
    ]
    screen.set("Risk within", ["10y"]).click("Confirm")
    assert (
        screen.app.metric[1].proto.delta_description == "6.37% after allowing for short follow-up"
    )


def test_correlations_equal_pandas_where_values_are_missing(patients):
    patients.loc[::3, "CRP"] = np.nan
    patients.loc[::4, "age"] = np.nan
    cohort = made_up.cohort_of(patients.drop(columns="sex"), outcome="outcome")
    expected = cohort.patients.frame().rank().corr()
    pd.testing.assert_frame_equal(correlations(cohort), expected)
    assert correlated_pairs(expected)["Correlation"].abs().is_monotonic_decreasing


def test_table_one_gives_a_column_of_noughts_and_ones_as_a_percentage(patients):
    cohort = made_up.cohort_of(
        patients.assign(smokes=(patients.index % 4 == 0) * 1), outcome="outcome"
    )
    assert table_one(cohort).set_index("Variable").loc["smokes", "All"] == "50 (25.0%)"


def test_bins_of_whole_numbers_are_equally_wide():
    frame = pd.DataFrame({"score": np.arange(400) // 2 % 100, "outcome": np.arange(400) % 2})
    shares = distribution(made_up.cohort_of(frame, outcome="outcome"), 0)
    np.testing.assert_allclose(shares, 1 / len(shares))


def test_the_page_loads_no_slow_library():
    code = "import sys, pdrisk.ui.cohort.screen, pdrisk.ui.cohort.library; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"torch", "sklearn", "shap", "scipy.stats"} & set(loaded.stdout.split())


@pytest.mark.parametrize("ending", ["Withdrew from dialysis", "Conservative care"])
def test_an_ending_in_unknown_words_starts_with_no_meaning(ending):
    people = units.export(*units.lives(1))[0]
    words = {"Switched": "Transfer to HD", "Graft": ending, "Emigrated": "Moved away"}
    names = {"Began": "PD start", "Finished": "PD end", "Fate": "Outcome"}
    screen = Screen().upload(people.replace(words).rename(columns=names))
    assert screen.widget(ending).value is None and screen.widget("Moved away").value == "censored"
    assert f"Say what {ending!r} means" in screen.click("Confirm").text
    screen.set(ending, "competing").click("Confirm")
    assert stored().spec.competing == (ending,)
