"""The questions that turn a file into a cohort. Each answer is proposed from the file."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import streamlit as st

from pdrisk import api
from pdrisk.api.stored import Upload
from pdrisk.cohort.eligibility import COMPARISONS
from pdrisk.errors import InputError
from pdrisk.findings import Answers
from pdrisk.intake.checks.unnamed_follow_up import unit_named
from pdrisk.intake.join import join
from pdrisk.intake.outcome import MOST_STATUSES
from pdrisk.intake.propose import (
    propose_roles,
    proposed_horizons,
    proposed_meanings,
    proposed_rules,
)
from pdrisk.intake.roles import with_roles
from pdrisk.intake.rules import birth_column
from pdrisk.intake.timing import export_date
from pdrisk.record.outcomes import find_level, has_no_end
from pdrisk.record.spec import ENDINGS, CohortSpec, FileSpec
from pdrisk.support.phrases import shortened
from pdrisk.support.plain_text import in_label, in_markdown
from pdrisk.support.time_units import day_number
from pdrisk.tables.lookup import levels_of
from pdrisk.tables.table import Column, Table
from pdrisk.ui.caches import once
from pdrisk.ui.cohort.open_cohort import OpenCohort
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.widgets import card
from pdrisk.wording.risks import span_text

_MEANINGS = {
    "event": "Event",
    "competing": "Competing",
    "censored": "Censored",
    "still_on": "Still on",
}
AT_START, LANDMARK, REPEATEDLY, AT_ROWS = (
    "At the start",
    "At a landmark",
    "Again and again",
    "At each episode",
)
_SPANS = ("1m", "3m", "6m", "1y", "2y", "3y", "5y", "10y")
_USUAL_STEP = "3m"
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
)


@dataclass(frozen=True)
class _Form:
    upload: Upload
    tables: dict[str, Table]  # the patients' under an empty name
    start: Answers  # as confirmed before, or else as proposed
    key: str

    @property
    def columns(self) -> dict[str, Column]:
        return {
            name: column
            for table in reversed(self.tables.values())
            for name, column in table.columns.items()
        }

    def lasting(self, name: str, start: Any) -> dict[str, Any]:
        """A widget's arguments, so that it starts from there and outlasts a look at another screen."""
        st.session_state.setdefault(f"{name}-{self.key}", start)
        return {"key": f"{name}-{self.key}", "persist_state": "session"}

    def choice(self, label: str, options: Sequence[str], start: str | None, **more: Any) -> Any:
        """It can be cleared."""
        more.setdefault("placeholder", "None")
        return st.selectbox(
            label,
            options,
            None,
            **self.lasting(f"{label}-{start}", start if start in options else None),
            **more,
        )


@st.fragment
def conversation(upload: Upload, tables: dict[str, Table], opened: OpenCohort | None) -> None:
    stored = upload.spec()
    start = once(("proposal", upload.digest, stored), lambda: _proposed(stored, tables))
    if opened:
        start = start | {
            role: getattr(opened.cohort.spec, role) for role in (*ENDINGS, "centre", "time")
        }
    # An answer that was given elsewhere starts the fields afresh.
    given = stored.reading.sheet, list(tables), [start.get(role) for role in _ASKED]
    form = _Form(upload, tables, start, f"{upload.digest}-{zlib.crc32(repr(given).encode())}")
    top = st.container(horizontal=True, vertical_alignment="center")
    left, right = st.columns([7, 5])
    right = right.container(key="side-questions")
    with right:
        _which_tables(form, stored)
    with left:
        answers = _what_and_by_when(form, stored)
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


def _proposed(stored: FileSpec, tables: dict[str, Table]) -> Answers:
    patients, dated = tables[""], [name for name in tables if name]
    proposal, episodes = propose_roles(patients), stored.episodes
    if dated and (episodes or not (proposal.outcome and proposal.time and proposal.follow_up)):
        episodes = episodes or dated[0]
        proposal = propose_roles(patients, tables[episodes])
    start = dict(proposal) | {"episodes": episodes}
    if isinstance(stored, CohortSpec):
        # A table that was added since needs these two.
        needed = {
            role: start[role] for role in ("patient", "time") if dated and not getattr(stored, role)
        }
        return start | dict(stored) | needed | ({"episodes": episodes} if "time" in needed else {})
    return start | {
        "every": _USUAL_STEP if dated and not episodes else None,
        "only": [] if episodes else proposed_rules(patients, proposal.time),
    }


