"""A patient's risk, and the reasons for it."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.patient import icon_figure, waterfall_figure
from pdrisk.explain.assessment import Assessment, Yardstick, beyond_training
from pdrisk.explain.case import Case
from pdrisk.phrases import percent
from pdrisk.plain_text import in_markdown
from pdrisk.report.patient_summary import render_patient_summary
from pdrisk.runs.run import Run
from pdrisk.ui.judged import judge
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.patient.assessing import TRAINED_ON
from pdrisk.ui.widgets import card, chart, download

_BAND_COLOURS = {"Low": "blue", "Medium": "yellow", "High": "orange"}
_SPREAD = (
    "The risk combines several models, each trained on a different share of the patients. This is "
    "the lowest and the highest of their answers. It is not a confidence interval."
)
_WATERFALL = (
    "Each bar is a SHAP value: the variable's share of the gap between the starting risk and this "
    "patient's. The start is the risk of a few averaged groups of training patients. It is called "
    "the average when it is within half a point of their mean risk."
)


def badges(yardstick: Yardstick, risk: float) -> str:
    band = yardstick.band(risk)
    flag = "red-badge[:material/flag: " if risk >= yardstick.threshold else "gray-badge["
    return f":{_BAND_COLOURS[band]}-badge[{band} risk] :{flag}{yardstick.flag(risk)}]"


def risk_card(run: Run, assessment: Assessment, happened: str = "") -> None:
    case, yardstick, risk = assessment.case, assessment.yardstick, assessment.risk
    title = in_markdown(case.label)
    if len(episodes := assessment.episodes) > 1:
        title += f" · episode {case.index + 1} of {len(episodes)}"
    with st.container(border=True, height="stretch"):
        st.subheader(title, anchor=False)
        words, people = st.columns([5, 4])
        with people:
            chart(_icons(assessment.of_hundred), "icons")
        with words:
            low, high = map(percent, yardstick.bands)
            st.caption(f"Risk of “{in_markdown(assessment.outcome)}”")
            st.metric("Risk", percent(risk), label_visibility="collapsed")
            st.markdown(
                badges(yardstick, risk)
                + " :violet-badge[Trained on]" * (assessment.source == TRAINED_ON),
                help=f"Medium runs from {low} to {high}. A risk of "
                f"{percent(yardstick.threshold)} or more is flagged.",
            )
            st.markdown(assessment.frequency)
            spread = " to ".join(map(percent, assessment.spread))
            st.caption(f"The models behind it give {spread}.", help=_SPREAD)
            if len(classes := case.model.cohort.classes) > 2:
                each = zip(classes, map(percent, case.risks.risk[case.index]), strict=True)
                st.caption(in_markdown("Every class: " + ", ".join(map(" ".join, each)) + "."))
        st.caption(in_markdown(f"{happened} {assessment.source} {assessment.filled_in}".strip()))
        if np.isnan(case.values).mean() > 0.5:
            st.warning("Most values are missing, so this risk is rough.", icon=":material/warning:")
        say_if_beyond(case)
        if doubt := judge(run, yardstick.event).verdict.doubt:
            warn_quietly(f"{doubt} See Performance.")
        download(
            "Download a one-page summary",
            lambda: render_patient_summary(assessment, run.job.label, doubt),
            "patient-summary.html",
            icon=":material/print:",
        )


def say_if_beyond(case: Case) -> None:
    if warning := beyond_training(case):
        warn_quietly(warning)


def reasons_card(assessment: Assessment) -> None:
    with card("Why is the risk what it is?", help=_WATERFALL):
        st.markdown(in_markdown(assessment.account.sentence()))
        chart(waterfall_figure(assessment), "waterfall")
        hatched = any(step.imputed for step in assessment.account.steps())
        st.caption(
            "Each bar is in percentage points of risk."
            + r" \* Hatched: the value is missing, and was filled in." * hatched
        )


@st.cache_resource(max_entries=101, show_spinner=False)
def _icons(affected: int) -> go.Figure:
    return icon_figure(affected)
