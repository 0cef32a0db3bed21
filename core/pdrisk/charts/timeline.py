"""One patient's risk from episode to episode."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.labels import label
from pdrisk.explain.assessment import Yardstick
from pdrisk.explain.case import Case
from pdrisk.explain.wording import moment
from pdrisk.phrases import percent
from pdrisk.plain_text import in_chart

_RISKS, _LANE = 220, 22  # pixels
_DAY = 86_400_000  # milliseconds


def timeline_figure(case: Case, yardstick: Yardstick, names: Sequence[str]) -> go.Figure:
    """`names` are the episodes' own, such as their organisms. `customdata` is the episode."""
    times, risks = np.asarray(case.patients.time), case.risks.risk[:, yardstick.event]
    flagged, chosen = risks >= yardstick.threshold, np.arange(len(risks)) == case.index
    x = times * _DAY if yardstick.dated else times
    room = 0.06 * np.ptp(x) or (90 * _DAY if yardstick.dated else 1)
    chart = theme.figure(
        "" if yardstick.dated else case.model.cohort.spec.time or "",
        "",
        _RISKS + 60,
        showlegend=False,
        margin={"t": 15, "r": 70},
        xaxis={
            "type": "date" if yardstick.dated else "linear",
            "range": [x[0] - room, x[-1] + room],
        },
        yaxis=theme.percent_axis(min(1.12, 1.3 * max(risks.max(), yardstick.threshold))),
    )
    episodes = {
        "x": x.tolist(),
        "marker": {
            "color": np.where(flagged, theme.RAISES, theme.LOWERS).tolist(),
            "symbol": np.where(flagged, "triangle-up", "circle").tolist(),
            "size": np.where(chosen, 21, 13).tolist(),
            "opacity": 1,
        },
        "cliponaxis": False,
        "customdata": list(range(len(risks))),
        "hovertext": [
            f"{moment(time, yardstick.dated)} {in_chart(name)}<br>{percent(risk)}: "
            + yardstick.flag(risk).lower()
            for time, name, risk in zip(times, names, risks, strict=True)
        ],
        "hoverinfo": "text",
    }
    chart.add_scatter(
        y=risks.tolist(),
        mode="lines+markers+text",
        line={"color": theme.faded(theme.GREY, 0.45), "width": 1.5},
        text=np.where(chosen, f"<b>{percent(risks[case.index])}</b>", "").tolist(),
        textposition="top center",
        **episodes,
    )
    if any(names):
        _add_lanes(chart, names, episodes)
    return _with_threshold(chart, yardstick.threshold)


def _add_lanes(chart: go.Figure, names: Sequence[str], episodes: dict[str, Any]) -> None:
    """A lane for each name, beneath the risks, where a repeat is easy to see."""
    lanes = list(dict.fromkeys(names))
    whole = _RISKS + _LANE * (len(lanes) + 1)
    chart.add_scatter(y=list(map(lanes.index, names)), yaxis="y2", mode="markers", **episodes)
    chart.update_traces(marker_size=10, selector={"yaxis": "y2"})
    chart.update_layout(
        height=whole + 60,
        xaxis_anchor="y2",
        yaxis_domain=[1 - _RISKS / whole, 1],
        yaxis2={
            "domain": [0, _LANE * len(lanes) / whole],
            "range": [len(lanes) - 0.5, -0.5],
            "tickvals": list(range(len(lanes))),
            "ticktext": [label(name, 36) for name in lanes],
        },
    )


def _with_threshold(chart: go.Figure, threshold: float) -> go.Figure:
    at, drawn = {"xref": "paper", "yref": "y"}, {"color": theme.GREY, "dash": "dash", "width": 1.5}
    chart.add_shape(at, type="line", x0=0, x1=1, y0=threshold, y1=threshold, line=drawn)
    words = f"Threshold<br>{percent(threshold)}"
    return chart.add_annotation(at, x=1, y=threshold, text=words, showarrow=False, xanchor="left")
