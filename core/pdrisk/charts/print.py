"""A manuscript's chart as an SVG or a PNG for print. Matplotlib draws it, so no browser is needed."""

import html
import io
import re
import threading
from itertools import cycle, islice
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go
from matplotlib import font_manager, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdrisk.charts import theme
from pdrisk.charts.performance import POINTS

DPI = 300
_PIXELS_AN_INCH, _POINTS_A_PIXEL = 110, 72 / 110
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}
_SYMBOLS = {"": "", "circle": "o", "diamond": "D", "line-ns": "|"}
_FONTS = (
    "DejaVu Sans",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans",
    "Noto Sans CJK SC",
    "Malgun Gothic",
)


def image(chart: go.Figure, form: Literal["svg", "png"], width: int = 720) -> bytes:
    """`width` is in the chart's own pixels. The image grows to hold whatever sticks out."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    style = {
        "font.family": [name for name in _FONTS if name in installed],
        "font.size": 8,
        "text.parse_math": False,
        "svg.fonttype": "none",
        "text.color": theme.DARK,
    }
    with _ONE_AT_A_TIME, rc_context(style):  # type: ignore[arg-type]
        figure = Figure(
            (width / _PIXELS_AN_INCH, chart.layout.height / _PIXELS_AN_INCH), layout="constrained"
        )
        axes = figure.subplots()
        for trace in chart.data:
            if trace.name != POINTS:
                (_bars if trace.type == "bar" else _scatter)(axes, trace)
        for name in "xy":
            _axis(axes, name, chart.layout[f"{name}axis"])
        _marks(axes, chart.layout)
        names = axes.get_legend_handles_labels()[1]
        if chart.layout.showlegend is not False and len(names) > 1:
            figure.legend(
                loc="outside upper center",
                ncols=min(len(names), max(2, width // (60 + 7 * max(map(len, names))))),
                frameon=False,
            )
        file = io.BytesIO()
        figure.savefig(file, format=form, dpi=DPI, bbox_inches="tight")
    return file.getvalue()


_ONE_AT_A_TIME = threading.Lock()  # Matplotlib's settings are shared by every thread


def _plain(text: object) -> str:
    return html.unescape(re.sub(r"</?b>", "", str(text).replace("<br>", "\n")))


def _colour(colour: Any) -> Any:
    if colour is None or not colour.startswith("rgba"):
        return colour
    red, green, blue, opacity = map(float, re.findall(r"[\d.]+", colour))
    return red / 255, green / 255, blue / 255, opacity


def _each(value: Any, count: int) -> list[Any]:
    return list(islice(cycle([value] if value is None or isinstance(value, str) else value), count))


def _legend(trace: Any) -> str | None:
    # Matplotlib hides a name that starts with an underscore.
    return f" {_plain(trace.name)}" if trace.name and trace.showlegend is not False else None


def _scatter(axes: Axes, trace: Any) -> None:
    x, y, mode = np.asarray(trace.x, float), np.asarray(trace.y, float), trace.mode or "lines"
    colour = _colour(trace.line.color or trace.marker.color)
    if trace.fill == "toself":
        axes.fill(x, y, color=_colour(trace.fillcolor), linewidth=0)
    symbol = (trace.marker.symbol or "circle") if "markers" in mode else ""
    if "lines" in mode or symbol:
        axes.plot(
            x,
            y,
            color=colour,
            label=_legend(trace),
            linestyle=_DASHES.get(trace.line.dash or "solid", "-.") if "lines" in mode else "",
            linewidth=(trace.line.width or 2) * _POINTS_A_PIXEL,
            marker=_SYMBOLS.get(symbol.removesuffix("-open"), "o"),
            markersize=(trace.marker.size or 6) * _POINTS_A_PIXEL,
            fillstyle="none" if symbol.endswith("-open") else "full",
        )
    for name in "xy":
        if (errors := trace[f"error_{name}"]).array is not None:
            reach = np.abs(np.array([errors.arrayminus, errors.array], float))
            xerr, yerr = (reach, None) if name == "x" else (None, reach)
            axes.errorbar(x, y, yerr, xerr, fmt="none", ecolor=colour, elinewidth=1)
    if "text" in mode:
        texts, sides = _each(trace.text, len(x)), _each(trace.textposition, len(x))
        for at, text, side in zip(zip(x, y, strict=True), texts, sides, strict=True):
            up = "bottom" not in side
            axes.annotate(
                _plain(text),
                at,
                (0, 4 if up else -4),
                textcoords="offset points",
                ha="center",
                va="bottom" if up else "top",
                size=7,
            )


def _bars(axes: Axes, trace: Any) -> None:
    x, y = np.asarray(trace.x, float), np.asarray(trace.y, float)
    width = 0.9 * np.diff(x).min(initial=1)
    axes.bar(x, y, width, color=_colour(trace.marker.color), label=_legend(trace))


def _axis(axes: Axes, name: str, given: Any) -> None:
    axis, logarithmic = getattr(axes, f"{name}axis"), given.type == "log"
    axes.set(**{f"{name}scale": "log" if logarithmic else "linear"})
    axis.set_label_text(_plain(given.title.text or ""))
    if given.tickvals is not None:
        texts = map("{:g}".format, given.tickvals) if given.ticktext is None else given.ticktext
        axis.set_ticks(given.tickvals, list(map(_plain, texts)))
        axis.set_minor_locator(ticker.NullLocator())
    elif "%" in (given.tickformat or ""):
        axis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
    if given.range is not None:
        axes.set(**{f"{name}lim": 10 ** np.array(given.range) if logarithmic else given.range})
    elif given.rangemode == "tozero":
        axes.set(**{f"{name}lim": (0, None)})
    axis.set_visible(given.visible is not False)
    axis.set_tick_params(length=0)
    axis.grid(
        **{"visible": False} if given.showgrid is False else {"color": "#E6E8EB", "linewidth": 0.6}
    )
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)


def _marks(axes: Axes, layout: Any) -> None:
    for shape in layout.shapes:  # a threshold
        axes.axvline(shape.x0, color=theme.INK, linewidth=1)
    for note in layout.annotations:
        where = axes.get_xaxis_transform() if note.yref == "paper" else axes.transData
        weight = "bold" if note.text.startswith("<b>") else "normal"
        axes.text(
            note.x,
            note.y,
            _plain(note.text),
            transform=where,
            ha=note.xanchor or "center",
            va=note.yanchor or "center",
            weight=weight,
        )
