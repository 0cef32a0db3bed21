"""A current patient's course, a model's record since it was trained, and a unit's rates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_intervals, bars, clock_axis, label, wrapped
from pdrisk.charts.patient import with_threshold
from pdrisk.clinic.current import Clinic
from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.monitoring import Period
from pdrisk.support.arrays import Floats
from pdrisk.support.plain_text import in_chart

_RISK, _RESULT, _EPISODES, _GAP = 150, 62, 26, 16  # pixels
_MOST_RESULTS = 4
_EPISODE_MARKER = {"symbol": "triangle-up", "size": 12, "color": theme.PURPLE}


def course_figure(
    clinic: Clinic, ago: Floats, risks: Floats, threshold: float, leading: Sequence[str]
) -> go.Figure:
    """The first patient's risk, with their results and episodes beneath. `leading` orders the variables."""
    schema, now = clinic.model.schema, clinic.now[0]
    axis_type, scale = clock_axis(schema.clock)
    records, registered = clinic.history.records, clinic.history.registered[clinic.rows[0]]
    first = min(now - ago[~np.isnan(risks)].max(initial=0), now - 90 / schema.clock.days)
    # A test is as important as the first of its latest result, its average and its change.
    sources = {one.name: one.source for one in schema.variables}
    order = [*(sources[name] for name in leading if name in sources), *sources.values()]
    results = [
        (one.title, (one.table, one.derivation.column))
        for one in sorted(schema.variables, key=lambda one: order.index(one.source))
        if one.derivation and one.derivation.rule == "latest" and one.kind == "number"
    ]
    episodes = [(table, (table, column)) for table, column in records if not column]
    lanes = [(title, key) for title, key in results[:_MOST_RESULTS] + episodes if key in records]
    heights = [_RISK, *(_RESULT if key[1] else _EPISODES for _, key in lanes)]
    whole = sum(heights) + _GAP * len(lanes)
    room = 0.03 * (now - first)
    chart = theme.figure(
        height=whole + 50,
        showlegend=False,
        margin={"t": 10, "r": 75, "l": 130},
        xaxis={
            "type": axis_type,
            "range": [scale * (first - room), scale * (now + room)],
            "anchor": f"y{len(heights)}" if lanes else "y",
        },
        yaxis=theme.percent_axis(min(1.0, 1.2 * np.nanmax([*risks, threshold]))),
    )
    hover, style = "%{x}: %{y:.1%}<extra></extra>", theme.Style(theme.RAISES)
    theme.add_marked_line(chart, scale * (now - ago), risks, "Risk", style, hover)
    top = 1.0
    for number, (height, (title, key)) in enumerate(
        zip(heights, [("Risk", ("", "")), *lanes], strict=True), 1
    ):
        domain = [max(0, top - height / whole), top]
        top -= (height + _GAP) / whole
        chart.add_annotation(
            text=wrapped(title, 13),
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
        if number == 1:
            chart.update_layout(yaxis={"domain": domain, "nticks": 4, "visible": True})
            continue
        is_result = bool(key[1])  # a table of episodes has no column
        chart.layout[f"yaxis{number}"] = {"domain": domain, "nticks": 4, "visible": is_result}
        times, values = records[key].own(registered)
        shown = (times >= first - room) & (times <= now + 1)
        value = ": %{y:.4~g}" if is_result else ""
        chart.add_scatter(
            x=scale * times[shown],
            y=values[shown],
            yaxis=f"y{number}",
            mode="lines+markers" if is_result else "markers",
            marker=None if is_result else _EPISODE_MARKER,
            line_color=theme.BLUE,
            hovertemplate=f"{in_chart(title)}, %{{x}}{value}<extra></extra>",
            cliponaxis=False,
        )
    return with_threshold(chart, threshold)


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


def rates_figure(rates: pd.DataFrame, target: float | None) -> go.Figure:
    each = [Estimate(*row) for row in rates[["rate", "low", "high"]].to_numpy()]
    hover = [
        f"{one.text()}<br>{count:,} in {years:,.0f} patient-years"
        for one, count, years in zip(each, rates["episodes"], rates["patient_years"], strict=True)
    ]
    chart = theme.figure(
        "",
        "Episodes a patient-year",
        320,
        yaxis_rangemode="tozero",
        xaxis={"tickformat": "d", "dtick": 1 + len(rates) // 9},
        showlegend=target is not None,
    )
    add_intervals(chart, each, "y", theme.MODEL, hovertext=hover, x=rates["year"], name="This unit")
    if target is not None:
        ends = [rates["year"].min() - 0.5, rates["year"].max() + 0.5]
        name, style = f"ISPD: no more than {target:.2f}", theme.Style(theme.RAISES, "dash")
        theme.add_line(chart, ends, [target, target], name, style, hoverinfo="skip")
    return chart


def leaving_figure(leaving: pd.DataFrame) -> go.Figure:
    top = leaving.head(10)
    texts = [
        f"{total:,} ({lately:,})"
        for total, lately in zip(top["In all"], top["In the last 12 months"], strict=True)
    ]
    chart = bars(
        [label(name, 28) for name in top["Reason"]], top["In all"].to_numpy(), texts, theme.BLUE
    )
    return chart.update_xaxes(range=[0, 1.4 * top["In all"].max()])
