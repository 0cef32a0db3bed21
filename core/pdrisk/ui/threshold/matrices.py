"""The four thresholds side by side, each with its confusion matrix."""

import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.threshold import confusion_figure
from pdrisk.phrases import percent
from pdrisk.report.words import RULE_MEANINGS, RULE_NAMES, censoring
from pdrisk.runs.judged import Judged
from pdrisk.runs.run import Run
from pdrisk.runs.view import Rule, View
from pdrisk.ui.judged import kept
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.threshold.clicks import clickable
from pdrisk.ui.threshold.patients import open_cell


def side_by_side(judged: Judged, view: View) -> None:
    offered = judged.run.thresholds(view)
    per_100 = st.session_state.get("per_100", False)
    for column, (rule, threshold) in zip(st.columns(4), offered.items(), strict=True):
        with column, st.container(border=True, gap="xsmall", key=f"threshold-{rule}"):
            _matrix(judged, rule, threshold, per_100)
            in_use = rule == view.rule
            st.button(
                "In use" if in_use else "Use this",
                key=f"use-{rule}",
                on_click=_use,
                args=(judged.run, rule),
                type="primary" if in_use else "secondary",
                icon=":material/check:" if in_use else None,
                width="stretch",
            )
    note, switch = st.columns([6, 1])
    note.caption(
        "Brackets hold 95% intervals. Click a square to see who is in it. The threshold in use "
        f"holds on every screen, and in the report. {censoring(judged)}"
    )
    switch.toggle("Show per 100", key="per_100")
    if cell := st.session_state.pop("clicked_cell", None):
        open_cell(judged, *cell)


def _matrix(judged: Judged, rule: Rule, threshold: float, per_100: bool) -> None:
    st.markdown(f"**{RULE_NAMES[rule]}: {percent(threshold)}**", help=RULE_MEANINGS[rule])
    clickable(
        kept(_figure, judged, threshold, per_100),
        f"matrix-{rule}",
        lambda cell: st.session_state.update(clicked_cell=(threshold, cell)),
    )
    rates = judged.at(threshold).rates
    st.caption(
        f"Events caught: {rates.sensitivity.text('.0%')}  \n"
        f"Flags right: {rates.precision.text('.0%')}  \n"
        f"All-clears right: {rates.npv.text('.0%')}"
    )


def _figure(judged: Judged, threshold: float, per_100: bool) -> go.Figure:
    return confusion_figure(judged.at(threshold), per_100)


def _use(run: Run, rule: Rule) -> None:
    with errors_shown():
        run.save_view(run.view().but(rule=rule))
