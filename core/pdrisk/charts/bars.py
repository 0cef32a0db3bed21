"""A bar for each row, with its figure written at its end."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme


def bars(
    labels: Sequence[str], values: Any, texts: Iterable[str], colours: Any, x_title: str = ""
) -> go.Figure:
    """A row for each label, which the caller escapes, with its text at the end of the bar."""
    low, high = min(0, np.min(values)), max(0, np.max(values))
    room = 0.18 * (high - low or 1)
    chart = theme.rows_figure(
        labels,
        x_title,
        margin_t=24,
        xaxis_range=[low - room * (low < 0), high + room],
        xaxis_visible=bool(x_title),
        bargap=0.35,
    )
    return chart.update_layout(height=34 + 50 * bool(x_title) + 32 * len(labels)).add_bar(
        x=values,
        orientation="h",
        text=list(texts),
        textposition="outside",
        cliponaxis=False,
        marker_color=colours,
        hoverinfo="skip",
    )
