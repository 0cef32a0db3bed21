"""Adding a cohort, choosing among the stored ones, and deleting one."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

import streamlit as st

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.storage.workspace import Upload
from pdrisk.support.locations import ASSETS
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.source import Source
from pdrisk.ui.downloads import download
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.navigation import UPLOAD, link
from pdrisk.ui.runs import forget
from pdrisk.ui.selection import select, selection, selector, workspace
from pdrisk.ui.widgets import card, name_files_after


def asked_to_upload() -> bool:
    return UPLOAD in st.query_params


def upload_card(stored: Upload | None) -> None:
    with card(
        "Upload your patients",
        "Your export as it is, Excel or CSV: a row for each patient or visit, a column for each "
        "variable, and one that says what happened. The file stays on this computer.",
    ):
        _cohort_uploader()
    if stored is None:
        link("Home", "No file at hand? Try a demo cohort")
    else:
        link("Cohort", f"Or go on with {in_markdown(_name(stored))}")


def toolbar(upload: Upload) -> None:
    if selection().upload not in ("", upload.key):
        st.info("The cohort that was on screen has been deleted.", icon=":material/delete:")
    select(upload=upload.key)
    labels = _labels(workspace().uploads())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        selector("upload", "Cohort", labels, upload.key, label_visibility="collapsed")
        # A new key closes the panel once its file is stored.
        uploads = st.session_state.get("uploads", 0)
        with st.popover("Upload another", icon=":material/upload:", key=f"another-{uploads}"):
            _cohort_uploader()
        with suppress(InputError):  # a damaged cohort can only be deleted
            name_files_after(Path(upload.record().name).stem)
            _episodes(upload, uploads)
        # Its own key, so that a click in a stale tab never reaches another cohort.
        if st.button("Delete", icon=":material/delete:", key=f"delete-{upload.key}"):
            _confirm_deletion(upload, labels[upload.key])


def _episodes(upload: Upload, uploads: int) -> None:
    name = upload.record().episodes_name
    key = f"episodes-{upload.key}-{uploads}"
    with st.popover("Episodes" if name else "Add episodes", icon=":material/timeline:", key=key):
        if name:
            st.markdown(
                f"Replacing or removing {in_markdown(name)} deletes its stored copy. The runs stay."
            )
            if st.button("Remove these episodes", key=f"remove-{key}", icon=":material/delete:"):
                _with_episodes(upload, None)
                st.session_state.uploads = uploads + 1
                st.rerun()
        _uploader(
            "Another episode table" if name else "Episode table",
            partial(_with_episodes, upload),
            upload.key,
        )
        st.caption("A row for each episode or visit, with the patient's identifier and a date.")


def _cohort_uploader() -> None:
    _uploader("Cohort file", workspace().keep_upload)
    st.caption("If the episodes are in a second file, upload the patients first, then add it.")
    download("Download a template", (ASSETS / "template.csv").read_bytes, "template.csv")


def _uploader(label: str, keep: Callable[[Source], Upload], owner: str = "") -> None:
    """A stored file leaves the widget, so that it cannot come back after it is deleted."""
    uploads = st.session_state.get("uploads", 0)
    if (file := st.file_uploader(label, key=f"{label}-{owner}-{uploads}")) is not None:
        with errors_shown():
            select(upload=keep(Source(file.name, file.getvalue())).key)
            st.session_state.uploads = uploads + 1
            st.query_params.pop(UPLOAD, None)
            st.rerun()


def _with_episodes(upload: Upload, episodes: Source | None) -> Upload:
    api.set_episodes(upload, episodes)
    forget()
    return upload


def _labels(uploads: list[Upload]) -> dict[str, str]:
    names = {upload: _name(upload) for upload in uploads}
    uses = Counter(names.values())
    return {
        upload.key: name if uses[name] == 1 else f"{name} · {_told_apart(upload)}"
        for upload, name in names.items()
    }


def _name(upload: Upload) -> str:
    try:
        answers = upload.record()
    except InputError:
        return "Damaged cohort"
    return " + ".join(filter(None, (answers.name, answers.episodes_name)))


def _told_apart(upload: Upload) -> str:
    changed = datetime.fromtimestamp(upload.path.stat().st_mtime)
    return f"last changed {changed:%d %b %H:%M} · {upload.key[:4]}"


@st.dialog("Delete this cohort?")
def _confirm_deletion(upload: Upload, label: str) -> None:
    runs = len(workspace().runs_from(upload))
    its_runs = f" and the **{counted(runs, 'run')}** made from it" if runs else ""
    st.markdown(
        f"This deletes the stored copy of {in_markdown(label)}{its_runs}, and cannot be undone. "
        "Your own file is not touched."
    )
    with st.container(horizontal=True), errors_shown():
        if st.button("Delete for good", type="primary", icon=":material/delete:"):
            workspace().delete_upload(upload)
            forget()
            select(upload="")
            st.rerun()
        if st.button("Keep it"):
            st.rerun()
