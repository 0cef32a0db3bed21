"""What every screen has: the menu, the run selector, a title, and errors in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from pdrisk.support.locations import ASSETS
from pdrisk.support.phrases import PRODUCT
from pdrisk.ui.click_queue import let_clicks_in, on_every_screen
from pdrisk.ui.clicks import forget_last_window
from pdrisk.ui.downloads import downloads_answered
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.navigation import menu
from pdrisk.ui.runs import run_selector
from pdrisk.ui.tour import tour_bar
from pdrisk.ui.widgets import name_files_after


@contextmanager
def frame(screen: str, heading: str = "") -> Iterator[None]:
    """`with frame("Train", "…"):` holds a page's whole body."""
    logo = str(ASSETS / "logo.svg")
    st.set_page_config(f"{screen} · {PRODUCT}", logo, layout="wide", initial_sidebar_state=250)
    with on_every_screen():
        st.logo(logo)
        st.html(ASSETS / "dashboard.css")
        forget_last_window()
        let_clicks_in()  # the callbacks have run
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
    with downloads_answered(), errors_shown():
        yield
