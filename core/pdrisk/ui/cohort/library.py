"""Adding a cohort, choosing among the stored ones, and deleting one."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st

from pdrisk import api
from pdrisk.api.stored import Upload, runs_of, stored_uploads
from pdrisk.errors import InputError
from pdrisk.record.export import Export
from pdrisk.support.locations import ASSETS
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.source import Source
from pdrisk.ui.clicks import open_window
from pdrisk.ui.downloads import download
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.navigation import UPLOAD, link
from pdrisk.ui.runs import forget
from pdrisk.ui.selection import select, selection, selector
from pdrisk.ui.widgets import card, name_files_after, told_apart


def upload_card(stored: Upload | None) -> None:
    with card(
        "Upload your patients",
        "Your unit's export as it is, Excel or CSV. It needs a table of patients that says what "
        "happened to each, and may have sheets of results and episodes. The file stays on this "
        "computer.",
    ):
        _cohort_uploader()
    if stored is None:
        link("Home", "No file at hand? Try a demo cohort")
    else:
        link("Cohort", f"Or go on with {in_markdown(stored.name)}")


def toolbar(upload: Upload) -> None:
    if selection().upload not in ("", upload.key):
        st.info("The cohort that was on screen has been deleted.", icon=":material/delete:")
    select(upload=upload.key)
    stored = stored_uploads()
    names = {key: one.name for key, one in stored.items()}
    labels = told_apart(names, lambda key: stored[key].distinction)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        selector("upload", "Cohort", labels, upload.key, label_visibility="collapsed")
        # A new key closes the panel once its file is stored.
        uploads = st.session_state.get("uploads", 0)
        with st.popover("Upload another", icon=":material/upload:", key=f"another-{uploads}"):
            _cohort_uploader()
        with suppress(InputError):  # a damaged cohort can only be deleted
            name_files_after(Path(upload.record().name).stem)
            _files(upload, uploads)
        # Its own key, so that a click in a stale tab never reaches another cohort.
        if st.button("Delete", icon=":material/delete:", key=f"delete-{upload.key}"):
            open_window(
                "Delete this cohort?", partial(_confirm_deletion, upload, labels[upload.key])
            )


def _files(upload: Upload, uploads: int) -> None:
    key = f"files-{upload.key}-{uploads}"
    record = upload.record()
    with st.popover("Tables", icon=":material/timeline:", key=key):
        for name, file in record.files.items():
            row = st.container(horizontal=True, vertical_alignment="center")
            row.markdown(in_markdown(file.name), width="stretch")
            about = "It deletes the stored copy. The runs stay."
            if row.button("Remove", f"remove-{key}-{name}", about, icon=":material/delete:"):
                api.remove_table(upload, name)
                forget()
                st.session_state.uploads = uploads + 1
                st.rerun()
        options = {
            "Another dated table": "",
            **{f"A newer {name}": name for name in record.files},
            f"A newer {record.name}": None,
        }
        table = options[st.selectbox("This file is", options, key=f"purpose-{key}")]
        _uploader("Its file", partial(_with_file, upload, table), upload.key)
        st.caption(
            "A dated table has the patient's identifier and a date on each row: results or "
            "episodes. A newer file takes the place of the stored copy. Your answers and runs "
            "stay."
        )


def _cohort_uploader() -> None:
    _uploader("Cohort file", lambda file: api.store_cohort(Export(file)))
    st.caption(
        "If results or episodes are in other files, upload the patients first, then add them under Tables."
    )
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


def _with_file(upload: Upload, table: str | None, file: Source) -> Upload:
    """`table` is empty for a new one, and None for the main file."""
    if table is None:
        api.replace_export(upload, file)
    else:
        api.store_table(upload, file, table)
    forget()
    return upload


def _confirm_deletion(upload: Upload, label: str) -> None:
    own, loose = runs_of(upload)
    its_runs = f" and the **{counted(len(own), 'run')}** made from it" if own else ""
    st.markdown(
        f"This deletes the stored copy of {in_markdown(label)}{its_runs}, and cannot be undone. "
        "Your own file is not touched."
    )
    with suppress(InputError):
        book = api.meetings(upload)
        if days := book.days():
            saved = f"{counted(len(days), 'saved meeting')} and {counted(len(book.reviews()), 'review')}"
            st.markdown(f"It also deletes the unit's **{saved}**, with their plans.")
    if own:
        st.markdown("\n".join(f"- {in_markdown(one.label)}" for one in own))
    if loose:
        st.markdown(
            "These hold the same patients, but belong to no cohort. Tick those to delete too."
        )
    chosen = [
        one.folder
        for one, could_be_anothers in loose
        if st.checkbox(
            in_markdown(one.label),
            not could_be_anothers,
            key=f"delete-too-{upload.key}-{one.folder.name}",
        )
    ]
    with st.container(horizontal=True), errors_shown():
        if st.button("Delete for good", type="primary", icon=":material/delete:"):
            api.delete_cohort(upload, chosen)
            forget()
            select(upload="")
            st.rerun()
        if st.button("Keep it"):
            st.rerun()
