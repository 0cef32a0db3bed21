"""Small pieces that several screens share."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.theme import CONFIG, figure
from pdrisk.evaluate.intervals import Estimate
from pdrisk.support.plain_text import csv_bytes, in_markdown
from pdrisk.ui.downloads import download

SQUARISH = 720  # pixels: wider, a ROC curve looks flatter than it is


@contextmanager
def card(title: str, caption: str = "", help: str | None = None) -> Iterator[None]:
    """The title is the clinician's question. All three are Markdown: escape the user's words."""
    with st.container(border=True):
        with st.container(gap=None):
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


def table(rows: pd.DataFrame, name: str, *, most_shown: int | None = None, **options: Any) -> Any:
    """With a button that downloads every row. `options` are `st.dataframe`'s."""
    # Headings stand to the left, and in a wide column a number would be nearer the next one.
    config = options.pop("column_config", {})
    config |= {
        one: config.get(one, {}) | {"alignment": "left"} for one in rows.select_dtypes("number")
    }
    with st.container(gap="xxsmall"):
        shown = st.dataframe(
            rows.iloc[:most_shown], hide_index=True, key=name, column_config=config, **options
        )
        download("Download CSV", lambda: csv_bytes(rows), file_name(name, "csv"))
    return shown


def name_files_after(stem: str) -> None:
    """A page says once what it is about, and the names of its tables' files then end in that."""
    st.session_state.file_stem = stem


def file_name(what: str, extension: str) -> str:
    stem = st.session_state.get("file_stem")
    return f"{what}-{stem}.{extension}" if stem else f"{what}.{extension}"


def wide_enough(texts: pd.Series) -> Any:
    """For a column that starts with blanks, since Streamlit sizes it by its first few rows."""
    return st.column_config.TextColumn(width=min(260, 50 + 6 * int(texts.str.len().max())))


def whole_table(rows: pd.DataFrame, name: str, **options: Any) -> None:
    """A short table, with no scroll bar."""
    table(rows, name, height="content", **options)


def table_with_shares(
    rows: pd.DataFrame, name: str, shares: Collection[str], **options: Any
) -> None:
    """The columns in `shares` are shown in per cent, and other numbers to two decimals."""
    rows = rows.assign(**{column: 100 * rows[column] for column in shares})
    formats = {
        column: st.column_config.NumberColumn(format="%.1f%%" if column in shares else "%.2f")
        for column in rows.select_dtypes(float)
    }
    formats |= options.pop("column_config", {})
    table(rows, name, column_config=formats, placeholder="", **options)


def estimate_metric(label: str, estimate: Estimate, style: str, **options: Any) -> None:
    """A figure, with its 95% interval beneath."""
    figure = "–" if np.isnan(estimate.value) else f"{estimate.value:z{style}}"
    st.metric(
        label, figure, estimate.interval(style), delta_color="off", delta_arrow="off", **options
    )


def section_choice(label: str, sections: Collection[str], key: str, **options: Any) -> str:
    """Like tabs, but the hidden sections' code does not run. The first is the default."""
    look: dict[str, Any] = {
        "default": next(iter(sections)),
        "label_visibility": "collapsed",
    } | options
    return st.segmented_control(
        label, list(sections), key=key, required=True, persist_state="session", **look
    )


def class_choice(
    classes: Sequence[str], key: str, on_change: Callable[[], None] | None = None
) -> int:
    """Of two classes, the event. Of more, the user's choice, which starts at the last."""
    if len(classes) == 2:
        return 1
    st.session_state.setdefault(key, len(classes) - 1)
    st.segmented_control(
        "Show the risk of",
        range(len(classes)),
        format_func=lambda event: in_markdown(classes[event]),
        key=key,
        required=True,
        on_change=on_change,
        persist_state="session",
        help="The outcome has several classes. The one chosen here counts as the event, and the "
        "others together as no event.",
    )
    return st.session_state[key]


def told_apart(names: Mapping[str, str], detail: Callable[[str], str]) -> dict[str, str]:
    """Labels by key. The browser knows an option by its label, so no two may be the same."""
    uses = Counter(names.values())
    return {
        key: name if uses[name] == 1 else f"{name} · {detail(key)}" for key, name in names.items()
    }


def past_date(label: str, key: str, **options: Any) -> date | None:
    """Empty at first. Streamlit's own would go back only ten years."""
    options |= {"key": key, "format": "YYYY-MM-DD", "persist_state": "session"}
    return st.date_input(label, None, date(1970, 1, 1), **options)
