"""Whether Train shows the form or the selected run, and the ways to the latter."""

from contextlib import suppress
from string import Template
from typing import NoReturn
from urllib.parse import quote

import streamlit as st

from pdrisk.api.runs import JobFolder, RunEntry
from pdrisk.errors import InputError
from pdrisk.storage.cohort_file import fingerprint
from pdrisk.ui.clicks import following
from pdrisk.ui.cohorts import assembled, selected_upload
from pdrisk.ui.navigation import go_to
from pdrisk.ui.selection import select

NEW, SELECTED = "New run", "This run"
_ICONS = {NEW: ":material/add:", SELECTED: ":material/show_chart:"}
# The button that started the run is gone, and with it the keyboard's place on the page.
_FOCUS = Template("""<script data-run="$run">{
  const focus = () => {
    const chosen = document.querySelector(".st-key-$key [aria-checked=true]");
    chosen?.focus();
    if (chosen === document.activeElement) changes.disconnect();
  };
  const changes = new MutationObserver(focus);
  changes.observe(document.body, {childList: true, subtree: true, attributes: true});
  focus();
}</script>""")


def watch(folder: JobFolder) -> NoReturn:
    select(run=folder.name)
    st.session_state.asked_to_watch = True
    go_to("Train")


def chosen_section(entry: RunEntry) -> str:
    """The run, unless the user had left it for the form or has since turned to another cohort."""
    state, name = st.session_state, entry.folder.name
    run, section = state.get("train_section_left", (None, SELECTED))
    if is_asked := state.pop("asked_to_watch", False):
        section = SELECTED
    elif state.get("screen_before") != "Train":
        state.pop("train_focus", None)
        section = NEW if (run, section) == (name, NEW) or _has_moved_on(entry) else SELECTED
    elif run != name:
        section = SELECTED
    state.train_section_left = name, section
    control = following(
        st.segmented_control,
        "train_section",
        section,
        lambda one: state.update(train_section_left=(name, one)),
    )
    if is_asked:
        state.train_focus = _FOCUS.substitute(run=quote(name), key=control.keywords["key"])
    control(
        "Section",
        (NEW, SELECTED),
        format_func=lambda section: f"{_ICONS[section]} {section}",
        required=True,
        label_visibility="collapsed",
    )
    if "train_focus" in state:  # a busy browser skips a drawing, and runs the same script only once
        st.html(state.train_focus, unsafe_allow_javascript=True)
    return str(section)


def _has_moved_on(entry: RunEntry) -> bool:
    """Whether the selected cohort is another than that of a run which has ended."""
    upload = selected_upload()
    if upload is None or entry.under_way:
        return False
    with suppress(InputError):
        if entry.job is not None:
            return fingerprint(assembled(upload)[0]) != entry.job.fingerprint
    return True
