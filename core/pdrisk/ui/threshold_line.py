"""The caption by which every screen shows the one threshold."""

import streamlit as st

from pdrisk.report.words import at_threshold, unit_of
from pdrisk.runs.run import Run
from pdrisk.runs.view import View
from pdrisk.ui.judged import judge


def threshold_line(run: Run, view: View) -> None:
    judged = judge(run, view.event)
    st.caption(at_threshold(judged.at(run.threshold(view)), unit_of(judged)))
