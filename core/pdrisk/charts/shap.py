"""What drives the risk across a cohort. In a chart of patients, `customdata` indexes the SHAP values."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import COLOUR_BAR, bars, label, wrapped
from pdrisk.cohort.patients import Variable
from pdrisk.explain.shapley import ShapValues
from pdrisk.support.arrays import Floats
from pdrisk.support.plain_text import in_chart
from pdrisk.tables.table import NO, YES
from pdrisk.wording.risks import points

EFFECT = "Change in risk (percentage points)"
_LOW_TO_HIGH = [[0, "#2B8FCB"], [0.5, "#B9A9B4"], [1, theme.VERMILION]]
_ZERO_LINE = {"zeroline": True, "zerolinecolor": theme.GREY, "zerolinewidth": 1}


def importance_figure(shap_values: ShapValues, most: int = 12) -> go.Figure:
    """Averages only, so a report may hold it."""
    places = shap_values.leading(most)
    sizes = 100 * shap_values.importance[places]
    labels = [label(shap_values.variables[place].bare_name) for place in places]
    x_title = "Average change in risk, up or down (points)"
    return bars(labels, sizes, map("{:.1f}".format, sizes), theme.BLUE, x_title).update_traces(
        hoverinfo="text",
        hovertext=[in_chart(shap_values.labels[place]) for place in places],
        hovertemplate="%{hovertext}<br>%{x:.2f} points on average<extra></extra>",
    )


def beeswarm_figure(shap_values: ShapValues, most: int = 12) -> go.Figure:
    places = shap_values.leading(most)
    variables = [shap_values.variables[place] for place in places]
    values, effects = shap_values.values.T[places], 100 * shap_values.contributions.T[places]
    width = float(np.ptp(effects)) / 70 + 1e-9
    y = np.array([row + _swarm(effect, width) for row, effect in enumerate(effects)])
    shade = np.array(list(map(_shade, variables, values)))
    hover = np.array(list(map(_hover, variables, values, effects)))
    key = {"tickvals": [0.02, 0.98], "ticktext": ["Low, no", "High, yes"], "title": "Value"}
    scale = {"colorscale": _LOW_TO_HIGH, "cmin": 0, "cmax": 1, "colorbar": COLOUR_BAR | key}
    shaded = ~np.isnan(shade)
    labels = [label(variable.bare_name) for variable in variables]
    chart = theme.rows_figure(labels, EFFECT, 110 + 32 * len(labels), xaxis=_ZERO_LINE)
    filled = scale | {"color": shade[shaded], "size": (5 + 2.5 * shade[shaded]).round(1)}
    hollow = {"color": theme.GREY, "symbol": "circle-open", "size": 5}
    for dots, marker, name in ((shaded, filled, ""), (~shaded, hollow, "Missing, or has no order")):
        if dots.any():
            look = {"name": name, "showlegend": bool(name), "marker_line_width": 1 if name else 0}
            _add_dots(chart, effects, y, hover, dots, marker, **look)
    return chart


def dependence_figure(shap_values: ShapValues, place: int) -> go.Figure:
    """One variable's value against what it adds to each patient's risk."""
    variable, values = shap_values.variables[place], shap_values.values[:, place]
    effects, missing = 100 * shap_values.contributions[:, place], np.isnan(values)
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(values))
    chart = theme.figure(variable.title, EFFECT, 380, showlegend=False, yaxis=_ZERO_LINE)
    if variable.kind == "category":
        count = len(variable.levels)
        names = [wrapped(level, max(14, 140 // count), 3) for level in variable.levels]
        ticks = {"tickvals": list(range(count)), "ticktext": names}
        chart.update_xaxes(ticks, range=[-0.6, count - 0.4], showgrid=False)
    hover = np.array(_hover(variable, values, effects))
    x = values + jitter if variable.kind == "category" else values
    marker = {"color": theme.BLUE, "symbol": "circle", "size": 7}
    _add_dots(chart, x, effects, hover, ~missing, marker, xaxis="x")
    if missing.any():
        hollow = marker | {"symbol": "circle-open"}
        _add_dots(chart, jitter, effects, hover, missing, hollow, xaxis="x2")
        aside = {"tickvals": [0], "ticktext": ["Missing"], "range": [-0.5, 0.5], "showgrid": False}
        chart.update_layout(xaxis_domain=[0, 0.88], xaxis2=aside | {"domain": [0.91, 1]})
    return chart


def _add_dots(
    chart: go.Figure, x: Floats, y: Floats, hover: Any, shown: Any, marker: Any, **trace: Any
) -> None:
    """Patients run along the arrays' last axis. `shown` is a mask."""
    chart.add_scatter(
        x=x[shown].astype(np.float32),
        y=y[shown].astype(np.float32),
        mode="markers",
        marker=marker | {"opacity": 0.8},
        customdata=np.nonzero(shown)[-1].tolist(),
        hovertext=hover[shown],
        hoverinfo="text",
        **trace,
    )


def _hover(variable: Variable, values: Floats, effects: Floats) -> list[str]:
    return [
        f"{in_chart(variable.show(value))}<br>{points(effect / 100)} points"
        for value, effect in zip(values, effects, strict=True)
    ]


def _swarm(effects: Floats, width: float) -> Floats:
    """Dots that would overlap go above and below their row in turn."""
    bins = np.round(effects / width)
    order = np.argsort(bins, kind="stable")
    place = np.empty(len(bins))
    place[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    offsets = np.ceil(place / 2) * np.where(place % 2, 1, -1)
    return 0.38 * offsets / max(np.abs(offsets).max(), 6)


def _shade(variable: Variable, values: Floats) -> Floats:
    """From 0 for a low value to 1 for a high one; NaN if it is missing or has no order."""
    ordered = variable.kind == "number" or variable.levels == (NO, YES)
    if not ordered or np.isnan(values).all():
        return np.full(len(values), np.nan)
    low, high = np.nanquantile(values, [0.05, 0.95])
    if low == high:
        low, high = np.nanmin(values), np.nanmax(values)
    return np.clip((values - low) / (high - low or 1), 0, 1)
