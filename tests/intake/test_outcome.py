import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.tables.source import ReadOptions
from tests.cohort.made_up import cohort_of, names, plain


def labelled(*labels):
    frame, _ = plain()
    return frame.assign(y=np.resize(labels, len(frame)))


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), ("0.0", "1.0"), ("No", "YES"), (False, True), ("nein", "ja"), (-1, 1)]
)
def test_one_yes_and_true_are_the_event(no, yes):
    assert cohort_of(labelled(yes, no, no)).outcome[:3].tolist() == [1, 0, 0]


@pytest.mark.parametrize("labels", [("alive", "dead"), (1, 2), ("A", "B")])
def test_no_other_event_is_guessed(labels):
    with pytest.raises(InputError, match="Which is the event"):
        cohort_of(labelled(*labels))


def test_names_and_values_match_however_they_are_typed():
    frame = labelled("Dead ", "alive", "dead").rename(columns={"y": "Vital Status"})
    cohort = cohort_of(frame, outcome=" vital_status", event="DEAD", exclude=("KIND",))
    assert cohort.outcome[:3].tolist() == [1, 0, 1]
    assert [name.lower() for name in cohort.classes] == ["alive", "dead"]
    assert names(cohort) == ["marker"]
    assert cohort_of(labelled(1.0, 2.0), event="2").outcome[:2].tolist() == [0, 1]
    assert cohort_of(labelled(0, 1), event="0.0").outcome[:2].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (("High", "Low", "Medium"), ("Low", "Medium", "High")),
        (("high risk", "low risk", "mid risk"), ("low risk", "mid risk", "high risk")),
        (("stage 10", "stage 2", "stage 1"), ("stage 1", "stage 2", "stage 10")),
        ((10, 2, 1), ("1", "2", "10")),
    ],
)
def test_several_classes_come_in_natural_order(labels, classes):
    cohort = cohort_of(labelled(*labels))
    assert cohort.classes == classes
    assert [cohort.classes[place] for place in cohort.outcome[:3]] == list(map(str, labels))


def test_a_named_event_stands_against_the_rest():
    cohort = cohort_of(labelled("high", "low", "medium"), event="high")
    assert cohort.classes == ("not high", "high")
    assert cohort.outcome[:3].tolist() == [1, 0, 0]


def test_rows_without_an_outcome_are_left_out_and_counted():
    frame, _ = plain()
    frame["y"] = frame["y"].mask(frame.index.isin([0, 7]))
    cohort = cohort_of(frame)
    assert cohort.patients.row[:7].tolist() == [1, 2, 3, 4, 5, 6, 8]
    assert cohort.patients.values[0, 0] == frame["marker"][1]
    (step,) = [step for step in cohort.findings.flow if step.left_out]
    assert (str(step.what), step.rows, step.lines) == ("No outcome", 2, (2, 9))


def test_the_horizon_decides_outcomes_and_the_flow_adds_up():
    frame = labelled("hd", "hd", "hd", "died", "lost", "lost")
    frame["start"] = 0.1
    frame["stop"] = np.resize([5.1, 12.1, 13.1, 4.1, 3.1, 12.1], len(frame))
    roles = {"event": "hd", "competing": ("died",), "time": "start", "follow_up": "stop"}
    cohort = cohort_of(frame, horizon=12, **roles)
    assert cohort.outcome[:6].tolist() == [1, 1, 0, 0, 0, 0]
    assert cohort.weight[:6] == pytest.approx([1.2, 1.2, 1.2, 1.2, 0, 1.2])
    assert [step.rows for step in cohort.findings.flow] == [300, 300, 100, 50, 100, 50]


def test_an_unclear_column_is_asked_about_only_if_it_is_used():
    frame, random = plain()
    frame["seen"] = [f"{day}/{month}/2021" for day, month in random.integers(1, 13, (300, 2))]
    assert "seen" in cohort_of(frame).findings.set_aside
    with pytest.raises(InputError, match="day_first"):
        cohort_of(frame, time="seen")
    assert cohort_of(frame, time="seen", reading=ReadOptions(day_first=True)).clock.dated


def refusals():
    frame, random = plain()
    frame["span"] = random.integers(1, 100, len(frame))
    followed = {"follow_up": "span", "horizon": 50}
    yield frame, {"outcome": "markr"}, "no column 'markr'. Did you mean 'marker'"
    yield frame, {"exclude": ("knd",)}, "Did you mean 'kind'"
    yield frame.assign(y=1), {}, "holds only '1'"
    yield frame.assign(y=(frame.index < 9) * 1), {}, "9 patients"
    yield frame.assign(p=frame.index // 40), {"patient": "p"}, "8 patients"
    yield frame, {"outcome": "marker"}, "looks like a measurement"
    yield frame, {"event": "2"}, "never holds '2'"
    yield frame, {"exclude": ("marker", "kind", "span")}, "No predictors"
    yield frame, {"patient": "y"}, "both the outcome and the patient"
    yield frame, {"keep": ("kind",), "exclude": ("kind",)}, "both kept and excluded"
    yield frame, {"keep": ("span",), **followed}, "cannot be kept"
    yield frame, {"event": "1", "competing": ("1",), **followed}, "both the event and a competing"
    yield frame, {"horizon": 5}, "keyword: follow_up"
    yield frame, {"follow_up": "span"}, "horizon=50"
    yield frame, {"follow_up": "span", "horizon": 100}, "Nobody was followed"
    yield frame, {"follow_up": "kind", "horizon": 1}, "dates or numbers"
    yield (
        frame.assign(span=frame["span"].mask(frame.index % 10 == 3, -frame.index)),
        followed,
        "negative on lines 5, 15",
    )
    yield (
        frame.assign(span=frame["span"].where(frame["y"] == 1)),
        followed,
        "'span' is missing for 100%",
    )
    yield frame.assign(span="2021-03-15"), followed, "keyword: time"
    yield frame.assign(d="2021-03-15"), {"time": "d", **followed}, "time_unit="
    yield pd.concat([frame] * 4).assign(p="A"), {"patient": "p"}, "1,000 rows a patient"


@pytest.mark.parametrize(("frame", "roles", "message"), list(refusals()))
def test_bad_roles_get_a_clear_error(frame, roles, message):
    with pytest.raises(InputError, match=message):
        cohort_of(frame, **roles)


@pytest.mark.parametrize("name", ["CNSR", "Flag"])
def test_a_one_that_marks_the_censored_is_asked_about_under_any_name(name):
    rng = np.random.default_rng(0)
    died, lost = rng.exponential(900, 600), rng.uniform(500, 1100, 600)
    frame = pd.DataFrame({"x": rng.normal(size=600), "AVAL": np.minimum(died, lost).round()})
    roles = {"outcome": name, "follow_up": "AVAL", "horizon": 365}
    with pytest.raises(OpenQuestions) as asked:
        api.read_cohort(frame.assign(**{name: 1 * (lost < died)}), **roles)
    assert asked.value.questions[0].likely == {"event": "0"}
    assert asked.value.provisional.outcome.sum() == (died.round() <= 365).sum()
