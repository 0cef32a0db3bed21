"""A patient's risk, the model that it comes from, its reasons, and its course over episodes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from pdrisk.charts.over_time import patient_curve_figure
from pdrisk.charts.patient import icon_figure, icon_key, timeline_figure, waterfall_figure
from pdrisk.clinic.current import Clinic
from pdrisk.cohort.history import own_rows
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.explain.case import Case, episode_level
from pdrisk.explain.explanation import PatientExplanation
from pdrisk.report.documents import render_patient_summary
from pdrisk.storage.run import Run
from pdrisk.support.phrases import percent, whole_percent
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.caches import BY_TEXT, held, once
from pdrisk.ui.clicks import following
from pdrisk.ui.downloads import download
from pdrisk.ui.evaluation import evaluation_of
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.selection import select, selection
from pdrisk.ui.widgets import card, chart, file_name
from pdrisk.wording.assessment import (
    ABOUT_INTERVAL,
    Assessment,
    beyond_training,
    cut_offs,
    later_results_unread,
    main_reasons,
    part_figures,
    parts_doubt,
)
from pdrisk.wording.risks import moment
from pdrisk.wording.verdict import doubt

HELD_OUT = "The risk comes from a model that never saw this patient."
TRAINED_ON = (
    "The model was trained on this patient, so this risk may look better than it would for "
    "someone new."
)
STILL_ON = "This patient is still followed, so this is the final model's risk."
FINAL_MODEL = "A new patient gets the final model's risk, as on Apply."


def assess_cohort_patient(run: Run, position: int, decision_rule: DecisionRule) -> Assessment:
    case, explanation = _explained(run, position, decision_rule.event)
    source = TRAINED_ON if run.fold_of(position) is None else HELD_OUT
    time = case.patients.time
    when = moment(time[case.index], True) if time is not None and case.patients.clock.dated else ""
    return Assessment(case, explanation, decision_rule, source, when)


def assess_today(clinic: Clinic, place: int, decision_rule: DecisionRule) -> Assessment:
    case = clinic.case(place)
    key = ("reasons today", id(clinic), place)
    with st.spinner("Working out the reasons"):
        _, explanation = held(key, lambda: (clinic, case.explanation(1)))
    when = moment(clinic.now[place], True) if case.patients.clock.dated else ""
    return Assessment(
        case, explanation, decision_rule, STILL_ON + later_results_unread(case.model), when
    )


def what_happened(run: Run, position: int, event: int) -> str:
    if run.cohort.weight[position] == 0:
        return "When the model was trained, this patient's follow-up was too short to show the outcome."
    had = "had" if run.cohort.outcome[position] == event else "did not have"
    return f"In fact, the patient {had} this outcome."


def assess_new_patient(case: Case, decision_rule: DecisionRule) -> Assessment:
    with st.spinner("Working out the reasons"):
        return Assessment(case, case.explanation(decision_rule.event), decision_rule, FINAL_MODEL)


@st.cache_resource(max_entries=32, show_spinner="Working out the reasons", hash_funcs=BY_TEXT)
def _explained(run: Run, position: int, event: int) -> tuple[Case, PatientExplanation]:
    case = Case.among(run.fold_model(run.fold_of(position)), run.cohort.patients, position)
    return case, case.explanation(event)


_MOSTLY_IMPUTED = 0.5  # of a patient's values
_ROUGH = "Most values are missing, so this risk is rough."
_BAND_COLOURS = {"Low": "blue", "Medium": "yellow", "High": "orange"}
_PARTS = "The chance that each comes first. They add up to the whole risk, and are less certain than it is."
_WATERFALL = (
    "Each bar is a SHAP value: the variable's share of the gap between the starting risk and this "
    "patient's. The start is the risk of a few averaged groups of training patients. It is called "
    "the average when it is within half a point of their mean risk."
)


def badges(decision_rule: DecisionRule, risk: float) -> str:
    band = decision_rule.band(risk)
    look = "red-badge[:material/flag: " if risk >= decision_rule.threshold else "gray-badge["
    flag = decision_rule.flag(risk)
    if flag != decision_rule.flag(round(risk, 2)):  # the risk on show is across the threshold
        flag += f" at {percent(risk)}"
    return f":{_BAND_COLOURS[band]}-badge[{band} risk] :{look}{flag}]"


def parts_line(parts: Mapping[str, float], risk: float) -> str:
    unbroken = ("\N{NO-BREAK SPACE}".join(one.rsplit(" ", 1)) for one in part_figures(parts, risk))
    return " + ".join(f"**{in_markdown(one)}**" for one in unbroken)


def part_config(titles: Mapping[str, str]) -> dict[str, Any]:
    """For a list's columns."""
    return {
        column: st.column_config.NumberColumn(
            title, help=_PARTS, width=max(58, 16 + 7 * len(title)), format="%.0f%%"
        )
        for column, title in titles.items()
    }


def _icon_key(assessment: Assessment) -> str:
    return " &ensp;".join(
        f':color[●]{{foreground="{colour}"}}&nbsp;{in_markdown(name)}'
        for name, colour in icon_key(assessment)
    )


def risk_in_brief(assessment: Assessment) -> None:
    marks = badges(assessment.decision_rule, assessment.risk)
    more = f":orange[{_ROUGH}]" if _is_rough(assessment) else ":gray[The reasons are below.]"
    st.markdown(f"**Risk: {whole_percent(assessment.risk)}** {marks} {more}")


def _is_rough(assessment: Assessment) -> bool:
    return bool(np.mean([one.imputed for one in assessment.explanation.reasons]) > _MOSTLY_IMPUTED)


