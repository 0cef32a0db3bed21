"""The core's messages, cautions and names, as a screen shows them."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from pdrisk.api.runs import RunEntry
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.support.plain_text import in_markdown
from pdrisk.training.risk_model import RiskModel
from pdrisk.wording.risks import run_subject
from pdrisk.wording.verdict import cautions

SYNTHETIC = " :orange-badge[:material/science: Synthetic patients]"


def show_refusal(error: InputError) -> None:
    asked = error.questions if isinstance(error, OpenQuestions) else ()
    st.error(in_markdown(error.message or asked[0].finding), icon=":material/error:")


@contextmanager
def errors_shown() -> Iterator[None]:
    """Needed again inside a fragment, which reruns without the page around it."""
    try:
        yield
    except InputError as error:
        show_refusal(error)


def marked_if_synthetic(markdown: str, synthetic: bool) -> str:
    return markdown + SYNTHETIC if synthetic else markdown


def job_line(entry: RunEntry) -> str:
    given = entry.folder.given_name()
    line = f"{given} · {run_subject(entry.job)}" if given and entry.job else entry.name
    return marked_if_synthetic(in_markdown(line), bool(entry.job and entry.job.synthetic))


def warn_quietly(*notes: object) -> None:
    """Empty ones are passed over."""
    for note in filter(None, notes):
        st.caption(f":material/warning: {in_markdown(note)}")


def show_cautions(model: RiskModel) -> None:
    if not model.has_signal:
        st.warning(" ".join(cautions(model)), icon=":material/warning:")
    elif cautions(model):
        st.caption(f":material/science: {' '.join(cautions(model))}")
