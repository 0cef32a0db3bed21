"""One patient's risk: in 100 people, step by step, and from episode to episode."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_bars, add_labels, clock_axis, label, starred
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.explain.case import Case
from pdrisk.support.phrases import percent, whole_percent
from pdrisk.support.plain_text import in_chart
from pdrisk.wording.assessment import Assessment, contribution_text, part_title
from pdrisk.wording.risks import moment, points

_TURN = np.linspace(0, np.pi, 9)
_HEAD = 0.2j + 0.19 * np.exp(1j * np.r_[_TURN, np.pi + _TURN[1:]])
_SHOULDERS = -0.42j + 0.36 * np.exp(1j * np.append(_TURN, 0))
PERSON = (_HEAD, _SHOULDERS)  # outlines in a unit square around 0, as x + iy
PERSON_IN_SVG = [" ".join(f"{z.real:.3f},{-z.imag:.3f}" for z in part) for part in PERSON]


PART_COLOURS = (theme.RAISES, theme.PURPLE, theme.ORANGE, theme.SKY)
_BAR = 0.62  # of a row's height
_SPARED = theme.faded(theme.GREY, 0.45)


def icon_colours(affected: Sequence[int], competing: int) -> list[str]:
    """Of 100 people: those with each part of the event, and then those with a competing event."""
    colours = [*PART_COLOURS[: len(affected)], theme.GREEN, _SPARED]
    return np.repeat(colours, [*affected, competing, 100 - sum(affected) - competing]).tolist()


def icon_key(assessment: Assessment) -> list[tuple[str, str]]:
    """Each name, with its colour."""
    names = [part_title(name) for name in assessment.parts] or ["This outcome"]
    key = list(zip(names, PART_COLOURS, strict=False))
    if assessment.competing_of_hundred:
        key.append((part_title(assessment.competing, 40), theme.GREEN))
    return key


def icon_figure(affected: Sequence[int], competing: int = 0) -> go.Figure:
    outline = np.concatenate([np.append(part, complex(np.nan, np.nan)) for part in PERSON])
    row, column = np.divmod(np.arange(100), 10)
    people = (column - 1j * row)[:, None] + outline
    chart = theme.canvas(250, [-0.5, 9.5], [-9.5, 0.5], yaxis_scaleanchor="x")
    colours = icon_colours(affected, competing)
    for colour in dict.fromkeys(colours):
        group = people[np.array(colours) == colour]
        x, y = (part.ravel().astype(np.float32) for part in (group.real, group.imag))
        chart.add_scatter(x=x, y=y, mode="none", fill="toself", fillcolor=colour, hoverinfo="skip")
    return chart


def waterfall_figure(assessment: Assessment) -> go.Figure:
    """From the reference risk to the patient's. A missing value's bar is hatched."""
    explanation = assessment.explanation
    steps = explanation.steps()
    changes = np.array([step.contribution for step in steps])
    levels = explanation.reference + np.append(0, changes.cumsum())
    labels = [starred(label(contribution_text(step)), step.imputed) for step in steps]
    room = 0.17 * max(float(np.ptp(levels)), 0.01)  # for the labels at the bars' ends
    chart = theme.rows_figure(
        [f"<b>{assessment.start}</b>", *labels, "<b>This patient</b>"],
        "Risk",
        showlegend=False,
        xaxis={"tickformat": ".2~%", "range": [levels.min() - room, levels.max() + room]},
    )
    rows = np.arange(len(levels) + 1)
    joints = np.column_stack([rows[:-1] + _BAR / 2, rows[1:] - _BAR / 2, levels * np.nan]).ravel()
    theme.add_stroke(chart, levels.repeat(3), joints, theme.faded(theme.GREY, 0.6), 1)
    add_bars(
        chart,
        changes,
        map(points, changes),
        [theme.RAISES if change > 0 else theme.LOWERS for change in changes],
        base=levels[:-1],
        y=rows[1:-1],
        width=_BAR,
        marker_pattern_shape=["/" if step.imputed else "" for step in steps],
        hovertext=[in_chart(contribution_text(step)) for step in steps],
        hovertemplate="%{hovertext}<br>%{text} points<extra></extra>",
    )
    ends = [explanation.reference, explanation.risk]
    texts = [f"<b>{whole_percent(risk)}</b>" for risk in ends]
    marker = {"color": theme.INK, "size": 11, "symbol": ["circle", "diamond"]}
    add_labels(chart, ends, [0, len(levels)], texts, "middle right", marker=marker)
    chart.update_traces(cliponaxis=False).update_xaxes(nticks=4)
    return chart.update_layout(height=90 + 30 * (len(steps) + 2), margin_t=10, margin_r=36)


_RISKS, _LANE = 220, 22  # pixels


def timeline_figure(case: Case, decision_rule: DecisionRule, names: Sequence[str]) -> go.Figure:
    """`names` are the episodes' own, such as their organisms. `customdata` is the episode."""
    times, risks = np.asarray(case.patients.time), case.risks.risk[:, decision_rule.event]
    flagged, chosen = risks >= decision_rule.threshold, np.arange(len(risks)) == case.index
    axis_type, scale = clock_axis(case.patients.clock)
    x = scale * times
    room = 0.06 * np.ptp(x) or (90 * scale if case.patients.clock.dated else 1)
    chart = theme.figure(
        "" if case.patients.clock.dated else case.model.schema.spec.time or "",
        "",
        _RISKS + 60,
        showlegend=False,
        margin={"t": 15, "r": 70},
        xaxis={"type": axis_type, "range": [x[0] - room, x[-1] + room]},
        yaxis=theme.percent_axis(min(1.12, 1.3 * max(risks.max(), decision_rule.threshold))),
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
            f"{moment(time, case.patients.clock.dated)} {in_chart(name)}<br>{whole_percent(risk)}: "
            + decision_rule.flag(risk).lower()
            for time, name, risk in zip(times, names, risks, strict=True)
        ],
        "hoverinfo": "text",
    }
    chart.add_scatter(
        y=risks.tolist(),
        mode="lines+markers+text",
        line={"color": theme.faded(theme.GREY, 0.45), "width": 1.5},
        text=np.where(chosen, f"<b>{whole_percent(risks[case.index])}</b>", "").tolist(),
        textposition="top center",
        **episodes,
    )
    if any(names):
        _add_lanes(chart, names, episodes)
    return with_threshold(chart, decision_rule.threshold)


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


def with_threshold(chart: go.Figure, threshold: float) -> go.Figure:
    at, drawn = {"xref": "paper", "yref": "y"}, {"color": theme.GREY, "dash": "dash", "width": 1.5}
    chart.add_shape(at, type="line", x0=0, x1=1, y0=threshold, y1=threshold, line=drawn)
    words = f"Threshold<br>{percent(threshold)}"
    return chart.add_annotation(at, x=1, y=threshold, text=words, showarrow=False, xanchor="left")
