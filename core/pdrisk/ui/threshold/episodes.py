"""The two losses side by side, and an episode cohort's flags counted by patient."""

import streamlit as st

from pdrisk.report import panels
from pdrisk.report.by_patient import by_patient
from pdrisk.report.tables import losses_table
from pdrisk.runs.judged import Judged
from pdrisk.runs.view import View
from pdrisk.ui.judged import kept, show
from pdrisk.ui.widgets import card, chart, whole_table


def losses(judged: Judged, view: View) -> None:
    panel = kept(panels.losses, judged)
    with card(panel.question, panel.caption, panel.method):
        whole_table(losses_table(judged), "losses")
        chart(panel.figure, "losses-chart")
    show(*kept(panels.losses_calibration, judged))


def patients(judged: Judged, view: View) -> None:
    found = kept(by_patient, judged, judged.run.threshold(view))
    if found is None:
        st.markdown(
            "To count how early each patient was flagged, name the follow-up column and a horizon "
            "on the Cohort screen, and train again."
        )
        return
    for column, count in zip(st.columns(2, border=True), found.counts, strict=True):
        column.metric(count.title, count.figure)
        column.caption(count.caption)
    show(found.panel)
