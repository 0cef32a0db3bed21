"""What runs and comparisons both show: progress with a stop, an early end, and deletion."""

import streamlit as st

from pdrisk.plain_text import in_markdown
from pdrisk.runs.job import JobFolder, Status
from pdrisk.runs.store import delete_run
from pdrisk.ui.jobs import Listed, forget, launcher
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.selection import select, selection

_ENDINGS = {
    "stopped": ":material/stop_circle: **It was stopped.**",
    "failed": ":red[:material/error:] **It failed.**",
    "interrupted": ":orange[:material/warning:] **It was interrupted.** The dashboard may have "
    "been closed, or the computer may have run out of memory.",
}


def progress_card(folder: JobFolder, status: Status, share: float, doing: str) -> None:
    """For a fragment that reruns by itself. The page is drawn again once `status` is past."""
    if folder.status() != status:
        st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        bar = st.empty()
        if st.button("Stop", key="stop", icon=":material/stop:"):
            with errors_shown():
                folder.stop()
        text = f"**{doing}** · {share:.0%} done · :gray[It goes on if you leave this page.]"
        if folder.should_stop():
            text = "**Stopping**"
        elif status == "queued":
            text = "**Waiting to start** · :gray[Runs take turns, and the first needs a moment.]"
        bar.progress(share, text)


def ending_card(folder: JobFolder, status: Status, left: str, action: str) -> None:
    """`left` says what there is to show. An `action` is the label for starting again."""
    end = folder.end()
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        message = in_markdown(end.message if end else "")
        st.markdown(f"{_ENDINGS[status]} {message}  \n:small[{left}]", width="stretch")
        if action:
            restart_button(folder, action)


def restart_button(folder: JobFolder, label: str) -> None:
    if st.button(label, key="again", type="primary", icon=":material/replay:"):
        with errors_shown():
            launcher().submit(folder)
            st.rerun()


def delete_button(entry: Listed) -> None:
    name = entry.folder.name
    with st.popover("Delete", type="tertiary", key=f"ask-{name}"):
        st.markdown("Delete this, with its results and its copy of the patients?")
        st.caption("This cannot be undone. An uploaded file stays until you delete it on Cohort.")
        if st.button("Delete for good", f"delete-{name}", type="primary"):
            with errors_shown():
                delete_run(entry.folder)
                forget()
                if selection().run == name:
                    select(run="")
                st.rerun()
