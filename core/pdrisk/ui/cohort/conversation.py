"""The questions that turn a file into a cohort. Each answer is proposed from the file."""

import zlib

import streamlit as st

from pdrisk import api
from pdrisk.api.stored import Upload
from pdrisk.errors import InputError
from pdrisk.findings import Answers
from pdrisk.intake.propose import (
    USUAL_STEP,
    proposed_answers,
)
from pdrisk.intake.roles import with_roles
from pdrisk.intake.rules import birth_column
from pdrisk.record.spec import ENDINGS, CohortSpec, FileSpec
from pdrisk.tables.table import Column, Table
from pdrisk.ui.caches import once
from pdrisk.ui.cohort.form import SPANS, Form, rules_field, span_or_typed
from pdrisk.ui.cohort.open_cohort import OpenCohort
from pdrisk.ui.cohort.outcome import UNSORTED, what_and_by_when
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.widgets import card, some_of

AT_START, LANDMARK, REPEATEDLY, AT_ROWS = (
    "At the start",
    "At a landmark",
    "Again and again",
    "At each episode",
)
_ASKED = (
    "outcome",
    *ENDINGS,
    "patient",
    "centre",
    "time",
    "follow_up",
    "horizon",
    "followed_until",
    "landmark",
    "every",
    "only",
    "comparator",
    "episodes",
    "on_pd",
    "death",
    "next",
    "where",
)


@st.fragment
def conversation(upload: Upload, tables: dict[str, Table], opened: OpenCohort | None) -> None:
    stored = upload.spec()
    start = once(("proposal", upload.digest, stored), lambda: proposed_answers(stored, tables))
    if opened:
        start = start | {
            role: getattr(opened.cohort.spec, role)
            for role in (*ENDINGS, "centre", "time", "death")
        }
    # An answer that was given elsewhere starts the fields afresh.
    given = stored.reading.sheet, list(tables), [start.get(role) for role in _ASKED]
    key = f"{upload.digest}-{zlib.crc32(repr(given).encode())}"
    form = Form(upload, tables, start, key, stored.timeline or "")
    top = st.container(horizontal=True, vertical_alignment="center")
    left, right = st.columns([7, 5])
    right = right.container(key="side-questions")
    with right:
        _which_tables(form, stored)
    with left:
        answers = what_and_by_when(form, stored)
    with right:
        answers |= _when(form, answers) | _who(form, answers)
    with left, st.expander("Patient, centre, staff and existing scores", type="compact"):
        answers |= _other_columns(form)
    top.markdown(
        "Change any answer, then confirm."
        if isinstance(stored, CohortSpec)
        else "Check what is proposed from the file, then confirm.",
        width="stretch",
    )
    if top.button("Confirm", type="primary", icon=":material/check:"):
        with top, errors_shown():
            _confirm(form, stored, answers)


def _which_tables(form: Form, stored: FileSpec) -> None:
    """These decide what the other fields offer, so they are stored at once."""
    export, now = api.stored_export(form.upload), stored.tables
    if len(export.sheets) < 2 and not now:
        return
    sheet = patients = export.patient_reading(stored).sheet
    with card("Which sheets hold what?" if export.sheets else "Which files hold what?"):
        first, second = st.columns(2)
        if len(export.sheets) > 1:
            with first:
                sheet = form.choice(
                    "The patients", export.sheets, sheet, placeholder="As the file suggests"
                )
        others = [name for name in export.sheets if name != sheet]
        with second if len(export.sheets) > 1 else first:
            timeline = form.choice(
                "A timeline of treatments",
                [*others, *export.files],
                form.timeline or None,
                help="A table with a row for each stretch on CAPD, APD, haemodialysis and so on. "
                "Spells on PD and their endings are worked out from it.",
            )
        others = [name for name in others if name != timeline]
        dated = before = [name for name in now if name in others]
        if others:
            dated = some_of(
                "Results, episodes and conditions",
                others,
                placeholder="None",
                **form.lasting(f"dated-{sheet}-{timeline}", before),
            )
    if (sheet, timeline or "", dated) != (patients, form.timeline, before):
        api.choose_sheets(form.upload, sheet, dated, timeline or "")
        st.rerun()


