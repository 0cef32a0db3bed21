"""What the documents say of timelines, next episodes, conditions and late entry."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.cli.terminal import describe
from pdrisk.cohort.describe import table_one
from pdrisk.report.calculator import render_calculator
from pdrisk.report.sections import WriteUp
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.wording import definitions, methods, results
from pdrisk.wording.evaluation import the_event
from pdrisk.wording.risks import the_question
from tests.intake import renal

WHOLE = renal.lives()


def outcome_text(cohort):
    each = [*methods.spell_methods(cohort), methods.outcome_methods(cohort, cohort.horizons)]
    return " ".join(one.text for one in each)


@pytest.fixture(scope="module")
def infection_run(tmp_path_factory):
    tables, rng = renal.export(WHOLE), np.random.default_rng(0)
    refs, infections = tables["file"]["Ref"], tables["table"]["Infections"]
    infections["Site"] = np.resize(["Exit", "Fluid", "Tunnel"], len(infections))
    tables["table"]["Diagnoses"] = pd.DataFrame(
        {
            "Ref": refs,
            "Date": renal.dated(rng.integers(0, 900, len(refs))),
            "ICD10": rng.choice(["E11.9", "I50.0", "M10.9"], len(refs)),
        }
    )
    cohort = renal.cohort_of(
        tables,
        next="Infections",
        where={"Infections": ["Site != Tunnel"]},
        recorded_from="2019-01-01",
    )
    out = tmp_path_factory.mktemp("infections")
    return api.train(cohort, out, model="cox", optimizer="none", validation="holdout", jobs=1)


def test_a_timelines_rules_are_stated_and_a_rare_regimen_is_not_named():
    tables = renal.export(WHOLE)
    tables["timeline"].loc[0, "Therapy"] = "Tidal"
    cohort = renal.cohort_of(tables, on_pd=["Manual", "Cycler", "Tidal"], temporary="90d")
    text, settled = outcome_text(cohort), renal.ZERO + (renal.TODAY - 90) * renal.DAY
    assert "“Manual”, “Cycler” and 1 other treatment counted as PD" in text
    assert "under 90 days did not end a spell" in text and "[@timeline]" in text
    assert f"at the latest on {settled.day} {settled:%B %Y}" in text
    assert "predicted at the start of each spell on PD," in the_question(cohort, cohort.horizons)
    assert "Since" not in text and "Tidal" not in text
    assert table_one(cohort)["Variable"][0] == "Spells on PD"


def test_every_ending_competes_with_the_next_episode(infection_run):
    cohort, evaluation = infection_run.cohort, RunEvaluation(infection_run, 1)
    competing = "“Death”, “In-centre HD” and “Kidney transplant”"
    assert the_question(cohort, cohort.horizons).endswith(f"with {competing} competing?")
    assert f"{competing} were competing events" in outcome_text(cohort)
    assert "Only the first episode after the prediction counted" in outcome_text(cohort)
    assert "Death" not in the_event(evaluation)
    calculator = render_calculator(evaluation)
    assert "Death or In-centre HD or Kidney transplant" in calculator
    assert "Site ≠ Tunnel" in calculator


def test_late_entry_is_counted_and_stated(infection_run):
    spells, opens = WHOLE["spells"], 730
    late = ((spells["start"] < opens) & (spells["stop"] > opens)).sum()
    said = results.participants(RunEvaluation(infection_run, 1))
    assert f"on 1 January 2019, {late} were already on PD" in said
    for text in (said, methods.participant_methods(infection_run)):
        assert "counted from then, with their true time on PD" in text
    assert "with their true time on PD" in " ".join(describe(infection_run.cohort, [], None))


def test_the_report_credits_its_definitions_by_title(infection_run):
    blocks = WriteUp(RunEvaluation(infection_run, 1)).blocks()
    text = " ".join(getattr(block, "text", "") for block in blocks)
    assert "Duration of hemodialysis following peritoneal dialysis cessation" in text
    assert "Coding algorithms for defining comorbidities" in text
    assert "“Charlson index” was no column of the file" in text and "no points for age" in text
    assert "more than a year old" in text


def test_rescaled_and_merged_results_are_stated(infection_run):
    spec = infection_run.cohort.spec.but(
        same_test={"Hb": "Haemoglobin"}, scale={"CRP": {"from 2024-03-01": 10}}
    )
    said = " ".join(definitions.corrections(replace(infection_run.cohort, spec=spec)))
    assert "“Hb” were merged with “Haemoglobin”" in said
    assert "“CRP” from 1 March 2024 were multiplied by 10" in said


def test_a_date_of_death_alone_is_no_column_of_values():
    rng = np.random.default_rng(0)
    began, days = rng.integers(0, 2000, 200), rng.integers(1, 1500, 200)
    people = pd.DataFrame(
        {
            "Girth": rng.normal(25, 2, 200).round(1),
            "Began": renal.dated(began),
            "Deceased on": renal.dated(np.where(began + days < 2100, began + days, np.nan)),
        }
    )
    cohort = api.read_cohort(
        people, death="Deceased on", time="Began", horizon="1y", followed_until="2022-10-02"
    )
    text = outcome_text(cohort)
    assert text.startswith("The outcome was death, at the date in “Deceased on”.")
    assert "without a date of death was taken to be alive" in text
    assert "risk of “Death” within 1 year" in the_question(cohort, cohort.horizons)
