"""The screen's three parts, and the stored comparisons."""

import streamlit as st

from pdrisk.ui.job_cards import delete_button
from pdrisk.ui.jobs import Listed
from pdrisk.ui.selection import selection, selector
from pdrisk.ui.widgets import class_choice, section_choice

RESULTS, NEW, RUNS = "Results", "New comparison", "Finished runs"


def chosen_section(any_stored: bool) -> str:
    """Results, unless the user has turned elsewhere since that comparison was selected."""
    sections = [RESULTS, NEW, RUNS] if any_stored else [NEW, RUNS]
    key = f"compare-section-{selection().comparison}-{any_stored}"
    return section_choice("Section", sections, key)


def chosen_comparison(stored: list[Listed]) -> Listed:
    by_name = {one.folder.name: one for one in stored}
    entry = by_name.get(selection().comparison, stored[0])
    with st.container(horizontal=True, vertical_alignment="center"):
        names = {name: one.label for name, one in by_name.items()}
        selector("comparison", "Comparison", names, entry.folder.name, label_visibility="collapsed")
        delete_button(entry)
    return entry


def chosen_class(classes: tuple[str, ...]) -> int:
    event = class_choice(classes, f"compare-class-{len(classes)}")
    if len(classes) > 2:
        st.caption("It applies to every figure but the AUC, which is the mean over the outcomes.")
    return event
