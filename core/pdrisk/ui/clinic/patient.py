"""One patient from the list: their alerts, their course, any risk and its reasons, and their plan."""

from dataclasses import replace
from functools import partial

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pdrisk import api
from pdrisk.api.unit import LONGEST_PLAN
from pdrisk.charts.clinic import Lane, RiskCourse, course_figure
from pdrisk.clinic.agenda import Agenda
from pdrisk.clinic.current import Clinic
from pdrisk.record.register import places_among
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.support.time_units import DAYS_IN
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.clicks import open_window
from pdrisk.ui.clinic.open_unit import OpenUnit
from pdrisk.ui.messages import errors_shown, warn_quietly
from pdrisk.ui.navigation import open_patient
from pdrisk.ui.patient.risk import assess_today, reasons_card, risk_figures, summary_download
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card, chart
from pdrisk.wording.agenda import REVIEWED, Rows, short_day
from pdrisk.wording.assessment import Assessment, parts_doubt
from pdrisk.wording.verdict import weakness

Lanes = dict[tuple[str, str], Lane]  # by table and column
_COURSE_MONTHS, _COURSE_POINTS = 60, 24  # at most, in one patient's chart
_MOST_RESULTS = 4
_LEAD_IN = 90  # days before the start, from which a baseline result is drawn


def patient_dialog(opened: OpenUnit, rows: Rows, place: int) -> None:
    title = in_markdown(" · ".join(filter(None, rows.identity.loc[place])))
    open_window(title, partial(_patient, opened, rows, place), width="large")


def _patient(opened: OpenUnit, rows: Rows, place: int) -> None:
    agenda = rows.agenda
    left, right = st.columns(2, gap="medium")
    plans, doubts = right.container(), right.container(gap=None)
    with left:
        for alert in agenda.topics[place].values():
            st.markdown(f":orange[:material/notifications:] **{in_markdown(alert)}**")
        if agenda.unit and not agenda.topics[place]:
            st.caption("No alerts.")
        assessed = _risk(opened, rows, place, doubts) if agenda.models else None
    with plans, errors_shown():
        _plans(opened, agenda, agenda.patients[place])
    left, right = st.columns(2, gap="medium") if assessed else [st.container()] * 2
    alerted, others = _alert_lanes(agenda, place)
    lanes = (alerted | (_model_lanes(*assessed) if assessed else {}) | others).values()
    results = [one for one in lanes if one.values is not None][: _MOST_RESULTS + 2 * (not assessed)]
    shown = [*results, *(one for one in lanes if one.values is None)]
    if shown or assessed:
        with left, card("How has it gone?"):
            chart(_course(agenda, place, shown, assessed), "clinic-course")
    if assessed:
        with right:
            reasons_card(assessed[1])


def _risk(
    opened: OpenUnit, rows: Rows, place: int, doubts: DeltaGenerator
) -> tuple[Clinic, Assessment] | None:
    """Shows it. Gives the clinic of this patient alone, unless they have no figure."""
    agenda, which = rows.agenda, 0
    if agenda.models[1:]:
        which = st.segmented_control(
            "Risk of",
            range(len(agenda.models)),
            default=0,
            required=True,
            format_func=lambda k: in_markdown(agenda.models[k].about.event),
            label_visibility="collapsed",
        )
    (_, clinic, rule), row = agenda.models[which], rows.of_models[which].loc[place]
    if np.isnan(row["risk"]):
        st.markdown(
            in_markdown(row["note"] if isinstance(row["note"], str) else "No risk is given.")
        )
        return None
    own = int(agenda.places[which][place])
    assessment, chosen = assess_today(clinic, own, rule), opened.models[which].chosen
    points = np.nan_to_num(np.round(100 * row["risk"]) - np.round(100 * row["previous_risk"]))
    change = f"{'+' if points > 0 else '-'}{counted(int(abs(points)), 'point')}" if points else None
    with st.container(gap="xsmall"):
        risk_figures(assessment, change)
        if row["what_changed"]:
            st.markdown(f"**What changed:** {in_markdown(row['what_changed'])}")
    with doubts:
        warn_quietly(row["note"], weakness(clinic.model), parts_doubt(clinic.model))
        with st.container(horizontal=True):
            summary_download(chosen, assessment)
            _to_patient(opened, chosen, assessment.case.label)
    return replace(clinic, rows=clinic.rows[[own]]), assessment


