import csv
import io
import json
import re
from base64 import b64decode
from html.parser import HTMLParser

import numpy as np
import pytest

from pdrisk.evaluate.subgroups import Subgroup
from pdrisk.report.documents import render_report
from pdrisk.report.small_cells import large_groups
from tests.report import odd_runs
from tests.report.odd_runs import FORMULA, IMAGE, SCRIPT, TAG, elsewhere, odd_run, odd_table


class Report(HTMLParser):
    """Everything that a report holds, apart from its scripts and styles."""

    def __init__(self, run):
        super().__init__()
        self.pieces, self.tags, self.attributes = [], [], []
        self.feed(render_report(run))
        self.text = " ".join(" ".join(self.pieces).split())
        self.figures = [value for name, value in self.attributes if name == "data-figure"]
        self.links = [value for name, value in self.attributes if name in ("href", "src")]
        self.downloads = [b64decode(link.partition(",")[2]).decode() for link in self.links]
        self.everything = " ".join([self.text, *self.figures, *self.downloads])

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self.pieces.append(data)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return odd_run(tmp_path_factory.mktemp("odd"))


@pytest.fixture(scope="module")
def report(run):
    return Report(run)


def test_it_says_what_it_is_and_how_to_repeat_it(run, report):
    assert "research tool, not a medical device" in report.text
    assert "does not make a study compliant" in report.text
    assert "For the author to complete" in report.text
    assert "synthetic" not in report.text.lower()
    assert run.job.fingerprint in report.text
    assert f"numpy {np.__version__}" in report.text
    assert f"AUC {run.metrics['auc']:.2f} ({run.metrics['auc_low']:.2f} to" in report.text
    recipe = json.loads(re.search(r'\{"model".*"preset": null\}', report.text)[0])
    assert type(run.job.recipe).checked(recipe) == run.job.recipe


def test_it_holds_no_identifier_cell_or_line_number(run, report):
    assert run.cohort.findings.blanked[0].texts == (str(odd_runs.ODD_POTASSIUM),)
    assert "1 cell became missing" in report.text
    assert "NHS-" not in report.everything
    assert not re.search(r"\blines? \d", report.text)
    cells = {str(odd_runs.ODD_POTASSIUM), *map(str, odd_table()[FORMULA])}
    assert not cells & set(re.findall(r"-?\d+\.\d+", report.everything))


def test_no_chart_lists_the_patients_risks(report):
    traces = [trace for figure in report.figures for trace in json.loads(figure)["data"]]
    assert max(len(trace.get("customdata", ())) for trace in traces) == 4  # a matrix's cells


def test_small_cells_are_withheld_with_the_row_that_would_give_them_away(run, report, tmp_path):
    for shown in (report, Report(elsewhere(run, tmp_path / "run"))):
        for small in ("Fabry", "cysts", "Quill", "East"):
            assert small not in shown.everything
        assert "Cause pressure" in shown.text
        assert "North" in shown.text


@pytest.mark.parametrize(
    ("events", "shown"),
    [((9, 8, 5), "abc"), ((9, 8, 4), "a"), ((9, 8, 6), "a"), ((9, 3, 3), "a"), ((4, 3, 3), "")],
)
def test_a_group_needs_five_of_each_outcome_and_so_do_the_withheld_together(events, shown):
    groups = [
        Subgroup(name, patients, count, False, *[None] * 3)
        for name, patients, count in zip("abc", (30, 20, 10), events, strict=True)
    ]
    assert "".join(group.name for group in large_groups(groups)) == shown


def test_the_users_words_stay_text(report):
    for name in (FORMULA, IMAGE, TAG, SCRIPT):
        assert name in report.text
    assert report.tags.count("script") == 2
    assert not {"i", "img"} & set(report.tags)
    labels = str([json.loads(figure) for figure in report.figures])
    assert "&lt;/script&gt;&lt;i&gt;" in labels
    assert "<i>" not in labels
    cells = [
        cell for file in report.downloads for row in csv.reader(io.StringIO(file)) for cell in row
    ]
    assert f"'{FORMULA}" in cells
    assert FORMULA not in cells


def test_it_refers_to_nothing_outside_itself(report):
    assert report.links
    assert all(link.startswith("data:text/csv") for link in report.links)
    assert any(str(value).startswith("default-src 'none'") for _, value in report.attributes)


def test_it_follows_the_saved_view(three_class_run, in_dashboard):
    run = in_dashboard(three_class_run)
    own = {"own": {0: 0.3}, "own_reason": {0: "Our clinic's choice."}, "bands": {0: (0.11, 0.44)}}
    run.save_view(run.view().but(event=0, rule="own", **own))
    text, low = Report(run).text, run.predictions.of(0)
    flagged, missed = (low.risk >= 0.3).sum(), (low.event & (low.risk < 0.3)).sum()
    assert f"At a threshold of 30%: {flagged} flagged, {missed} missed" in text
    for part in (
        "severity: low",
        "Our clinic's choice.",
        "11% to under 44%",
        "mixed up",
        "synthetic",
    ):
        assert part in text


def test_episodes_get_the_losses_and_the_count_by_patient(episode_run):
    text = Report(episode_run).text
    for part in ("within 183 days", "Weighted Youden", "Fistulas that would go unused"):
        assert part in text
    assert not any(label in text for label in episode_run.cohort.patients.label)


def test_a_recalibrated_model_is_reported_as_an_external_validation(run, tmp_path):
    text = Report(elsewhere(run, tmp_path / "run", recalibrate=True)).text
    for part in (
        "External validation with recalibration",
        "Differences from the training",
        "Updating",
    ):
        assert part in text
    assert "DeLong" not in text


def test_with_two_events_nobody_is_described(run, tmp_path):
    text = Report(odd_runs.with_two_events(run, tmp_path / "run")).text
    characteristics = text.partition("Characteristics")[2].partition("Differences from")[0]
    assert "Rows" in characteristics
    assert "Potassium" not in characteristics
    assert not re.search(r"\bnan\b", text)


def test_one_predictor_and_a_model_that_cannot_be_exported(tmp_path):
    text = Report(odd_run(tmp_path / "run", odd_table()[[FORMULA, IMAGE]], model="knn")).text
    assert "cannot be exported" in text
    assert "No column was recognised as sex, age or centre" in text
