"""What should the model predict? The roles of the columns, proposed and confirmed."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import streamlit as st

from pdrisk.cohort.assemble.outcome import MOST_STATUSES
from pdrisk.cohort.assemble.propose import propose_roles, proposed_event
from pdrisk.cohort.assemble.roles import with_roles
from pdrisk.cohort.checks.unnamed_follow_up import unit_named
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.storage.workspace import Upload
from pdrisk.support.phrases import counted
from pdrisk.support.time_units import DAYS_IN, parse_span
from pdrisk.tables.lookup import levels_of, value_key
from pdrisk.tables.table import Column, Table
from pdrisk.ui.caches import once
from pdrisk.ui.cohort.open_cohort import OpenCohort
from pdrisk.ui.cohorts import cohort_of
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.widgets import card

_EACH_A_CLASS = ""  # no level is blank
_OPTIONAL = {
    "patient": ("Patient", "Its identifier. One patient's rows stay together in every split."),
    "centre": ("Centre", "Lets you test the model on centres that it has never seen."),
    "time": ("Time of prediction", "The date or day of each row, such as enrolment or an episode."),
    "follow_up": (
        "Follow-up",
        "When follow-up ended, on the same clock as the time of prediction. "
        "Without such a time, how long it lasted.",
    ),
}

_FIELDS = ("outcome", "event", "horizon", *_OPTIONAL)


@st.fragment
def roles_card(upload: Upload, tables: list[Table], opened: OpenCohort | None) -> None:
    stored = upload.spec()
    proposal = once(("roles", upload.digest, stored.reading), lambda: propose_roles(*tables))
    before = opened.cohort.spec if opened else stored if isinstance(stored, CohortSpec) else None
    start = dict(before or proposal)
    if before and len(tables) > 1:  # episodes that were added since need these two
        start |= {role: getattr(proposal, role) for role in ("patient", "time") if not start[role]}
    columns = {name: column for table in tables for name, column in table.columns.items()}
    # An answer that was given elsewhere starts the fields afresh.
    given = stored.reading.sheet, before and [start[role] for role in _FIELDS]
    key = f"{upload.digest}-{zlib.crc32(repr(given).encode())}"
    hint = "" if before else "Check what is proposed from the file, then confirm."
    with card("What should the model predict?", hint):
        left, right = st.columns(2)
        with left:
            likeliest_first = list(dict.fromkeys([*proposal.outcomes, *columns]))
            about = "The column that says what happened to each patient."
            outcome = _choice("Outcome", likeliest_first, start["outcome"], key, help=about)
        sizes = {} if outcome is None else _level_sizes(columns[outcome])
        if outcome != start["outcome"]:
            start = {role: start[role] for role in _OPTIONAL} | {"horizon": start.get("horizon")}
        in_classes = (
            before is not None
            and outcome == before.outcome
            and before.event is None
            and len(sizes) > 2
        )
        with right:
            likely = start.get("event") or (proposed_event(columns[outcome]) if sizes else None)
            event = _event(sizes, _EACH_A_CLASS if in_classes else likely, key, outcome)
        unfolded = len(tables) > 1 or any(start[role] for role in _OPTIONAL)
        with st.expander("Patient, centre and follow-up (optional)", unfolded, type="compact"):
            roles = _optional_roles(columns, start, key)
            others = [level for level in sizes if level != event]
            roles |= _follow_up(columns, roles, start, others, key, f"{outcome}-{event}")
        if st.button("Confirm", type="primary", icon=":material/check:"):
            with errors_shown():
                spec = with_roles(stored, _roles(outcome, event, sizes, roles), tables)
                with suppress(OpenQuestions):  # they are shown next
                    cohort_of(upload, spec)
                upload.save(spec)
                # Part of the section selector's key, which so goes back to the checks.
                st.session_state.confirmations = st.session_state.get("confirmations", 0) + 1
                st.rerun()


def _choice(label: str, options: Sequence[str], start: str | None, key: str, **more: Any) -> Any:
    """It starts from `start`, and can be cleared."""
    key = f"{label}-{key}"
    if key not in st.session_state or st.session_state[key] not in (None, *options):
        st.session_state[key] = start if start in options else None
    more.setdefault("placeholder", "Choose")
    return st.selectbox(label, options, None, key=key, **more)


def _level_sizes(column: Column) -> dict[str, int]:
    """Empty for a column with too many values, which the core refuses with its reason."""
    codes, levels = levels_of(column)
    sizes = np.bincount(codes[codes >= 0], minlength=len(levels)).tolist()
    return dict(zip(levels, sizes, strict=True)) if len(levels) <= MOST_STATUSES else {}


def _event(sizes: dict[str, int], start: str | None, key: str, outcome: str | None) -> str | None:
    labels = {level: f"{level} ({counted(rows, 'row')})" for level, rows in sizes.items()}
    if len(sizes) > 2:
        labels[_EACH_A_CLASS] = "No single event: predict each value as a class"
    return _choice(
        "Event",
        list(labels),
        start,
        f"{key}-{outcome}",
        format_func=labels.__getitem__,
        placeholder="Choose the value that means it happened",
        disabled=len(sizes) < 2,
        help="The value whose risk the model gives, against all the others.",
    )


def _optional_roles(columns: dict[str, Column], start: dict[str, Any], key: str) -> dict[str, Any]:
    roles = {}
    for place, (role, (label, about)) in zip(st.columns(4), _OPTIONAL.items(), strict=True):
        with place:
            roles[role] = _choice(
                label, list(columns), start[role], key, help=about, placeholder="None"
            )
    return roles


def _follow_up(
    columns: dict[str, Column],
    roles: dict[str, Any],
    start: dict[str, Any],
    others: list[str],
    key: str,
    event_key: str,
) -> dict[str, Any]:
    if roles["follow_up"] is None:
        return {}
    end, (first, second, right) = columns[roles["follow_up"]], st.columns([1, 1, 2])
    own = "days" if end.kind == "date" else start.get("time_unit") or unit_named(end)
    length, unit = parse_span(start["horizon"]) if start.get("horizon") else (None, "")
    length = first.number_input(
        "Horizon",
        min_value=0.0,
        value=length and float(length),
        step=1.0,
        format="%g",
        key=f"horizon-{key}",
        placeholder="By when?",
        help="The model predicts the event within this time.",
    )
    units = [*DAYS_IN] if own else ["", *DAYS_IN]
    unit = second.selectbox(
        "Unit of the horizon",
        units,
        units.index(unit or own),
        lambda name: name or "as the column",
        key=f"horizon-unit-{key}-{own}",
    )
    horizon = f"{length:g}{unit[0]}" if length and unit != own else length or None
    named = {value_key(value) for value in start.get("competing", ())}
    competing = right.multiselect(
        "Competing events",
        others,
        [level for level in others if value_key(level) in named],
        key=f"competing-{key}-{event_key}",
        placeholder="None",
        help="Values that rule the event out, such as death or a transplant. "
        "Any other value means that the patient was still free of the event when last seen.",
    )
    st.caption(
        "Shorter follow-up is allowed for. To predict the event whenever it came, clear the follow-up."
    )
    return {"horizon": horizon, "competing": competing}


def _roles(
    outcome: str | None, event: str | None, sizes: dict[str, int], roles: dict[str, Any]
) -> dict[str, Any]:
    if outcome is None:
        raise InputError("Choose the outcome: the column that says what happened to each patient.")
    if event is None and len(sizes) > 1:
        raise InputError(f"Choose the event: the value of {outcome!r} whose risk you want.")
    if event == _EACH_A_CLASS and roles["follow_up"]:
        raise InputError("Follow-up needs a single event. Choose one, or clear the follow-up.")
    return {"outcome": outcome, "event": event or None, **roles}