def _when(form: Form, answers: Answers) -> Answers:
    start, dated = form.start, [name for name in form.tables if name not in ("", form.timeline)]
    options = [AT_START, LANDMARK, REPEATEDLY] if answers["follow_up"] else [AT_START]
    if dated:
        options.append(AT_ROWS)
    if len(options) == 1:
        return {"episodes": None}
    before = (
        AT_ROWS
        if start["episodes"]
        else REPEATEDLY
        if start.get("every")
        else LANDMARK
        if start.get("landmark")
        else AT_START
    )
    with card(
        "When would you predict?",
        help="Each prediction knows that day and earlier only. A landmark is a fixed time after "
        "the start. Predicting again and again suits a clinic list.",
    ):
        first, second = st.columns(2)
        when = first.selectbox(
            "When",
            options,
            label_visibility="collapsed",
            **form.lasting(f"when-{len(options)}", before if before in options else AT_START),
        )
        found: Answers = {"episodes": None}
        with second:
            if when == AT_ROWS:
                found["episodes"] = st.selectbox(
                    "Of which table",
                    dated,
                    label_visibility="collapsed",
                    **form.lasting("episodes", start["episodes"] or dated[-1]),
                )
            elif when == LANDMARK:
                found["landmark"] = _span(form, "landmark", "{} after the start")
            elif when == REPEATEDLY:
                found = found | {
                    "every": _span(form, "every", "Every {}"),
                    "landmark": start.get("landmark") if start.get("every") else None,
                }
    return found | {"table": [name for name in dated if name != found["episodes"]]}


def _span(form: Form, role: str, words: str) -> str:
    given = form.start.get(role) or USUAL_STEP
    given = given if isinstance(given, str) else f"{given:g}"
    options = list(dict.fromkeys([*SPANS[:4], given]))
    return st.selectbox(
        role.capitalize(),
        options,
        format_func=lambda span: words.format(span_or_typed(span, "")),
        accept_new_options=True,
        label_visibility="collapsed",
        **form.lasting(role, given),
    )


def _who(form: Form, answers: Answers) -> Answers:
    patients, later = form.tables[""], (answers["outcome"], answers["follow_up"], answers["death"])
    columns: dict[str, Column | None] = {"Age": None} if birth_column(patients) else {}
    columns |= {name: one for name, one in patients.columns.items() if name not in later}
    with card("Who is eligible?"):
        return {"only": rules_field(form, "only", columns, form.start.get("only", ()), "Everyone")}


def _other_columns(form: Form) -> Answers:
    columns, (first, second), (third, fourth) = form.columns, st.columns(2), st.columns(2)
    with first:
        patient = form.choice(
            "Patient",
            list(columns),
            form.start["patient"],
            help="Its identifier. One patient's rows stay together in every split.",
        )
    with second:
        centre = form.choice(
            "Centre",
            list(columns),
            form.start["centre"],
            help="Lets you test the model on centres that it has never seen.",
        )
    numbers = [name for name, column in columns.items() if column.kind == "number"]
    with third:
        scores = some_of(
            "Existing scores",
            numbers,
            placeholder="None",
            help="Each is judged beside the model, and is no predictor.",
            **form.lasting(
                "comparator", [name for name in form.start.get("comparator", ()) if name in numbers]
            ),
        )
    with fourth:
        people = some_of(
            "Columns that name staff",
            list(columns),
            placeholder="As the file suggests",
            help="They are no predictors, and the names reach nothing that is shared.",
            **form.lasting(
                "people", [name for name in form.start.get("people", ()) if name in columns]
            ),
        )
    return {"patient": patient, "centre": centre, "comparator": scores, "people": people}


def _confirm(form: Form, stored: FileSpec, answers: Answers) -> None:
    if answers["outcome"] is None:
        raise InputError("Choose the outcome: the column that says what happened to each patient.")
    if answers["follow_up"] and answers.get("event") == []:
        raise InputError(
            f"Choose the event: the values of {answers['outcome']!r} whose risk you want."
        )
    if unsorted := answers.get(UNSORTED):
        raise InputError(f"Say what {unsorted[0]!r} means, among the values of the outcome.")
    with st.spinner("Checking the cohort…"):
        api.change_question(form.upload, with_roles(stored, answers, form.columns))
    # Part of the section selector's key, which so goes back to the checks.
    st.session_state.confirmations = st.session_state.get("confirmations", 0) + 1
    st.rerun()
