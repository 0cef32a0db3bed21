"""Today's list."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import pandas as pd
import streamlit as st

from pdrisk import api
from pdrisk.clinic.agenda import Agenda
from pdrisk.clinic.worklist import SINCE
from pdrisk.clinical.lexicon import mentions
from pdrisk.report.documents import render_clinic_list
from pdrisk.support.phrases import NOT_A_DEVICE, counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.caches import Deferred, held
from pdrisk.ui.clicks import ask_for_window, window_due
from pdrisk.ui.clinic.open_unit import OpenUnit
from pdrisk.ui.clinic.patient import patient_dialog
from pdrisk.ui.downloads import download, list_downloads
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.widgets import lasting, search_box, some_of
from pdrisk.wording import agenda as words
from pdrisk.wording.clinic import SPANS, clinic_reasons
from pdrisk.wording.risks import span_text

_MOST_NAMED = 12  # in one line above the list
_ROW, _WRAPPED_ROW, _ROWS_IN_SIGHT = 34, 66, 12  # pixels, and rows
_WIDTHS = {
    "Alerts": 320,
    "Plan": 150,
    "What changed": 200,
    "What raises the risk": 330,
    "Notes": 260,
}
_FILTERS: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "All": lambda rows: rows["patient"].notna(),
    "Alerts": lambda rows: rows["alerts"].map(bool).astype(bool),
    "New alerts": lambda rows: rows["new_alerts"].map(bool).astype(bool),
    "Flagged": lambda rows: rows["flagged"],
    "Newly flagged": lambda rows: rows["newly_flagged"],
    "Worse": lambda rows: rows["worse"],
    "Joined": lambda rows: rows["joined"],
}
_OF_MODELS = ("Flagged", "Newly flagged", "Worse")


def list_section(opened: OpenUnit) -> None:
    last, reviews = opened.last_meeting(), opened.reviews()
    heading = st.container(gap="xxsmall")
    controls = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    view = controls.container()
    with controls:
        wanted = search_box("clinic-search", "Search", width=120).strip()
        with st.popover("Options", icon=":material/tune:", type="tertiary"):
            since, names, wrap = _options(opened, compared=bool(last))
    agenda, key = opened.agenda(last, since)
    with st.spinner("Making the list…") if agenda.models else nullcontext():
        rows = held(("clinic rows", key, names), lambda: words.Rows(agenda, names))
        table = agenda.table
    leading = opened.models[0] if opened.models else None
    reasons = Deferred(
        (
            "clinic reasons",
            opened.key,
            leading and (leading.chosen.key, repr(leading.given.answers())),
        ),
        lambda: clinic_reasons(agenda.lists[0]) if leading else None,
    )
    with heading:
        _heading(opened, agenda)
    with view:
        name = _chosen_filter(agenda)
    chosen = _FILTERS[name](table)
    if wanted and len(table):
        chosen = chosen & rows.identity.agg(" ".join, axis=1).str.contains(
            wanted, False, regex=False
        )
    index = table.index[chosen[table.index]]
    if len(table) and not len(index):
        among = "" if name == "All" else f" under “{name}”"
        st.info(
            f"Nobody{among} {'matches the search' if wanted else 'is listed'}.",
            icon=":material/search_off:",
        )
    elif len(table):
        shown = rows.to_show(reviews, reasons.result() if reasons.is_done else None)
        _table(shown, index, wrap)
    else:
        st.info(
            "The file shows that all of its patients have left.", icon=":material/person_remove:"
        )

    day = f" on {words.short_day(agenda.day)}" if agenda.day else ""
    title = f"Clinic list{day}: {name.lower()}, {len(index):,} of {len(table):,} patients"
    about = [
        *words.about_risks(agenda),
        f"Changes are since {words.against(agenda)}.",
        words.HOW_TO_READ,
    ]
    notes, stem = words.notes(agenda), f"clinic-{agenda.day or 'list'}"
    stem += f"-{leading.chosen.stem}" if leading else ""
    changes = [f"{lead}: {text}." for lead, text in words.changes(agenda).items()]
    with st.container(horizontal=True, vertical_alignment="center"):
        download(
            "A page to print",
            lambda: render_clinic_list(
                agenda,
                rows.to_show(reviews, reasons.result()).loc[index],
                title,
                [*about, NOT_A_DEVICE],
            ),
            f"{stem}.html",
            icon=":material/print:",
        )
        list_downloads(
            lambda: rows.to_save(reviews, reasons.result()).loc[index],
            [title, *words.model_cautions(agenda), *about, *changes, *notes, NOT_A_DEVICE],
            stem,
        )
    st.caption(in_markdown(" ".join(["Click an identifier to open that patient.", *about])))
    _folds(opened, agenda, notes)
    patient = window_due()
    if patient in agenda.patients:
        patient_dialog(opened, rows, agenda.patients.index(patient))
    elif leading:
        reasons.finish()


def _options(opened: OpenUnit, compared: bool) -> tuple[str, list[str], bool]:
    study = opened.unit.study if opened.unit else opened.models[0].clinic.new.study
    columns = [name for name in study.record.table.columns if name != study.spec.patient]
    upload = opened.upload if opened.is_stored else None
    stored = (api.meetings(upload).choice("names") if upload else None) or []
    field = f"clinic-names-{upload and upload.key}-{stored}"
    names = lasting(some_of)(
        "Show beside the identifier",
        sorted(columns, key=lambda name: not mentions(name, "personal_name")),
        [name for name in stored if name in columns],
        key=field,
        on_change=(lambda: api.choose(upload, "names", st.session_state[field]))
        if upload
        else None,
        placeholder="Such as the name",
        help="They appear on this list and its downloads alone, and reach no model or report.",
    )
    since = SINCE
    if not compared:
        since = lasting(st.selectbox)(
            "Until a meeting is saved, show changes since",
            ("1m", SINCE, "6m", "1y"),
            1,
            lambda span: f"{span_text(span)} ago",
            key="clinic-since",
        )
    wrap = lasting(st.toggle)("Taller rows, for long texts", key="clinic-wrap")
    if upload:
        change = {"clinic-roles": upload.key}
        st.button("Change who counts as on PD", on_click=st.session_state.update, args=(change,))
    return since, names, wrap


def _heading(opened: OpenUnit, agenda: Agenda) -> None:
    day = f" on {words.short_day(agenda.day)}" if agenda.day else ""
    place = (
        ":gray-badge[:material/lock: Stored on this computer]"
        if opened.is_stored
        else ":orange-badge[:material/visibility: This file is not stored]"
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{counted(len(agenda.patients), 'patient')}{day}**, against "
            f"{words.against(agenda)}. {place}",
            width="stretch",
        )
        if opened.is_stored and opened.has_meetings:
            _save_button(opened, agenda)
    if agenda.models:
        st.caption(in_markdown(" ".join(words.about_risks(agenda)[: len(agenda.models)])))
    # Until there has been a meeting, the filters tell enough.
    named = ("Newly flagged", "Joined", "Left", "Off PD for now")[0 if agenda.last else 3 :]
    said = words.changes(agenda, _MOST_NAMED)
    if lines := [f"**{one}:** {in_markdown(said[one])}." for one in named if one in said]:
        st.markdown(" &ensp;".join(lines))
    for caution in words.model_cautions(agenda):
        st.markdown(f":orange[:material/warning:] {in_markdown(caution)}")


def _save_button(opened: OpenUnit, agenda: Agenda) -> None:
    assert opened.upload and agenda.day
    saved, now = api.meetings(opened.upload).meeting(agenda.day), agenda.meeting()
    if saved and saved.but(saved=now.saved) == now:
        st.markdown(":green-badge[:material/check: Meeting saved]", width="content")
        return
    about = (
        "The list has changed since it was saved. This replaces the saved list, and its plans stay."
        if saved
        else "Keeps this list on this computer. The next export's list is set against it."
    )
    label = "Save this meeting again" if saved else "Save this meeting"
    if st.button(label, f"save-{opened.upload.key}-{agenda.day}", about, type="primary"):
        with errors_shown():
            api.save_meeting(opened.upload, now)
            st.rerun()


def _chosen_filter(agenda: Agenda) -> str:
    offered = [
        name
        for name in _FILTERS
        if name == "All" or (agenda.models if name in _OF_MODELS else agenda.unit)
    ]
    counts = {name: _FILTERS[name](agenda.table).sum() for name in offered}
    return lasting(st.pills)(
        "Show",
        offered,
        default="All",
        required=True,
        format_func=lambda name: f"{name} {counts[name]:,}",
        key=f"clinic-filter-{len(offered)}",
        label_visibility="collapsed",
    )


def _table(rows: pd.DataFrame, index: pd.Index, wrap: bool) -> None:
    def open_clicked() -> None:  # by its label, which no sorting or redrawing can change
        ask_for_window(st.session_state["clinic-click"]["label"])

    config: dict[str, Any] = {
        "Patient": st.column_config.ButtonColumn(
            help="Click an identifier to open that patient.",
            pinned=True,
            on_click=open_clicked,
            key="clinic-click",
        )
    }
    for name in rows.columns[1:]:
        if name.endswith("  "):  # a part of the risk
            config[name] = st.column_config.NumberColumn(width=16 + 7 * len(name), format="%.0f%%")
        elif pd.api.types.is_float_dtype(rows[name]):
            config[name] = st.column_config.ProgressColumn(
                width=max(84, 7 * len(name)), format="%.0f%%", min_value=0, max_value=100
            )
        else:
            is_empty = name in ("Alerts", "Plan") and not rows[name].any()
            config[name] = st.column_config.TextColumn(
                width=56 if is_empty else _WIDTHS.get(name),
                help=SPANS if name.endswith("interval") else None,
            )
    row = _WRAPPED_ROW if wrap else _ROW
    st.container(key="clinic-list").dataframe(
        rows.loc[index],
        height=38 + min(_ROW * _ROWS_IN_SIGHT, row * max(1, len(index))),
        row_height=row,
        column_config=config,
        hide_index=True,
        placeholder="",
        key="clinic-table",
    )


def _folds(opened: OpenUnit, agenda: Agenda, notes: list[str]) -> None:
    if everyone := words.changes(agenda):
        with st.expander(f"Every change since {words.against(agenda)}", type="compact"):
            lines = (f"**{lead}:** {in_markdown(text)}." for lead, text in everyone.items())
            st.markdown("  \n".join(lines))
    if agenda.unit:
        with st.expander("The rules behind the alerts", type="compact"):
            st.dataframe(words.rules_table(agenda), hide_index=True, height="content")
            st.caption(
                "No nephrologist has checked them. They can be edited in assets/alerts.toml."
            )
    if notes:
        with st.expander(f"Notes on the export ({len(notes)})", type="compact"):
            st.caption("  \n".join(map(in_markdown, notes)))
    for one in opened.models if opened.upload else ():
        one.given.show_answers()
