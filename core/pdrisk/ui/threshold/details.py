"""The sections under the four thresholds: advice, curves, measures, bands, losses and patients."""

import plotly.graph_objects as go
import streamlit as st

from pdrisk import api
from pdrisk.charts.performance import roc_figure
from pdrisk.charts.threshold import per_100_figure, trade_off_figure
from pdrisk.report import panels
from pdrisk.report.panels import by_patient
from pdrisk.report.tables import OF_FLAGS, bands_table, losses_table, on_offer, thresholds_table
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import View
from pdrisk.ui.evaluation import kept, show
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.threshold.matrices import clickable
from pdrisk.ui.threshold.own import save_own
from pdrisk.ui.widgets import SQUARISH, card, chart, whole_table
from pdrisk.wording import evaluation as words

_ADVICE = "No threshold is right for all. A lower one misses fewer events, with more false alarms."


def advice(evaluation: RunEvaluation, view: View) -> None:
    left, right = st.columns([3, 2])
    with left, card("Which should you use?", _ADVICE):
        for rule, name in words.RULE_NAMES.items():
            st.markdown(f"**{name}.** {words.RULE_MEANINGS[rule]}")
    with right, card("What is expected in new patients?"):
        st.markdown(words.expected_in_new_patients(evaluation))


def on_the_roc(evaluation: RunEvaluation, view: View) -> None:
    with card(
        "What does catching more cost?",
        "Each point on the curve is a threshold. Click one to make it your own.",
        "Further up, more events are caught. Further right, more of the others are flagged too.",
    ):
        clickable(
            kept(_roc, evaluation, view),
            "roc",
            lambda threshold: save_own(evaluation.run, threshold, "Picked on the ROC curve."),
            width=SQUARISH,
        )


def per_100(evaluation: RunEvaluation, view: View) -> None:
    left, right = st.columns(2)
    unit = words.unit_of(evaluation)
    with left, card(f"What becomes of 100 {unit}?", "The pale parts are the model's mistakes."):
        figure = per_100_figure(on_offer(evaluation, view), unit)
        chart(figure.update_layout(height=400), "per-100")
    with right, card("Which mistake would you rather make?", "As one falls, the other rises."):
        chart(trade_off_figure(evaluation.roc, evaluation.run.threshold(view)), "trade-off")


def all_measures(evaluation: RunEvaluation, view: View) -> None:
    glossary = "\n".join(f"- **{one.title}:** {one.meaning}." for one in OF_FLAGS)
    with card("How do the four compare?", "Brackets hold 95% intervals.", glossary):
        first = {"Measure": st.column_config.TextColumn(width=250)}
        whole_table(thresholds_table(on_offer(evaluation, view)), "thresholds", column_config=first)


def _roc(evaluation: RunEvaluation, view: View) -> go.Figure:
    marks: dict[float, list[str]] = {}
    for rule, threshold in evaluation.run.thresholds(view).items():
        marks.setdefault(threshold, []).append(words.RULE_NAMES[rule])
    named = {", ".join(names): evaluation.at(threshold) for threshold, names in marks.items()}
    # Fixed margins spare the browser several layouts at every move of the threshold.
    return roc_figure(evaluation.roc, marks=named).update_layout(
        margin={"l": 80, "b": 65}, xaxis_automargin=False, yaxis_automargin=False
    )


def losses(evaluation: RunEvaluation, view: View) -> None:
    show(kept(panels.losses, evaluation))
    whole_table(losses_table(evaluation), "losses")
    show(*kept(panels.losses_calibration, evaluation))


def patients(evaluation: RunEvaluation, view: View) -> None:
    found = kept(by_patient, evaluation, evaluation.run.threshold(view))
    if found is None:
        st.markdown(
            "To count how early each patient was flagged, name the follow-up column and a horizon "
            "on the Cohort screen, and train again."
        )
        return
    (counts, panel), cells = found, st.columns(2, border=True)
    for cell, (title, (figure, caption)) in zip(cells, counts.items(), strict=True):
        cell.metric(title, figure)
        cell.caption(caption)
    show(panel)


_LABELS = ("Medium starts at (%)", "High starts at (%)")


def risk_bands(evaluation: RunEvaluation, view: View) -> None:
    run = evaluation.run
    caption = (
        "Bands label a patient's risk on the other screens. They do not change who is flagged."
    )
    if len(run.model.schema.classes) > 2:
        caption += " They grade the chance of the chosen class, and are not the classes."
    with card(
        "Who counts as low, medium or high risk?",
        caption,
        "They start as the thirds of the training patients' risks, rounded.",
    ):
        with (
            st.form("bands", border=False),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            typed = [
                st.number_input(label, 0.0, 100.0, round(100 * cut, 4), 1.0, "%g", width=200)
                for label, cut in zip(_LABELS, run.bands(view), strict=True)
            ]
            save = st.form_submit_button("Save bands", type="primary")
            reset = st.form_submit_button("Back to thirds", disabled=view.event not in view.bands)
        if save or reset:
            with errors_shown():
                medium, high = (round(one / 100, 6) for one in typed)
                api.set_bands(run, None if reset else (medium, high))
                st.rerun()
        whole_table(kept(bands_table, evaluation, run.bands(view)), "bands")
