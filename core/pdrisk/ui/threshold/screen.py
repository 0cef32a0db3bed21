"""The order of the screen's parts."""

from collections.abc import Callable

import streamlit as st

from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Run, View
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.evaluation import evaluation_of, kept, threshold_line
from pdrisk.ui.runs import chosen_view
from pdrisk.ui.threshold import details
from pdrisk.ui.threshold.matrices import side_by_side, who_changes_side
from pdrisk.ui.threshold.own import own_threshold
from pdrisk.ui.widgets import section_choice
from pdrisk.wording import evaluation as words


def threshold_screen(run: Run) -> None:
    view = chosen_view(run)
    evaluation = evaluation_of(run, view.event)
    with st.container(gap="xxsmall"):
        st.markdown(f"**{words.in_100(evaluation, evaluation.at(run.threshold(view)))}**")
        with st.container(horizontal=True, horizontal_alignment="distribute"):
            threshold_line(run, view)
            st.caption(in_markdown(kept(words.the_event, evaluation)), width="content")
    own_threshold(evaluation, view)
    side_by_side(evaluation, view)
    _chosen_section(evaluation, view)


def _chosen_section(evaluation: RunEvaluation, view: View) -> None:
    sections: dict[str, Callable[[RunEvaluation, View], None]] = {
        "Which to use": details.advice,  # first, since a chart would halve the slider's speed
        "On the ROC curve": details.on_the_roc,
        "Per 100": details.per_100,
        "All measures": details.all_measures,
        "Who changes side": who_changes_side,
        "Risk bands": details.risk_bands,
    }
    if evaluation.by_loss:
        sections["Plain or weighted loss"] = details.losses
    if evaluation.run.cohort.row_name == "episode":
        sections["By patient"] = details.patients
    name = section_choice("Section", sections, "threshold-section")
    sections[name](evaluation, view)