def risk_figures(assessment: Assessment, change: str | None = None) -> None:
    decision_rule, risk = assessment.decision_rule, assessment.risk
    since = f", from **{assessment.when}**" if assessment.when else ""
    st.caption(f"Risk of “{in_markdown(assessment.outcome)}”{since}")
    with st.container(horizontal=True, vertical_alignment="center"):
        look: dict[str, Any] = {"label_visibility": "collapsed", "width": "content"}
        st.metric("Risk", whole_percent(risk), change, "inverse", **look)
        marks = badges(decision_rule, risk)
        if assessment.source == TRAINED_ON:
            marks += " :violet-badge[Trained on]"
        st.markdown(marks, help=cut_offs(decision_rule), width="content")
        if assessment.parts:
            st.markdown(parts_line(assessment.parts, risk), help=_PARTS, width="content")
    if assessment.interval:
        st.markdown(in_markdown(assessment.interval), help=ABOUT_INTERVAL)


def summary_download(chosen: ChosenModel, assessment: Assessment) -> None:
    # The name has no identifier, since a browser keeps its downloads' names.
    summary = partial(render_patient_summary, assessment, chosen.title, _doubt(chosen))
    name = file_name("patient-summary", "html")
    download("Download a one-page summary", summary, name, icon=":material/print:")


def _doubt(chosen: ChosenModel) -> str:
    run = chosen.run
    return doubt(evaluation_of(run, chosen.decision_rule.event).verdict) if run else ""


def _risk_card(chosen: ChosenModel, assessment: Assessment, happened: str = "") -> None:
    case = assessment.case
    title = in_markdown(case.label)
    if len(episodes := assessment.episodes) > 1 and STILL_ON not in assessment.source:
        title += f" · {case.model.schema.row_name} {case.index + 1} of {len(episodes)}"
    with st.container(border=True, height="stretch"):
        st.subheader(title, anchor=False)
        words, people = st.columns([5, 4])
        with people:
            counts = tuple(assessment.parts_of_hundred), assessment.competing_of_hundred
            chart(once(("icons", counts), lambda: icon_figure(*counts)), "icons")
            if assessment.competing_of_hundred or assessment.parts:
                st.caption(_icon_key(assessment), text_alignment="center")
        with words:
            risk_figures(assessment)
            st.markdown(assessment.frequency)
            if len(classes := case.model.schema.classes) > 2:
                each = zip(classes, map(whole_percent, case.risks.risk[case.index]), strict=True)
                st.caption(in_markdown("Every class: " + ", ".join(map(" ".join, each)) + "."))
        notes = filter(
            None, (happened, assessment.source, parts_doubt(case.model), assessment.filled_in)
        )
        st.caption(in_markdown(" ".join(notes)))
        if _is_rough(assessment):
            st.warning(_ROUGH, icon=":material/warning:")
        warn_quietly(beyond_training(case))
        if doubted := _doubt(chosen):
            warn_quietly(f"{doubted} See Performance.")
        summary_download(chosen, assessment)


def reasons_card(assessment: Assessment) -> None:
    with card("Why is the risk what it is?", help=_WATERFALL):
        chart(waterfall_figure(assessment), "waterfall")
        st.markdown(in_markdown(main_reasons(assessment.explanation)))
        caption = "Each bar is in percentage points of risk."
        if any(step.imputed for step in assessment.explanation.steps()):
            caption += r" \* Hatched: the value is missing, and was filled in."
        st.caption(caption)


def first_view(chosen: ChosenModel, assessment: Assessment, happened: str = "") -> None:
    """The risk beside its reasons, and then the patient's curve if the model gives one."""
    left, right = st.columns(2)
    with left:
        _risk_card(chosen, assessment, happened)
    with right:
        reasons_card(assessment)
    if assessment.case.model.end:
        with card(
            "How does it grow with time?", "The chance that the event has come by each time."
        ):
            chart(patient_curve_figure(assessment.case, height=320), "patient-curve")


def timeline_card(run: Run, position: int, assessment: Assessment, today: str = "") -> None:
    """`today` is the date of a current patient's own risk, which is then one of the choices."""
    rows, when = own_rows(run.cohort.patients, position), assessment.episodes
    row = run.cohort.row_name
    key, names = f"timeline-{position}", episode_names(run, assessment.case)

    def open_clicked() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            select(position=int(rows[point["customdata"]]), as_then=True)

    labels = {
        index: " · ".join(filter(None, (str(index + 1), when[index], names[index])))
        for index in range(len(rows))
    }
    about = "Each risk uses that day and earlier only. A triangle is flagged. Click one to open it."
    shown = assessment.case.index
    if today:
        labels[-1] = f"Today · {today}"
        shown = shown if selection().as_then else -1
        about += " These come from a model that never saw this patient, so today's risk is not among them."

    def choose(index: int) -> None:
        select(position=int(rows[index]), as_then=index >= 0)

    with card(f"How did the risk change from {row} to {row}?", about):
        figure = timeline_figure(
            replace(assessment.case, index=shown), assessment.decision_rule, names
        )
        chart(figure, key, on_select=open_clicked, selection_mode="points")
        field = following(st.selectbox, f"episode-{rows[0]}", shown, choose, labels)
        field(f"{row.capitalize()} on show", labels, width=420)


def episode_names(run: Run, case: Case) -> list[str]:
    """By the category with the most levels, such as the organism."""
    variables = case.patients.variables
    place = next((one for one in episode_columns(run) if len(variables[one].levels) > 2), None)
    return [
        "" if place is None else variables[place].show(row[place]) for row in case.patients.values
    ]


def episode_columns(run: Run) -> list[int]:
    return once(("episode columns", run.folder.path), lambda: episode_level(run.cohort.patients))
