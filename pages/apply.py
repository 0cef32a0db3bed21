"""Apply: score another file, validate at another hospital, and import a model."""

import streamlit as st

from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.ui.apply.chosen import chosen_model
from pdrisk.ui.apply.score import score_section
from pdrisk.ui.apply.share import import_section
from pdrisk.ui.apply.study import like_section, pool_section
from pdrisk.ui.apply.validate import validate_section
from pdrisk.ui.frame import frame
from pdrisk.ui.messages import errors_shown, show_cautions
from pdrisk.ui.navigation import link
from pdrisk.ui.runs import selected_run
from pdrisk.ui.widgets import section_choice

SECTIONS = {
    "Score new patients": score_section,
    "Validate at another hospital": validate_section,
    "Train the same on my patients": like_section,
}
IMPORT, POOL = "Import a model", "Pool models"

with frame("Apply", "Put the model to use"):
    chosen = None
    # A fixed place for what varies, and a damaged model must not hide the way to delete it.
    with st.container(), errors_shown():
        if chosen := chosen_model():
            show_cautions(chosen.model)
        elif selected_run():
            st.markdown("The run in the sidebar has no model yet. Choose another, or import one.")
            link("Train", "See that run")
        else:
            st.markdown("There is no finished model yet. Import one here, or train your own.")
            link("Home", "Try a demo, or upload your own cohort")
    section = IMPORT
    if chosen:
        section = section_choice("Task", [*SECTIONS, POOL, IMPORT], "apply-section")
    with errors_shown():
        if chosen and section in SECTIONS:
            SECTIONS[section](chosen)
        elif section == POOL:
            pool_section(chosen)
        else:
            import_section()
    st.caption(NOT_A_DEVICE)
