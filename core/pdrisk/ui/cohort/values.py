"""Which values are missing, impossible or unusual, and what the clinical dictionary recognised."""

import pandas as pd
import streamlit as st

from pdrisk.charts.elements import shares_chart
from pdrisk.cohort.describe import missingness, outliers
from pdrisk.findings import LINES_LISTED
from pdrisk.support.phrases import counted
from pdrisk.ui.cohort.file import unit_choice
from pdrisk.ui.cohort.open_cohort import OpenCohort
from pdrisk.ui.widgets import card, chart, table, table_with_shares
from pdrisk.wording.preview import cell_table

_MOST_BARS = 15


def values_section(opened: OpenCohort) -> None:
    _missing(opened)
    _odd(opened)
    _outliers(opened)
    _matches(opened)


def _missing(opened: OpenCohort) -> None:
    rows = opened.once("missing", lambda: missingness(opened.cohort))
    gaps = rows[rows["All"] > 0]
    caption = (
        f"Gaps in {len(gaps):,} of {counted(len(rows), 'predictor')}. By default, training fills "
        "them in. A test that is done far more often with one outcome may have been ordered "
        "because of it."
    )
    with card(
        "What is missing?", caption if len(gaps) else "Nothing: every predictor is complete."
    ):
        if len(gaps):
            left, right = st.columns([2, 3])
            with left:
                emptiest = gaps.head(_MOST_BARS).set_index("Variable")["All"].to_dict()
                chart(shares_chart(emptiest), "missing-chart")
            with right:
                height = min(500, 36 + 33 * len(gaps))
                table_with_shares(gaps, "missing", rows.columns[1:], height=height)


def _odd(opened: OpenCohort) -> None:
    found = opened.cohort.findings
    blanked = sum(cells.count for cells in found.blanked)
    changed = sum(cells.count for cells in found.changed)
    unusual = sum(cells.count for cells in found.unusual)
    caption = (
        f"{counted(blanked, 'cell')} blanked, {changed:,} changed, and {unusual:,} unusual but kept. "
        f"Up to {LINES_LISTED} of each kind are listed for a column, by their line in the file."
    )
    none = (
        "None. Ranges are checked only for the variables that the clinical dictionary recognised."
    )
    with card("Which values look wrong?", caption if blanked + changed + unusual else none):
        if blanked + changed + unusual:
            table(opened.once("odd", lambda: cell_table(found)), "odd-values")


def _outliers(opened: OpenCohort) -> None:
    rows = opened.once("outliers", lambda: outliers(opened.cohort))
    if len(rows):
        with card(
            "Which values stand far from the rest?",
            "They are counted here, and all kept: in a sick cohort, an extreme value is usually real.",
            "Those more than 1.5 interquartile ranges beyond the quartiles, whatever the variable.",
        ):
            figure = st.column_config.NumberColumn(format="%.4g")
            formats = dict.fromkeys(rows.select_dtypes(float), figure)
            table(rows, "outliers", column_config=formats, height=min(300, 36 + 33 * len(rows)))


def _matches(opened: OpenCohort) -> None:
    matches = opened.cohort.findings.matches
    caption = "A recognised variable is checked against its range, and shown with its target."
    none = "None. Names such as “Albumin (g/L)” are recognised; every column is used all the same."
    with card("Which clinical variables were recognised?", caption if matches else none):
        if matches:
            lines = [(one.column, one.concept, one.unit, str(one.basis)) for one in matches]
            table(pd.DataFrame(lines, columns=["Column", "Taken as", "Unit", "Why"]), "recognised")
            left, right = st.columns(2)
            name = left.selectbox("Variable to correct", [one.column for one in matches])
            with right:
                unit_choice(opened, name, "Its unit")
