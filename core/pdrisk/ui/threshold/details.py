"""The four thresholds in words, on the ROC curve, per 100, and in full."""

import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.performance import roc_figure
from pdrisk.charts.threshold import per_100_figure, trade_off_figure
from pdrisk.report import words
from pdrisk.report.tables import OF_FLAGS, on_offer, thresholds_table
from pdrisk.runs.judged import Judged
from pdrisk.runs.view import View
from pdrisk.ui.judged import kept
from pdrisk.ui.threshold.clicks import clickable
from pdrisk.ui.threshold.own import save_own
from pdrisk.ui.widgets import SQUARISH, card, chart, whole_table

_ADVICE = """
No threshold is right for everyone. A lower one misses fewer events and raises more false alarms.

- **Even odds** flags a risk of 50% or more. Use it if a miss is no worse than a false alarm.
- **Youden's** is the best balance of events caught and others cleared, as found in training.
- **Lower of the two** takes whichever of those misses fewer events.
- **My own** suits a known cost, or a clinic with only so many places. Set it with the slider.
"""


def advice(judged: Judged, view: View) -> None:
    left, right = st.columns([3, 2])
    with left, card("Which should you use?"):
        st.markdown(_ADVICE)
    with right, card("What is expected in new patients?"):
        st.markdown(words.expected_in_new_patients(judged))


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
            width=SQUARISH,
        )


def per_100(judged: Judged, view: View) -> None:
    left, right = st.columns(2)
    unit = words.unit_of(judged)
    with left, card(f"What becomes of 100 {unit}?", "The pale parts are the model's mistakes."):
        figure = per_100_figure(on_offer(judged, view), unit)
        chart(figure.update_layout(height=400), "per-100")
    with right, card("Which mistake would you rather make?", "As one falls, the other rises."):
        chart(trade_off_figure(judged.roc, judged.run.threshold(view)), "trade-off")


def all_measures(judged: Judged, view: View) -> None:
    glossary = "\n".join(f"- **{one.title}:** {one.meaning}." for one in OF_FLAGS)
    with card("How do the four compare?", "Brackets hold 95% intervals.", glossary):
        first = {"Measure": st.column_config.TextColumn(width=250)}
        whole_table(thresholds_table(on_offer(judged, view)), "thresholds", column_config=first)


def _roc(judged: Judged, view: View) -> go.Figure:
    marks: dict[float, list[str]] = {}
    for rule, threshold in judged.run.thresholds(view).items():
        marks.setdefault(threshold, []).append(words.RULE_NAMES[rule])
    named = {", ".join(names): judged.at(threshold) for threshold, names in marks.items()}
    # Fixed margins spare the browser several layouts at every move of the threshold.
    return roc_figure(judged.roc, marks=named).update_layout(
        margin={"l": 80, "b": 65}, xaxis_automargin=False, yaxis_automargin=False
    )
