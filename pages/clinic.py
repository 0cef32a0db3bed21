"""Clinic: who needs attention today, is the model still right, and how is the unit doing?"""

from functools import partial

import streamlit as st

from pdrisk import api
from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.ui.apply.chosen import model_in_use
from pdrisk.ui.clinic.checking import checking_section
from pdrisk.ui.clinic.export import given_export
from pdrisk.ui.clinic.listing import list_section
from pdrisk.ui.clinic.unit import unit_section
from pdrisk.ui.frame import frame
from pdrisk.ui.navigation import dead_end
from pdrisk.ui.widgets import section_choice

SECTIONS = {
    "Today's list": list_section,
    "Is the model still right?": checking_section,
    "The unit": unit_section,
}

with frame("Clinic", "Who needs attention today?"):
    chosen = model_in_use()
    if chosen.model.schema.horizon is None:
        dead_end(
            "This model was trained without follow-up, so it cannot tell who is still at risk, "
            "or give a risk from today.",
            "Apply",
            "Score a file of patients with it",
        )
    bar = st.container(
        horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"
    )
    choice = bar.container(width="content")
    given = given_export(chosen, bar)
    if given and (clinic := given.read(partial(api.read_clinic, chosen.model), also=chosen.key)):
        with choice:
            section = section_choice("Section", SECTIONS, "clinic-section")
        SECTIONS[section](chosen, given, clinic)
    st.caption(NOT_A_DEVICE)