def _which_tables(form: _Form, stored: FileSpec) -> None:
    """These two decide what the other fields offer, so they are stored at once."""
    export = api.stored_export(form.upload)
    if len(export.sheets) < 2:
        return
    with card("Which sheets hold what?"):
        first, second = st.columns([2, 3])
        now = export.patient_reading(stored).sheet
        with first:
            sheet = form.choice(
                "The patients", export.sheets, now, placeholder="As the file suggests"
            )
        others = [name for name in export.sheets if name != sheet]
        before = [name for name in form.tables if name in others]
        dated = second.multiselect(
            "Results and episodes",
            others,
            placeholder="None",
            **form.lasting(f"dated-{sheet}", before),
        )
    if (sheet, dated) != (now, before):
        api.choose_sheets(form.upload, sheet, dated)
        st.rerun()


def _what_and_by_when(form: _Form, stored: FileSpec) -> Answers:
    start, columns = form.start, form.columns
    clocks = [name for name, column in columns.items() if column.kind in ("number", "date")]
    with card("What do you want to predict, and by when?"):
        outcome = form.choice(
            "Outcome",
            list(dict.fromkeys([*start["outcomes"], *columns])),
            start["outcome"],
            placeholder="Choose",
            help="The column that says what happened to each patient.",
        )
        values, (first, second) = st.container(gap="xxsmall", key="outcome-values"), st.columns(2)
        with first:
            time = form.choice(
                "Start",
                clocks,
                start["time"],
                help="The date or day of each row, such as the start of PD or an episode.",
            )
        with second:
            end = form.choice(
                "End of follow-up",
                clocks,
                start["follow_up"],
                help="On the same clock as the start. Without a start, how long follow-up "
                "lasted. Clear it to predict the event whenever it came.",
            )
        answers = {"outcome": outcome, "time": time, "follow_up": end}
        if outcome is not None:
            with values:
                answers |= _sorted(
                    form,
                    columns[outcome],
                    columns.get(end),
                    isinstance(stored, CohortSpec) and outcome == stored.outcome,
                )
        return answers | (_by_when(form, stored, answers) if end else {"followed_until": None})


def _sorted(form: _Form, column: Column, end: Column | None, confirmed: bool) -> Answers:
    """What each value of the outcome means. One that is new to a stored cohort starts with nothing."""
    codes, levels = levels_of(column)
    if not 0 < len(levels) <= MOST_STATUSES:  # the core refuses it, with its reason
        return {}
    stored = {meaning: form.start.get(meaning, ()) if confirmed else () for meaning in ENDINGS}
    settled = bool(end and (stored["censored"] or stored["still_on"]))
    start = stored if settled else proposed_meanings(column, end, stored if confirmed else None)
    options = _MEANINGS if end else {"event": "Event", "censored": "No event"}
    # Those that this file lacks stay, for the next one may have them.
    chosen = {
        meaning: [value for value in values if settled and find_level(levels, value) < 0]
        for meaning, values in stored.items()
    }
    for level, rows in zip(levels, np.bincount(codes + 1)[1:].tolist(), strict=True):
        before = next((one for one in options if find_level(tuple(start[one]), level) >= 0), None)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(f"{in_markdown(shortened(level, 32))} :gray[({rows:,})]", width="stretch")
            meaning = st.segmented_control(
                in_label(level),
                list(options),
                required=True,
                label_visibility="collapsed",
                wrap=False,
                format_func=options.__getitem__,
                **form.lasting(
                    f"value-{column.name}-{level}-{bool(end)}",
                    before if end else before or "censored",
                ),
            )
        if meaning:
            chosen[meaning].append(level)
    if end:
        st.caption(
            "A competing event, such as a transplant, rules the event out. Censored patients have "
            "left, as by moving away, and could still have had it."
        )
    elif len(levels) > 2:
        st.caption("With no event chosen, each value is predicted as a class of its own.")
    return chosen if end else {"event": chosen["event"]}


def _by_when(form: _Form, stored: FileSpec, answers: Answers) -> Answers:
    columns, (first, second) = form.columns, st.columns([3, 2])
    start, end = columns.get(answers["time"]), columns[answers["follow_up"]]
    unit, until = "days" if end.kind == "date" else stored.time_unit or unit_named(end), None
    dated = start is not None and start.kind == end.kind == "date"
    if dated and (stored.followed_until or has_no_end(end).mean() > 0.02):
        likely = stored.followed_until or once(
            ("export date", form.key, answers["time"], end.name),
            lambda: _export_date(form, stored, answers),
        )
        until = second.date_input(
            "Date of the export",
            min_value=date(1970, 1, 1),
            format="YYYY-MM-DD",
            help="Patients with a blank end were followed until then.",
            **form.lasting("until", likely),
        )
    duration = (
        end.values if until is None else np.where(has_no_end(end), day_number(until), end.values)
    )
    if start is not None and start.kind == end.kind:
        duration = duration - (
            start.values if len(start.codes) == len(end.codes) else np.nanmedian(start.values)
        )
    given = form.start.get("horizon") if end.name == form.start["follow_up"] else None
    spans = [
        one if isinstance(one, str) else f"{one:g}"
        for one in given or proposed_horizons(duration, unit)
    ]
    horizon = first.multiselect(
        "Risk within",
        list(dict.fromkeys([*spans, *(_SPANS if unit else ())])),
        format_func=lambda span: _span_or_typed(span, unit),
        accept_new_options=True,
        placeholder="Choose, or type such as 18m",
        help="The first is the main one. You can type any, such as 90d, 18m or 4y.",
        **form.lasting(f"horizon-{end.name}", spans),
    )
    return {"horizon": horizon, "followed_until": until}


