"""Which variables go together: correlations, and the dependency map on request."""

import numpy as np
import streamlit as st

from pdrisk.arrays import Ints
from pdrisk.charts.dependency import (
    MOST_LABELLED,
    correlation_heatmap,
    dependency_heatmap,
    groups_of,
    mapping_chart,
    variables_table,
)
from pdrisk.cohort.correlations import correlated_pairs, correlations
from pdrisk.features.dependency_map import DependencyMap
from pdrisk.phrases import counted
from pdrisk.ui.cohort.shown import Shown
from pdrisk.ui.widgets import card, chart, table

_MOST_MAPPED = 200
_SCORE = st.column_config.NumberColumn(format="%.1f%%")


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
            "Orange pairs rise together; in blue pairs, one falls as the other rises."
            + some * (len(matrix) > MOST_LABELLED)
        )
        chart(shown.once("heatmap", lambda: correlation_heatmap(matrix)), "correlation-heatmap")
    with card("Which pairs are closest?"):
        pairs = shown.once("correlated pairs", lambda: correlated_pairs(matrix))
        number = st.column_config.NumberColumn(format="%.2f")
        table(pairs, "correlations", column_config={"Correlation": number})


def dependency_section(shown: Shown) -> None:
    made = _made(shown.key)
    with card(
        "Which variables tell the same story?",
        "The dependency map groups the variables that go together, and finds those that add "
        "nothing. This one is only for you to look at: Pro-PD's training repeats it inside each "
        "fold, so that no held-out patient has a say, and may choose differently.",
        help="Dependency runs from 0 to 1: Spearman's correlation, the correlation ratio or "
        "Cramér's V, as the pair needs. The method is our reconstruction of Pro-PD's.",
    ):
        if not made:
            if st.button("Draw the dependency map", type="primary", icon=":material/hub:"):
                with st.spinner("Comparing every pair, then growing forests…", show_time=True):
                    made.append(DependencyMap.fit(shown.cohort, np.random.default_rng(0)))
                st.rerun()
            return
        _heatmap(shown, made[0])
    _verdicts(shown, made[0])


@st.cache_resource(max_entries=3, show_spinner=False)
def _made(key: str) -> list[DependencyMap]:
    """Empty until the map is asked for. A reloaded page finds it here."""
    return []


def _heatmap(shown: Shown, found: DependencyMap) -> None:
    groups = shown.once("groups", lambda: groups_of(found))
    views = _views(found.names, groups)
    view = st.selectbox("Show", views, width=480)
    drawn = [members[:_MOST_MAPPED] for members in views[view]]
    st.caption(
        f"{counted(sum(len(g) > 1 for g in groups), 'group')} found, each in a frame; "
        f"{sum(map(len, drawn)):,} of {len(found.names):,} variables are shown. "
        "Point at a square to see its pair."
    )
    chart(shown.once(f"map of {view}", lambda: dependency_heatmap(found, drawn)), "dependency-map")


def _views(names: tuple[str, ...], groups: list[Ints]) -> dict[str, list[Ints]]:
    """The first has room for every name that it shows."""
    sizes = np.cumsum([len(members) for members in groups])
    views = {}
    for label, most in (("The largest groups", MOST_LABELLED), ("A wider view", _MOST_MAPPED)):
        fitting = max(1, int((sizes <= most).sum()))
        views["All variables" if fitting == len(groups) else label] = groups[:fitting]
    return views | {
        f"Group {number}: {names[members[0]]} and {len(members) - 1:,} more": [members]
        for number, members in enumerate(groups, 1)
        if len(members) > 1
    }


def _verdicts(shown: Shown, found: DependencyMap) -> None:
    with card(
        "Which variables tell most about the outcome?",
        "The mapping score: each variable's share of what was learned.",
        help="Random forests do the learning, and are scored on rows that they did not see.",
    ):
        chart(shown.once("mapping", lambda: mapping_chart(found)), "mapping")
    with card(
        "What would be dropped, and why?",
        f"{len(found.dropped):,} of {counted(len(found.names), 'variable')}. Do not exclude them "
        "for this: a choice made with every patient's outcome in view would flatter the results.",
    ):
        rows = shown.once("verdicts", lambda: variables_table(found))
        table(rows, "dependency-verdicts", column_config={"Mapping score": _SCORE}, placeholder="")
    if len(found.names) > 1:
        with card("Which pairs depend on each other most?"):
            pairs = shown.once("dependent pairs", found.pairs)
            table(pairs, "dependency-pairs", column_config=dict.fromkeys(pairs.columns[3:], _SCORE))
