"""Today's list, and one patient from it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pdrisk.charts.clinic import course_figure
from pdrisk.charts.patient import waterfall_figure
from pdrisk.clinic.current import Clinic
from pdrisk.clinic.worklist import SINCE, clinic_list
from pdrisk.clinical.lexicon import mentions
from pdrisk.explain.case import Case
from pdrisk.report.documents import render_clinic_list
from pdrisk.support.arrays import Floats
from pdrisk.support.phrases import NOT_A_DEVICE, counted, percent
from pdrisk.support.plain_text import in_markdown
from pdrisk.support.time_units import DAYS_IN
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.apply.new_file import NewFile
from pdrisk.ui.caches import Deferred, once
from pdrisk.ui.downloads import download, list_downloads
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.patient.risk import assess_new_patient, badges, part_config, parts_line
from pdrisk.ui.widgets import chart, lasting, patients_table, search_box
from pdrisk.wording.assessment import parts_doubt
from pdrisk.wording.clinic import (
    clinic_reasons,
    clinic_table,
    list_notes,
    off_pd_table,
    off_pd_text,
    part_titles,
    rounded_parts,
    silent_patients,
)
from pdrisk.wording.findings import file_notes
from pdrisk.wording.risks import moment, outcome_name, span_text, within
from pdrisk.wording.verdict import cautions

_TREND_MONTHS = 24
_COURSE_MONTHS, _COURSE_POINTS = 60, 24  # at most, in one patient's chart
_WORSE = 0.05  # a rise of five points
_FILTERS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "All": lambda rows: rows,
    "Flagged": lambda rows: rows[rows["flagged"] == 1],
    "Newly flagged": lambda rows: rows[rows["newly_flagged"] == 1],
    "Got worse": lambda rows: rows[rows["change"] >= _WORSE].sort_values("change", ascending=False),
    "With a note": lambda rows: rows[rows["note"] != ""],
}


def list_section(chosen: ChosenModel, given: NewFile, clinic: Clinic) -> None:
    rule, schema = chosen.decision_rule, chosen.model.schema
    key = given.key, chosen.key, repr(given.answers())
    heading, controls = st.container(), st.container(horizontal=True, vertical_alignment="center")
    view = controls.container(width="content")
    with controls:
        wanted = search_box("clinic-search", "Search", width=130)
        with st.popover("Options", icon=":material/tune:", type="tertiary"):
            since = lasting(st.selectbox)(
                "Change since",
                ("1m", SINCE, "6m", "1y"),
                1,
                lambda span: f"{span_text(span)} ago",
                key="clinic-since",
            )
            names = _name_columns(clinic)
    list_key = key, repr(rule), since, names
    listed = once(("clinic", list_key), lambda: clinic_list(clinic, rule, since, names))
    everyone = once(("clinic table", list_key), lambda: clinic_table(listed))
    reasons = Deferred(("clinic reasons", key), lambda: clinic_reasons(listed))
    naming = list(everyone.columns[: 1 + len(names)])  # the identifier, and what stands beside it
    day = f" on {moment(clinic.record.today, True)}" if clinic.record.today else ""
    about = (
        f"Risk of “{outcome_name(schema, rule.event)}”, flagged from "
        f"{percent(rule.threshold)}. Change is in points, since {span_text(since)} ago."
    )
    heading.markdown(f"**{len(everyone):,} current patients{day}.** {in_markdown(about)}")
    if silent := silent_patients(everyone):
        with heading:
            warn_quietly(silent)
    if everyone.empty:
        st.info(
            "The file shows that all of its patients have left.", icon=":material/person_remove:"
        )
        _off_pd(clinic)
        return
    with view:
        counts = {name: len(keep(everyone)) for name, keep in _FILTERS.items()}
        name = lasting(st.pills)(
            "Show",
            list(_FILTERS),
            default="All",
            required=True,
            format_func=lambda name: f"{name} {counts[name]:,}",
            key="clinic-filter",
            label_visibility="collapsed",
        )
    rows = _FILTERS[name](everyone)
    if wanted.strip() and len(rows):
        who = rows[naming].agg(" ".join, axis=1)
        rows = rows[who.str.contains(wanted.strip(), case=False, regex=False)]
    trend = None
    if reasons.is_done:
        trend = once(("trend", key), lambda: _past_risks(clinic, _TREND_MONTHS, 3)[1])

    def explained() -> pd.DataFrame:
        return rows.assign(main_reasons=reasons.result().loc[rows.index])

    _table(explained() if reasons.is_done else rows, naming[1:], trend, part_titles(clinic.model))
    # Those who are off PD have a table of their own, except in a spreadsheet.
    off_pd = [note for note in clinic.findings.notes if note.code == "off_pd_now"]
    others = [note for note in clinic.findings.notes if note not in off_pd]
    notes = [*list_notes(clinic.model), *file_notes(clinic.findings.but(notes=others))]
    title = f"Clinic list{day}: {name.lower()}, {len(rows):,} of {len(everyone):,} patients"
    footer = [about, *notes, *cautions(chosen.model), NOT_A_DEVICE]
    with st.container(horizontal=True, vertical_alignment="center"):
        download(
            "A page to print",
            lambda: render_clinic_list(clinic, explained(), title, footer, naming[1:]),
            f"clinic-{chosen.stem}.html",
            icon=":material/print:",
        )
        list_downloads(
            explained,
            [title, *footer, *map(str, off_pd)],
            f"clinic-{chosen.stem}",
        )
        st.caption("Click a patient to open them. The reasons are associations, not causes.")
    _off_pd(clinic)
    for note in notes:
        st.caption(in_markdown(note))
    if (place := st.session_state.pop("clinic-open", None)) is not None and place in everyone.index:
        row = everyone.loc[place]
        dialog = st.dialog(in_markdown(" · ".join(row[naming])), width="large")
        dialog(_patient)(chosen, clinic, row)
    else:
        reasons.finish()


def _off_pd(clinic: Clinic) -> None:
    if len(rows := off_pd_table(clinic)):
        st.markdown(f"**{counted(len(rows), 'patient')} off PD for now.** {off_pd_text(clinic)}")
        st.dataframe(rows, hide_index=True, width=520)


def _past_risks(clinic: Clinic, months: int, step: int) -> tuple[Floats, Floats]:
    """How long ago each was, on the model's clock and the earliest first; and (patients, times)."""
    ago = np.arange(0, months + 1, step)[::-1] * DAYS_IN["months"] / clinic.model.schema.clock.days
    return ago, np.column_stack([clinic.risks(clinic.on_day(time)) for time in ago])


