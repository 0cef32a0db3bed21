"""Was my file read right? Each column as it was read, and the means to put it right."""

from collections.abc import Mapping
from typing import Any, get_args

import pandas as pd
import streamlit as st

from pdrisk.storage.workspace import Upload
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.read import preview, remarks
from pdrisk.tables.source import ColumnKind, ReadOptions
from pdrisk.tables.table import Column, Table
from pdrisk.ui.caches import once
from pdrisk.ui.cohort.open_cohort import OpenCohort
from pdrisk.ui.cohorts import sources_of
from pdrisk.ui.messages import for_screen, without_flags
from pdrisk.ui.reading import DATE_ORDERS, DECIMAL_MARKS, reading_options
from pdrisk.ui.widgets import card, table_with_shares

_MOST_QUESTIONS = 3


def save_reading(upload: Upload, reading: ReadOptions) -> None:
    answers = upload.answers()
    spec = answers.spec and answers.spec.but(reading=reading)
    upload.save(answers.but(reading=reading, spec=spec))


def file_options(upload: Upload, reading: ReadOptions, which: int) -> None:
    source = sources_of(upload)[which]
    if source and (chosen := reading_options(source, reading, f"{upload.key}-{which}")) != reading:
        save_reading(upload, chosen)
        st.rerun()


def chosen_table(upload: Upload) -> int:
    """0 for the patient table, 1 for the episode table."""
    if upload.answers().episodes_name is None:
        return 0
    names = ("Patients", "Episodes")
    return names.index(st.segmented_control("Table", names, default=names[0], required=True))


def questions(upload: Upload, reading: ReadOptions, tables: list[Table]) -> None:
    """What the file leaves open. One answer about dates or decimals serves every column."""
    unclear = [column for each in tables for column in each.columns.values() if column.question]
    if not unclear:
        return
    dates = [column for column in unclear if "--day-first" in column.question]
    numbers = [column for column in unclear if "--decimal" in column.question]
    settled = {column.name for column in dates + numbers}
    others = [column for column in unclear if column.name not in settled]
    with card("The file leaves something open", "It matters only if that column is used."):
        for asked, field, answers in (
            (dates, "day_first", DATE_ORDERS),
            (numbers, "decimal", DECIMAL_MARKS),
        ):
            if asked:
                _ask(upload, reading, asked[0], field, answers)
        for column in others[:_MOST_QUESTIONS]:
            st.markdown(for_screen(column.question))
        if others:
            st.caption("Change a column's type under “Was my file read right?”, which lists all.")


def _ask(
    upload: Upload, reading: ReadOptions, column: Column, field: str, answers: Mapping[Any, str]
) -> None:
    st.markdown(for_screen(column.question))
    with st.container(horizontal=True):
        for answer, label in answers.items():
            st.button(label, on_click=save_reading, args=(upload, reading.but(**{field: answer})))


def columns_card(
    upload: Upload, reading: ReadOptions, tables: list[Table], opened: OpenCohort | None
) -> None:
    with card("Was my file read right?"):
        which = chosen_table(upload)
        read = tables[which]
        size = f"{counted(len(read), 'row')} and {counted(len(read.columns), 'column')}."
        st.caption(" ".join([f"{in_markdown(read.name)}: {size}", *map(for_screen, read.notes)]))
        rows = once(("preview", upload.path, which, reading), lambda: _preview(read))
        if opened is not None:
            units = {v.name: v.unit for v in opened.cohort.patients.variables if v.unit}
            rows = rows.assign(Unit=rows["Column"].map(units).fillna(rows["Unit"]))
        table_with_shares(rows, "columns", ["Missing"])
        _column_options(upload, reading, read, opened)
        file_options(upload, reading, which)


def _preview(read: Table) -> pd.DataFrame:
    rows = preview(read)
    return rows.assign(Notes=rows["Notes"].map(without_flags))


def _column_options(
    upload: Upload, reading: ReadOptions, read: Table, opened: OpenCohort | None
) -> None:
    first, second, third = st.columns(3)
    name = first.selectbox("Column to change", read.columns, key=f"column-{upload.key}")
    column = read.columns[name]
    key = f"kind-{upload.key}-{name}"
    st.session_state[key] = reading.kinds.get(name)
    second.selectbox(
        "Read as",
        get_args(ColumnKind),
        None,
        key=key,
        on_change=lambda: save_reading(
            upload, reading.but(kinds=_answered(reading.kinds, name, st.session_state[key]))
        ),
        placeholder=f"As the file suggests: {column.kind}",
        help="Choose category for codes such as 1, 2 and 3 that have no order. "
        "Text is not used to predict.",
    )
    with third:
        unit_choice(opened, name, "Unit")
    if remarks(column):
        st.caption(for_screen(remarks(column)))


def unit_choice(opened: OpenCohort | None, name: str, label: str) -> None:
    """Only a predictor that is a number has a unit to state."""
    variables = () if opened is None else opened.cohort.patients.variables
    if opened is None or not any(v.name == name and v.kind == "number" for v in variables):
        why = "Confirm the outcome first" if opened is None else "Only for numeric predictors"
        st.selectbox(label, [], placeholder=why, disabled=True)
        return
    stated, matches = opened.cohort.spec.units, opened.cohort.findings.matches
    known = [unit for match in matches if match.column == name for unit in (*match.units, "none")]
    now = stated.get(name)
    units = list(dict.fromkeys(known if now is None else [*known, now]))
    key = f"unit-{opened.upload.key}-{name}-{now}"
    unit = st.selectbox(
        label,
        units,
        None if now is None else units.index(now),
        key=key,
        placeholder="Choose or type a unit",
        accept_new_options=True,
        help="No value is converted. With “none”, the clinical dictionary leaves the column alone.",
    )
    if unit != now:
        opened.revise(units=_answered(stated, name, unit))


def _answered(answers: Mapping[str, str], name: str, answer: str | None) -> dict[str, str]:
    """`None` takes the column's answer back."""
    return {column: each for column, each in {**answers, name: answer}.items() if each is not None}
