"""The stored runs: the selector, and the cards for progress, endings and deletion."""

import zlib
from dataclasses import replace
from functools import partial

import streamlit as st

from pdrisk import api
from pdrisk.api.runs import RunEntry, listed_runs
from pdrisk.storage.history import History
from pdrisk.storage.run import Run, View
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.caches import held
from pdrisk.ui.messages import errors_shown, job_line
from pdrisk.ui.navigation import dead_end, link
from pdrisk.ui.selection import horizon_selector, select, selection, selector
from pdrisk.ui.widgets import (
    class_choice,
    confirmed_deletion,
    for_readers,
    name_files_after,
    told_apart,
)
from pdrisk.wording.risks import file_stem


def forget() -> None:
    """After a deletion: drop every cached copy of patients' data from the server's memory."""
    st.cache_data.clear()
    st.cache_resource.clear()


def run_selector() -> bool:
    """Whether the selected run has gone. Also leaves its entry where `selected_run` finds it."""
    runs = {one.folder.name: one for one in listed_runs() if not one.is_comparison}
    has_gone = bool(selection().run) and selection().run not in runs
    if selection().run not in runs:
        select(run=next(iter(runs), ""))
    st.session_state.selected_run = runs.get(selection().run)
    if runs:
        names = told_apart({name: one.label for name, one in runs.items()}, str)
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
    if entry.job is not None and entry.under_way:
        st.caption(job_line(entry))
        st.markdown("This run's results will appear here as soon as it has finished.")
        await_results(entry, History())
        link("Train", "Watch it learn")
        st.stop()
    if entry.job is not None and entry.status != "finished":
        message = f"This run has no results: it is marked {entry.status}."
        dead_end(message, "Train", "See why, and train again")
    run = held(("run", entry.folder.path), lambda: api.open_run(entry.folder.path))
    run = run.at(horizon_selector(run.horizons, run.cohort.clock))
    st.caption(job_line(replace(entry, job=run.job)))
    name_files_after(file_stem(run.job))
    return run


@st.fragment(run_every=1)
def await_results(entry: RunEntry, history: History) -> None:
    history.update(entry.folder)
    progress_card(entry, history.share, history.doing)


def chosen_view(run: Run) -> View:
    """The run's view. With more than two classes, first draws the choice of class."""
    view = run.view()
    classes = run.model.schema.classes
    class_choice(classes, "event", view.event, lambda event: api.change_view(run, event=event))
    return view


_ENDINGS = {
    "stopped": ":material/stop_circle: **It was stopped.**",
    "failed": ":red[:material/error:] **It failed.**",
    "interrupted": ":orange[:material/warning:] **It was interrupted.** The dashboard may have "
    "been closed, or the computer may have run out of memory.",
}


def progress_card(entry: RunEntry, share: float, doing: str) -> None:
    """For a fragment that reruns by itself. The page is drawn again once the entry's status is past."""
    if entry.folder.status() != entry.status:
        st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        bar = st.empty()
        # A callback, since the next click may leave this card before it is drawn again.
        stop = errors_shown()(partial(api.stop_run, entry.folder))
        st.button("Stop", key="stop", icon=":material/stop:", on_click=stop)
        text = f"**{doing}** · {share:.0%} done · :gray[It goes on if you leave this page.]"
        if entry.folder.should_stop():
            text = "**Stopping**"
        elif entry.status == "queued":
            text = "**Waiting to start** · :gray[Runs take turns, and the first needs a moment.]"
        bar.progress(share, text)


def ending_card(entry: RunEntry, left: str, action: str) -> None:
    """`left` says what there is to show. An `action` is the label for starting again."""
    end = entry.folder.end()
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        message = in_markdown(end.message if end else "")
        st.markdown(f"{_ENDINGS[entry.status]} {message}  \n:small[{left}]", width="stretch")
        if action:
            restart_button(entry, action)


def restart_button(entry: RunEntry, label: str) -> None:
    if st.button(label, key="again", type="primary", icon=":material/replay:"):
        with errors_shown():
            api.launcher().submit(entry.folder)
            st.rerun()


def delete_button(entry: RunEntry) -> None:
    name = entry.folder.name
    question = (
        "Delete this, with its results and its copy of the patients?\n\n"
        ":small[This cannot be undone. An uploaded file stays until you delete it on Cohort.]"
    )
    if confirmed_deletion(entry.label, question, name):
        with errors_shown():
            api.delete_run(entry.folder)
            forget()
            if selection().run == name:
                select(run="")
            st.rerun()


def rename_button(entry: RunEntry, place: str) -> None:
    """`place` tells apart the buttons of one page."""
    if entry.job is None:
        return
    about = "the selected run" if place == "sidebar" else entry.label
    # A new name makes a new key, which closes the panel.
    key = f"name-{place}-{entry.folder.name}-{zlib.crc32(entry.name.encode())}"
    with (
        st.popover(for_readers("Rename", about), type="tertiary", key=f"rename-{key}"),
        st.form(f"form-{key}", border=False),
    ):
        name = st.text_input(
            "Name",
            entry.folder.given_name(),
            max_chars=max(120, len(entry.name)),
            placeholder="A short name",
            key=key,
            width=420,
            help="Leave it empty for the usual name.",
        )
        if st.form_submit_button("Save", type="primary"):
            with errors_shown():
                api.rename_run(entry.folder, name)
                st.rerun()
