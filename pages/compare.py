"""Compare: models and optimizers on the same splits, and finished runs side by side."""

import streamlit as st

from pdrisk.api.runs import listed_runs
from pdrisk.ui.compare.comparison import (
    NEW,
    RESULTS,
    chosen_comparison,
    chosen_section,
    comparison_view,
)
from pdrisk.ui.compare.setup import form
from pdrisk.ui.compare.side_by_side import runs_view
from pdrisk.ui.frame import frame

with frame("Compare"):
    entries = listed_runs()
    comparisons = [one for one in entries if one.is_comparison]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title("Compare methods", anchor=False)
        section = chosen_section(bool(comparisons))
    if section == RESULTS:
        comparison_view(chosen_comparison(comparisons))
    elif section == NEW:
        form()
    else:
        runs_view(entries)
