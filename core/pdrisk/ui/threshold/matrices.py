"""The four thresholds side by side, each with its confusion matrix."""

import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.threshold import confusion_figure
from pdrisk.phrases import percent
from pdrisk.report.words import RULE_MEANINGS, RULE_NAMES, censoring, unit_of
from pdrisk.runs.judged import Judged
from pdrisk.runs.run import Run
from pdrisk.runs.view import Rule, View
from pdrisk.ui.judged import kept
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.threshold.clicks import clickable
from pdrisk.ui.threshold.patients import open_cell

_GISTS: dict[Rule, str] = {
    "half": "More likely than not",
    "youden": "The best balance in training",
    "lower": "Whichever misses fewer",
    "own": "As you set it",
}


def side_by_side(judged: Judged, view: View) -> None:
    offered = judged.run.thresholds(view)
    per_100 = st.session_state.get("per_100", False)
    for column, (rule, threshold) in zip(st.columns(4), offered.items(), strict=True):
        with column, st.container(border=True, gap="xsmall", key=f"threshold-{rule}"):
            _heading(rule, offered)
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
    whole = "out of 100" if per_100 else f"all {len(judged.risks.risk):,} tested"
    note, switch = st.columns([6, 1])
    note.caption(
        f"The squares count {whole} {unit_of(judged)}: click one to see who is in it. Brackets hold "
        f"95% intervals. The threshold in use holds on every screen. {censoring(judged)}"
    )
    switch.toggle("Show per 100", key="per_100")
    if cell := st.session_state.pop("clicked_cell", None):
        open_cell(judged, *cell)


def _heading(rule: Rule, offered: dict[Rule, float]) -> None:
    first = next(other for other, threshold in offered.items() if threshold == offered[rule])
    gist = _GISTS[rule] if first == rule else f"Same as {RULE_NAMES[first]} for now"
    with st.container(gap=None):
        st.markdown(f"**{RULE_NAMES[rule]}: {percent(offered[rule])}**", help=RULE_MEANINGS[rule])
        st.caption(gist)


def _matrix(judged: Judged, rule: Rule, threshold: float, per_100: bool) -> None:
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
    return confusion_figure(judged.at(threshold), per_100, height=176)


def _use(run: Run, rule: Rule) -> None:
    with errors_shown():
        run.save_view(run.view().but(rule=rule))
