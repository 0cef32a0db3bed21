import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.intake.propose import propose_roles, propose_tables, sorted_values
from pdrisk.record.spec import FileSpec
from pdrisk.support.locations import ASSETS
from pdrisk.tables.read import read_table
from pdrisk.tables.source import Source
from tests.cohort.made_up import as_file, cohort_of, names, plain, with_episodes


def proposed(*frames):
    proposal = propose_roles(*(read_table(as_file(frame)) for frame in frames))
    return proposal.model_dump(exclude={"outcomes"}, exclude_none=True)


@pytest.mark.parametrize(
    ("values", "events", "competing"),
    [
        ([0, 1], ["1"], []),
        ([1, 2], ["2"], []),
        (
            [
                "Died",
                "Still on PD",
                "Transfer to HD",
                "Transferred out",
                "Transplanted",
                "Recovered function",
            ],
            ["Died", "Transfer to HD"],
            ["Recovered function", "Transplanted"],
        ),
        (["censored", "death", "progression"], ["progression"], ["death"]),
    ],
)
def test_the_outcomes_values_are_sorted_as_a_clinician_would(values, events, competing):
    column = read_table(as_file(pd.DataFrame({"x": 1, "y": values * 20}))).columns["y"]
    assert sorted_values(column, True) == (events, competing)


def test_a_status_of_something_else_is_not_the_outcome():
    frame, _ = plain()
    assert proposed(frame.assign(smoking_status=frame["kind"])) == {"outcome": "y"}


def test_an_exports_sheets_and_roles_are_proposed():
    export = api.demo("pd-unit", 100).export()
    spec = propose_tables(export, FileSpec())
    assert (spec.reading.sheet, spec.table) == ("Patients", ("Labs", "Peritonitis"))
    assert propose_roles(read_table(export.main, spec.reading)).model_dump(
        exclude={"outcomes"}, exclude_none=True
    ) == {
        "outcome": "Reason for ending",
        "patient": "Patient ID",
        "time": "PD start date",
        "follow_up": "PD end date",
    }


def test_roles_are_found_across_two_tables():
    table, episodes = with_episodes()
    table = table.rename(columns={"state": "Status", "until": "last_contact_day"})
    assert proposed(table, episodes.rename(columns={"when": "episode_day"})) == {
        "outcome": "Status",
        "patient": "who",
        "time": "episode_day",
        "follow_up": "last_contact_day",
    }


def test_a_filled_in_template_is_understood_without_help():
    template = pd.read_csv(ASSETS / "template.csv")
    assert len(read_table(Source.at(ASSETS / "template.csv"))) == len(template)
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.choice(template[name], 400) for name in template})
    frame["Patient ID"] = frame.index
    for name, year in [
        ("PD start date", 2016),
        ("Baseline date", 2018),
    ]:
        frame[name] = np.datetime64(f"{year}-01-01") + random.integers(0, 700, 400)
    frame["End of follow-up"] = frame["Baseline date"] + pd.to_timedelta(
        random.integers(1, 1400, 400), "D"
    )
    roles = proposed(frame)
    assert set(roles) == {"outcome", "patient", "centre", "time", "follow_up"}
    cohort = cohort_of(frame, event="cardiovascular event", horizon=730, **roles)
    assert names(cohort) == [*template.columns[6:], "Months on PD"]
