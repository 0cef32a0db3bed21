from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.intake.build import load_cohort
from pdrisk.intake.matching import match_cohort, match_patients
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec
from pdrisk.tables.source import ReadOptions, Source
from tests.cohort.made_up import as_file, cohort_of

ROLES = {
    "ckd": CohortSpec(outcome="classification", event="ckd"),
    "cleveland": CohortSpec(outcome="disease"),
    "heart_four_centres": CohortSpec(outcome="disease", centre="centre"),
    "heart_with_copies": CohortSpec(outcome="target"),
    "heart_failure": CohortSpec(outcome="DEATH_EVENT", ignore_follow_up=True),
    "debrecen": CohortSpec(outcome="Class"),
    "hd_brazil": CohortSpec(
        outcome="event", centre="center", time="begin", follow_up="end", horizon=12
    ),
    "flchain": CohortSpec(outcome="death", ignore_follow_up=True),
    "mgus2": CohortSpec(
        outcome="status", event="progression", competing=("death",), follow_up="months", horizon=120
    ),
    "pbcseq": CohortSpec(
        outcome="status",
        event="2",
        competing=("1",),
        patient="id",
        time="day",
        follow_up="futime",
        horizon=730,
    ),
    "readmission": CohortSpec(
        outcome="event", patient="id", exclude=("death",), ignore_follow_up=True
    ),
    "triage": CohortSpec(
        outcome="mistriage", exclude=("KTAS_expert",), reading=ReadOptions(encoding="cp1254")
    ),
    "glioma": CohortSpec(outcome="Grade", event="GBM"),
    "ckd_binned": CohortSpec(outcome="class", event="ckd"),
}


def load(folder, name, **changes):
    return load_cohort(Export(Source.at(folder / f"{name}.csv")), ROLES[name].but(**changes))


@pytest.mark.parametrize(
    ("name", "changes", "rows", "set_aside"),
    [
        ("ckd", {}, 400, "id"),
        ("cleveland", {}, 303, ""),
        ("heart_four_centres", {}, 920, "centre"),
        ("heart_with_copies", {}, 1025, ""),
        ("heart_failure", {}, 299, "time"),
        ("heart_failure", {"keep": ("time",)}, 299, ""),
        ("debrecen", {}, 1151, ""),
        ("hd_brazil", {}, 6805, "center,begin,end,time"),
        ("hd_brazil", {"time": None, "follow_up": "time"}, 6805, "center,begin,end,time"),
        ("flchain", {}, 7874, "sample.yr,futime,chapter"),
        ("flchain", {"follow_up": "futime", "horizon": 1826}, 7874, "sample.yr,futime,chapter"),
        ("mgus2", {}, 1384, "id,dxyr,months"),
        ("pbcseq", {}, 1945, "id,futime,day"),
        ("readmission", {}, 861, "id,t.stop,time,death"),
        (
            "triage",
            {},
            1267,
            "Chief_complain,Diagnosis in ED,KTAS_expert,Error_group,Length of stay_min",
        ),
        ("glioma", {}, 862, "Project,Case_ID,Primary_Diagnosis"),
        ("ckd_binned", {}, 200, "affected"),
    ],
)
def test_the_leaks_go_and_the_file_matches_its_own_model(
    public_data, name, changes, rows, set_aside
):
    cohort = load(public_data, name, **changes)
    assert len(cohort) == rows
    assert ",".join(cohort.findings.set_aside) == set_aside
    source, schema = Source.at(public_data / f"{name}.csv"), Schema.of(cohort)
    spec = schema.spec.answered({"encoding": cohort.spec.reading.encoding})
    matched = match_patients(Export(source), schema, spec).patients
    expected = cohort.patients.values.copy()
    for place, variable in enumerate(schema.variables):
        expected[np.isin(expected[:, place], variable.unnamed), place] = min(
            variable.unnamed, default=0
        )
    np.testing.assert_array_equal(matched.values[cohort.patients.row], expected)
    again = match_cohort(Export(source), schema, spec)
    np.testing.assert_array_equal(again.outcome, cohort.outcome)
    np.testing.assert_array_equal(again.patients.group, cohort.patients.group)


@pytest.mark.parametrize(
    ("name", "changes", "risk"),
    [
        ("heart_failure", {"follow_up": "time", "horizon": 180}, 0.345707),
        ("hd_brazil", {}, 0.213661),
        ("mgus2", {}, 0.063722),
        ("mgus2", {"horizon": 240}, 0.099814),
    ],
)
def test_the_weighted_event_share_is_aalen_johansens(public_data, name, changes, risk):
    cohort = load(public_data, name, **changes)
    assert np.average(cohort.outcome, weights=cohort.weight) == pytest.approx(risk, abs=1e-6)


def test_entry_and_end_are_found_under_names_that_mean_nothing(public_data):
    frame = pd.read_csv(public_data / "hd_brazil.csv").drop(columns="center")
    frame = frame.rename(columns={"begin": "a", "end": "b", "time": "c"})
    cohort = cohort_of(frame, outcome="event", follow_up="c", horizon=12)
    assert set(cohort.findings.set_aside) == {"a", "b", "c"}


def test_copies_and_visits_are_grouped(public_data):
    assert load(public_data, "heart_with_copies").findings.copies == 723
    assert load(public_data, "pbcseq").findings.patients == 312
    assert load(public_data, "readmission", patient=None).findings.patients == 403


def test_impossible_values_are_blanked(public_data):
    blanked = {odd.column: odd for odd in load(public_data, "ckd").findings.blanked}
    assert {name: odd.texts for name, odd in blanked.items()} == {
        "sod": ("4.5",),
        "pot": ("39.0", "47.0"),
    }
    assert load(public_data, "heart_four_centres").patients.frame()["chol"].min() == 85


def test_centres_differ_without_being_refused_but_other_units_are(public_data):
    centres = dict(list(pd.read_csv(public_data / "heart_four_centres.csv").groupby("centre")))
    for ours, theirs in permutations(centres.values(), 2):
        if (ours["disease"] == 0).sum() < 10:
            continue
        schema = Schema.of(cohort_of(ours, outcome="disease", centre="centre"))
        assert len(match_cohort(Export(as_file(theirs)), schema, schema.spec)) == len(theirs)
        chol = pd.to_numeric(theirs["chol"], errors="coerce")
        if chol.max() > 0:
            with pytest.raises(InputError, match="mmol/L"):
                match_cohort(
                    Export(as_file(theirs.assign(chol=chol * 0.02586))), schema, schema.spec
                )
