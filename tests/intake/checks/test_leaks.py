import numpy as np
import pandas as pd
import pytest

from pdrisk.cohort.audit import Findings
from pdrisk.tables.source import ReadOptions
from tests.cohort.made_up import cohort_of, names, plain, variable

KNOWN_AFTERWARDS = [
    "time", "Follow-up (months)", "fu_days", "OS_MONTHS", "SurvivalTime", "time_to_event", "t.stop",
    "days_to_death", "Age at death", "tte", "durée de suivi", "Überlebenszeit", "随访时间",
    "tiempo de seguimiento", "Nachbeobachtungsdauer", "last_contact_days", "event_time",
    "true_risk", "Predicted probability", "year_of_diagnosis", "enrolment month", "MRN", "住院号",
    "PatientID", "Centre", "hospital_code", "in-hospital death", "OS status",
    "follow-up since baseline",
]  # fmt: skip
KNOWN_BEFORE = [
    "Time on PD (months)", "dialysis_vintage", "PD duration", "months_since_diagnosis", "protime",
    "Prothrombin time", "dwell time", "exit site score", "end diastolic volume", "diabetes_years",
    "framingham_risk", "FEV1 % predicted", "number of drugs", "father's age at death", "透析时间",
    "travel time to clinic", "time_in_hospital", "lipid", "uric acid", "Patient age", "PT",
    "Distance to centre (km)", "days since last peritonitis", "tiempo en diálisis", "t.start",
    "5-FU", "performance status", "anion gap", "door to balloon time", "PR interval",
]  # fmt: skip


def test_names_tell_follow_up_from_time_before_the_prediction():
    frame, random = plain()
    columns = {name: random.integers(1, 90, 300) for name in KNOWN_AFTERWARDS + KNOWN_BEFORE}
    assert set(cohort_of(frame.assign(**columns), ignore_follow_up=True).findings.set_aside) == set(
        KNOWN_AFTERWARDS
    )


def test_a_column_is_known_by_its_form_whatever_its_name():
    frame, random = plain()
    columns = {
        "a": 7,
        "b": np.nan,
        "c": random.permutation(300) + 1000,
        "d": [f"seen with {number} cats" for number in random.integers(0, 9999, 300)],
        "e": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 300), "D"),
        "f": random.integers(2005, 2020, 300),
        "g": random.choice([1950, 2000, 2100], 300),
        "h": random.choice(["yes", None], 300),
        "i": random.normal(size=300),
    }
    findings = cohort_of(frame.assign(**columns)).findings
    assert list(findings.set_aside) == list("abcdef")
    assert Findings.model_validate_json(findings.model_dump_json()) == findings
    kept = cohort_of(frame.assign(**columns), keep=tuple("abcdef"))
    assert set(kept.findings.kept) == set(findings.can_keep) == set("cef")
    assert 2020 <= kept.patients.frame()["e"].mean() <= 2023


@pytest.mark.parametrize("rows", [30, 300, 30_000])
def test_columns_that_give_the_outcome_are_set_aside(rows):
    frame, random = plain(rows)
    y = frame["y"].to_numpy()
    leaks = {
        "inverse": 1 - y,
        "blurred": y + random.normal(0, 0.05, rows),
        "ward": np.where(y, random.choice(["b", "d"], rows), random.choice(["a", "c"], rows)),
        "codes": np.where(y, 2, random.choice([1, 3], rows)),
        "blanks": np.where(y, random.normal(size=rows), np.nan),
        "capped": np.where(y, random.uniform(0, 365, rows), 365),
    }
    assert set(cohort_of(frame.assign(**leaks)).findings.set_aside) == set(leaks)


def test_a_leak_with_gaps_or_a_few_slips_is_still_found():
    frame, random = plain(2000)
    y, chance = frame["y"].to_numpy(), random.random(2000)
    leaks = {
        "gaps": np.where(chance < 0.3, np.nan, y),
        "slips": np.where(frame.index < 10, 1 - y, y),
        "half filled": np.where(y & (chance < 0.5), "heart", None),
    }
    leaks["half filled"][(y == 1) & (chance < 0.2)] = "other"
    assert set(cohort_of(frame.assign(**leaks)).findings.set_aside) == set(leaks)


def test_noise_in_a_small_wide_table_is_left_alone():
    frame, random = plain(30)
    noise = np.hstack([random.normal(size=(30, 300)), random.integers(0, 3, (30, 300))])
    noise[random.random(noise.shape) < 0.1] = np.nan
    wide = pd.concat([frame, pd.DataFrame(noise.round(3)).add_prefix("x")], axis=1)
    assert cohort_of(wide).findings.set_aside == {}


@pytest.mark.parametrize(("rows", "gap"), [(30, 2.0), (100, 2.0), (1000, 2.6)])
def test_honest_strong_predictors_stay_and_are_listed(rows, gap):
    frame, random = plain(rows)
    strong = {f"x{n}": (gap * frame["y"] + random.normal(size=rows)).round(2) for n in range(50)}
    findings = cohort_of(frame.assign(**strong)).findings
    assert findings.set_aside == {}
    assert findings.strongest[0].column in strong
    assert findings.strongest[0].auc > 0.95


def test_a_level_with_one_outcome_is_listed():
    frame, _ = plain()
    frame.loc[frame.index[frame["y"] == 1][:15], "kind"] = "palliative"
    (level,) = cohort_of(frame).findings.one_outcome_levels
    assert (level.column, level.level, level.outcome, level.rows) == ("kind", "palliative", "y", 15)


