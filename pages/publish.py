"""Publish: ratios, a formula, a calculator, a manuscript and the model file."""

import streamlit as st

from pdrisk.explain.formula import why_no_formula
from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.ui.evaluation import evaluation_of
from pdrisk.ui.frame import frame
from pdrisk.ui.messages import show_cautions
from pdrisk.ui.publish.files import files_section
from pdrisk.ui.publish.regression import formula_section, ratios_section, simplicity_section
from pdrisk.ui.runs import chosen_view, finished_run
from pdrisk.ui.widgets import section_choice

SECTIONS = {
    "Formula and calculator": formula_section,
    "A simpler model": simplicity_section,
    "Ratios": ratios_section,
    "Manuscript, report and model file": files_section,
}

with frame("Publish", "Publish and share the model"):
    run = finished_run()
    show_cautions(run.model)
    evaluation = evaluation_of(run, chosen_view(run).event)
    offered = list(SECTIONS)
    if why_no_formula(run.model):
        offered.remove("Formula and calculator")
    SECTIONS[section_choice("Section", offered, f"publish-section-{len(offered)}")](evaluation)
    st.caption(NOT_A_DEVICE)
