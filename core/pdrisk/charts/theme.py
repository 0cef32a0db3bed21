"""The one look of every chart, legible on white and on dark pages alike.

Colours are Okabe and Ito's. Vermilion raises risk, blue lowers it, grey is the reference, and a
dash, a symbol or a label backs each colour.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from pdrisk.evaluate.intervals import Band
from pdrisk.support.phrases import percent
from pdrisk.support.plain_text import in_chart

VERMILION = "#D55E00"
BLUE = "#0072B2"
GREEN = "#009E73"
ORANGE = "#E69F00"
SKY = "#56B4E9"
PURPLE = "#CC79A7"
GREY = "#8A8F98"
INK = "#757A83"  # text: the grey with the same contrast on white as on Streamlit's dark page
DARK = "#16181D"  # text on a pale fill
RAISES, LOWERS = VERMILION, BLUE
SERIES = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
CLEAR = "rgba(0,0,0,0)"
# For `st.plotly_chart` and `to_html` alike. Plotly's own default offers to upload the chart.
CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    # Named in full: with tables' own export off, Streamlit drops the default bar's camera too.
    "modeBarButtons": [["toImage", "zoom2d", "resetScale2d"]],
    "toImageButtonOptions": {"format": "png", "scale": 3},
}


class Style(NamedTuple):
    colour: str
    dash: str = "solid"
    symbol: str = "circle"


MODEL = Style(BLUE)
BASELINE = Style(GREY, "dash", "diamond")
CONTRAST = Style(ORANGE, "dashdot", "square")  # the same model seen another way


# Five lines against six colours, so that thirty series all look different.
_DASHES = ("solid", "12px,3px", "dot", "dashdot", "longdashdot")
_SYMBOLS = ("circle", "square", "triangle-up", "cross", "triangle-down")


def series_style(place: int) -> Style:
    return Style(*(looks[place % len(looks)] for looks in (SERIES, _DASHES, _SYMBOLS)))


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


_AXIS = {
    "automargin": True,
    "gridcolor": faded(GREY, 0.18),
    "linecolor": faded(GREY, 0.5),
    "zeroline": False,
    "ticklabelstandoff": 4,
    "title": {"standoff": 10, "font": {"size": 13}},
}
TEMPLATE = go.layout.Template(
    layout={
        "font": {
            "family": '"Source Sans", "Segoe UI", system-ui, sans-serif',
            "size": 13,
            "color": INK,
        },
        "colorway": SERIES,
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "hovermode": "closest",
        "hoverlabel": {"align": "left", "namelength": -1},
        "modebar": {"bgcolor": CLEAR, "color": faded(GREY, 0.6), "activecolor": INK},
    }
)


def figure(x_title: str = "", y_title: str = "", height: int = 400, **layout: Any) -> go.Figure:
    """An empty chart. Titles are plain text; the rest is Plotly's layout, as `xaxis_range=`."""
    # Streamlit overrides a template's backgrounds, margins and legend, but not the figure's own.
    own = {
        "template": TEMPLATE,
        "height": height,
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "margin": {"l": 10, "r": 20, "t": 30, "b": 10},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "traceorder": "normal",
        },
        "xaxis": {"title": {"text": in_chart(x_title)}},
        "yaxis": {"title": {"text": in_chart(y_title)}},
    }
    return go.Figure(layout=own).update_layout(layout)


def canvas(height: int, x_range: list[float], y_range: list[float], **layout: Any) -> go.Figure:
    """An empty drawing, with no axes, legend or margins."""
    hidden = {"visible": False, "fixedrange": True}
    chart = figure(height=height, showlegend=False, margin=dict.fromkeys("lrtb", 0))
    chart.update_xaxes(hidden, range=x_range).update_yaxes(hidden, range=y_range)
    return chart.update_layout(layout)


def rows_figure(labels: Sequence[str], x_title: str, height: int = 0, **layout: Any) -> go.Figure:
    """An empty chart with a row at y = 0, 1, ... for each label, which the caller escapes."""
    rows = {
        "tickvals": list(range(len(labels))),
        "ticktext": labels,
        "range": [len(labels) - 0.5, -0.5],
        "showgrid": False,
    }
    return figure(x_title, "", height or 140 + 44 * len(labels), yaxis=rows, **layout)


def percent_axis(top: float = 1.0) -> dict[str, Any]:
    """Axis settings for shares from 0 to `top`, with room for a marker at either end."""
    return {"tickformat": ".2~%", "range": [-0.02 * top, 1.02 * top]}


def add_line(
    chart: go.Figure, x: Any, y: Any, name: str, style: Style, hover: str = "", **trace: Any
) -> go.Figure:
    """`hover` is Plotly's `hovertemplate`."""
    width = 2.5 if style.dash == "solid" else 2
    look = {"mode": "lines", "line": {"color": style.colour, "dash": style.dash, "width": width}}
    line = go.Scatter(look, x=x, y=y, name=in_chart(name), hovertemplate=hover or None, **trace)
    return chart.add_trace(line)


def add_marked_line(
    chart: go.Figure, x: Any, y: Any, name: str, style: Style, hover: str = "", **trace: Any
) -> go.Figure:
    """With a marker at each point, so that a single point shows too."""
    marker = {"size": 6, "symbol": style.symbol}
    return add_line(chart, x, y, name, style, hover, mode="lines+markers", marker=marker, **trace)


def add_guide(chart: go.Figure, x: Any, y: Any, name: str, **trace: Any) -> go.Figure:
    """A thin line to compare with, such as chance."""
    dotted = Style(GREY, "dot")
    return add_line(chart, x, y, name, dotted, line_width=1.2, hoverinfo="skip", **trace)


def add_stroke(chart: go.Figure, x: Any, y: Any, colour: str, width: float, **trace: Any) -> None:
    """A line of a drawing, which stands for no series."""
    line = {"color": colour, "width": width}
    chart.add_scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip", **trace)


def add_shading(chart: go.Figure, band: Band, colour: str, **trace: Any) -> None:
    """A curve's 95% band."""
    x, y = np.concatenate([band.x, band.x[::-1]]), np.concatenate([band.high, band.low[::-1]])
    look = {"mode": "none", "fill": "toself", "hoverinfo": "skip", "showlegend": False}
    chart.add_scatter(x=x, y=y, fillcolor=faded(colour, 0.18), **look | trace)


def mark_threshold(chart: go.Figure, threshold: float) -> go.Figure:
    """An upright line at the threshold, on a chart whose x axis is a risk."""
    at = {"xref": "x", "yref": "paper"}
    chart.add_shape(
        at, type="line", x0=threshold, x1=threshold, y0=0, y1=1, line={"color": INK, "width": 1.5}
    )
    side = "right" if threshold > np.mean(chart.layout.xaxis.range) else "left"
    text = f" Threshold {percent(threshold)} "
    return chart.add_annotation(
        at, x=threshold, y=1, text=text, showarrow=False, xanchor=side, yanchor="top"
    )
