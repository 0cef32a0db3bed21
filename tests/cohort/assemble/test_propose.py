import numpy as np
import pandas as pd

from pdrisk.cohort.assemble.propose import propose_roles
from pdrisk.support.locations import ASSETS
from pdrisk.tables.read import read_table
from pdrisk.tables.source import Source
from tests.cohort.made_up import as_file, cohort_of, names, plain, with_episodes


def proposed(*frames):
    proposal = propose_roles(*(read_table(as_file(frame)) for frame in frames))
    return proposal.model_dump(exclude={"outcomes"}, exclude_none=True)


def test_the_likelier_of_two_values_is_proposed_as_the_event():
    frame, _ = plain()
    assert proposed(frame) == {"outcome": "y", "event": "1"}
    assert proposed(frame.assign(y=frame["y"] + 1)) == {"outcome": "y", "event": "2"}
    assert proposed(frame.assign(smoking_status=frame["kind"]))["outcome"] == "y"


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
        ("End of follow-up", 2020),
    ]:
        frame[name] = np.datetime64(f"{year}-01-01") + random.integers(0, 700, 400)
    roles = proposed(frame)
    assert set(roles) == {"outcome", "patient", "centre", "time", "follow_up"}
    cohort = cohort_of(frame, event="cardiovascular event", horizon=730, **roles)
    assert names(cohort) == [*template.columns[6:], "Months on PD"]
