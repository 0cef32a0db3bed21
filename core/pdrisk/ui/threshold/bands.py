"""Where low, medium and high risk begin."""

import streamlit as st

from pdrisk.errors import InputError
from pdrisk.report.tables import bands_table
from pdrisk.runs.judged import Judged
from pdrisk.runs.run import Run
from pdrisk.runs.view import View
from pdrisk.ui.judged import kept
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.widgets import card, whole_table

_LABELS = ("Medium starts at (%)", "High starts at (%)")


def risk_bands(judged: Judged, view: View) -> None:
    run = judged.run
    several = len(run.model.cohort.classes) > 2
    with card(
        "Who counts as low, medium or high risk?",
        "Bands label a patient's risk on the other screens. They do not change who is flagged."
        + " They grade the chance of the chosen class, and are not the classes." * several,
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
                _save(
                    run,
                    view,
                    None if reset else (round(typed[0] / 100, 6), round(typed[1] / 100, 6)),
                )
                st.rerun()
        whole_table(kept(bands_table, judged, run.bands(view)), "bands")


def _save(run: Run, view: View, cut_offs: tuple[float, float] | None) -> None:
    bands = {event: own for event, own in view.bands.items() if event != view.event}
    if cut_offs is not None:
        if not 0 < cut_offs[0] < cut_offs[1] < 1:
            raise InputError(
                "Medium must start below high, and both between 0% and 100%. Nothing was saved."
            )
        bands[view.event] = cut_offs
    run.save_view(view.but(bands=bands))
