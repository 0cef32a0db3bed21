"""The core's messages, cautions and names, as a screen shows them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.storage.job_folder import Job
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.training.risk_model import RiskModel
from pdrisk.wording.risks import outcome_name

SYNTHETIC = " :orange-badge[:material/science: Synthetic patients]"
_FLAG = re.compile(r" \(--[a-z][a-z ,-]*\)")


def without_flags(message: object) -> str:
    """They name the command line's options, which mean nothing here."""
    return _FLAG.sub("", str(message))


def for_screen(message: object) -> str:
    return in_markdown(without_flags(message))


def show_refusal(error: InputError) -> None:
    st.error(for_screen(error), icon=":material/error:")


@contextmanager
def errors_shown() -> Iterator[None]:
    """Needed again inside a fragment, which reruns without the page around it."""
    try:
        yield
    except InputError as error:
        show_refusal(error)


def job_line(job: Job) -> str:
    return in_markdown(job.label) + SYNTHETIC * job.synthetic


def cohort_line(cohort: Cohort) -> str:
    several = len(cohort.classes) > 2
    parts = (
        cohort.name,
        counted(len(cohort), cohort.row_name),
        counted(len(cohort.patients.variables), "variable"),
        f"predicting {cohort.spec.outcome if several else outcome_name(cohort, 1, cohort.dated)}",
    )
    return in_markdown(" · ".join(parts)) + SYNTHETIC * cohort.synthetic


def warn_quietly(note: object) -> None:
    st.caption(f":material/warning: {for_screen(note)}")


def show_cautions(model: RiskModel) -> None:
    if not model.has_signal:
        st.warning(" ".join(model.cautions()), icon=":material/warning:")
    elif model.cautions():
        st.caption(f":material/science: {' '.join(model.cautions())}")
