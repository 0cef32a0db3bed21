"""Small pieces that several screens share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.theme import CONFIG, figure
from pdrisk.plain_text import csv_bytes, in_markdown
from pdrisk.runs.run import Run
from pdrisk.runs.view import View


@contextmanager
def card(title: str, caption: str = "", help: str | None = None) -> Iterator[None]:
    """The title is the clinician's question. All three are Markdown: escape the user's words."""
    with st.container(border=True):
        st.subheader(title, anchor=False, help=help)
        if caption:
            st.caption(caption)
        yield


def chart(drawn: go.Figure, key: str, **options: Any) -> Any:
    """Its toolbar downloads it as an image. `options` are `st.plotly_chart`'s, such as `on_select`."""
    return st.plotly_chart(drawn, key=key, config=CONFIG, **options)


def preload_charts() -> None:
    """The browser takes a second to load Plotly. Let it do so while the user is still reading."""
    st.html("<style>.st-key-preload {position: absolute; visibility: hidden}</style>")
    chart(figure(height=10, xaxis_visible=False, yaxis_visible=False).add_scatter(), "preload")


def table(rows: pd.DataFrame, name: str, **options: Any) -> Any:
    """With a button that downloads it as `name`.csv. `options` are `st.dataframe`'s."""
    shown = st.dataframe(rows, hide_index=True, key=name, **options)
    st.download_button(
        "Download CSV",
        lambda: csv_bytes(rows),
        f"{name}.csv",
        "text/csv",
        key=f"download-{name}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
    return shown


def section_choice(label: str, sections: Sequence[str], key: str) -> str:
    """Like tabs, but the hidden sections' code does not run. The label is for screen readers."""
    return st.segmented_control(
        label, sections, default=sections[0], key=key, required=True, label_visibility="collapsed"
    )


def chosen_view(run: Run) -> View:
    """The run's view. With more than two classes, first draws the choice of class."""
    view, classes = run.view(), run.model.cohort.classes
    if len(classes) > 2:
        st.session_state.event = view.event
        st.segmented_control(
            "Outcome to set against the rest",
            range(len(classes)),
            format_func=lambda event: in_markdown(classes[event]),
            key="event",
            required=True,
            on_change=lambda: run.save_view(view.but(event=st.session_state.event)),
        )
    return view
