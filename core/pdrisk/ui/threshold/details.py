"""The four thresholds on the ROC curve, per 100, and in full."""

import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.performance import roc_figure
from pdrisk.charts.threshold import per_100_figure, trade_off_figure
from pdrisk.report.tables import on_offer, thresholds_table
from pdrisk.report.words import counted
from pdrisk.runs.judged import Judged
from pdrisk.runs.view import View
from pdrisk.ui.judged import kept, whole_table
from pdrisk.ui.threshold.clicks import clickable
from pdrisk.ui.threshold.own import save_own
from pdrisk.ui.widgets import card, chart


def on_the_roc(judged: Judged, view: View) -> None:
    with card(
        "What does catching more cost?",
        "Each point on the curve is a threshold. Click one to make it your own.",
        "Further up, more events are caught. Further right, more of the others are flagged too.",
    ):
        clickable(
            kept(_roc, judged, view),
            "roc",
            lambda threshold: save_own(judged.run, threshold, "Picked on the ROC curve."),
        )


def per_100(judged: Judged, view: View) -> None:
    left, right = st.columns(2)
    unit = counted(judged)
    with left, card(f"What becomes of 100 {unit}?", "The pale parts are the model's mistakes."):
        figure = per_100_figure(on_offer(judged, view), unit)
        chart(figure.update_layout(height=400), "per-100")
    with right, card("Which mistake would you rather make?", "As one falls, the other rises."):
        chart(trade_off_figure(judged.roc, judged.run.threshold(view)), "trade-off")


def all_measures(judged: Judged, view: View) -> None:
    with card("How do the four compare?", "Brackets hold 95% intervals."):
        whole_table(thresholds_table(on_offer(judged, view)), "thresholds")


def _roc(judged: Judged, view: View) -> go.Figure:
    return roc_figure(judged.roc, marks=on_offer(judged, view))