def _name_columns(clinic: Clinic) -> list[str]:
    spec = clinic.new.study.spec
    columns = [name for name in clinic.record.table.columns if name != spec.patient]
    return lasting(st.multiselect)(
        "Show beside the identifier",
        sorted(columns, key=lambda name: not mentions(name, "personal_name")),
        key="clinic-names",
        placeholder="Such as the name",
        help="They appear on this list and its downloads alone, and reach no model or report.",
    )


def _table(
    rows: pd.DataFrame, names: list[str], trend: Floats | None, parts: dict[str, str]
) -> None:
    def open_clicked() -> None:
        clicked = st.session_state["clinic-list"]["selection"]
        if cells := clicked.get("cells"):
            st.session_state["clinic-open"] = int(rows.index[cells[0][0]])

    def trend_line(place: int) -> list[float] | None:
        if trend is None or place >= len(trend):
            return None
        known = trend[place][~np.isnan(trend[place])]
        return (100 * known).round(1).tolist() if len(known) > 1 else None

    shown = rows.assign(
        risk=100 * rows["risk"],
        previous_risk=100 * rows["previous_risk"],
        change=100 * rows["change"],
        flagged=np.select([rows["newly_flagged"] == 1, rows["flagged"] == 1], ["New", "Yes"], ""),
        trend=pd.Series([trend_line(place) for place in rows.index], rows.index, object),
        main_reasons=(rows["note"] + " " + rows["main_reasons"]).str.lstrip(),
        **rounded_parts(rows, parts),
    )
    config: dict[str, Any] = {
        "patient": st.column_config.TextColumn("Patient", pinned=True),
        **{name: name for name in names},
        "risk": st.column_config.ProgressColumn(
            "Risk", width=84 if parts else 100, format="%.0f%%", min_value=0, max_value=100
        ),
        **part_config(parts, "%.0f%%"),
        "previous_risk": st.column_config.NumberColumn("Earlier", width=58, format="%.0f%%"),
        "change": st.column_config.NumberColumn("Change", width=62, format="%+.0f"),
        "flagged": st.column_config.TextColumn("Flagged", width=64),
        "trend": st.column_config.LineChartColumn(
            "Trend", help="The risk over the last two years.", width=84, y_min=0, y_max=100
        ),
        "what_changed": st.column_config.TextColumn("What changed", width=190),
        "main_reasons": st.column_config.TextColumn("What raises the risk", width=330),
    }
    if parts:  # they need the room, and the change tells as much
        del config["previous_risk"]
    st.session_state["clinic-list"] = {"selection": {"rows": [], "columns": [], "cells": []}}
    clicks: dict[str, Any] = {"on_select": open_clicked, "selection_mode": "single-cell"}
    patients_table(shown, config, 400, key="clinic-list", placeholder="", **clicks)


def _patient(chosen: ChosenModel, clinic: Clinic, row: pd.Series) -> None:
    place, rule, today = int(row.name), chosen.decision_rule, clinic.today

    if np.isnan(row["risk"]):
        st.markdown(in_markdown(row["note"]))
        return
    case = Case.among(
        clinic.model.having_waited(today.waited[place]),
        today.patients,
        int(today.position[place]),
        as_then=False,
    )
    assessment = assess_new_patient(case, rule)
    change = None if np.isnan(row["change"]) else f"{100 * row['change']:+.1f} points"
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.metric(
            f"Risk {in_markdown(within(clinic.model.schema))}",
            percent(row["risk"]),
            change,
            "inverse",
            width="content",
        )
        parts = parts_line(assessment.parts, row["risk"])
        st.container().markdown(
            f"{badges(rule, row['risk'])} &ensp;{parts}  \n{in_markdown(assessment.frequency)}"
        )
    warn_quietly(row["note"])
    if doubt := parts_doubt(clinic.model):
        st.caption(in_markdown(doubt))
    one = replace(clinic, rows=clinic.rows[[place]])
    days_so_far = clinic.time_so_far(place) * clinic.model.schema.clock.days
    months = min(_COURSE_MONTHS, int(days_so_far / DAYS_IN["months"]))
    ago, [risks] = _past_risks(one, months, 1 + months // _COURSE_POINTS)
    leading = [reason.name for reason in assessment.explanation.reasons]
    left, right = st.columns(2)
    with left:
        st.markdown("**How has it gone?**")
        chart(course_figure(one, ago, risks, rule.threshold, leading), "clinic-course")
    with right:
        st.markdown("**Why is the risk what it is?**")
        chart(waterfall_figure(assessment), "clinic-waterfall")
