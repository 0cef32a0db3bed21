"""Train: set up a run, and watch it."""

import streamlit as st

from pdrisk import api
from pdrisk.ui.frame import frame
from pdrisk.ui.runs import delete_button, rename_button, selected_run
from pdrisk.ui.train.form import form
from pdrisk.ui.train.live import live_view
from pdrisk.ui.train.sections import SELECTED, chosen_section

with frame("Train"):
    api.launcher()
    entry = selected_run()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Train a model", anchor=False)
        actions = st.container(horizontal=True, width="content")
        watching = entry is not None and chosen_section(entry) == SELECTED
    if entry is not None and watching:
        with actions:
            rename_button(entry, "train")
            delete_button(entry)
        live_view(entry)
    else:
        form()
