"""The stored runs: the selector, and the cards for progress, endings and deletion."""

import zlib
from contextlib import suppress
from dataclasses import dataclass

import streamlit as st

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.storage.history import History
from pdrisk.storage.job_folder import UNDER_WAY, Job, JobFolder, Status
from pdrisk.storage.run import Run, View
from pdrisk.storage.workspace import Workspace
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.caches import held
from pdrisk.ui.messages import errors_shown, job_line
from pdrisk.ui.navigation import dead_end, link
from pdrisk.ui.selection import horizon_selector, select, selection, selector
from pdrisk.ui.widgets import class_choice, name_files_after
from pdrisk.wording.risks import file_stem, run_name

_STATES = {"queued": "waiting", "running": "training"}


@dataclass(frozen=True)
class RunEntry:
    folder: JobFolder
    job: Job | None  # None: its folder is damaged
    status: Status

    @property
    def name(self) -> str:
        """The user's own, if they have given one."""
        return self.folder.given_name() or (run_name(self.job) if self.job else "")

    @property
    def label(self) -> str:
        """Plain text."""
        if self.job is None:
            return f"Damaged run {self.folder.name[:15]}"  # when it was made
        made = f"{self.job.created.astimezone():%d %b %H:%M:%S}"
        state = "" if self.status == "finished" else f" ({_STATES.get(self.status, self.status)})"
        return f"{self.name} · {made}{state}"


def listed() -> list[RunEntry]:
    """Runs and comparisons, newest first."""
    entries = []
    for folder in Workspace.default().runs():
        job = None
        with suppress(InputError):
            job = folder.job()
        entries.append(RunEntry(folder, job, folder.status()))
    return entries


def forget() -> None:
    """After a deletion: drop every cached copy of patients' data from the server's memory."""
    st.cache_data.clear()
    st.cache_resource.clear()


def run_selector() -> bool:
    """Whether the selected run has gone. Also leaves its entry where `selected_run` finds it."""
    runs = {
        one.folder.name: one for one in listed() if one.job is None or one.job.kind != "compare"
    }
    has_gone = bool(selection().run) and selection().run not in runs
    if selection().run not in runs:
        select(run=next(iter(runs), ""))
    st.session_state.selected_run = runs.get(selection().run)
    if runs:
        names = {name: entry.label for name, entry in runs.items()}
        about = "The screens that judge, use and share a model all show this run."
        with st.container(gap=None):
            selector("run", "Run", names, selection().run, help=about)
            rename_button(runs[selection().run], "sidebar")
    return has_gone


def selected_run() -> RunEntry | None:
    return st.session_state.selected_run


def finished_run() -> Run:
    """The selected run, named under the title. If it has no results, the page ends here."""
    entry = selected_run()
    if entry is None:
        dead_end(
            "There is no trained model here yet. A model file that you were sent can be imported on Apply.",
            "Home",
            "Try a demo, or upload your own cohort",
        )
    if entry.job is not None and entry.status in UNDER_WAY:
        st.caption(job_line(entry.job, entry.folder.given_name()))
        st.markdown("This run's results will appear here as soon as it has finished.")
        _await_results(entry.folder, entry.status, History())
        link("Train", "Watch it learn")
        st.stop()
    if entry.job is not None and entry.status != "finished":
        message = f"This run has no results: it is marked {entry.status}."
        dead_end(message, "Train", "See why, and train again")
    run = held(("run", entry.folder.path), lambda: Run(entry.folder.path))
    st.caption(job_line(run.job, run.folder.given_name()))
    name_files_after(file_stem(run.job))
    return run.at(horizon_selector(run.horizons, run.cohort.clock))


@st.fragment(run_every=1)
def _await_results(folder: JobFolder, status: Status, history: History) -> None:
    history.update(folder)
    progress_card(folder, status, history.share, history.doing)


def chosen_view(run: Run) -> View:
    """The run's view. With more than two classes, first draws the choice of class."""
    view = run.view()
    st.session_state.event = view.event
    classes = run.model.schema.classes
    class_choice(classes, "event", lambda: api.change_view(run, event=st.session_state.event))
    return view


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
                api.stop_run(folder)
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
            api.launcher().submit(folder)
            st.rerun()


def delete_button(entry: RunEntry) -> None:
    name = entry.folder.name
    with st.popover("Delete", type="tertiary", key=f"ask-{name}"), errors_shown():
        st.markdown("Delete this, with its results and its copy of the patients?")
        st.caption("This cannot be undone. An uploaded file stays until you delete it on Cohort.")
        if st.button("Delete for good", f"delete-{name}", type="primary"):
            api.delete_run(entry.folder)
            forget()
            if selection().run == name:
                select(run="")
            st.rerun()


def rename_button(entry: RunEntry, place: str) -> None:
    """`place` tells apart the buttons of one page."""
    if entry.job is None:
        return
    # A new name makes a new key, which closes the panel.
    key = f"name-{place}-{entry.folder.name}-{zlib.crc32(entry.name.encode())}"
    with (
        st.popover("Rename", type="tertiary", key=f"rename-{key}"),
        st.form(f"form-{key}", border=False),
    ):
        name = st.text_input(
            "Name",
            entry.name,
            max_chars=max(120, len(entry.name)),
            key=key,
            width=420,
            help="Leave it empty for the usual name.",
        )
        if st.form_submit_button("Save", type="primary"):
            with errors_shown():
                api.rename_run(entry.folder, name)
                st.rerun()
