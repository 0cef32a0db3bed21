"""What every screen has: the menu, the run selector, a title, and errors in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, NoReturn

import streamlit as st

from pdrisk.errors import InputError
from pdrisk.locations import ASSETS
from pdrisk.plain_text import in_markdown
from pdrisk.runs.run import Run
from pdrisk.ui.home.tour import tour_bar
from pdrisk.ui.jobs import Listed, listed
from pdrisk.ui.messages import SYNTHETIC, show_refusal
from pdrisk.ui.selection import select, selection

PRODUCT = "PD Risk Studio"


class Screen(NamedTuple):
    script: str
    icon: str


SCREENS = {
    "Home": Screen("app.py", ":material/home:"),
    "Cohort": Screen("pages/cohort.py", ":material/table_view:"),
    "Train": Screen("pages/train.py", ":material/model_training:"),
    "Performance": Screen("pages/performance.py", ":material/monitoring:"),
    "Threshold": Screen("pages/threshold.py", ":material/tune:"),
    "Drivers": Screen("pages/drivers.py", ":material/bar_chart:"),
    "Patient": Screen("pages/patient.py", ":material/person:"),
    "Compare": Screen("pages/compare.py", ":material/compare_arrows:"),
    "Apply": Screen("pages/apply.py", ":material/send:"),
}
_STYLE = """<style>
[data-testid=stMainBlockContainer] {padding: 2.6rem 2.5rem 4rem; max-width: 1500px}
[data-testid=stSelectbox] input {text-overflow: ellipsis}
/* A run's name is wider than the sidebar. */
body:has(.st-key-run_selector [aria-expanded=true]) [data-trigger=ComboBox] {min-width: 42rem}
</style>"""


@contextmanager
def frame(screen: str, heading: str = "") -> Iterator[None]:
    """`with frame("Train", "…"):` holds a page's whole body."""
    logo = str(ASSETS / "logo.svg")
    st.set_page_config(f"{screen} · {PRODUCT}", logo, layout="wide", initial_sidebar_state=250)
    st.logo(logo)
    st.html(_STYLE)
    with st.sidebar:
        for name in SCREENS:
            link(name)
        _run_selector()
    tour_bar(screen, link)
    if heading:
        st.title(heading, anchor=False)
    with errors_shown():
        yield


@contextmanager
def errors_shown() -> Iterator[None]:
    """Needed again inside a fragment, which reruns without the page around it."""
    try:
        yield
    except InputError as error:
        show_refusal(error)


def link(screen: str, label: str = "") -> None:
    st.page_link(SCREENS[screen].script, label=label or screen, icon=SCREENS[screen].icon)


def go_to(screen: str) -> NoReturn:
    st.switch_page(SCREENS[screen].script)


def dead_end(message: str, screen: str, label: str) -> NoReturn:
    """No screen is blank: say what to do next, link there, and draw nothing more."""
    with st.container(border=True):
        st.markdown(message)
        link(screen, label)
    st.stop()


def _run_selector() -> None:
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
        st.session_state.run_selector = selection().run
        st.selectbox(
            "Run",
            runs,
            format_func=lambda name: runs[name].label,
            key="run_selector",
            on_change=lambda: select(run=st.session_state.run_selector),
            help="Every screen from Performance on shows this run.",
        )


def selected_run() -> Listed | None:
    return st.session_state.selected_run


def finished_run() -> Run:
    """The selected run, named under the title. If it has no results, the page ends here."""
    entry = selected_run()
    if entry is None:
        dead_end(
            "There is no model to look at yet.", "Home", "Try a demo, or upload your own cohort"
        )
    if entry.status in ("queued", "running"):
        dead_end("This run is still training.", "Train", "Watch it")
    if entry.job is not None and entry.status != "finished":
        dead_end(
            f"This run has no results: it is marked {entry.status}.",
            "Train",
            "See why, and train again",
        )
    run = _opened(entry.folder.path)
    st.caption(
        in_markdown(f"{run.job.title} · {run.job.cohort_name}") + SYNTHETIC * run.job.synthetic
    )
    return run


@st.cache_resource(max_entries=3, show_spinner=False)
def _opened(path: Path) -> Run:
    return Run(path)
