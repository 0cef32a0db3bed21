"""Was my file read right? Each column as it was read, and the means to put it right."""

from functools import partial
from typing import get_args

import numpy as np
import streamlit as st

from pdrisk import api
from pdrisk.api.stored import Upload
from pdrisk.findings import Answers
from pdrisk.record.spec import NO_REASON, CohortSpec
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.source import ColumnKind
from pdrisk.tables.table import Column, Table
from pdrisk.ui.caches import once
from pdrisk.ui.clicks import following
from pdrisk.ui.cohort.open_cohort import OpenCohort
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.questions import ANSWERED, answers_list
from pdrisk.ui.reading import reading_options
from pdrisk.ui.widgets import card, some_of, stored_choice, table_with_shares
from pdrisk.wording.preview import preview, remarks

_MOST_VALUES = 300  # on offer in a list


def answer(upload: Upload, each: list[Answers]) -> None:
    with errors_shown():
        api.answer(upload, *each)


def file_options(upload: Upload, name: str) -> None:
    """Of the patient table, whose name is empty, or of a dated one."""
    export, spec = api.stored_export(upload), upload.spec()
    source, reading = export.dated(name, spec) if name else (export.main, spec.reading)
    chosen = reading_options(source, reading, f"{upload.digest}-{name}")
    if changes := {key: one for key, one in chosen if one != getattr(reading, key)}:
        api.change_reading(upload, name, changes)
        st.rerun()


def _layout_options(upload: Upload, name: str, read: Table, opened: OpenCohort | None) -> None:
    """What the table's rows are, and which columns date them and name their tests."""
    given = upload.spec().options_of(name)
    found = opened.cohort.spec.options_of(name) if opened else given
    fields = {
        "rows": "Its rows are",
        "time": "Dated by",
        "until": "Until",
        "test": "Test or condition",
        "value": "Its result",
        "unit": "Its unit",
    }
    for cell, (field, title) in zip(st.columns(len(fields)), fields.items(), strict=True):
        options = (
            ["results", "episodes", "conditions", "patients"]
            if field == "rows"
            else list(read.columns)
        )
        now = getattr(given, field) if getattr(given, field) in options else None
        key = f"layout-{upload.digest}-{name}-{field}"
        hint = getattr(found, field) or ("None" if opened else "As it suggests")
        with cell:
            chosen = stored_choice(title, options, now, key, placeholder=hint)
        if chosen != now:
            api.change_reading(upload, name, {field: chosen})
            st.rerun()
    before = list(upload.spec().where.get(name, ()))
    rules = some_of(
        "Only these rows count",
        before,
        before,
        key=f"where-{upload.digest}-{name}-{before}",
        accept_new_options=True,
        disabled=opened is None,
        placeholder="Every row. Or type a rule, such as Method = Emergency",
    )
    if opened and rules != before:
        spec = upload.spec().without({"where": {name: before}})
        opened.revise(spec.answered({"where": {name: rules} if rules else None}))


def chosen_table(upload: Upload) -> str:
    """Empty for the patient table."""
    if not (dated := upload.spec().tables):
        return ""
    return st.segmented_control(
        "Table",
        ["", *dated],
        default="",
        required=True,
        format_func=lambda name: in_markdown(name or "Patients"),
        label_visibility="collapsed",
    )


def answers_card(upload: Upload) -> None:
    spec = upload.spec()
    given = spec.given(*ANSWERED, "ignore_follow_up", "keep", "exclude")
    if isinstance(spec, CohortSpec) and NO_REASON in spec.endings:  # no row of the form has it
        given.append({spec.endings[NO_REASON]: [NO_REASON]})
    if given:
        with card("What have you told it about this file?"):
            answers_list(given, upload.key, partial(api.take_back, upload))


def columns_card(upload: Upload, tables: dict[str, Table], opened: OpenCohort | None) -> None:
    with card("Was my file read right?"):
        which = chosen_table(upload)
        read = tables[which]
        size = f"{counted(len(read), 'row')} and {counted(len(read.columns), 'column')}."
        st.caption(" ".join([f"{in_markdown(read.name)}: {size}", *map(in_markdown, read.notes)]))
        rows = once(("preview", upload.digest, which, upload.spec()), lambda: preview(read))
        if opened is not None:
            units = {v.name: v.unit for v in opened.cohort.patients.variables if v.unit}
            rows = rows.assign(Unit=rows["Column"].map(units).fillna(rows["Unit"]))
        table_with_shares(rows, "columns", ["Missing"])
        _column_options(upload, read, opened)
        file_options(upload, which)
        if which and which not in (upload.spec().episodes, upload.spec().timeline):
            _layout_options(upload, which, read, opened)


def _column_options(upload: Upload, read: Table, opened: OpenCohort | None) -> None:
    first, second, third = st.columns(3)
    name = first.selectbox("Column to change", read.columns, key=f"column-{upload.key}")
    column, spec = read.columns[name], upload.spec()

    def change_kind(kind: str) -> None:
        change = api.answer if kind else api.take_back
        change(upload, {"kinds": {name: kind}})

    now = spec.reading.kinds.get(name, "")
    kinds = {"": "As the file suggests" + ("" if now else f": {column.kind}")}
    kinds |= {kind: kind for kind in get_args(ColumnKind)}
    following(second.selectbox, f"kind-{upload.key}-{name}", now, change_kind, kinds)(
        "Read as",
        kinds,
        help="Choose category for codes such as 1, 2 and 3 that have no order. "
        "Text is not used to predict.",
    )
    with third:
        unit_choice(opened, name, "Unit")
    _value_options(upload, column)
    if remarks(column):
        st.caption(in_markdown(remarks(column)))


def _value_options(upload: Upload, column: Column) -> None:
    counts = column.counts
    values = [column.texts[k] for k in np.argsort(-counts, kind="stable")[:_MOST_VALUES].tolist()]
    form = st.form(f"meaning-{upload.key}-{column.name}", clear_on_submit=True, border=False)
    first, second, third = form.columns(3, vertical_alignment="bottom")
    value_key, meaning_key = (f"{field}-{upload.key}-{column.name}" for field in ("value", "means"))
    first.selectbox(
        "A value in it",
        values,
        None,
        key=value_key,
        placeholder="Choose or type one",
        accept_new_options=True,
    )
    second.selectbox(
        "Means",
        values,
        None,
        key=meaning_key,
        placeholder="Not known",
        accept_new_options=True,
        help="Choose another value, or type any, such as 0 for “anuric”. Empty is “not known”.",
    )

    def apply() -> None:
        value, meaning = st.session_state[value_key], st.session_state[meaning_key]
        if value in (None, meaning):
            return
        if meaning is None:
            answer(upload, [{"missing": {column.name: [value]}}])
        else:
            answer(upload, [{"same": {column.name: {value: meaning}}}])

    third.form_submit_button("Read it that way", on_click=apply)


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
    unit = stored_choice(
        label,
        known,
        now,
        f"unit-{opened.upload.key}-{name}",
        placeholder="Choose or type a unit",
        accept_new_options=True,
        help="No value is converted. With “none”, the clinical dictionary leaves the column alone.",
    )
    if unit != now:
        change = opened.take_back if unit is None else opened.answer
        change({"units": {name: unit}})
