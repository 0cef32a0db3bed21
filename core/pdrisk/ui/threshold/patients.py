"""The patients behind a count. A click on one opens the Patient screen."""

import numpy as np
import pandas as pd
import streamlit as st

from pdrisk.arrays import Ints
from pdrisk.charts.threshold import CELL_NAMES
from pdrisk.evaluate.thresholds import changing_side
from pdrisk.evaluate.triage import Cells, rows_in_cell
from pdrisk.phrases import NOT_A_DEVICE, percent
from pdrisk.report.words import RULE_NAMES, unit_of
from pdrisk.runs.judged import Judged
from pdrisk.runs.view import View
from pdrisk.ui.navigation import go_to
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card, table


@st.dialog("Who is in this square?", width="medium")
def open_cell(judged: Judged, threshold: float, cell: str) -> None:
    rows = rows_in_cell(judged.risks, threshold, cell)
    name = CELL_NAMES[Cells._fields.index(cell)]
    st.markdown(f"**{name} at {percent(threshold)}:** {len(rows):,} {unit_of(judged)}")
    if len(rows) != getattr(judged.at(threshold).whole_counts, cell):
        st.caption("The square's count also stands for those whose follow-up ended too early.")
    _listed(judged, rows[np.argsort(-judged.risks.risk[rows], kind="stable")], "patients-in-cell")


def who_changes_side(judged: Judged, view: View) -> None:
    offered, in_use = judged.run.thresholds(view), judged.run.threshold(view)
    others = [rule for rule, threshold in offered.items() if threshold != in_use]
    with card("Who would be treated differently?"):
        if not others:
            st.markdown("All four thresholds are the same. Set your own to compare it.")
            return
        rule = others[0]
        if len(others) > 1:
            rule = st.radio(
                f"Compare the threshold in use, {percent(in_use)}, with",
                others,
                format_func=lambda rule: f"{RULE_NAMES[rule]}: {percent(offered[rule])}",
                horizontal=True,
            )
        rows = changing_side(judged.risks.risk, in_use, offered[rule])
        unknown = int((judged.risks.weight[rows] == 0).sum())
        lower, higher = map(percent, sorted((in_use, offered[rule])))
        st.markdown(
            f"**{len(rows):,} {unit_of(judged)}** are flagged at {lower} but not at {higher}, and "
            f"**{judged.risks.event[rows].sum():,}** of them had the event."
            + f" For {unknown:,}, follow-up ended too early to tell."
            * (unknown > 0)
        )
        _listed(judged, rows, "who-changes-side")


def _listed(judged: Judged, rows: Ints, name: str) -> None:
    if not len(rows):
        return
    cohort, risks = judged.run.cohort, judged.risks.take(rows)
    position = judged.run.predictions.position[rows]
    columns: dict[str, object] = {"Patient": cohort.patients.label[position]}
    if cohort.episodic and (time := cohort.patients.time) is not None:
        when = time[position]
        columns["Episode"] = pd.to_datetime(when, unit="D").date if cohort.dated else when
    outcome = np.where(risks.weight > 0, np.where(risks.event, "Event", "No event"), "Not known")
    if len(cohort.classes) > 2:
        outcome = np.array(cohort.classes)[cohort.outcome[position]]
    shown = pd.DataFrame({**columns, "Risk": risks.risk, "Outcome": outcome})
    bar = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, step=0.001)
    st.caption(f"Click a row to open that patient. {NOT_A_DEVICE}")
    picked = table(
        shown, name, on_select="rerun", selection_mode="single-cell", column_config={"Risk": bar}
    )
    if cells := picked["selection"]["cells"]:
        select(position=int(position[cells[0][0]]))
        go_to("Patient")
