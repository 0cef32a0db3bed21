"""The order of the screen's parts."""

from collections.abc import Callable

import streamlit as st

from pdrisk.plain_text import in_markdown
from pdrisk.report import words
from pdrisk.runs.judged import Judged
from pdrisk.runs.run import Run
from pdrisk.runs.view import View
from pdrisk.ui.chosen_run import chosen_view
from pdrisk.ui.judged import judge, kept, threshold_line
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.threshold import details, episodes
from pdrisk.ui.threshold.bands import risk_bands
from pdrisk.ui.threshold.matrices import side_by_side
from pdrisk.ui.threshold.own import own_threshold
from pdrisk.ui.threshold.patients import who_changes_side
from pdrisk.ui.widgets import section_choice


@st.fragment
def threshold_screen(run: Run) -> None:
    with errors_shown():
        view = chosen_view(run)
        judged = judge(run, view.event)
        with st.container(gap="xxsmall"):
            st.markdown(f"**{words.in_100(judged, judged.at(run.threshold(view)))}**")
            with st.container(horizontal=True, horizontal_alignment="distribute"):
                threshold_line(run, view)
                st.caption(in_markdown(kept(words.the_event, judged)), text_alignment="right")
        own_threshold(judged, view)
        side_by_side(judged, view)
        _chosen_section(judged, view)


def _chosen_section(judged: Judged, view: View) -> None:
    sections: dict[str, Callable[[Judged, View], None]] = {
        "Which to use": details.advice,  # first, since a chart would halve the slider's speed
        "On the ROC curve": details.on_the_roc,
        "Per 100": details.per_100,
        "All measures": details.all_measures,
        "Who changes side": who_changes_side,
        "Risk bands": risk_bands,
    }
    if judged.by_loss:
        sections["Plain or weighted loss"] = episodes.losses
    if judged.run.model.cohort.episodic:
        sections["By patient"] = episodes.patients
    name = section_choice("Section", sections, "threshold-section")
    sections[name](judged, view)
