"""The run that the screens show: its selector, and its results."""

from pathlib import Path

import streamlit as st

from pdrisk.runs.job import UNDER_WAY
from pdrisk.runs.run import Run
from pdrisk.runs.view import View
from pdrisk.ui.jobs import Listed, listed
from pdrisk.ui.messages import job_line
from pdrisk.ui.navigation import dead_end
from pdrisk.ui.selection import select, selection, selector
from pdrisk.ui.widgets import class_choice


def run_selector() -> None:
    """Also leaves the selected run's entry where `selected_run` finds it."""
    runs = {
        one.folder.name: one for one in listed() if one.job is None or one.job.kind != "compare"
    }
    if selection().run and selection().run not in runs:
        st.toast("The run that was on screen has been deleted.", icon=":material/delete:")
    if selection().run not in runs:
        select(run=next(iter(runs), ""))
    st.session_state.selected_run = runs.get(selection().run)
    if runs:
        names = {name: entry.label for name, entry in runs.items()}
        about = "Every screen from Performance on shows this run."
        selector("run", "Run", names, selection().run, help=about)


def selected_run() -> Listed | None:
    return st.session_state.selected_run


def finished_run() -> Run:
    """The selected run, named under the title. If it has no results, the page ends here."""
    entry = selected_run()
    if entry is None:
        dead_end(
            "There is no model to look at yet.", "Home", "Try a demo, or upload your own cohort"
        )
    if entry.status in UNDER_WAY:
        dead_end("This run is still training.", "Train", "Watch it")
    if entry.job is not None and entry.status != "finished":
        dead_end(
            f"This run has no results: it is marked {entry.status}.",
            "Train",
            "See why, and train again",
        )
    run = _opened(entry.folder.path)
    st.caption(job_line(run.job))
    return run


@st.cache_resource(max_entries=3, show_spinner=False)
def _opened(path: Path) -> Run:
    return Run(path)


def chosen_view(run: Run) -> View:
    """The run's view. With more than two classes, first draws the choice of class."""
    view = run.view()
    st.session_state.event = view.event
    class_choice(
        run.model.cohort.classes,
        "event",
        lambda: run.save_view(view.but(event=st.session_state.event)),
    )
    return view
