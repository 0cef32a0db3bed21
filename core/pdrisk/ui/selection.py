"""Which cohort, run and patient this tab is looking at.

A tab keeps its own choice, so that another tab never changes it. The last choice is also on disk,
which is where a reloaded page finds it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from pdrisk.api.stored import Selection, keep_selection, last_selection
from pdrisk.record.clock import Clock, Horizon
from pdrisk.support.time_units import length_of_time
from pdrisk.ui.clicks import following

_IDENTIFIER = "open-identifier"  # never on disk, where it would outlive its cohort


def selection() -> Selection:
    if "selection" not in st.session_state:
        st.session_state.selection = last_selection()
    return st.session_state.selection


def select(**changes: Any) -> None:
    before = selection()
    if changes.get("run", before.run) != before.run:
        changes = {"position": None, "model": ""} | changes
    if "position" in changes:
        changes = {"as_then": False} | changes
        st.session_state.pop(_IDENTIFIER, None)
    after = st.session_state.selection = before.but(**changes)
    if after != before:
        keep_selection(after)


def select_patient(who: int | str, as_then: bool = False) -> None:
    """A row of the run's cohort, or the identifier of a current patient, who may have joined since."""
    select(position=None if isinstance(who, str) else int(who), as_then=as_then)
    if isinstance(who, str):
        st.session_state[_IDENTIFIER] = who


def selected_patient() -> int | str | None:
    return st.session_state.get(_IDENTIFIER, selection().position)


def selector(field: str, label: str, names: Mapping[str, str], now: str, **options: Any) -> None:
    """A select box that shows and changes one field of the selection."""
    key = f"{field}_selector"
    box = following(st.selectbox, key, now, lambda chosen: select(**{field: chosen}), names)
    box(label, names, **options)


def horizon_selector(horizons: Sequence[Horizon], clock: Clock) -> int:
    """In the sidebar, if there are several. One choice holds on every screen."""
    names = [length_of_time(one.length, clock.unit) for one in horizons]
    place = names.index(selection().within) if selection().within in names else 0
    if len(horizons) > 1:
        in_order = sorted(names, key=lambda name: horizons[names.index(name)].length)
        box = following(
            st.sidebar.selectbox, "horizon_selector", names[place], lambda name: select(within=name)
        )
        box("Risk within", in_order, help="Every figure, threshold and explanation follows it.")
    return place
