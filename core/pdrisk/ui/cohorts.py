"""The stored cohort that this tab is looking at."""

import streamlit as st

from pdrisk import api
from pdrisk.api.stored import Assembled, Upload, stored_uploads
from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.messages import marked_if_synthetic
from pdrisk.ui.navigation import dead_end
from pdrisk.ui.selection import selection
from pdrisk.wording.risks import outcome_name


def selected_upload() -> Upload | None:
    """The chosen one, or else the newest."""
    stored = stored_uploads()
    return stored.get(selection().upload) or next(iter(stored.values()), None)


def assembled(upload: Upload) -> Assembled:
    with st.spinner("Checking the cohort…"):
        return api.stored_cohort(upload)


def confirmed_cohort() -> Cohort:
    """Named under the title. If there is none to train on, the page ends here."""
    upload = selected_upload()
    if upload is None:
        dead_end("There is no cohort to learn from yet.", "Cohort", "Upload a cohort")
    try:
        cohort = assembled(upload)[0]
    except OpenQuestions:
        dead_end("The cohort has a question that needs your answer first.", "Cohort", "Answer it")
    except InputError as error:
        dead_end(in_markdown(error.message), "Cohort", "Open the cohort")
    several = len(cohort.classes) > 2
    parts = (
        cohort.name,
        counted(len(cohort), cohort.row_name),
        counted(len(cohort.patients.variables), "variable"),
        f"predicting {cohort.spec.outcome if several else outcome_name(cohort, 1)}",
    )
    st.caption(marked_if_synthetic(in_markdown(" · ".join(parts)), cohort.synthetic))
    return cohort