def registry(rows=1500):
    """Entry is spread over three years, and follow-up stops when the registry closes."""
    frame, random = plain(rows)
    entry = random.integers(0, 1095, rows)
    wait = np.ceil(random.exponential(900 * np.exp((50 - frame["marker"]) / 6)))
    span = np.minimum(wait, 1100 - entry)
    return frame.assign(y=(wait == span) * 1, span=span, a=entry, b=entry + span), random


def test_unnamed_columns_that_restate_follow_up_or_give_the_time_of_entry_are_found():
    frame, random = registry()
    age = random.integers(30, 80, len(frame))
    frame = frame.assign(c=(frame["span"] / 30).round(), d=age, e=age + frame["span"] / 365)
    reasons = cohort_of(frame, follow_up="span", horizon=365).findings.set_aside
    assert set(reasons) == {"span", "a", "b", "c", "e"}
    assert "time of entry" in reasons["a"]


def test_a_named_end_gives_away_an_unnamed_duration():
    frame, _ = registry()
    frame = frame.rename(columns={"a": "start", "b": "end"})
    assert set(cohort_of(frame).findings.set_aside) == {"end", "span"}


def test_an_honest_difference_is_no_leak():
    frame, random = registry()
    high, low = random.integers(110, 180, (2, len(frame))) - [[0], [60]]
    frame = frame.drop(columns=["a", "b"]).assign(high=high, low=low, pulse=high - low)
    assert set(cohort_of(frame, follow_up="span", horizon=365).findings.set_aside) == {"span"}


def test_a_column_that_tells_how_follow_up_ended_after_the_horizon_is_found():
    frame, _ = registry()
    frame = frame.drop(columns=["a", "b"]).assign(later=frame["y"])
    assert "later" in cohort_of(frame, follow_up="span", horizon=100).findings.set_aside


@pytest.mark.parametrize(
    ("name", "pattern"), [("Patient no.", "{}"), ("患者编号", "{}"), ("kod", "AB{:04}")]
)
def test_a_repeating_identifier_keeps_a_patient_together_unasked(name, pattern):
    frame, _ = plain()
    patient = frame.index % 100
    frame[name] = [pattern.format(number) for number in patient]
    cohort = cohort_of(frame.assign(id=frame.index))
    assert cohort.findings.patients == 100
    assert (cohort.patients.group[:100] == cohort.patients.group[100:200]).all()
    assert names(cohort) == ["marker", "kind"]


def test_a_baseline_value_repeated_on_a_patients_rows_is_no_leak():
    frame, _ = plain()
    repeated = pd.concat([frame.assign(p=frame.index)] * 5)
    assert names(cohort_of(repeated, patient="p")) == ["marker", "kind"]


def test_copies_are_grouped_and_never_deleted():
    frame, random = plain()
    frame = frame.assign(a=random.normal(size=300), b=random.normal(size=300))
    cohort = cohort_of(pd.concat([frame, frame[:80]]).assign(id=range(380)))
    assert (len(cohort), cohort.findings.copies) == (380, 80)
    assert (cohort.patients.group[:80] == cohort.patients.group[300:]).all()


def test_equal_rows_in_a_table_of_few_categories_are_not_copies():
    frame, random = plain()
    cohort = cohort_of(frame.assign(marker=random.choice(["a", "b"], 300)))
    assert cohort.findings.patients == 300


def test_a_centre_is_a_predictor_only_when_kept():
    frame, _ = plain()
    assert names(cohort_of(frame, centre="kind")) == ["marker"]
    kept = cohort_of(frame, centre="kind", keep=("kind",))
    assert names(kept) == ["marker", "kind"]
    assert kept.centre.tolist() == frame["kind"].tolist()


def test_codes_stay_numbers_unless_they_are_called_categories():
    frame, random = plain()
    frame["code"] = random.choice(["1", "2.0", "2", "10"], 300)
    assert variable(cohort_of(frame), "code").kind == "number"
    cohort = cohort_of(frame, reading=ReadOptions(kinds={"code": "category"}))
    assert [float(level) for level in variable(cohort, "code").levels] == [1, 2, 10]


def test_row_order_changes_no_finding():
    frame, _ = registry(12_000)
    first, second = (
        cohort_of(rows, follow_up="span", horizon=365).findings
        for rows in (frame, frame.sample(frac=1, random_state=0))
    )
    assert first == second


def test_the_synthetic_label_is_read_from_the_file():
    frame, _ = plain()
    assert cohort_of(frame.assign(synthetic="yes")).synthetic
    assert not cohort_of(frame.assign(synthetic=np.resize(["yes", "no"], 300))).synthetic


def test_a_name_is_not_enough_to_set_a_measurement_aside():
    frame, random = plain()
    honest = {
        name: random.lognormal(2, 0.5, 300).round(1)
        for name in ("坏死因子水平", "Dead space", "Death receptor 5")
    }
    honest["肿瘤坏死因子分级"] = random.choice(["高", "低"], 300)
    leaks = {
        name: random.integers(1, 30, 300)
        for name in ("lenfol", "ICU LOS (days)", "osmonths", "主要死因")
    }
    assert set(
        cohort_of(frame.assign(**honest, **leaks), ignore_follow_up=True).findings.set_aside
    ) == set(leaks)


@pytest.mark.parametrize("exclude", [(), ("ending",)])
def test_tick_boxes_go_with_the_leak_that_they_spell_out(exclude):
    frame, random = plain()
    frame["ending"] = np.where(
        frame["y"], random.choice(["a", "b", "c"], 300), random.choice(["d", "e"], 300)
    )
    ticks = pd.get_dummies(frame["ending"], prefix="box", dtype=int)
    assert set(cohort_of(frame.join(ticks), exclude=exclude).findings.set_aside) == {
        "ending",
        *ticks,
    }
