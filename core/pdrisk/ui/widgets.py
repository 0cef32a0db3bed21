"""Small pieces that several screens share."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.theme import CONFIG, figure
from pdrisk.evaluate.intervals import Estimate
from pdrisk.support.plain_text import csv_bytes, in_label, in_markdown
from pdrisk.ui.clicks import following, starting_at
from pdrisk.ui.downloads import download

Option = TypeVar("Option")
Widget = TypeVar("Widget", bound=Callable[..., Any])
SQUARISH = 720  # pixels: wider, a ROC curve looks flatter than it is
_ROW_HEIGHT = 66  # pixels: enough for a table to wrap its text


def lasting(widget: Widget) -> Widget:
    """The widget, made to keep its value while it is out of sight or on another page."""

    def draw(*given: Any, key: str, **look: Any) -> Any:
        state = st.session_state
        drawn = partial(starting_at, widget, state[key]) if key in state else widget
        return drawn(*given, key=key, persist_state="session", **look)

    return cast(Widget, draw)


@contextmanager
def card(title: str, caption: str = "", help: str | None = None) -> Iterator[None]:
    """The title is the clinician's question. All three are Markdown: escape the user's words."""
    with st.container(border=True):
        with st.container(gap=None):
            st.subheader(title, anchor=False, help=help)
            if caption:
                st.caption(caption)
        yield


def for_readers(label: str, about: str) -> str:
    """A button's label, with words that only a screen reader gives, to tell it from its like."""
    return f"{label} *{in_label(about.strip())}*"


def confirmed_deletion(what: str, question: str, key: str) -> bool:
    """A button that asks first. `what` is plain text, and `question` Markdown."""
    with st.popover(for_readers("Delete", what), type="tertiary", key=f"ask-{key}"):
        st.markdown(question)
        return st.button("Delete for good", f"delete-{key}", type="primary")


def offer(title: str, text: str, action: str, key: str, **button: Any) -> bool:
    """One of a row of cards, and whether its button was clicked. The texts are Markdown."""
    with st.container(border=True, height="stretch", gap="xsmall"):
        st.subheader(title, anchor=False)
        st.container(height="stretch").markdown(text)
        return st.button(
            for_readers(action, title.rpartition(": ")[2]), key, width="stretch", **button
        )


def chart(drawn: go.Figure, key: str, **options: Any) -> Any:
    """Its toolbar downloads it as an image. `options` are `st.plotly_chart`'s, such as `on_select`."""
    return st.plotly_chart(drawn, key=key, config=CONFIG, **options)


def preload_charts() -> None:
    """The browser takes a second to load Plotly. Let it do so while the user is still reading."""
    chart(figure(height=10, xaxis_visible=False, yaxis_visible=False).add_scatter(), "preload")


def table(rows: pd.DataFrame, name: str, *, most_shown: int | None = None, **options: Any) -> Any:
    """With a button that downloads every row. `options` are `st.dataframe`'s."""
    # Headings stand to the left, and in a wide column a number would be nearer the next one.
    config = options.pop("column_config", {})
    options.setdefault("key", name)
    for column in rows.select_dtypes("number"):
        config[column] = config.get(column, {}) | {"alignment": "left"}
    with st.container(gap="xxsmall"):
        shown = st.dataframe(
            rows.iloc[:most_shown], hide_index=True, column_config=config, **options
        )
        label = for_readers("Download CSV", name.replace("-", " "))
        download(label, lambda: csv_bytes(rows), file_name(name, "csv"))
    return shown


def name_files_after(stem: str) -> None:
    """A page says once what it is about, and the names of its tables' files then end in that."""
    st.session_state.file_stem = stem


def file_name(what: str, extension: str) -> str:
    stem = st.session_state.get("file_stem")
    return f"{what}-{stem}.{extension}" if stem else f"{what}.{extension}"


def whole_table(rows: pd.DataFrame, name: str, **options: Any) -> None:
    """A short table, with no scroll bar."""
    table(rows, name, height="content", **options)


def patients_table(rows: pd.DataFrame, columns: dict[str, Any], tallest: int, **look: Any) -> None:
    """A worklist's `columns`, in their order."""
    look |= {"column_order": list(columns), "column_config": columns, "hide_index": True}
    height = min(tallest, 38 + _ROW_HEIGHT * max(1, len(rows)))
    st.dataframe(rows, height=height, row_height=_ROW_HEIGHT, **look)


