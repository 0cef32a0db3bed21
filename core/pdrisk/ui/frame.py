"""What every screen has: the menu, the run selector, a title, and errors in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from pdrisk.support.locations import ASSETS
from pdrisk.support.phrases import PRODUCT
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.navigation import menu
from pdrisk.ui.runs import run_selector
from pdrisk.ui.tour import tour_bar
from pdrisk.ui.widgets import name_files_after

_STYLE = """<style>
[data-testid=stMainBlockContainer] {padding: 1rem 2.5rem 4rem; max-width: 1500px}
/* The empty header lies over the page's first line, and must not take its clicks. */
[data-testid=stHeader] {background: none; pointer-events: none}
[data-testid=stHeader] * {pointer-events: none}
[data-testid=stHeader] :is(button, button *) {pointer-events: auto}
/* Captions carry meaning here, and Streamlit's own are too faint to read from a projector. */
[data-testid=stCaptionContainer] {opacity: 0.8}
[data-testid=stMetric] :is(p, label *) {white-space: normal}
[data-testid=stSelectbox] input {text-overflow: ellipsis}
[data-testid=stSidebarHeader] {margin-bottom: 0; height: 3rem}
[data-testid=stSidebarUserContent] {padding-bottom: 1rem}
.st-key-menu [data-testid=stElementContainer] {margin-block: 0}
.st-key-menu [data-testid=stCaptionContainer] {margin: 0.35rem 0 0 0.5rem}
.st-key-menu [data-testid=stCaptionContainer] p {
  margin: 0; font-size: 0.72rem; letter-spacing: 0.06em; text-transform: uppercase;
}
.st-key-menu [data-testid=stMarkdown] > div > div {margin-bottom: 0}
/* See `for_readers`. */
button em {position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%)}
/* The dark theme's blue is for text on a dark page, and is too pale behind white words. */
[data-testid^=stBaseButton-primary]:enabled {background: #0072B2; border-color: #0072B2}
/* It would cover the controls above the list, which do its job. */
.st-key-clinic-list [data-testid=stElementToolbar] {display: none}
/* Or a row takes the wheel for itself. */
.st-key-outcome-values div {overflow: visible}
/* A run's name is wider than the sidebar. */
body:has([class*=st-key-run_selector] [aria-expanded=true]) [data-trigger=ComboBox] {min-width: 42rem}
@media (max-width: 1299px) {
  [data-testid=stMainBlockContainer] {padding-inline: 1.5rem}
  .st-key-outcome-values button {padding-inline: 0.4rem}
  /* Four abreast are too narrow for their charts, so they go two by two. */
  .st-key-four-abreast [data-testid=stColumn] {min-width: 45%}
  .st-key-side-questions [data-testid=stColumn] {min-width: 100%}
}
</style>"""


@contextmanager
def frame(screen: str, heading: str = "") -> Iterator[None]:
    """`with frame("Train", "…"):` holds a page's whole body."""
    logo = str(ASSETS / "logo.svg")
    st.set_page_config(f"{screen} · {PRODUCT}", logo, layout="wide", initial_sidebar_state=250)
    st.logo(logo)
    st.html(_STYLE)
    with st.sidebar:
        menu()
        run_was_deleted = run_selector()
    name_files_after("")
    st.session_state.update(screen_before=st.session_state.get("screen"), screen=screen)
    tour_bar(screen)
    if heading:
        st.title(heading, anchor=False)
    if run_was_deleted:
        st.info("The run that was on screen has been deleted.", icon=":material/delete:")
    with errors_shown():
        yield
