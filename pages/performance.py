"""Performance: how the model did on patients that it had not seen."""

import streamlit as st

from pdrisk.ui.evaluation import evaluation_of, threshold_line
from pdrisk.ui.frame import frame
from pdrisk.ui.navigation import link
from pdrisk.ui.performance import evidence, how_judged, key_figures, verdict
from pdrisk.ui.runs import chosen_view, finished_run
from pdrisk.ui.together import together_card

with frame("Performance", "How good is the model?"):
    run = finished_run()
    view = chosen_view(run)
    evaluation, threshold = evaluation_of(run, view.event), run.threshold(view)
    verdict(evaluation)
    together_card(run)
    evidence(evaluation, threshold)
    key_figures(evaluation, threshold)
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        threshold_line(run, view)
        link("Threshold", "Try another threshold")
    how_judged(evaluation)
