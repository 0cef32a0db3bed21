"""What many charts are made of: the user's names on an axis, bars, and points with intervals."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.theme import Style
from pdrisk.evaluate.intervals import Estimate
from pdrisk.record.clock import Clock
from pdrisk.support.phrases import shortened
from pdrisk.support.plain_text import in_chart

ROUND_STEPS = np.outer(10.0 ** np.arange(-9, 12), (1, 2, 5)).ravel()  # for ticks, in rising order
COLOUR_BAR = {"thickness": 10, "lenmode": "pixels", "len": 150, "outlinewidth": 0}
_DAY = 86_400_000  # milliseconds


def tick_step(length: float, most_steps: int, steps: Iterable[float] = ROUND_STEPS) -> float:
    """The smallest of `steps` that covers the length in so many."""
    return next(step for step in steps if length / step <= most_steps)


def clock_axis(clock: Clock) -> tuple[str, int]:
    """Plotly's type of axis for times on this clock, and what to multiply them by."""
    return ("date", _DAY) if clock.dated else ("linear", 1)


def label(name: str, most: int = 44) -> str:
    return in_chart(shortened(name, most))


def starred(text: str, has_footnote: bool) -> str:
    return f"{text} *" if has_footnote else text


def wrapped(name: str, width: int, lines: int = 2) -> str:
    return "<br>".join(map(in_chart, textwrap.wrap(name, width, max_lines=lines, placeholder="…")))


def bars(
    labels: Sequence[str], values: Any, texts: Iterable[str], colours: Any, x_title: str = ""
) -> go.Figure:
    """A row for each label, which the caller escapes, with its text at the end of the bar."""
    low, high = min(0, np.min(values)), max(0, np.max(values))
    room = 0.18 * (high - low or 1)
    chart = theme.rows_figure(
        labels,
        x_title,
        (84 if x_title else 34) + 32 * len(labels),
        margin_t=24,
        xaxis_range=[low - room if low < 0 else 0, high + room],
        xaxis_visible=bool(x_title),
        bargap=0.35,
    )
    return add_bars(chart, values, texts, colours, hoverinfo="skip")


def shares_chart(shares: Mapping[str, float]) -> go.Figure:
    sizes = list(shares.values())
    return bars(
        [label(name, 32) for name in shares], sizes, map("{:.1%}".format, sizes), theme.BLUE
    )


def add_bars(
    chart: go.Figure, x: Any, texts: Iterable[str], colours: Any, **trace: Any
) -> go.Figure:
    """They lie along the rows, each with its text at its end."""
    return chart.add_bar(
        x=x,
        text=list(texts),
        marker_color=colours,
        orientation="h",
        textposition="outside",
        cliponaxis=False,
        **trace,
    )


def add_labels(chart: go.Figure, x: Any, y: Any, texts: Any, sides: Any, **trace: Any) -> None:
    """Points, each with its text to one side."""
    look = {"mode": "markers+text", "cliponaxis": False, "showlegend": False, "hoverinfo": "skip"}
    chart.add_scatter(x=x, y=y, text=texts, textposition=sides, **look | trace)


def add_tiles(
    chart: go.Figure, z: Any, colours: Any, gap: int, zmin: float = 0, **trace: Any
) -> go.Figure:
    """A heatmap whose colours run from `zmin` to 1."""
    return chart.add_heatmap(
        z=z, colorscale=colours, xgap=gap, ygap=gap, zmin=zmin, zmax=1, **trace
    )


def add_intervals(
    chart: go.Figure,
    estimates: Sequence[Estimate],
    axis: str,
    style: Style,
    form: str = ".2f",
    **trace: Any,
) -> go.Figure:
    """The estimates run along `axis`, "x" or "y". The caller gives the other axis."""
    error_bars = {
        "array": [estimate.high - estimate.value for estimate in estimates],
        "arrayminus": [estimate.value - estimate.low for estimate in estimates],
        "color": style.colour,
        "thickness": 1.5,
        "width": 0,
    }
    trace.setdefault("hovertext", [estimate.text(form) for estimate in estimates])
    trace |= {axis: [estimate.value for estimate in estimates], f"error_{axis}": error_bars}
    marker = {"color": style.colour, "symbol": style.symbol, "size": 9}
    return chart.add_scatter(mode="markers", marker=marker, hoverinfo="text", **trace)
