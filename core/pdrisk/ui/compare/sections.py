"""The screen's three parts, and the stored comparisons."""

import streamlit as st

from pdrisk.plain_text import in_markdown
from pdrisk.runs.store import delete_run
from pdrisk.ui.frame import errors_shown
from pdrisk.ui.jobs import Listed, forget
from pdrisk.ui.selection import select, selection

RESULTS, NEW, RUNS = "Results", "New comparison", "Finished runs"


def chosen_section(any_stored: bool) -> str:
    """Results, unless the user has turned elsewhere since that comparison was selected."""
    sections = [RESULTS, NEW, RUNS] if any_stored else [NEW, RUNS]
    key = f"compare-section-{selection().comparison}-{any_stored}"
    return st.segmented_control(
        "Section",
        sections,
        default=sections[0],
        key=key,
        required=True,
        label_visibility="collapsed",
    )


def chosen_comparison(stored: list[Listed]) -> Listed:
    by_name = {one.folder.name: one for one in stored}
    name = selection().comparison if selection().comparison in by_name else stored[0].folder.name
    st.session_state.comparison = name
    with st.container(horizontal=True, vertical_alignment="center"):
        st.selectbox(
            "Comparison",
            by_name,
            format_func=lambda name: by_name[name].label,
            key="comparison",
            on_change=lambda: select(comparison=st.session_state.comparison),
            label_visibility="collapsed",
        )
        with st.popover("Delete", type="tertiary", icon=":material/delete:", key=f"ask-{name}"):
            st.markdown("Delete this comparison and its copy of the patients? It cannot be undone.")
            if st.button("Delete for good", key="delete-comparison", type="primary"):
                with errors_shown():
                    delete_run(by_name[name].folder)
                    forget()
                    select(comparison="")
                    st.rerun()
    return by_name[name]


def chosen_class(classes: tuple[str, ...]) -> int:
    if len(classes) == 2:
        return 1
    return st.segmented_control(
        "Outcome to set against the rest",
        range(len(classes)),
        default=len(classes) - 1,
        format_func=lambda event: in_markdown(classes[event]),
        key=f"compare-class-{len(classes)}",
        required=True,
        help="It applies to every figure but the AUC, which is the mean over all the outcomes.",
    )
