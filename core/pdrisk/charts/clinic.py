"""A current patient's course, and a model's record since it was trained."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_intervals, clock_axis, wrapped
from pdrisk.charts.patient import with_threshold
from pdrisk.evaluate.monitoring import Period
from pdrisk.record.clock import Clock
from pdrisk.support.arrays import Floats
from pdrisk.support.plain_text import in_chart

_RISK, _RESULT, _EPISODES, _GAP = 150, 62, 26, 16  # pixels
_EPISODE_MARKER = {"symbol": "triangle-up", "size": 12, "color": theme.PURPLE}


class Lane(NamedTuple):
    """One test's results or, without values, a table's episodes."""

    title: str
    times: Floats
    values: Floats | None = None


class RiskCourse(NamedTuple):
    times: Floats
    risks: Floats
    threshold: float


def course_figure(
    clock: Clock, start: float, now: float, lanes: Sequence[Lane], risk: RiskCourse | None
) -> go.Figure:
    """One patient's risk, with their results and episodes beneath, from `start` or their first since."""
    axis_type, scale = clock_axis(clock)
    times = np.concatenate([[now], *(one.times for one in lanes), risk.times if risk else []])
    first = min(times[times >= start].min(), now - 90 / clock.days)
    heights = [_EPISODES if one.values is None else _RESULT for one in lanes]
    rows: list[tuple[int, Lane | None]] = [(_RISK, None)] if risk else []
    rows += zip(heights, lanes, strict=True)
    whole, room, top = (
        sum(one for one, _ in rows) + _GAP * (len(rows) - 1),
        0.03 * (now - first),
        1.0,
    )
    chart = theme.figure(
        height=whole + 50,
        showlegend=False,
        margin={"t": 10, "r": 75 if risk else 20, "l": 130},
        xaxis={
            "type": axis_type,
            "range": [scale * (first - room), scale * (now + room)],
            "anchor": f"y{len(rows)}" if rows[1:] else "y",
        },
    )
    for number, (height, lane) in enumerate(rows, 1):
        domain, suffix = [max(0, top - height / whole), top], f"{number}" if number > 1 else ""
        top -= (height + _GAP) / whole
        chart.add_annotation(
            text=wrapped(lane.title if lane else "Risk", 13),
            xref="paper",
            yref="paper",
            x=0,
            y=np.mean(domain),
            xshift=-42,
            xanchor="right",
            yanchor="middle",
            align="right",
            showarrow=False,
        )
        is_result = lane is None or lane.values is not None
        chart.layout[f"yaxis{suffix}"] = {"domain": domain, "nticks": 4, "visible": is_result}
        if lane:
            shown = (lane.times >= first - room) & (lane.times < now + 1)
            value = ": %{y:.4~g}" if is_result else ""
            chart.add_scatter(
                x=scale * lane.times[shown],
                y=(np.ones(len(shown)) if lane.values is None else lane.values)[shown],
                yaxis=f"y{suffix}",
                mode="lines+markers" if is_result else "markers",
                marker=None if is_result else _EPISODE_MARKER,
                line_color=theme.BLUE,
                hovertemplate=f"{in_chart(lane.title)}, %{{x}}{value}<extra></extra>",
                cliponaxis=False,
            )
    if risk is None:
        return chart
    chart.update_layout(yaxis=theme.percent_axis(min(1, 1.2 * max(*risk.risks, risk.threshold))))
    hover, style = "%{x}: %{y:.0%}<extra></extra>", theme.Style(theme.RAISES)
    theme.add_marked_line(chart, scale * risk.times, risk.risks, "Risk", style, hover)
    return with_threshold(chart, risk.threshold)


def periods_figure(periods: Sequence[Period]) -> go.Figure:
    names = [
        f"{one.name}<br>(too early)" if np.isnan(one.observed.value) else one.name
        for one in periods
    ]
    chart = theme.figure(
        "When the predictions were made",
        "Risk by the horizon",
        340,
        yaxis={"tickformat": ".2~%", "rangemode": "tozero"},
        xaxis={"type": "category", "tickangle": 0},
    )
    expected, observed = [one.expected for one in periods], [one.observed for one in periods]
    theme.add_marked_line(chart, names, expected, "Expected", theme.BASELINE, "%{y:.1%}")
    return add_intervals(chart, observed, "y", theme.MODEL, ".1%", x=names, name="Observed")