def table_with_shares(
    rows: pd.DataFrame, name: str, shares: Collection[str], **options: Any
) -> None:
    """The columns in `shares` are shown in per cent, and other numbers to two decimals."""
    rows = rows.assign(**{column: 100 * rows[column] for column in shares})
    formats = {
        column: st.column_config.NumberColumn(format="%.1f%%" if column in shares else "%.2f")
        for column in rows.select_dtypes(float)
    }
    # Levels start with blanks, and Streamlit sizes a column by its first few rows.
    if "Level" in rows and "Level" not in shares:
        width = min(260, 50 + 6 * int(rows["Level"].str.len().max()))
        formats["Level"] = st.column_config.TextColumn(width=width)
    table(rows, name, column_config=formats, placeholder="", **options)


def estimate_metric(label: str, estimate: Estimate, style: str, **options: Any) -> None:
    """A figure, with its 95% interval beneath."""
    figure = "–" if np.isnan(estimate.value) else f"{estimate.value:z{style}}"
    st.metric(
        label, figure, estimate.interval(style), delta_color="off", delta_arrow="off", **options
    )


def metric_row(figures: Mapping[str, tuple[str, str | None]]) -> None:
    """Up to four. Each label has its figure, and perhaps a detail to go beneath."""
    for cell, (label, (value, detail)) in zip(st.columns(4), figures.items(), strict=False):
        cell.metric(label, value, delta_description=detail, border=True)


def awaiting(text: str, height: int) -> None:
    """In the place of a chart that has nothing to show yet."""
    with st.container(height=height, border=False, vertical_alignment="center"):
        st.caption(text, text_alignment="center")


def one_of(label: str, options: Collection[Option], key: str, **look: Any) -> Option:
    """A row of buttons, of which one is always chosen: at first the `default`, or else the first."""
    look.setdefault("default", next(iter(options)))
    return lasting(st.segmented_control)(label, list(options), key=key, required=True, **look)


# Enter takes the best match, and not "10 years" along with "1 year".
some_of: Callable[..., list[Any]] = partial(st.multiselect, select_all=False)


def section_choice(label: str, sections: Collection[str], key: str, **look: Any) -> str:
    """Like tabs, but the hidden sections' code does not run."""
    return one_of(label, sections, key, label_visibility="collapsed", **look)


def stored_choice(
    label: str, options: Iterable[Option], now: Option | None, key: str, **look: Any
) -> Option | None:
    """A select box that starts from a stored answer, and follows one that is given elsewhere."""
    offered = list(dict.fromkeys(options if now is None else [*options, now]))
    index = None if now is None else offered.index(now)
    return st.selectbox(label, offered, index, key=f"{key}-{now}", **look)


def search_box(key: str, placeholder: str, **look: Any) -> str:
    look |= {"icon": ":material/search:", "label_visibility": "collapsed", "persist_state": "page"}
    return st.text_input("Search", key=key, placeholder=placeholder, **look)


def class_choice(
    classes: Sequence[str], key: str, now: int = 0, change: Callable[[int], object] | None = None
) -> int:
    """Of two classes, the event. Of more, the user's choice: the last at first, or a stored one."""
    if len(classes) == 2:
        return 1
    draw = (
        partial(following(st.segmented_control, key, now, change), required=True)
        if change
        else partial(one_of, key=key, default=len(classes) - 1)
    )
    return draw(
        "Show the risk of",
        range(len(classes)),
        format_func=lambda event: in_markdown(classes[event]),
        help="The outcome has several classes. The one chosen here counts as the event, and the "
        "others together as no event.",
    )


def told_apart(names: Mapping[str, str], detail: Callable[[str], str]) -> dict[str, str]:
    """Labels by key. The browser knows an option by its label, so no two may be the same."""
    uses = Counter(names.values())
    return {
        key: name if uses[name] == 1 else f"{name} · {detail(key)}" for key, name in names.items()
    }


def past_date(label: str, key: str, **options: Any) -> date | None:
    """Empty at first. Streamlit's own would go back only ten years."""
    options |= {"key": key, "format": "YYYY-MM-DD"}
    return lasting(st.date_input)(label, None, date(1970, 1, 1), **options)
