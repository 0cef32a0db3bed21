"""One patient's risk: in 100 people, and step by step."""

import numpy as np
import plotly.graph_objects as go

from pdrisk.arrays import Floats
from pdrisk.charts import theme
from pdrisk.charts.labels import label
from pdrisk.explain.assessment import Assessment
from pdrisk.explain.wording import points
from pdrisk.phrases import percent
from pdrisk.plain_text import in_chart

_TURN = np.linspace(0, np.pi, 9)
_HEAD = 0.2j + 0.19 * np.exp(1j * np.r_[_TURN, np.pi + _TURN[1:]])
_SHOULDERS = -0.42j + 0.36 * np.exp(1j * np.append(_TURN, 0))
PERSON = (_HEAD, _SHOULDERS)  # outlines in a unit square around 0, as x + iy


def icon_figure(affected: int) -> go.Figure:
    """100 people, with those affected filled in and kept together."""
    outline = np.concatenate([np.append(part, complex(np.nan, np.nan)) for part in PERSON])
    row, column = np.divmod(np.arange(100), 10)
    people = (column - 1j * row)[:, None] + outline
    hidden = {"visible": False, "fixedrange": True}
    chart = theme.figure(
        height=250,
        showlegend=False,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis=hidden | {"range": [-0.5, 9.5]},
        yaxis=hidden | {"range": [-9.5, 0.5], "scaleanchor": "x"},
    )
    for group, colour in (
        (people[:affected], theme.RAISES),
        (people[affected:], theme.faded(theme.GREY, 0.45)),
    ):
        x, y = (part.ravel().astype(np.float32) for part in (group.real, group.imag))
        chart.add_scatter(x=x, y=y, mode="none", fill="toself", fillcolor=colour, hoverinfo="skip")
    return chart


def waterfall_figure(assessment: Assessment) -> go.Figure:
    """From the reference risk to the patient's. A missing value's bar is hatched."""
    account = assessment.account
    steps = account.steps()
    changes = np.array([step.contribution for step in steps])
    levels = account.reference + np.append(0, changes.cumsum())
    labels = [label(step.text) + " *" * step.imputed for step in steps]
    chart = theme.rows_figure(
        [f"<b>{assessment.start}</b>", *labels, "<b>This patient</b>"],
        "Risk",
        showlegend=False,
        xaxis={"tickformat": ".2~%", "range": _around(levels)},
    )
    chart.add_scatter(
        x=levels.repeat(2),
        y=np.arange(len(levels) + 1).repeat(2)[1:-1],
        mode="lines",
        line={"color": theme.faded(theme.GREY, 0.6), "width": 1},
        zorder=-1,
        hoverinfo="skip",
    )
    chart.add_bar(
        base=levels[:-1],
        x=changes,
        y=1 + np.arange(len(steps)),
        orientation="h",
        width=0.62,
        marker_color=[theme.RAISES if change > 0 else theme.LOWERS for change in changes],
        marker_pattern_shape=["/" * step.imputed for step in steps],
        text=list(map(points, changes)),
        textposition="outside",
        cliponaxis=False,
        hovertext=[in_chart(step.text) for step in steps],
        hovertemplate="%{hovertext}<br>%{text} points<extra></extra>",
    )
    chart.add_scatter(
        x=[account.reference, account.risk],
        y=[0, len(levels)],
        mode="markers+text",
        marker={"color": theme.INK, "size": 11, "symbol": ["circle", "diamond"]},
        text=[f"<b>{percent(risk)}</b>" for risk in (account.reference, account.risk)],
        textposition="middle right",
        cliponaxis=False,
        hoverinfo="skip",
    )
    return chart.update_layout(height=90 + 30 * (len(steps) + 2), margin_t=10)


def _around(levels: Floats) -> list[float]:
    """With room for the labels at the bars' ends."""
    room = 0.12 * max(float(np.ptp(levels)), 0.01)
    return [levels.min() - room, levels.max() + room]
