"""Which model a patient's risk comes from."""

from pathlib import Path

import streamlit as st

from pdrisk.explain.account import Account
from pdrisk.explain.assessment import Assessment, Yardstick
from pdrisk.explain.case import Case
from pdrisk.runs.run import Run

HELD_OUT = "The risk comes from a model that never saw this patient."
TRAINED_ON = (
    "The model was trained on this patient, so this risk may look better than it would for "
    "someone new."
)
FINAL_MODEL = "A new patient gets the final model's risk, as on Apply."


def assess_cohort_patient(run: Run, position: int, yardstick: Yardstick) -> Assessment:
    case, account = _explained(run, run.folder.path, position, yardstick.event)
    source = TRAINED_ON if run.fold_of(position) is None else HELD_OUT
    return Assessment(case, account, yardstick, source)


def what_happened(run: Run, position: int, event: int) -> str:
    if run.cohort.weight[position] == 0:
        return "Follow-up ended too early to know what happened."
    had = "had" if run.cohort.outcome[position] == event else "did not have"
    return f"In fact, the patient {had} this outcome."


def assess_new_patient(case: Case, yardstick: Yardstick) -> Assessment:
    with st.spinner("Working out the reasons"):
        return Assessment(case, case.account(yardstick.event), yardstick, FINAL_MODEL)


@st.cache_resource(max_entries=32, show_spinner="Working out the reasons")
def _explained(_run: Run, path: Path, position: int, event: int) -> tuple[Case, Account]:
    case = Case.among(_run.fold_model(_run.fold_of(position)), _run.cohort.patients, position)
    return case, case.account(event)
