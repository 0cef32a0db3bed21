"""The caption by which every screen shows the one threshold."""

import streamlit as st

from pdrisk.charts.theme import percent
from pdrisk.evaluate.triage import triage
from pdrisk.runs.run import Run
from pdrisk.runs.view import View


def threshold_line(run: Run, view: View) -> None:
    threshold = run.threshold(view)
    counts = triage(run.predictions.of(view.event), threshold).whole_counts
    st.caption(
        f"At a threshold of {percent(threshold)}: {counts.caught + counts.false_alarms:,} flagged, "
        f"{counts.missed:,} missed"
    )
