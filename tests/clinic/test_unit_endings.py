"""How a small unit's patients left: what is proposed, what is asked and what the audit says."""

import re

import pandas as pd
import pytest

from pdrisk import api
from pdrisk.clinic.agenda import Agenda
from pdrisk.clinic.audit import Audit
from pdrisk.findings import OpenQuestions
from pdrisk.intake.unit_spec import proposed_roles
from pdrisk.record.export import Export
from pdrisk.record.spec import FileSpec, merged
from pdrisk.tables.source import Source
from pdrisk.wording.audit import flow_table
from tests.intake import renal

START = {"patient": "MRN", "time": "PD start", "followed_until": "2024-06-30"}
ROLES = START | {"follow_up": "PD stop date", "outcome": "Wherefore"}
MODELLING = re.compile(r"event|competing|censored|follow-up|risk")


def people(*endings):
    frame = pd.DataFrame(
        {"MRN": list("ABCDEFG"), "PD start": "2024-01-10", "Ward": list("xyxyxyx")}
    )
    left = pd.DataFrame({"PD stop date": "2024-05-05", "Wherefore": list(endings)})
    return frame.join(left)


def asked(frame, **answers):
    with pytest.raises(OpenQuestions) as error:
        api.read_unit(frame, **answers)
    assert not MODELLING.search(str(error.value))
    return error.value.questions


def leavers(unit):
    return flow_table(Audit(unit)).iloc[0, 3:-1].tolist()


@pytest.mark.parametrize(
    ("frame", "outcome"),
    [
        (people("RIP"), "Wherefore"),
        (people("RIP", "To haemo", None), "Wherefore"),
        (people("RIP").fillna({"Wherefore": "Current"}), "Wherefore"),
        (people().rename(columns={"Wherefore": "Reason for ending"}), "Reason for ending"),
        (people(None), None),
    ],
)
def test_a_column_that_is_filled_for_the_leavers_alone_is_proposed(frame, outcome):
    export = Export(Source("unit.csv", frame.to_csv(index=False).encode()))
    assert proposed_roles(*api.unit_tables(export, FileSpec()))["outcome"] == outcome


def test_a_bare_list_is_asked_about_the_ends_the_reasons_and_what_each_is():
    frame = people("RIP", "To haemo")
    ends, reasons, first, second = asked(frame, **START)
    assert (ends.likely, reasons.likely) == (
        {"follow_up": "PD stop date"},
        {"outcome": "Wherefore"},
    )
    assert first.likely is None and second.likely is None
    unit = api.read_unit(frame, **ROLES, **merged([first.choices[0], second.choices[1]]))
    assert unit.spec.ending_kinds == {"RIP": "death", "To haemo": "transfer"}
    assert unit.spec.event == ("RIP", "To haemo") and leavers(unit) == ["1", "1", "0", "0"]


def test_a_new_ending_takes_the_meaning_that_a_model_gave_to_its_kind():
    own = {"event": "To HD", "competing": "Died", "still_on": "On PD"}
    frame = people("To HD", "Died", "RIP")
    [one] = asked(frame, **ROLES, **own)
    unit = api.read_unit(frame, **ROLES, **own, **one.choices[0])
    assert unit.spec.competing == ("Died", "RIP") and leavers(unit) == ["2", "1", "0", "0"]


@pytest.mark.parametrize(
    ("endings", "answers"),
    [(("To HD", None, None, None), {}), (("To HD", *["Expired"] * 3), {"censored": "Expired"})],
)
def test_an_ending_of_no_known_kind_gives_no_confident_count(endings, answers):
    unit = api.read_unit(people(*endings), **ROLES, **answers)
    assert leavers(unit) == ["Not known", "1 or more", "Not known", "0", "3"]


def test_a_timelines_new_treatment_is_asked_about_by_its_kind():
    export = renal.export(renal.lives())
    spec = api.read_unit(**renal.ROLES | export).spec
    name, kind = next(
        (name, kind) for name, kind in spec.ending_kinds.items() if kind == "transfer"
    )
    export["timeline"] = export["timeline"].replace({name: "Satellite"})
    settled = {one: getattr(spec, one) for one in ("event", "competing", "censored", "still_on")}
    answers = renal.ROLES | export | settled | {"ending_kinds": spec.ending_kinds}
    [one] = asked(answers.pop("file"), **answers)
    assert {"ending_kinds": {"Satellite": kind}} in one.choices
    answers["ending_kinds"] = spec.ending_kinds | {"Satellite": kind}
    assert api.read_unit(export["file"], **answers).spec.endings["Satellite"] == spec.endings[name]


def test_a_death_soon_after_pd_stopped_is_listed_on_its_own_date():
    frame = people("Died", "To HD").assign(**{"Date of death": ["2024-05-19", *[None] * 6]})
    left = Agenda(api.read_unit(frame, **ROLES, death="Date of death")).left
    assert left["date"].astype(str).tolist() == ["2024-05-19", "2024-05-05"]
