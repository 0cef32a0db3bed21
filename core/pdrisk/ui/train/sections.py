"""Whether Train shows the form or the selected run, and the ways to the latter."""

from contextlib import suppress
from typing import NoReturn

import streamlit as st

from pdrisk.api.runs import JobFolder, RunEntry
from pdrisk.errors import InputError
from pdrisk.storage.cohort_file import fingerprint
from pdrisk.ui.cohorts import assembled, selected_upload
from pdrisk.ui.navigation import go_to
from pdrisk.ui.selection import select

NEW, SELECTED = "New run", "This run"
_ICONS = {NEW: ":material/add:", SELECTED: ":material/show_chart:"}


def watch(folder: JobFolder) -> NoReturn:
    select(run=folder.name)
    st.session_state.asked_to_watch = True
    go_to("Train")


def chosen_section(entry: RunEntry) -> str:
    """The run, unless the user had left it for the form or has since turned to another cohort."""
    state = st.session_state
    arriving = "train_section" not in state  # a widget's state ends with its page
    run, section = state.get("train_section_left", (None, SELECTED))
    if state.pop("asked_to_watch", False):
        state.train_section = SELECTED
    elif arriving:
        was_on_form = (run, section) == (entry.folder.name, NEW)
        state.train_section = NEW if was_on_form or _has_moved_on(entry) else SELECTED
    elif run != entry.folder.name:
        state.train_section = SELECTED
    state.train_section_left = entry.folder.name, state.train_section
    st.segmented_control(
        "Section",
        (NEW, SELECTED),
        format_func=lambda section: f"{_ICONS[section]} {section}",
        key="train_section",
        required=True,
        label_visibility="collapsed",
    )
    return state.train_section


def _has_moved_on(entry: RunEntry) -> bool:
    """Whether the selected cohort is another than that of a run which has ended."""
    upload = selected_upload()
    if upload is None or entry.under_way:
        return False
    with suppress(InputError):
        if entry.job is not None:
            return fingerprint(assembled(upload)[0]) != entry.job.fingerprint
    return True
