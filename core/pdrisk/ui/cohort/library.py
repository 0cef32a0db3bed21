"""Adding a cohort, choosing among the stored ones, and deleting one."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import partial

import streamlit as st

from pdrisk.errors import InputError
from pdrisk.storage.workspace import Upload
from pdrisk.support.locations import ASSETS
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.source import Source
from pdrisk.ui.cohorts import sources_of
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.navigation import link
from pdrisk.ui.runs import forget
from pdrisk.ui.selection import select, selector
from pdrisk.ui.widgets import card, download


def first_upload() -> None:
    with card(
        "Upload your patients",
        "Your export as it is, Excel or CSV: a row for each patient or visit, a column for each "
        "variable, and one that says what happened. The file stays on this computer.",
    ):
        _cohort_uploader()
    link("Home", "No file at hand? Try a demo cohort")


def toolbar(upload: Upload) -> None:
    labels = _labels(Upload.stored())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        selector("upload", "Cohort", labels, upload.key, label_visibility="collapsed")
        # A new key closes the panel once its file is stored.
        uploads = st.session_state.get("uploads", 0)
        with st.popover("Upload another", icon=":material/upload:", key=f"another-{uploads}"):
            _cohort_uploader()
        with st.popover("Add episodes", icon=":material/timeline:", key=f"episodes-{uploads}"):
            _uploader("Episode table", partial(_keep_with_episodes, upload))
            st.caption("A row for each episode or visit, with the patient's identifier and a date.")
        if st.button("Delete", icon=":material/delete:"):
            _confirm_deletion(upload, labels[upload.key])


def _cohort_uploader() -> None:
    _uploader("Cohort file", Upload.keep)
    st.caption("If the episodes are in a second file, upload the patients first, then add it.")
    download("Download a template", (ASSETS / "template.csv").read_bytes, "template.csv")


def _uploader(label: str, keep: Callable[[Source], Upload]) -> None:
    """A stored file leaves the widget, so that it cannot come back after it is deleted."""
    uploads = st.session_state.get("uploads", 0)
    if (file := st.file_uploader(label, key=f"{label}-{uploads}")) is not None:
        with errors_shown():
            select(upload=keep(Source(file.name, file.getvalue())).key)
            st.session_state.uploads = uploads + 1
            st.rerun()


def _keep_with_episodes(upload: Upload, episodes: Source) -> Upload:
    before, pair = upload.answers(), Upload.keep(sources_of(upload)[0], episodes)
    if pair.answers().spec is None:
        pair.save(pair.answers().but(reading=before.reading))
    # The patient table alone was only the first half of this upload.
    if before.spec is None and before.episodes_name is None:
        upload.delete()
    return pair


def _labels(uploads: list[Upload]) -> dict[str, str]:
    names = {upload: _name(upload) for upload in uploads}
    uses = Counter(names.values())
    return {
        upload.key: name if uses[name] == 1 else f"{name} · {_told_apart(upload)}"
        for upload, name in names.items()
    }


def _name(upload: Upload) -> str:
    try:
        answers = upload.answers()
    except InputError:
        return "Damaged cohort"
    return " + ".join(filter(None, (answers.name, answers.episodes_name)))


def _told_apart(upload: Upload) -> str:
    changed = datetime.fromtimestamp(upload.path.stat().st_mtime)
    return f"last changed {changed:%d %b %H:%M} · {upload.key[:4]}"


@st.dialog("Delete this cohort?")
def _confirm_deletion(upload: Upload, label: str) -> None:
    runs = len(upload.runs())
    st.markdown(
        f"This deletes the stored copy of {in_markdown(label)}"
        + f" and the **{counted(runs, 'run')}** made from it" * bool(runs)
        + ", and cannot be undone. Your own file is not touched."
    )
    with st.container(horizontal=True), errors_shown():
        if st.button("Delete for good", type="primary", icon=":material/delete:"):
            upload.delete()
            forget()
            select(upload="")
            st.rerun()
        if st.button("Keep it"):
            st.rerun()
