"""Performance: how the model did on patients that it had not seen."""

import streamlit as st

from pdrisk.ui.frame import finished_run, frame, link
from pdrisk.ui.judged import judge
from pdrisk.ui.performance.headline import key_figures, verdict
from pdrisk.ui.performance.sections import evidence
from pdrisk.ui.threshold_line import threshold_line
from pdrisk.ui.widgets import chosen_view

with frame("Performance", "How good is the model?"):
    run = finished_run()
    view = chosen_view(run)
    judged, threshold = judge(run, view.event), run.threshold(view)
    verdict(judged)
    key_figures(judged, threshold)
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        threshold_line(run, view)
        link("Threshold", "Try another threshold")
    evidence(judged, threshold)
