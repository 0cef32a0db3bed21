"""Which variables rise and fall together."""

import streamlit as st

from pdrisk.charts.dependency import (
    MOST_LABELLED,
    correlation_heatmap,
)
from pdrisk.cohort.correlations import correlated_pairs, correlations
from pdrisk.ui.cohort.shown import Shown
from pdrisk.ui.widgets import card, chart, table


def correlations_section(shown: Shown) -> None:
    matrix = shown.once("correlations", lambda: correlations(shown.cohort))
    with card(
        "Which variables rise and fall together?",
        help="Correlations of ranks, from −1 to 1, over the rows where both are filled. Categories "
        "with more than two levels have no order; the dependency map covers them.",
    ):
        if len(matrix) < 2:
            st.caption("This needs at least two predictors that are numbers or have two levels.")
            return
        some = f" These are the {MOST_LABELLED} most strongly correlated of {len(matrix):,}."
        st.caption(
            "Orange pairs (+) rise together; in blue pairs (−), one falls as the other rises."
            + some * (len(matrix) > MOST_LABELLED)
        )
        chart(shown.once("heatmap", lambda: correlation_heatmap(matrix)), "correlation-heatmap")
    with card("Which pairs are closest?"):
        pairs = shown.once("correlated pairs", lambda: correlated_pairs(matrix))
        number = st.column_config.NumberColumn(format="%.2f")
        table(pairs, "correlations", column_config={"Correlation": number})
