"""A run's statistics and charts, kept between clicks, and the cards that show them."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from pdrisk.report.panels import Panel
from pdrisk.report.words import at_threshold
from pdrisk.runs.judged import Judged
from pdrisk.runs.run import Run
from pdrisk.runs.view import View
from pdrisk.ui.once import once
from pdrisk.ui.widgets import SQUARISH, card, chart

Made = TypeVar("Made")


def judge(run: Run, event: int) -> Judged:
    return _judged(str(run.folder.path), event, run)


def kept(make: Callable[..., Made], judged: Judged, *arguments: object) -> Made:
    """`make(judged, *arguments)`, made once."""
    key = make.__module__, make.__name__, judged.run.folder.path, judged.event, arguments
    return once(key, lambda: make(judged, *arguments))


def show(*panels: Panel | None) -> None:
    """Side by side. One whose partner is absent does not take all of its room."""
    present = [panel for panel in panels if panel is not None]
    columns = st.columns(len(present), width=SQUARISH if len(present) < len(panels) else "stretch")
    for column, panel in zip(columns, present, strict=True):
        with column, card(panel.question, panel.caption, panel.method):
            chart(panel.figure, panel.question)


@st.cache_resource(max_entries=4, show_spinner=False)
def _judged(path: str, event: int, _run: Run) -> Judged:
    return Judged(_run, event)


def threshold_line(run: Run, view: View) -> None:
    judged = judge(run, view.event)
    st.caption(at_threshold(judged, run.threshold(view)))
