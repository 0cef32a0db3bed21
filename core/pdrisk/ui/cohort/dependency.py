"""The dependency map, which is drawn on request."""

import numpy as np
import streamlit as st

from pdrisk.arrays import Ints
from pdrisk.charts.dependency import (
    MOST_LABELLED,
    dependency_heatmap,
    mapping_chart,
)
from pdrisk.features.dependency_map import DependencyMap
from pdrisk.phrases import counted
from pdrisk.ui.cohort.shown import Shown
from pdrisk.ui.once import shelf
from pdrisk.ui.widgets import card, chart, table

_MOST_MAPPED = 200
_SCORE = st.column_config.NumberColumn(format="%.1f%%")


def dependency_section(shown: Shown) -> None:
    made = shelf(("dependency map", shown.key))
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


def _heatmap(shown: Shown, found: DependencyMap) -> None:
    groups = shown.once("groups", found.groups)
    views = _views(found.names, groups)
    view = st.selectbox("Show", views, width=480)
    drawn = [members[:_MOST_MAPPED] for members in views[view]]
    st.caption(
        f"{counted(sum(len(g) > 1 for g in groups), 'group')} found and framed; "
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
        "The highest mapping scores: each is a variable's share of what was learned.",
        help="Random forests do the learning, and are scored on rows that they did not see.",
    ):
        chart(shown.once("mapping", lambda: mapping_chart(found)), "mapping")
    with card(
        "What would be dropped, and why?",
        f"{len(found.dropped):,} of {counted(len(found.names), 'variable')}. Do not exclude them "
        "for this: a choice made with every patient's outcome in view would flatter the results.",
    ):
        rows = shown.once("verdicts", found.verdicts)
        table(rows, "dependency-verdicts", column_config={"Mapping score": _SCORE}, placeholder="")
    if len(found.names) > 1:
        with card("Which pairs depend on each other most?"):
            pairs = shown.once("dependent pairs", found.pairs)
            table(pairs, "dependency-pairs", column_config=dict.fromkeys(pairs.columns[3:], _SCORE))
