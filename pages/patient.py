"""Patient: one patient's risk, the reasons for it, and what if."""

import streamlit as st

from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.apply.chosen import model_in_use
from pdrisk.ui.evaluation import threshold_line
from pdrisk.ui.frame import frame
from pdrisk.ui.navigation import FROM_COHORT, SOURCE, TYPED_IN
from pdrisk.ui.patient.fields import typed_patient
from pdrisk.ui.patient.listing import patient_list
from pdrisk.ui.patient.risk import (
    assess_cohort_patient,
    assess_new_patient,
    assess_today,
    first_view,
    risk_in_brief,
    timeline_card,
    what_happened,
)
from pdrisk.ui.patient.today import todays_clinic, todays_places
from pdrisk.ui.patient.what_if import what_if_card
from pdrisk.ui.selection import selection
from pdrisk.ui.widgets import section_choice

with frame("Patient", "What is this patient's risk?"):
    chosen = model_in_use()
    run, decision_rule, source = chosen.run, chosen.decision_rule, TYPED_IN
    controls = st.container(horizontal=True, vertical_alignment="center")
    if run:
        with controls:
            source = section_choice("Patient", (FROM_COHORT, TYPED_IN), SOURCE)

    if run and source == FROM_COHORT:
        clinic = todays_clinic(chosen)
        current = todays_places(clinic) if clinic else {}
        with controls:
            who = patient_list(run, decision_rule, {name: one[1] for name, one in current.items()})
        label = who if isinstance(who, str) else run.cohort.patients.label[who]
        today = None
        if clinic and label in current:
            place = current[label][0]
            if why := clinic.today.withheld[place]:
                st.warning(
                    f"**This is a current patient, with no figure for today.** {in_markdown(why)}. "
                    "What follows is an earlier prediction.",
                    icon=":material/history:",
                )
            else:
                today = assess_today(clinic, place, decision_rule)
        if isinstance(who, str):
            assert today
            first_view(chosen, assessment := today)
        else:
            then = assess_cohort_patient(run, who, decision_rule)
            assessment = today if today and not selection().as_then else then
            happened = what_happened(run, who, decision_rule.event) if assessment is then else ""
            first_view(chosen, assessment, happened)
            if run.cohort.schedule.repeats:
                timeline_card(run, who, then, today.when if today else "")
        what_if_card(run, who, assessment)
    elif case := typed_patient(chosen):
        assessment = assess_new_patient(case, decision_rule)
        with controls:  # the form fills the first view
            risk_in_brief(assessment)
        first_view(chosen, assessment)
    if run:
        threshold_line(run, run.view())
    st.caption(NOT_A_DEVICE)
