"""Patient: one patient's risk, the reasons for it, and what if."""

import streamlit as st

from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.ui.apply.chosen import model_in_use
from pdrisk.ui.evaluation import threshold_line
from pdrisk.ui.frame import frame
from pdrisk.ui.patient.fields import typed_patient
from pdrisk.ui.patient.listing import patient_list
from pdrisk.ui.patient.risk import (
    assess_cohort_patient,
    assess_new_patient,
    reasons_card,
    risk_card,
    timeline_card,
    what_happened,
)
from pdrisk.ui.patient.what_if import what_if_card
from pdrisk.ui.widgets import section_choice

FROM_COHORT, TYPED_IN = "From the cohort", "Type in a new patient"

with frame("Patient", "What is this patient's risk?"):
    chosen = model_in_use()
    run, decision_rule, source = chosen.run, chosen.decision_rule, TYPED_IN
    if run:
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            source = section_choice("Patient", (FROM_COHORT, TYPED_IN), "patient-source")
            threshold_line(run, run.view())

    if run and source == FROM_COHORT:
        left, right = st.columns([3, 5])
        with left, st.container(border=True, height="stretch"):
            position = patient_list(run, decision_rule)
        with right:
            assessment = assess_cohort_patient(run, position, decision_rule)
            risk_card(chosen, assessment, what_happened(run, position, decision_rule.event))
        reasons_card(assessment)
        if run.cohort.schedule.repeats:
            timeline_card(run, position, assessment)
        what_if_card(run, position, assessment)
    elif case := typed_patient(chosen):
        assessment = assess_new_patient(case, decision_rule)
        risk_card(chosen, assessment)
        reasons_card(assessment)
    st.caption(NOT_A_DEVICE)
