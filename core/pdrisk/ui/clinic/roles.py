"""Who is on PD? The few answers that a unit's list needs, proposed from its export."""

from collections.abc import Mapping

import streamlit as st

from pdrisk.findings import Answers
from pdrisk.intake.timeline import looks_like_pd
from pdrisk.intake.unit_spec import UNIT_ROLES, proposed_roles
from pdrisk.record.spec import CohortSpec, FileSpec
from pdrisk.support.phrases import counted, joined
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.lookup import column_if_any, find_names, levels_of
from pdrisk.tables.table import Table
from pdrisk.ui.widgets import card, some_of

_LABELS = {
    "patient": "Patient identifier",
    "time": "PD began",
    "follow_up": "PD ended",
    "outcome": "How it ended",
    "death": "Date of death",
}
_IN_A_TIMELINE = {"time": "From", "follow_up": "To", "outcome": "Treatment"}


def roles_card(
    spec: FileSpec, tables: Mapping[str, Table], key: str, actions: Mapping[str, str], about: str
) -> tuple[str, Answers]:
    """Gives the one of `actions` that was pressed, if any, and the roles."""
    proposed, roles = proposed_roles(spec, tables), Answers()
    others = [name for name in tables if name not in ("", spec.timeline)]
    found = [
        f"{counted(len(tables['']), 'row')} of patients",
        *([f"their treatments in {spec.timeline}"] if spec.timeline else []),
        *([f"their {joined(others)}"] if others else []),
    ]
    with (
        card("Who is on PD?", in_markdown(f"It has {'; '.join(found)}. Check these columns.")),
        st.form(f"unit-roles-{key}", border=False),
    ):
        for role, cell in zip(UNIT_ROLES, st.columns(len(UNIT_ROLES)), strict=True):
            in_timeline = bool(spec.timeline) and role in _IN_A_TIMELINE
            columns = tables[spec.timeline or "" if in_timeline else ""].columns
            dated = role in ("time", "follow_up", "death")
            options = [
                name
                for name, one in columns.items()
                if (one.kind == "date") == dated or not one.texts
            ]
            stored = getattr(spec, role) if isinstance(spec, CohortSpec) else None
            start = next(iter(find_names([stored or ""], options).values()), proposed[role])
            field = f"unit-{role}-{key}"
            st.session_state.setdefault(field, start if start in options else None)
            label = _IN_A_TIMELINE[role] if in_timeline else _LABELS[role]
            roles[role] = cell.selectbox(label, options, None, key=field, placeholder="None")
        if treatment := column_if_any(
            tables[spec.timeline or ""], spec.timeline and roles["outcome"]
        ):
            levels = levels_of(treatment)[1]
            likely = [one for one in levels if one in spec.on_pd or looks_like_pd(one)]
            field = f"unit-on-pd-{key}-{treatment.name}"
            roles["on_pd"] = some_of("These treatments are PD", levels, likely, key=field)
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = [
                action
                for place, (action, icon) in enumerate(actions.items())
                if st.form_submit_button(
                    action, type="secondary" if place else "primary", icon=icon
                )
            ]
            st.caption(about)
    return next(iter(pressed), ""), roles
