"""A run's statistics and charts, kept between clicks, and the cards that show them."""

from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from pdrisk.report.panels import Panel
from pdrisk.runs.judged import Judged
from pdrisk.runs.run import Run
from pdrisk.ui.widgets import card, chart, table

Made = TypeVar("Made")


def judge(run: Run, event: int) -> Judged:
    return _judged(str(run.folder.path), event, run)


def kept(make: Callable[..., Made], judged: Judged, *arguments: object) -> Made:
    """`make(judged, *arguments)`, made once. Every tab shares the result: do not change it."""
    name = f"{make.__module__}.{make.__name__}"
    key = repr((str(judged.run.folder.path), judged.event, name, arguments))
    return _kept(key, lambda: make(judged, *arguments))


def show(*panels: Panel | None) -> None:
    """Side by side."""
    present = [panel for panel in panels if panel is not None]
    for column, panel in zip(st.columns(len(present)), present, strict=True):
        with column, card(panel.question, panel.caption, panel.method):
            chart(panel.figure, panel.question)


def whole_table(rows: pd.DataFrame, name: str) -> None:
    """A short table, with no scroll bar."""
    table(rows, name, height="content")


@st.cache_resource(max_entries=4, show_spinner=False)
def _judged(path: str, event: int, _run: Run) -> Judged:
    return Judged(_run, event)


@st.cache_resource(max_entries=64, show_spinner=False)
def _kept(key: str, _make: Callable[[], Any]) -> Any:
    return _make()
