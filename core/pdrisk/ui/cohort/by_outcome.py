"""How the outcomes differ: Table 1, and each variable's distribution."""

from functools import partial

import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.cohort import differences_chart, distribution_chart
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import table_one
from pdrisk.cohort.spread import distribution
from pdrisk.phrases import counted
from pdrisk.ui.cohort.shown import Shown
from pdrisk.ui.widgets import card, chart, table_with_shares

_FIRST_SHOWN, _MOST_SHOWN = 4, 8


def table_one_section(shown: Shown) -> None:
    rows = shown.once("table 1", lambda: table_one(shown.cohort))
    with card(
        "Who is in the cohort?",
        f"Mean (standard deviation), or per cent of those with a value.{_weighted(shown.cohort)}",
    ):
        table_with_shares(rows, "table-1", ["Missing"])
    if figure := shown.once("differences", lambda: differences_chart(rows)):
        direction = (
            "Bars to the right are higher, or commoner, in patients with the event."
            if len(shown.cohort.classes) == 2
            else "Each bar is the largest gap between two classes."
        )
        with card(
            "Where do the outcomes differ most?",
            f"{direction} A difference is no proof of a cause.",
            help="The gap between two means, in standard deviations. Under 0.1 is negligible.",
        ):
            chart(figure, "differences")


def distributions_section(shown: Shown) -> None:
    cohort = shown.cohort
    places = {variable.name: place for place, variable in enumerate(cohort.patients.variables)}
    with card(
        "How do the values differ by outcome?",
        "Each outcome adds up to 100%, so a rare one is as easy to see as a common one."
        + _weighted(cohort),
        help="The highest and lowest 0.5% of a measurement are counted in the end steps. "
        "A category shows its twelve commonest levels. Missing values are left out.",
    ):
        strongest = [one.column for one in cohort.findings.strongest] or list(places)
        names = st.multiselect(
            "Variables", places, strongest[:_FIRST_SHOWN], max_selections=_MOST_SHOWN
        )
        sides = st.columns(2)
        for count, name in enumerate(names):
            with sides[count % 2]:
                figure = shown.once(f"spread of {name}", partial(_spread, cohort, places[name]))
                chart(figure, f"distribution-{name}")


def _spread(cohort: Cohort, place: int) -> go.Figure:
    title = cohort.patients.variables[place].title
    return distribution_chart(distribution(cohort, place), title)


def _weighted(cohort: Cohort) -> str:
    if not (lost := int((cohort.weight == 0).sum())):
        return ""
    return f" Follow-up was too short for {counted(lost, cohort.row_name)}; the others stand in."
