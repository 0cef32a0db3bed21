"""A form of variables in their own units: a few at first, and any other on request."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from pdrisk.cohort.schema import Schema
from pdrisk.cohort.variable import Variable
from pdrisk.errors import InputError
from pdrisk.explain.case import Case, changeable
from pdrisk.explain.typed import Typed, as_typed, read_typed
from pdrisk.plain_text import in_markdown
from pdrisk.ui.messages import show_refusal, warn_quietly

_MISSING = -1
_USUAL_WIDTH = 22  # letters


def changed_by_form(case: Case, first: Sequence[int], key: str, across: int) -> Case | None:
    """The case with whatever the user has changed; None while a value is refused."""
    schema = case.model.cohort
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
            if typed.note:
                warn_quietly(typed.note)
    return None if refused else case.changed(changes)


def _width(variable: Variable) -> int:
    """More for a category with long names, such as organisms."""
    return min(max([_USUAL_WIDTH, *map(len, variable.levels)]), 2 * _USUAL_WIDTH)


def _others(schema: Schema, first: Sequence[int], form: str) -> list[int]:
    if not (rest := [place for place in changeable(schema.variables) if place not in first]):
        return []
    return st.multiselect(
        "Other variables",
        rest,
        format_func=lambda place: schema.variables[place].title,
        key=f"{form}-others",
        placeholder="Add any other variable",
        label_visibility="collapsed",
    )


def _field(schema: Schema, place: int, value: float, form: str) -> Typed | None:
    """None until the user changes it, so that an untouched value is never rounded."""
    variable, key = schema.variables[place], f"{form}-{place}"
    label = in_markdown(variable.title)
    if variable.kind == "category":
        options = [*range(len(variable.levels)), _MISSING]
        before = _MISSING if np.isnan(value) else int(value)
        names = [*variable.levels, "Missing"]
        level = st.selectbox(label, options, options.index(before), names.__getitem__, key=key)
        return None if level == before else Typed(np.nan if level == _MISSING else level)
    shown = as_typed(variable, value)
    text = st.text_input(label, shown, key=key, placeholder="Missing", autocomplete="off")
    return None if text == shown else _read(schema, form, place, text)


@st.cache_data(max_entries=2000, show_spinner=False)
def _read(_schema: Schema, form: str, place: int, text: str) -> Typed:
    return read_typed(_schema, place, text)
