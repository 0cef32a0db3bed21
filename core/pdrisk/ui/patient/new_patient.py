"""A patient who is typed in."""

import numpy as np
import streamlit as st

from pdrisk.explain.case import Case, changeable
from pdrisk.runs.run import Run
from pdrisk.ui.drivers.sample import explained_sample
from pdrisk.ui.patient.fields import changed_by_form
from pdrisk.ui.widgets import card

ALL_AT_ONCE = 24  # variables; of more, the form starts with the most important
MOST_IMPORTANT = 16


def typed_patient(run: Run, event: int) -> Case | None:
    """None until there is something to score."""
    schema = run.model.cohort
    places = changeable(schema.variables)
    first, advice = places, "Leave blank what is not known."
    if len(places) > ALL_AT_ONCE:
        ranked = explained_sample(run, event).reasons.leading().tolist()
        first = [place for place in ranked if place in set(places)][:MOST_IMPORTANT]
        advice += f" These are the {len(first)} most important of {len(places):,} variables."
    if schema.episodic:
        advice += " This is taken as a first episode: score a longer history on Apply."
    with card("What are the patient's values?", f"{advice} Nothing typed here is stored."):
        case = changed_by_form(Case.blank(run.model), first, f"new-{run.folder.name}", across=4)
        if case is not None and np.isnan(case.values[places]).all():
            st.caption("The risk appears below once there is a value.")
            return None
    return case