def _span_or_typed(span: str, unit: str) -> str:
    try:
        return span_text(span, unit)
    except InputError:  # it is refused on Confirm
        return span


def _export_date(form: _Form, stored: FileSpec, answers: Answers) -> date | None:
    with suppress(InputError):
        roles = {
            "outcome": answers["outcome"] or "",
            "time": answers["time"],
            "follow_up": answers["follow_up"],
        }
        spec = CohortSpec(
            **dict(stored)
            | roles
            | {"patient": form.start["patient"], "episodes": form.start["episodes"]}
        )
        return export_date(join(api.stored_export(form.upload), spec))
    return None


def _when(form: _Form, answers: Answers) -> Answers:
    start, dated = form.start, [name for name in form.tables if name]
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


def _span(form: _Form, role: str, words: str) -> str:
    given = form.start.get(role) or _USUAL_STEP
    given = given if isinstance(given, str) else f"{given:g}"
    options = list(dict.fromkeys([*_SPANS[:4], given]))
    return st.selectbox(
        role.capitalize(),
        options,
        format_func=lambda span: words.format(_span_or_typed(span, "")),
        accept_new_options=True,
        label_visibility="collapsed",
        **form.lasting(role, given),
    )


def _who(form: _Form, answers: Answers) -> Answers:
    field, columns = form.lasting("only", list(form.start.get("only", ()))), form.tables[""].columns
    names = [name for name in columns if name not in (answers["outcome"], answers["follow_up"])]
    with card("Who is eligible?"):
        rules = st.multiselect(
            "Rules",
            st.session_state[field["key"]],
            accept_new_options=True,
            placeholder="Everyone",
            label_visibility="collapsed",
            **field,
        )
        with st.popover(
            "Add a rule",
            type="tertiary",
            icon=":material/add:",
            key=f"rule-{form.key}-{len(rules)}",
        ):
            name = st.selectbox(
                "Column",
                list(dict.fromkeys([*["Age"] * bool(birth_column(form.tables[""])), *names])),
                width=360,
            )
            column = columns.get(name)
            levels = levels_of(column)[1] if column and column.kind in ("category", "text") else ()
            sign = st.segmented_control(
                "Comparison",
                ["=", "!="] if levels else list(COMPARISONS),
                default="=" if levels else ">=",
                required=True,
                format_func=in_markdown,
            )
            value = (
                st.selectbox("Value", levels[:300], accept_new_options=True)
                if levels
                else st.text_input(
                    "Value",
                    key="rule-value",
                    placeholder="2020-01-31" if column and column.kind == "date" else "A number",
                )
            )

            def add() -> None:
                typed = st.session_state.get("rule-value", value) if not levels else value
                if typed:
                    st.session_state[field["key"]] = [*rules, f"{name} {sign} {typed}"]

            st.button("Add", type="primary", on_click=add)
    return {"only": rules}


def _other_columns(form: _Form) -> Answers:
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
    scores = third.multiselect(
        "Existing scores",
        numbers,
        placeholder="None",
        help="Each is judged beside the model, and is no predictor.",
        **form.lasting(
            "comparator", [name for name in form.start.get("comparator", ()) if name in numbers]
        ),
    )
    people = fourth.multiselect(
        "Columns that name staff",
        list(columns),
        placeholder="As the file suggests",
        help="They are no predictors, and the names reach nothing that is shared.",
        **form.lasting(
            "people", [name for name in form.start.get("people", ()) if name in columns]
        ),
    )
    return {"patient": patient, "centre": centre, "comparator": scores, "people": people}


def _confirm(form: _Form, stored: FileSpec, answers: Answers) -> None:
    if answers["outcome"] is None:
        raise InputError("Choose the outcome: the column that says what happened to each patient.")
    if answers["follow_up"] and answers.get("event") == []:
        raise InputError(
            f"Choose the event: the values of {answers['outcome']!r} whose risk you want."
        )
    with st.spinner("Checking the cohort…"):
        api.save_spec(form.upload, with_roles(stored, answers, form.columns))
    # Part of the section selector's key, which so goes back to the checks.
    st.session_state.confirmations = st.session_state.get("confirmations", 0) + 1
    st.rerun()