def _to_patient(opened: OpenUnit, chosen: ChosenModel, label: str) -> None:
    run, upload = chosen.run, opened.upload if opened.is_stored else None
    if not (run and upload and run.job.owner == upload.key and chosen.model.schema.clock.dated):
        return
    if st.button("Open on Patient, for a what-if", icon=":material/person:", type="tertiary"):
        select(run=run.folder.name)
        open_patient(label)


def _plans(opened: OpenUnit, agenda: Agenda, patient: str) -> None:
    if not (opened.upload and opened.has_meetings and agenda.day):
        return
    reviews = opened.reviews()
    places = places_among([one.patient for one in reviews], agenda.patients)
    own = [
        one for one, k in zip(reviews, places, strict=True) if k == agenda.patients.index(patient)
    ]
    with st.container(height=150 if own[3:] else "content", border=False, gap="xxsmall"):
        for one in reversed(own):
            st.markdown(f"**{short_day(one.day)}:** {in_markdown(one.plan or REVIEWED)}")
    if not opened.is_stored:
        return
    with st.form(f"review-{opened.upload.key}-{agenda.day}-{patient}-{len(own)}", border=False):
        plan = st.text_area(
            "Plan",
            height=68,
            label_visibility="collapsed",
            max_chars=LONGEST_PLAN,
            placeholder="A plan, if there is one. The next meeting shows it. This is no medical record.",
        )
        if st.form_submit_button("Mark as reviewed", type="primary", icon=":material/check:"):
            api.review(opened.upload, agenda.meeting(), patient, plan)
            st.rerun()


def _alert_lanes(agenda: Agenda, place: int) -> tuple[Lanes, Lanes]:
    """Of the tests that raised an alert; and of the others that could have, and the episodes."""
    unit, alerts, alerted, others = agenda.unit, agenda.alerts, Lanes(), Lanes()
    if unit and alerts:
        patient = unit.record.registered[alerts.rows[place]]
        raised = {test for one in alerts.each[place] for test in one.tests}
        for one in unit.results:
            lane = Lane(one.variable.title, *one.series.records.own(patient))
            if len(lane.times):
                (alerted if one.variable.concept in raised else others)[one.series.key] = lane
        for dated in (one for one in unit.tables if one.of_episodes):
            if len(days := dated.episodes.own(patient)[0]):
                others[dated.name, ""] = Lane(dated.name, days)
    return alerted, others


def _model_lanes(clinic: Clinic, assessment: Assessment) -> Lanes:
    """A test is as important as the first of its latest result, its average and its change."""
    records, patient = clinic.history.records, clinic.history.registered[clinic.rows[0]]
    titles = {
        one.source: one.title
        for one in clinic.model.schema.variables
        if one.rule == "latest" and one.kind == "number"
    }
    leading = [one.variable.source for one in assessment.explanation.reasons if one.variable]
    lanes = {
        key: Lane(titles[key], *records[key].own(patient))
        for key in (*leading, *titles)
        if key in titles and key in records
    }
    lanes |= {key: Lane(key[0], one.own(patient)[0]) for key, one in records.items() if not key[1]}
    return {key: one for key, one in lanes.items() if len(one.times)}


def _course(
    agenda: Agenda, place: int, lanes: list[Lane], assessed: tuple[Clinic, Assessment] | None
) -> go.Figure:
    record = agenda.study.record
    clock, risk = record.spells.clock, None
    month = DAYS_IN["months"] / clock.days
    if assessed:
        clinic, assessment = assessed
        now, so_far = clinic.now[0], clinic.time_so_far(0)
        months = min(_COURSE_MONTHS, int(so_far / month))
        ago = np.arange(0, months + 1, 1 + months // _COURSE_POINTS)[::-1] * month
        risks = np.concatenate([clinic.risks(clinic.on_day(time)) for time in ago])
        known = ~np.isnan(risks)
        risk = RiskCourse((now - ago)[known], risks[known], assessment.decision_rule.threshold)
    else:
        assert agenda.unit and agenda.alerts
        now = agenda.unit.today
        so_far = now - record.spells.start[agenda.alerts.rows[place]]
    start = now - np.fmin(so_far + _LEAD_IN / clock.days, _COURSE_MONTHS * month)
    return course_figure(clock, start, now, lanes, risk)
