"""Looking at the variables: Table 1, distributions, correlations and the dependency map."""

from functools import partial

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.cohort import differences_chart, distribution_chart
from pdrisk.charts.dependency import (
    MOST_LABELLED,
    correlation_heatmap,
    dependency_heatmap,
    mapping_chart,
)
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import (
    TABLE_ONE_KEY,
    correlated_pairs,
    correlations,
    distribution,
    table_one,
)
from pdrisk.features.dependency_map import DependencyMap
from pdrisk.support.arrays import Ints
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.caches import shelf
from pdrisk.ui.cohort.open_cohort import OpenCohort
from pdrisk.ui.widgets import card, chart, lasting, some_of, table, table_with_shares

_FIRST_SHOWN, _MOST_SHOWN = 4, 8


def table_one_section(opened: OpenCohort) -> None:
    rows = opened.once("table 1", lambda: table_one(opened.cohort))
    caption = TABLE_ONE_KEY
    if opened.cohort.spec.every:
        caption += " Each patient is counted once, at their first prediction."
    with card("Who is in the cohort?", in_markdown(caption)):
        table_with_shares(rows, "table-1", ["Missing"])
    if figure := opened.once("differences", lambda: differences_chart(rows)):
        direction = (
            "Bars to the right are higher, or commoner, in patients with the event."
            if len(opened.cohort.classes) == 2
            else "Each bar is the largest gap between two classes."
        )
        with card(
            "Where do the outcomes differ most?",
            f"{direction} A difference is no proof of a cause.",
            help="The gap between two means, in standard deviations. Under 0.1 is negligible.",
        ):
            chart(figure, "differences")


def distributions_section(opened: OpenCohort) -> None:
    cohort = opened.cohort
    places = {variable.name: place for place, variable in enumerate(cohort.patients.variables)}
    caption = "Each outcome adds up to 100%, so a rare one is as easy to see as a common one."
    if lost := int((cohort.weight == 0).sum()):
        caption += (
            f" Follow-up was too short for {counted(lost, cohort.row_name)}; the others stand in."
        )
    with card(
        "How do the values differ by outcome?",
        caption,
        help="The highest and lowest 0.5% of a measurement are counted in the end steps. "
        "A category shows its twelve commonest levels. Missing values are left out.",
    ):
        strongest = [one.column for one in cohort.findings.strongest] or list(places)
        names = lasting(some_of)(
            "Variables",
            places,
            strongest[:_FIRST_SHOWN],
            key=f"spread-{opened.upload.key}",
            max_selections=_MOST_SHOWN,
        )
        sides = st.columns(2)
        for count, name in enumerate(names):
            with sides[count % 2]:
                figure = opened.once(f"spread of {name}", partial(_spread, cohort, places[name]))
                chart(figure, f"distribution-{name}")


def _spread(cohort: Cohort, place: int) -> go.Figure:
    title = cohort.patients.variables[place].title
    return distribution_chart(distribution(cohort, place), title)


def correlations_section(opened: OpenCohort) -> None:
    matrix = opened.once("correlations", lambda: correlations(opened.cohort))
    with card(
        "Which variables rise and fall together?",
        help="Correlations of ranks, from −1 to 1, over the rows where both are filled. Categories "
        "with more than two levels have no order; the dependency map covers them.",
    ):
        if len(matrix) < 2:
            st.caption("This needs at least two predictors that are numbers or have two levels.")
            return
        caption = "Orange pairs (+) rise together; in blue pairs (−), one falls as the other rises."
        if len(matrix) > MOST_LABELLED:
            caption += (
                f" These are the {MOST_LABELLED} most strongly correlated of {len(matrix):,}."
            )
        st.caption(caption)
        chart(opened.once("heatmap", lambda: correlation_heatmap(matrix)), "correlation-heatmap")
    with card("Which pairs are closest?"):
        pairs = opened.once("correlated pairs", lambda: correlated_pairs(matrix))
        table_with_shares(pairs, "correlations", shares=())


_MOST_MAPPED = 200
_SCORE = st.column_config.NumberColumn(format="%.1f%%")


def dependency_section(opened: OpenCohort) -> None:
    made = shelf(("dependency map", opened.key))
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
                    made.append(DependencyMap.fit(opened.cohort, np.random.default_rng(0)))
                st.rerun()
            return
        _heatmap(opened, made[0])
    _verdicts(opened, made[0])


def _heatmap(opened: OpenCohort, found: DependencyMap) -> None:
    groups = opened.once("groups", found.groups)
    views = _views(found.names, groups)
    view = lasting(st.selectbox)("Show", views, key=f"map-{opened.upload.key}", width=480)
    drawn = [members[:_MOST_MAPPED] for members in views[view]]
    st.caption(
        f"{counted(sum(len(g) > 1 for g in groups), 'group')} found and framed; "
        f"{sum(map(len, drawn)):,} of {len(found.names):,} variables are shown. "
        "Point at a square to see its pair."
    )
    chart(opened.once(f"map of {view}", lambda: dependency_heatmap(found, drawn)), "dependency-map")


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


def _verdicts(opened: OpenCohort, found: DependencyMap) -> None:
    with card(
        "Which variables tell most about the outcome?",
        "The highest mapping scores: each is a variable's share of what was learned.",
        help="Random forests do the learning, and are scored on rows that they did not see.",
    ):
        chart(opened.once("mapping", lambda: mapping_chart(found)), "mapping")
    with card(
        "What would be dropped, and why?",
        f"{len(found.dropped):,} of {counted(len(found.names), 'variable')}. Do not exclude them "
        "for this: a choice made with every patient's outcome in view would flatter the results.",
    ):
        rows = opened.once("verdicts", found.verdicts)
        table(rows, "dependency-verdicts", column_config={"Mapping score": _SCORE}, placeholder="")
    if len(found.names) > 1:
        with card("Which pairs depend on each other most?"):
            pairs = opened.once("dependent pairs", found.pairs)
            table(pairs, "dependency-pairs", column_config=dict.fromkeys(pairs.columns[3:], _SCORE))
