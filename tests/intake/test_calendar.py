"""Records that began late, tests that changed, and columns that were overwritten."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.steady_units import FAULTS, TODAY, began_late, steady_unit, years_ago
from pdrisk import api
from pdrisk.findings import OpenQuestions
from pdrisk.intake.calendar.months import Months, bulk_end
from pdrisk.record.spec import merged
from pdrisk.support.time_units import day_number

UNIT = steady_unit(3, 400, 91)
CLEAN = UNIT.cohort()


def spoilt(words):
    [spoil] = [spoil for title, (spoil, _) in FAULTS.items() if words in title]
    return spoil(UNIT)


def with_likely(work, **answers):
    with pytest.raises(OpenQuestions) as asked:
        work(**answers)
    return work(**merged([answers, *(one.likely for one in asked.value.questions)]))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cohort = UNIT.cohort(followed_until=years_ago(3).date())
    return api.train(
        cohort, tmp_path_factory.mktemp("calendar") / "run", model="cox", optimizer="none"
    )


@pytest.mark.parametrize(
    ("seed", "size", "step"), [(4, 60, 30), (5, 150, 365), (6, 900, 365), (7, 500, 91)]
)
def test_a_steady_unit_is_asked_nothing(seed, size, step):
    assert steady_unit(seed, size, step).answered()[0] == []


@pytest.mark.parametrize("fault", ["CRP in mg/dL", "renamed", "Hb beside", "prefix"])
def test_the_likely_answer_gives_the_clean_cohort_and_list(fault, run):
    unit = spoilt(fault)
    found = with_likely(unit.cohort).patients.frame()
    pd.testing.assert_frame_equal(found, CLEAN.patients.frame(), check_like=True)
    listed = with_likely(lambda **more: api.clinic(run, reasons=False, **unit.files(), **more))
    clean = api.clinic(run, reasons=False, **UNIT.files())
    assert listed["risk"].tolist() == pytest.approx(clean["risk"].tolist())


def test_older_results_are_put_on_the_scale_of_a_new_assay():
    unit = spoilt("Albumin 15%")
    cohort = with_likely(unit.cohort)
    ratio = cohort.patients.frame()["Albumin"] / CLEAN.patients.frame()["Albumin"]
    assert np.nanquantile(ratio, [0.02, 0.98]) == pytest.approx([0.85, 0.85], abs=0.03)
    assert "Albumin" in [one.column for one in cohort.findings.changed]
    accepted = unit.cohort(as_recorded={"albumin": [years_ago(2.1).date()]})
    assert not accepted.findings.changed


@pytest.mark.parametrize("every", ["3m", None])
def test_those_already_on_pd_enter_late_with_their_true_time_on_it(every):
    unit = began_late(UNIT)
    cohort = with_likely(unit.cohort, every=every)
    opens = pd.Timestamp(cohort.spec.recorded_from)
    assert 0 <= (opens - years_ago(3)).days < 60
    people = unit.people.set_index("Ref")
    late = people[(people["Began"] < opens) & ~(people["Finished"] <= opens)]
    first = cohort.take(np.flatnonzero(cohort.patients.time == day_number(opens.date())))
    assert cohort.patients.time.min() == first.patients.time[0] and set(late.index) <= set(
        first.patients.label
    )
    own = people.loc[first.patients.label]
    months = (opens - own["Began"]).dt.days / 30.4375
    assert first.patients.frame()["Months since the start"].tolist() == pytest.approx(
        months.tolist()
    )
    assert (
        first.follow_up.duration.tolist()
        == (own["Finished"].fillna(TODAY) - opens).dt.days.tolist()
    )
    assert [one.rows for one in cohort.findings.flow if one.what.code == "enter_late"] == [
        len(late)
    ]


@pytest.mark.parametrize("fault", ["Results only", "Episodes only for the last"])
def test_nothing_is_predicted_before_a_table_is_complete(fault):
    cohort = with_likely(spoilt(fault).cohort)
    assert -30 < cohort.patients.time.min() - day_number(years_ago(3).date()) < 120


def test_medicines_of_current_patients_alone_are_left_out():
    current = UNIT.people[UNIT.people["Fate"] == "Dialysing"]
    drugs = pd.DataFrame({"Ref": current["Ref"], "Drug": "Senna", "Prescribed": current["Began"]})
    cohort = with_likely(UNIT.cohort, table=UNIT.files()["table"] | {"Drugs": drugs})
    pd.testing.assert_frame_equal(cohort.patients.frame(), CLEAN.patients.frame())


def test_no_rate_is_given_before_its_table_begins(tmp_path):
    unit = spoilt("Episodes only for the last")
    rates = api.audit(out=tmp_path, spec=CLEAN.spec.but(table=()), **unit.files())
    assert rates["year"].min() == years_ago(3).year
    assert rates["episodes"].sum() == len(unit.episodes)


def test_a_table_that_stops_early_ends_follow_up():
    unit = spoilt("stop 6 months")
    assert with_likely(unit.cohort).spec.followed_until == unit.bloods["Taken"].max().date()


def test_silent_patients_are_marked_and_get_no_verdict_that_they_could_overturn(run):
    unit = spoilt("not entered")
    listed = api.clinic(run, reasons=False, **unit.files())
    marked = set(listed["patient"][listed["note"].str.contains("No row of any kind")])
    gone = set(UNIT.people["Ref"][UNIT.people["Finished"].notna()])
    assert len(marked & gone) >= 3 and len(marked - gone) <= 1
    cohort, _ = with_likely(lambda **more: api.check_model(run, **unit.files(), **more))
    assert cohort.spec.followed_until < years_ago(0.8).date()


@pytest.mark.parametrize(("fault", "column"), [("Age as", "Age"), ("Modality as", "Mode")])
def test_a_column_as_of_the_export_is_set_aside(fault, column):
    assert column in spoilt(fault).cohort().findings.can_keep


def test_real_predictors_and_old_practice_stay():
    people = UNIT.people
    stay = (people["Finished"] - people["Began"]).dt.days
    columns = {
        "Age": (people["Began"] - people["Born"]).dt.days // 365.25,
        "Palliative": np.where((stay < 200) & (people["Fate"] == "Deceased"), "yes", "no"),
        "Catheter": np.where(
            people["Began"] < people["Began"].quantile(0.08), "Straight", "Coiled"
        ),
    }
    reasons = replace(UNIT, people=people.assign(**columns)).cohort().findings.reasons
    assert not [
        name
        for name in columns
        if name in reasons and reasons[name].code in ("runs_on", "only_after_leaving")
    ]


def test_an_episode_on_two_rows_counts_once():
    twice = replace(UNIT, episodes=pd.concat([UNIT.episodes, UNIT.episodes[::3]])).cohort()
    pd.testing.assert_frame_equal(twice.patients.frame(), CLEAN.patients.frame())
    [steps] = [one.steps for one in twice.findings.tables if one.name == "Peritonitis"]
    assert steps[-1].rows == len(UNIT.episodes[::3])


def test_the_bulk_of_dates_ends_before_strays_but_not_before_a_yearly_round():
    assert bulk_end(np.append(np.arange(0.0, 900, 2), [1100, 1180, 1200, 1210, 1230])) == 898
    rounds = np.repeat(np.add.outer([0, 365, 730], np.arange(10.0)), 20)
    assert bulk_end(np.append(rounds, [1095, 1096])) == 1096


def test_a_hole_in_the_predicted_table_is_not_learned_from():
    cohort = with_likely(spoilt("Two years").cohort, next="Peritonitis")
    start, end = (day_number(years_ago(one).date()) for one in (3.9, 2.1))
    time = cohort.patients.time
    assert time.min() > end or (time + cohort.follow_up.duration).max() < start


def test_only_those_whom_a_table_covers_are_counted():
    cohort = with_likely(spoilt("those who started").cohort, next="Peritonitis")
    began = UNIT.people.set_index("Ref")["Began"][cohort.patients.label]
    assert years_ago(4.05) < began.min() < years_ago(3.5)


def test_a_test_that_is_renamed_twice_and_two_prefixes():
    bloods = UNIT.bloods.copy()
    for years, name, prefix in ((4, "ALB", "OLD"), (1, "P-ALB2", "RX-")):
        later = bloods["Taken"] > years_ago(years)
        bloods.loc[later & (UNIT.bloods["Test"] == "Albumin"), "Test"] = name
        bloods.loc[later, "Ref"] = prefix + UNIT.bloods["Ref"]
    found = with_likely(replace(UNIT, bloods=bloods).cohort).patients.frame()
    pd.testing.assert_frame_equal(found, CLEAN.patients.frame(), check_like=True)


def test_one_test_that_replaces_another_is_not_the_same():
    later = (UNIT.bloods["Taken"] > years_ago(2)) & (UNIT.bloods["Test"] == "PTH")
    bloods = UNIT.bloods.copy()
    bloods.loc[later, "Result"] = np.random.default_rng(0).permutation(bloods["Result"][later])
    bloods.loc[later, "Test"] = "Zinc"
    assert not any(one.likely for one in replace(UNIT, bloods=bloods).answered()[0])


def test_a_round_of_tests_just_before_the_export_is_no_late_start():
    start = np.linspace(0, 2000, 300)
    rounds = np.add.outer(np.arange(300), 1j * np.arange(170.0, 2001, 365)).ravel()
    months = Months.of(np.arange(300), start, np.full(300, 2000.0), 2000.0)
    assert months.quiet_until(*months.within(rounds)) is None
    assert months.quiet_until(*months.within(rounds[rounds.imag > 1900])) == 1995


def test_the_newest_patients_baseline_rows_do_not_make_the_others_look_bare():
    start = np.append(np.zeros(400), np.full(30, 999.0))
    months = Months.of(np.arange(430), start, np.full(430, 1000.0), 1000.0)
    assert months.lacks_until(np.arange(430), 0.005, on_pd_from=500) is None
    assert months.lacks_until(np.arange(400, 430), 0.005, on_pd_from=500) == 1


def test_a_step_under_a_new_name_is_put_right_under_the_old_one():
    unit = spoilt("CRP in mg/dL")
    later = (unit.bloods["Test"] == "CRP") & (unit.bloods["Taken"] > years_ago(2))
    bloods = unit.bloods.assign(Test=unit.bloods["Test"].mask(later, "C-reactive protein"))
    found = with_likely(replace(unit, bloods=bloods).cohort).patients.frame()
    pd.testing.assert_frame_equal(found, CLEAN.patients.frame(), check_like=True)


def test_a_validation_leaves_out_those_whom_a_table_does_not_cover(run):
    other = steady_unit(8, 600, 91)
    late = other.people["Ref"][other.people["Began"] > years_ago(4)]
    other = replace(other, episodes=other.episodes[other.episodes["Ref"].isin(late)])
    cohort = with_likely(lambda **more: api.read_validation_cohort(run, **other.files(), **more))
    assert set(cohort.patients.label) <= set(late) and cohort.findings.patients > 0.9 * len(late)
