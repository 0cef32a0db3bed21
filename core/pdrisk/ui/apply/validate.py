"""Testing a model on another hospital's cohort. The result is a run like any other."""

from functools import partial

import streamlit as st

from pdrisk import api
from pdrisk.api.runs import listed_runs
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.schema import Schema
from pdrisk.findings import Answers
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.apply.new_file import NewFile, given_files
from pdrisk.ui.evaluation import case_mix_card
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.navigation import go_to
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card, lasting
from pdrisk.wording.findings import file_notes
from pdrisk.wording.risks import outcome_name

_RECALIBRATE = (
    "Shifts and stretches the risks to fit this cohort, and keeps its ranking, threshold and bands. Each "
    "patient is judged by an adjustment that was learned from the other patients."
)

_ROLES = {
    "outcome": "Outcome",
    "patient": "Patient identifier",
    "centre": "Centre",
    "time": "Start",
}


def validate_section(chosen: ChosenModel) -> None:
    with card(
        "Does the model hold at another hospital?",
        "Give a cohort that the model has never seen, with what happened to each patient.",
    ):
        if (given := given_files(chosen, "validate")) is None:
            return
        roles = role_fields(given, chosen.model.schema)
    runs = tuple(entry.folder.name for entry in listed_runs())
    cohort = given.read(partial(api.read_validation_cohort, chosen.whole), roles, also=runs)
    if cohort is None:
        return
    key = given.key, cohort.spec, len(cohort)
    with card("Is this the cohort that you meant?"):
        counts_line(cohort, chosen)
        recalibrate = lasting(st.checkbox)(
            "Recalibrate the risks to this hospital",
            key=f"{given.key}-recalibrate",
            help=_RECALIBRATE,
        )
        if st.button("Validate", type="primary", icon=":material/fact_check:"):
            validate_and_show(chosen, given, cohort, recalibrate)
        st.caption("The file is then stored on this computer, and the result becomes a run.")
    case_mix_card(chosen.model.schema, cohort, key)


def role_fields(given: NewFile, schema: Schema) -> Answers:
    """Those that no question asks for, since a file may go without them."""
    trained_on = schema.sheet if schema.sheet in given.export.sheets else None
    sheet = given.answers().get("sheet") or trained_on
    names = api.column_names(given.export, given.reading.but(sheet=sheet))
    with st.expander("Outcome, patient, centre and start"):
        return {
            role: lasting(cell.selectbox)(
                label,
                names,
                None,
                key=f"{given.key}-{role}",
                placeholder=getattr(schema.spec, role) or "None",
            )
            for (role, label), cell in zip(_ROLES.items(), st.columns(len(_ROLES)), strict=True)
        }


def counts_line(cohort: Cohort, chosen: ChosenModel) -> None:
    findings, event = cohort.findings, chosen.decision_rule.event
    outcome = outcome_name(cohort, event)
    has_event = cohort.outcome == event
    st.markdown(
        f"It has {len(cohort):,} {cohort.row_name if cohort.schedule.repeats else 'patient'}s, and "
        f"{has_event.sum():,} with the outcome “{in_markdown(outcome)}”: a risk of "
        f"{cohort.class_shares[event]:.1%}"
        + (", allowing for short follow-up." if cohort.follow_up else ".")
    )
    left_out = [f"Left out. {step.what}: {step.rows:,}." for step in findings.flow if step.left_out]
    warn_quietly(*left_out, *file_notes(findings))


def validate_and_show(
    chosen: ChosenModel, given: NewFile, cohort: Cohort, recalibrate: bool
) -> None:
    with st.spinner("Recalibrating" if recalibrate else "Validating"):
        run = api.validate(chosen.whole, cohort, recalibrate=recalibrate)
        given.store(run.folder)
        select(run=run.folder.name)
    go_to("Performance")
