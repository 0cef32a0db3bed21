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
RAISES, LOWERS, REFERENCE = VERMILION, BLUE, GREY
SERIES = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
HIDDEN_AXIS = {"visible": False, "fixedrange": True}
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


def rows_figure(labels: Sequence[str], x_title: str, **layout: Any) -> go.Figure:
    """An empty chart with a row at y = 0, 1, ... for each label, which the caller escapes."""
    rows = {
        "tickvals": list(range(len(labels))),
        "ticktext": labels,
        "range": [len(labels) - 0.5, -0.5],
        "showgrid": False,
    }
    return figure(x_title, "", 140 + 44 * len(labels), yaxis=rows, **layout)


def percent_axis(top: float = 1.0) -> dict[str, Any]:
    """Axis settings for shares from 0 to `top`, with room for a marker at either end."""
    return {"tickformat": ".2~%", "range": [-0.02 * top, 1.02 * top]}


def line(x: Any, y: Any, name: str, style: Style, **trace: Any) -> go.Scatter:
    drawn = {
        "color": style.colour,
        "dash": style.dash,
        "width": 2.5 if style.dash == "solid" else 2,
    }
    return go.Scatter({"mode": "lines", "line": drawn}, x=x, y=y, name=in_chart(name), **trace)


def marked_line(x: Any, y: Any, name: str, style: Style, **trace: Any) -> go.Scatter:
    """With a marker at each point, so that a single point shows too."""
    marker = {"size": 6, "symbol": style.symbol}
    return line(x, y, name, style, mode="lines+markers", marker=marker, **trace)


def guide(x: Any, y: Any, name: str, **trace: Any) -> go.Scatter:
    """A thin line to compare with, such as chance."""
    return line(x, y, name, Style(REFERENCE, "dot"), line_width=1.2, hoverinfo="skip", **trace)


def level(ends: Sequence[float], y: float, name: str, style: Style) -> go.Scatter:
    """A horizontal line, such as a target."""
    return line(ends, [y, y], name, style, hoverinfo="skip")


def shading(band: Band, colour: str, **trace: Any) -> go.Scatter:
    """A curve's 95% band."""
    return go.Scatter(
        x=np.concatenate([band.x, band.x[::-1]]),
        y=np.concatenate([band.high, band.low[::-1]]),
        mode="none",
        fill="toself",
        fillcolor=faded(colour, 0.18),
        hoverinfo="skip",
        showlegend=False,
        **trace,
    )


def mark_threshold(chart: go.Figure, threshold: float | None) -> go.Figure:
    """An upright line at the threshold, on a chart whose x axis is a risk."""
    if threshold is None:
        return chart
    at = {"xref": "x", "yref": "paper"}
    chart.add_shape(
        at, type="line", x0=threshold, x1=threshold, y0=0, y1=1, line={"color": INK, "width": 1.5}
    )
    side = "right" if threshold > np.mean(chart.layout.xaxis.range) else "left"
    text = f" Threshold {percent(threshold)} "
    return chart.add_annotation(
        at, x=threshold, y=1, text=text, showarrow=False, xanchor=side, yanchor="top"
    )
