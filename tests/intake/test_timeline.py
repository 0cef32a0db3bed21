"""A timeline of treatments, and a table's next row as the outcome."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.record.export import Export
from pdrisk.support.time_units import day_number
from pdrisk.tables.source import Source
from tests.intake.renal import TODAY, ZERO, cohort_of, dated, export, lives

ORIGIN = day_number(ZERO.date())
WHOLE = lives()


def spells_of(cohort):
    start = cohort.patients.time - ORIGIN
    rows = cohort.patients.label, start, start + cohort.follow_up.duration, cohort.follow_up.ending
    return sorted(zip(*rows, strict=True))


def true_spells(whole, until=TODAY - 30):
    return [
        (ref, start, min(stop, until), ending if stop <= until else None)
        for ref, start, stop, ending in whole["spells"].itertuples(index=False)
        if start <= until
    ]


def with_patient(*rows, died=np.nan):
    """The unit, and one more patient with these rows, who is on its first lines."""
    tables = export(WHOLE)
    own = pd.DataFrame(rows, columns=["Therapy", "Since", "Till"]).assign(Ref="X")
    own = own.assign(Since=dated(own["Since"]), Till=dated(own["Till"]))
    person = pd.DataFrame({"Ref": ["X"], "Girth": 25.0, "Deceased on": dated([died])})
    return tables | {
        "file": pd.concat([person, tables["file"]]),
        "timeline": pd.concat([own, tables["timeline"]]),
    }


@pytest.mark.parametrize("seed", [0, 1])
def test_spells_are_those_that_the_timeline_was_made_from_in_any_order(seed):
    whole = lives(seed)
    tables = export(whole)
    tables["timeline"] = tables["timeline"].sample(frac=1, random_state=seed)
    found = [
        (*one[:3], None if one[3] in ("On PD", "(blank)") else one[3])
        for one in spells_of(cohort_of(tables))
    ]
    assert found == true_spells(whole)


HD, TX, OPEN = "In-centre HD", "Kidney transplant", np.nan


@pytest.mark.parametrize(
    ("rows", "died", "spells", "listed"),
    [
        ([("Manual", 0, 99), ("Cycler", 100, 200), (TX, 201, OPEN)], None, [(0, 200, TX)], ""),
        ([("Manual", 0, 100), (HD, 100, 129), ("Manual", 129, 300)], 300, [(0, 300, "Death")], ""),
        (
            [("Manual", 0, 100), (HD, 100, 130), ("Manual", 130, 300)],
            None,
            [(0, 100, HD), (130, 300, "Nothing follows")],
            "",
        ),
        ([("Manual", 0, 100), (HD, 100, 130)], 130, [(0, 100, HD)], ""),
        ([("Manual", 0, 100), (TX, 100, 110)], 110, [(0, 100, TX)], ""),
        ([("Manual", 0, 100), (HD, 100, 110), (TX, 110, OPEN)], None, [(0, 100, TX)], ""),
        ([("Manual", 0, 100), (HD, 400, OPEN)], None, [(0, 100, "Nothing follows")], ""),
        ([("Manual", 0, OPEN), (HD, 100, OPEN)], None, [(0, 100, HD)], "Never closed"),
        ([("Manual", 0, OPEN)], 80, [(0, 80, "Death")], "after the date of death"),
        ([("Manual", 0, 300), (HD, 100, 110), (TX, 300, OPEN)], None, [(0, 300, TX)], "interrupt"),
        ([("Manual", 0, 300), (HD, 250, OPEN)], None, [(0, 250, HD)], "interrupt"),
        ([("Manual", 50, 20), ("Cycler", 60, 90)], 90, [(60, 90, "Death")], "before the start"),
    ],
)
def test_one_patients_course(rows, died, spells, listed):
    cohort = cohort_of(with_patient(*rows, died=died))
    assert [one[1:] for one in spells_of(cohort) if one[0] == "X"] == spells
    steps = [step.what for table in cohort.findings.tables[:1] for step in table.steps[1:]]
    said = [
        str(one) for one in (*steps, *cohort.findings.notes) if "line" in str(one) or one in steps
    ]
    assert [listed in one for one in said] == [True] * bool(listed)


def test_a_longer_temporary_stay_and_a_timeline_without_ends():
    rows = ("Manual", 0, 100), (HD, 100, 160), ("Cycler", 160, 300), (TX, 300, OPEN)
    tables = with_patient(*rows)
    assert spells_of(cohort_of(tables, temporary="90d"))[-1] == ("X", 0, 300, TX)
    tables["timeline"] = tables["timeline"].drop(columns="Till")
    assert spells_of(cohort_of(tables, follow_up=None))[-2:] == [
        ("X", 0, 100, HD),
        ("X", 160, 300, TX),
    ]


def test_the_regimen_is_that_of_the_day_and_nothing_is_predicted_off_pd():
    rows = ("Manual", 0, 170), (HD, 170, 190), ("Cycler", 190, 400)
    patients = cohort_of(with_patient(*rows, died=400), every="90d").patients
    own = patients.label == "X"
    assert (patients.time[own] - ORIGIN).tolist() == [0, 90, 270, 360]
    assert patients.frame()["PD regimen"][own].tolist() == ["Manual"] * 2 + ["Cycler"] * 2


def aalen_johansen(duration, cause, horizon):
    free, risk = 1.0, 0.0
    for time in np.unique(duration[duration <= horizon]):
        at_risk, now = (duration >= time).sum(), duration == time
        risk += free * (now & (cause == 1)).sum() / at_risk
        free *= 1 - (now & (cause > 0)).sum() / at_risk
    return risk


@pytest.mark.parametrize("step", [None, 60])
def test_the_observed_risk_of_the_next_episode_is_aalen_johansens(step):
    days = WHOLE["Infections"].groupby("Ref")["Noted"].apply(list)
    duration, cause = [], []
    for ref, start, stop, ending in true_spells(WHOLE):
        stays = WHOLE["stays"].query("Ref == @ref")
        for day in range(start, stop, step) or [start] if step else [start]:
            if not ((stays["start"] <= day) & (day < stays["stop"])).any():
                later = [one for one in days.get(ref, []) if day < one <= stop]
                duration.append(min(later, default=stop) - day)
                cause.append(1 if later else 0 if ending in (None, "Nothing follows") else 2)
    cohort = cohort_of(export(WHOLE), next="Infections", every=step and f"{step}d")
    assert cohort.classes[1] == "Infections" and len(cohort) == len(duration)
    expected = aalen_johansen(np.array(duration), np.array(cause), 365.25)
    assert cohort.class_shares[1] == pytest.approx(expected, abs=1e-9)


def peritonitis(**columns):
    """The unit's infections with a new organism each, and X's on days 100, 130, 200 and 215."""
    tables = with_patient(("Manual", 0, 600), died=600)
    others = tables["table"]["Infections"]
    others = others.assign(
        Culture=[f"Germ {k % 20}" for k in range(len(others))],
        Site=np.resize(["A", "B"], len(others)),
    )
    own = {"Ref": "X", "Noted": dated([100, 130, 200, 215])} | columns
    return tables | {"table": {"Peritonitis": pd.concat([pd.DataFrame(own), others])}}


@pytest.mark.parametrize(
    ("columns", "where", "waits"),
    [
        ({"Culture": ["A", "A", "A", "B"]}, None, [100, 100, 15]),
        ({"Culture": ["A", "No growth", "B", "B"]}, None, [100, 100, 400]),
        (
            {"Culture": list("AAAA"), "Kind": ["New", "New", "New", "Relapsing"]},
            None,
            [100, 30, 400],
        ),
        ({"Site": list("AABB")}, {"Peritonitis": ["Site != A"]}, [200, 100, 15]),
        (
            {"Culture": list("ABCD")},
            [("peritonitis", "Culture starts with G or D")],
            [215, 115, 15],
        ),
    ],
)
def test_which_rows_are_the_next_episode(columns, where, waits):
    """A row on the day of a prediction is history."""
    cohort = cohort_of(peritonitis(**columns), next="Peritonitis", every="100d", where=where)
    assert cohort.follow_up.duration[cohort.patients.label == "X"][:3].tolist() == waits


def test_a_rule_that_few_or_no_rows_meet_is_refused():
    with pytest.raises(InputError, match="fewer than 5 patients"):
        cohort_of(peritonitis(Culture="Rare"), where={"Peritonitis": "Culture = Germ 1 or Rare"})
    with pytest.raises(InputError, match="holds only"):
        cohort_of(peritonitis(), next="Peritonitis", where={"Peritonitis": "Culture = Jerm"})


@pytest.fixture(scope="module")
def next_run(tmp_path_factory):
    cohort = cohort_of(export(WHOLE, 2300), next="Infections", every="3m")
    return api.train(cohort, tmp_path_factory.mktemp("next") / "run", model="cox", optimizer="none")


def on_pd(day):
    rows = WHOLE["timeline"]
    now = rows["Therapy"].isin(["Manual", "Cycler"]) & (rows["Since"] <= day) & (day < rows["Till"])
    return set(rows["Ref"][now])


def test_the_clinic_lists_all_on_pd_and_shows_apart_who_is_off_it_for_now(next_run):
    ref, start, _ = WHOLE["stays"].query("2300 < start < 2800").iloc[0]
    clinic = api.read_clinic(next_run, **export(WHOLE, start + 2))
    listed = api.clinic(next_run, clinic, reasons=False)
    assert set(listed["patient"]) == on_pd(start + 2) and listed["risk"].notna().all()
    assert ref in clinic.off_pd["patient"].tolist() and any(
        ref in one for one in listed.attrs["notes"]
    )


def test_nothing_dated_later_changes_the_list_of_a_day(next_run):
    then = export(WHOLE, 2500)
    later = export(WHOLE) | {"followed_until": then["followed_until"]}
    first, second = (api.clinic(next_run, reasons=False, **one) for one in (then, later))
    pd.testing.assert_frame_equal(first, second)


def test_a_shared_model_is_judged_on_a_later_export(next_run, tmp_path):
    api.export_model(next_run, tmp_path / "m.pdrisk")
    cohort, _ = api.check_model(tmp_path / "m.pdrisk", **export(WHOLE))
    whole = cohort_of(export(WHOLE), next="Infections", every="3m")
    later = np.floor(whole.patients.time) > ORIGIN + 2300 - 30
    assert sorted(cohort.follow_up.duration) == sorted(whole.follow_up.duration[later])


def test_a_new_treatment_is_a_question(next_run):
    tables = with_patient(("Tidal PD", 2400, OPEN))
    with pytest.raises(OpenQuestions) as asked:
        api.clinic(next_run, **tables)
    assert [one.likely for one in asked.value.questions] == [{"on_pd": ["Tidal PD"]}]
    listed = api.clinic(next_run, reasons=False, on_pd=["Tidal PD"], **tables)
    assert "X" in listed["patient"].tolist()


def test_a_model_from_the_start_gives_no_figure_once_the_episode_has_come(tmp_path):
    cohort = cohort_of(export(WHOLE), next="Infections")
    run = api.train(cohort, tmp_path / "run", model="cox", optimizer="none")
    listed = api.clinic(run, reasons=False, **export(WHOLE)).set_index("patient")
    starts = WHOLE["spells"].query("start <= @TODAY").groupby("Ref")["start"].max()
    infections = WHOLE["Infections"].query("Noted <= @TODAY")
    had = set(infections["Ref"][infections["Noted"] > infections["Ref"].map(starts)]) & on_pd(TODAY)
    assert had == set(listed.index[listed["note"].str.contains("that has come")]) != set()


def test_a_stored_unit_holds_several_questions():
    def as_file(name, frame):
        return Source(f"{name}.csv", frame.to_csv(index=False).encode())

    tables = peritonitis()
    files = {"Course": tables["timeline"], "Peritonitis": tables["table"]["Peritonitis"]}
    upload = api.store_cohort(
        Export(as_file("people", tables["file"]), {k: as_file(k, one) for k, one in files.items()})
    )
    spec = cohort_of(tables).spec.but(timeline="Course")
    api.save_spec(
        upload, spec.but(next="Peritonitis", where={"Peritonitis": ["Culture != Germ 1"]})
    )
    offered, own = api.questions(upload)
    assert list(offered) == ["Death or transfer", "Death", "Transfer", "Peritonitis", own]
    events = {}
    for title in offered:
        api.choose_question(upload, title)
        assert api.questions(upload)[1] == title
        events[title] = api.stored_cohort(upload)[0].follow_up.event.sum()
    endings = [one[3] for one in true_spells(WHOLE)]
    assert (events["Death"], events["Transfer"]) == (endings.count("Death") + 1, endings.count(HD))
    assert events[own] < events["Peritonitis"]


def test_treatments_under_codes():
    """A short stay within an open row is bridged, and a death soon after a code is asked about."""
    tables = with_patient(("Manual", 0, OPEN), (HD, 100, 110))
    tables["timeline"] = tables["timeline"].replace({HD: "M1", TX: "M29"})
    with pytest.raises(OpenQuestions) as asked:
        cohort_of(tables, event=["Death"], competing=["M1", "M29"])
    assert [one.finding.facts["value"] for one in asked.value.questions] == ["M1"]
    cohort = cohort_of(tables, event=["Death", "M1"], competing=["M29"])
    assert spells_of(cohort)[-1] == ("X", 0, TODAY - 30, "On PD")


@pytest.mark.parametrize("named", [["Death"], ["Died"], ["Death", "Died"]])
def test_a_death_is_the_event_whether_a_row_or_a_date_records_it(named):
    tables = with_patient(("Manual", 0, 90), ("Died", 90, OPEN))
    found, plain = cohort_of(tables, event=[*named, HD]), cohort_of(export(WHOLE))
    assert found.follow_up.event.sum() == plain.follow_up.event.sum() + 1


def test_a_databases_last_date_is_no_end():
    tables = export(WHOLE)
    ends = tables["timeline"]["Till"].dt.strftime("%Y-%m-%d").fillna("9999-12-31")
    written = tables | {"timeline": tables["timeline"].assign(Till=ends)}
    assert spells_of(cohort_of(written, kinds={"Till": "date"})) == spells_of(cohort_of(tables))


@pytest.mark.parametrize("written", ["Cyclr", "Cycler (assisted)"])
def test_another_spelling_of_pd_is_asked_about_in_a_first_file(written):
    with pytest.raises(OpenQuestions) as asked:
        cohort_of(with_patient((written, 0, 90)))
    assert [one.likely for one in asked.value.questions] == [{"on_pd": [written]}]
