"""Which columns of another hospital's file play the model's roles."""

import streamlit as st

from pdrisk.cohort.levels import levels_of
from pdrisk.cohort.lookup import find_names
from pdrisk.cohort.reading.read import read_table
from pdrisk.cohort.reading.table import Column
from pdrisk.cohort.schema import Schema
from pdrisk.cohort.spec import CohortSpec
from pdrisk.ui.apply.files import Given

_MOST_LEVELS = 30
_LABELS = {
    "follow_up": "End of follow-up",
    "time": "Time of prediction",
    "patient": "Patient identifier",
    "centre": "Centre",
}


def given_roles(given: Given, schema: Schema) -> CohortSpec:
    """Each starts as the model's own."""
    spec = schema.roles.but(units=given.units, reading=given.reading)
    columns = _columns(given, given.key)
    roles = [role for role in _LABELS if getattr(spec, role) or role in ("patient", "centre")]
    with st.expander("If this file names its outcome or its columns otherwise"):
        spec = _with_outcome(spec, columns, given.name)
        for role, cell in zip(roles, st.columns(len(roles)), strict=True):
            with cell:
                name = _choice(_LABELS[role], list(columns), getattr(spec, role), given.name)
            spec = spec.but(**{role: name})
    if spec.horizon is not None:
        st.caption(
            f"The horizon is {spec.horizon:g} days if this file has dates. Otherwise it is "
            f"{spec.horizon:g} in the unit of its follow-up column."
        )
    return spec


def _with_outcome(spec: CohortSpec, columns: dict[str, tuple[str, ...]], form: str) -> CohortSpec:
    cells = iter(st.columns(2 if spec.horizon is None else 4))
    with next(cells):
        spec = spec.but(outcome=_choice("Outcome", list(columns), spec.outcome, form))
    found = find_names([spec.outcome], columns)
    levels = columns[found[spec.outcome]] if found else ()
    if spec.event is not None:
        with next(cells):
            spec = spec.but(event=_choice("Event", list(levels), spec.event, form))
    if spec.horizon is None:
        return spec
    options = dict.fromkeys([*spec.competing, *levels])
    competing = next(cells).multiselect(
        "Competing events", options, spec.competing, key=f"{form}-competing"
    )
    horizon = next(cells).number_input(
        "Horizon, in this file's unit",
        value=spec.horizon,
        format="%g",
        key=f"{form}-horizon-{spec.horizon}",
        help="The same length of time as the model's. Change it only if this file counts time in "
        "another unit.",
    )
    return spec.but(competing=tuple(competing), horizon=horizon)


def _choice(label: str, options: list[str], trained: str | None, form: str) -> str | None:
    """The model's own word stays on offer, so that an error can name it if the file lacks it."""
    options = list(dict.fromkeys([*filter(None, [trained]), *options]))
    index = None if trained is None else 0
    return st.selectbox(label, options, index, key=f"{form}-{label}-{trained}", placeholder="None")


@st.cache_resource(max_entries=2, show_spinner="Reading the file")
def _columns(_given: Given, key: str) -> dict[str, tuple[str, ...]]:
    """Each column's name, with its values if they are few enough to be an outcome's."""
    tables = [read_table(one, _given.reading) for one in (_given.table, _given.episodes) if one]
    return {name: _levels(column) for table in tables for name, column in table.columns.items()}


def _levels(column: Column) -> tuple[str, ...]:
    return levels_of(column)[1] if len(column.texts) <= _MOST_LEVELS else ()
