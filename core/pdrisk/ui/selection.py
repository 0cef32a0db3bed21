"""Which cohort, run and patient this tab is looking at.

A tab keeps its own choice, so that another tab never changes it. The last choice is also on disk,
which is where a reloaded page finds it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import streamlit as st

from pdrisk.errors import InputError
from pdrisk.record.clock import Clock, Horizon
from pdrisk.storage.workspace import Workspace
from pdrisk.support.files import make_folder, write_whole
from pdrisk.support.frozen import Frozen
from pdrisk.support.time_units import length_of_time

_FILE = "selection.json"


class Selection(Frozen):
    upload: str = ""  # a stored cohort's key
    run: str = ""  # a run's folder name
    comparison: str = ""
    model: str = ""  # an imported model's key; empty for the run's own
    horizon: int = 0  # its place among the run's or the model's own
    position: int | None = None  # the patient's row in that run's cohort
    tour: str = ""  # the run that the tour is about, for as long as it lasts
    tour_step: int = 0  # the one last shown, counted from 1


def selection() -> Selection:
    if "selection" not in st.session_state:
        st.session_state.selection = Selection()
        with suppress(InputError):
            st.session_state.selection = Selection.from_file(Workspace.default().root / _FILE)
    return st.session_state.selection


def select(**changes: Any) -> None:
    before = selection()
    if changes.get("run", before.run) != before.run:
        changes = {"position": None, "model": "", "horizon": 0} | changes
    after = st.session_state.selection = before.but(**changes)
    if after != before:
        with suppress(InputError):  # on a read-only disk, the choice lasts until a reload
            write_whole(make_folder(Workspace.default().root) / _FILE, after.model_dump_json())


def selector(field: str, label: str, names: Mapping[str, str], now: str, **options: Any) -> None:
    """A select box that shows and changes one field of the selection."""
    key = f"{field}_selector"
    st.session_state[key] = now
    st.selectbox(
        label,
        names,
        format_func=names.__getitem__,
        key=key,
        on_change=lambda: select(**{field: st.session_state[key]}),
        **options,
    )


def horizon_selector(horizons: Sequence[Horizon], clock: Clock) -> int:
    """In the sidebar, if there are several. One choice holds on every screen."""
    place = selection().horizon if selection().horizon < len(horizons) else 0
    if len(horizons) > 1:
        names = {
            str(k): length_of_time(one.length, clock.unit)
            for k, one in sorted(enumerate(horizons), key=lambda pair: pair[1].length)
        }
        with st.sidebar:
            about = "Every figure, threshold and explanation follows it."
            selector("horizon", "Risk within", names, str(place), help=about)
    return place
