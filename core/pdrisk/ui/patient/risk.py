"""A patient's risk, the model that it comes from, its reasons, and its course over episodes."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.patient import icon_figure, timeline_figure, waterfall_figure
from pdrisk.cohort.episodes import own_rows
from pdrisk.evaluate.thresholds import Yardstick
from pdrisk.explain.case import Case, episode_level
from pdrisk.explain.explanation import Account
from pdrisk.report.documents import render_patient_summary
from pdrisk.storage.run import Run
from pdrisk.support.phrases import percent
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.caches import once
from pdrisk.ui.evaluation import judge
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card, chart, download
from pdrisk.wording.assessment import Assessment, beyond_training

HELD_OUT = "The risk comes from a model that never saw this patient."
TRAINED_ON = (
    "The model was trained on this patient, so this risk may look better than it would for "
    "someone new."
)
FINAL_MODEL = "A new patient gets the final model's risk, as on Apply."


def assess_cohort_patient(run: Run, position: int, yardstick: Yardstick) -> Assessment:
    case, account = _explained(run, run.folder.path, position, yardstick.event)
    source = TRAINED_ON if run.fold_of(position) is None else HELD_OUT
    return Assessment(case, account, yardstick, source)


def what_happened(run: Run, position: int, event: int) -> str:
    if run.cohort.weight[position] == 0:
        return "Follow-up ended too early to know what happened."
    had = "had" if run.cohort.outcome[position] == event else "did not have"
    return f"In fact, the patient {had} this outcome."


def assess_new_patient(case: Case, yardstick: Yardstick) -> Assessment:
    with st.spinner("Working out the reasons"):
        return Assessment(case, case.account(yardstick.event), yardstick, FINAL_MODEL)


@st.cache_resource(max_entries=32, show_spinner="Working out the reasons")
def _explained(_run: Run, path: Path, position: int, event: int) -> tuple[Case, Account]:
    case = Case.among(_run.fold_model(_run.fold_of(position)), _run.cohort.patients, position)
    return case, case.account(event)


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


def timeline_card(run: Run, position: int, assessment: Assessment) -> None:
    rows, when = own_rows(run.cohort.patients, position), assessment.episodes
    key, names = f"timeline-{position}", episode_names(run, assessment.case)

    def open_clicked() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            select(position=int(rows[point["customdata"]]))

    with card(
        "How did the risk change from episode to episode?",
        "Each risk uses that day and earlier only. A triangle is flagged. Click an episode to open it.",
    ):
        figure = timeline_figure(assessment.case, assessment.yardstick, names)
        chart(figure, key, on_select=open_clicked, selection_mode="points")
        st.session_state.episode = assessment.case.index
        st.selectbox(
            "Episode on show",
            range(len(rows)),
            format_func=lambda index: f"{index + 1} · {when[index]} · {names[index]}".rstrip(" ·"),
            key="episode",
            on_change=lambda: select(position=int(rows[st.session_state.episode])),
            width=420,
        )


def episode_names(run: Run, case: Case) -> list[str]:
    """By the category with the most levels, such as the organism."""
    variables = case.patients.variables
    place = next((one for one in episode_columns(run) if len(variables[one].levels) > 2), None)
    return [
        "" if place is None else variables[place].show(row[place]) for row in case.patients.values
    ]


def episode_columns(run: Run) -> list[int]:
    return once(("episode columns", run.folder.path), lambda: episode_level(run.cohort.patients))
