"""A form of variables in their own units, for a what-if or for a patient who is typed in."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from pdrisk.cohort.patients import Variable, latest_result_of
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.explain.case import Case, changeable
from pdrisk.intake.typed import Typed, as_typed, read_typed
from pdrisk.record.clock import Schedule
from pdrisk.support.plain_text import in_label
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.evaluation import explained_sample
from pdrisk.ui.messages import show_refusal, warn_quietly
from pdrisk.ui.widgets import card, lasting, some_of

_MISSING = -1
_USUAL_WIDTH = 22  # letters


def changed_by_form(case: Case, first: Sequence[int], key: str, across: int) -> Case | None:
    """The case with whatever the user has changed; None while a value is refused."""
    schema = case.model.schema
    grid = st.container()
    places, changes, refused = [*first, *_others(schema, first, key)], {}, False
    for number, place in enumerate(places):
        if number % across == 0:
            widths = [_width(schema.variables[one]) for one in places[number : number + across]]
            widths += [_USUAL_WIDTH] * (across - len(widths))
            cells = grid.columns(widths, vertical_alignment="bottom")
        try:
            with cells[number % across]:
                typed = _field(schema, place, case.values[place], key)
        except InputError as error:
            refused = True
            show_refusal(error)
            continue
        if typed is not None:
            changes[place] = typed.value
            warn_quietly(typed.note)
    return None if refused else case.changed(changes)


def _width(variable: Variable) -> int:
    """More for a category with long names, such as organisms."""
    return min(max([_USUAL_WIDTH, *map(len, variable.levels)]), 2 * _USUAL_WIDTH)


def _others(schema: Schema, first: Sequence[int], form: str) -> list[int]:
    if not (rest := [place for place in changeable(schema) if place not in first]):
        return []
    return lasting(some_of)(
        "Other variables",
        rest,
        format_func=lambda place: schema.variables[place].title,
        key=f"{form}-others",
        placeholder="Add any other variable",
        label_visibility="collapsed",
    )


def _field(schema: Schema, place: int, value: float, form: str) -> Typed | None:
    """None until the user changes it, so that an untouched value is never rounded."""
    # A field starts afresh when what it stands for moves, or its old text would count as typed.
    variable, key = schema.variables[place], f"{form}-{place}-{value}"
    label = in_label(variable.title)
    if variable.kind == "category":
        options = [*range(len(variable.levels)), _MISSING]
        before = _MISSING if np.isnan(value) else int(value)
        names = [*variable.levels, "Missing"]
        level = lasting(st.selectbox)(
            label, options, options.index(before), names.__getitem__, key=key
        )
        return None if level == before else Typed(np.nan if level == _MISSING else level)
    shown = as_typed(variable, value)
    blank = "Missing" if latest_result_of(variable, schema.variables) is None else "As the latest"
    text = lasting(st.text_input)(label, shown, key=key, placeholder=blank, autocomplete="off")
    return None if text == shown else _read(schema, form, place, text)


@st.cache_data(max_entries=2000, show_spinner=False)
def _read(_schema: Schema, form: str, place: int, text: str) -> Typed:
    return read_typed(_schema, place, text)


ALL_AT_ONCE = 24  # variables; of more, the form starts with the most important
MOST_IMPORTANT = 16


def typed_patient(chosen: ChosenModel) -> Case | None:
    """None until there is something to score."""
    schema, run = chosen.model.schema, chosen.run
    places = changeable(schema)
    first, advice = places, "Leave blank what is not known."
    if len(places) > ALL_AT_ONCE and run:
        ranked = explained_sample(run, chosen.decision_rule.event).reasons.leading().tolist()
        first = [place for place in ranked if place in set(places)][:MOST_IMPORTANT]
        advice += f" These are the {len(first)} most important of {len(places):,} variables."
    if schema.schedule is Schedule.ROWS:
        advice += f" This is taken as a first {schema.row_name}: score a longer history on Apply."
    with card("What are the patient's values?", f"{advice} Nothing typed here is stored."):
        key = f"new-{chosen.key[0].name}-{times_cleared('new')}"
        case = changed_by_form(Case.blank(chosen.model), first, key, across=4)
        if case is not None and np.isnan(case.values[places]).all():
            st.caption("The risk appears below once there is a value.")
            return None
        clear_button("Clear for the next patient", "new")
    return case


def times_cleared(form: str) -> int:
    """Part of the keys of a form's fields, which so start afresh."""
    return st.session_state.get(f"cleared-{form}", 0)


def clear_button(label: str, form: str) -> None:
    def clear() -> None:
        st.session_state[f"cleared-{form}"] = times_cleared(form) + 1

    st.button(label, on_click=clear, type="tertiary", icon=":material/undo:")
