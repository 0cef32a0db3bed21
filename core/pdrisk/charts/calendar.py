"""Each series of an export along the calendar, with its gaps, its steps and the window in use."""

from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_tiles, clock_axis, label, wrapped
from pdrisk.findings import Question
from pdrisk.findings.choices import meaning
from pdrisk.intake.calendar.reading import Calendar
from pdrisk.intake.calendar.strands import Strand, answered_on, strands_of
from pdrisk.support.arrays import Floats
from pdrisk.support.phrases import percent
from pdrisk.support.time_units import DAYS_IN, day_number
from pdrisk.tables.lookup import find_names
from pdrisk.wording.risks import moment

MOST_TESTS = 10  # unless all are asked for, or more have something to show
_ROW = 28  # pixels
_NEAR, _ROOM_FOR_TEXT = 0.03, 0.25  # of the axis
_HALF = 0.4  # of a row's height, on either side of its middle
_LEAST_SPAN = np.log(2.5)  # a level that moves by less does not fill its row, so noise looks flat
_SHADES = [
    [0, theme.faded(theme.GREY, 0.06)],
    [1e-6, theme.faded(theme.SKY, 0.08)],
    [1, theme.faded(theme.SKY, 0.62)],
]
_ANSWERS = {"scale": "converted", "same_test": "renamed", "as_recorded": "as recorded"}


class Mark(NamedTuple):
    series: str
    day: float
    text: str
    hover: str


def calendar_chart(
    calendar: Calendar, questions: Sequence[Question] = (), every_test: bool = False
) -> go.Figure:
    """A row for each series. Questions are numbered from 1, in the order given."""
    asked = [
        Mark(
            facts["series"],
            day_number(date.fromisoformat(facts["date"])),
            str(number),
            str(one.finding),
        )
        for number, one in enumerate(questions, 1)
        if {"series", "date"} <= (facts := one.finding.facts).keys()
    ]
    answered = [
        Mark(series, day, _ANSWERS.get(next(iter(answer)), "complete from here"), meaning(answer))
        for series, day, answer in answered_on(calendar)
    ]
    named = [one.series for one in (*asked, *answered)]
    named += [one.finding.facts.get("other", "") for one in questions]
    strands = strands_of(calendar)
    strands = strands if every_test else _telling(strands, named)
    edges = np.append(calendar.months.quarters, calendar.today + 1)
    axis_type, scale = clock_axis(calendar.study.record.spells.clock)
    chart = theme.rows_figure(
        ["<b>Patients on PD</b>", *map(_name, strands)],
        "",
        100 + _ROW * (len(strands) + 1),
        xaxis={
            "type": axis_type,
            "range": scale * edges[[0, -1]],
            "showgrid": False,
            "ticks": "outside",
        },
        showlegend=True,
        legend={
            "y": 0,
            "yanchor": "bottom",
            "yref": "container",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        margin={"t": 40, "b": 56},
    )
    chart.update_xaxes(side="top").update_yaxes(fixedrange=True)
    _add_coverage(chart, strands, calendar.months.on_pd, edges, scale)
    _add_levels(chart, strands, scale * (edges[:-1] + edges[1:]) / 2)
    opens = max(calendar.study.opens, edges[0])
    gaps = [
        (*span, row - _HALF, row + _HALF)
        for row, one in enumerate(strands, 1)
        for span in ((opens, one.window[0]), (one.window[1], edges[-1]))
        if span[1] - span[0] > DAYS_IN["months"]
    ]
    _add_boxes(chart, "Gap", gaps, scale, theme.ORANGE, 0.16)
    if opens > edges[0]:
        name = f"No predictions before {moment(opens, True)}"
        _add_boxes(
            chart, name, [(edges[0], opens, -0.5, len(strands) + 0.5)], scale, theme.GREY, 0.25
        )
    _add_answers(chart, _placed(answered, strands, edges), edges, scale)
    _add_questions(chart, _placed(asked, strands, edges), scale)
    return chart


def _telling(strands: Sequence[Strand], named: Sequence[str]) -> list[Strand]:
    """Every test that is named, then those with a gap of their own, then the commonest."""
    tests = [one for one in strands if one.is_test]
    marked = set(find_names(named, [one.name for one in tests]).values())
    tests.sort(
        key=lambda one: (
            one.name not in marked,
            not np.isfinite(one.window).any(),
            -one.share.mean(),
        )
    )
    kept = {(one.table, one.name) for one in tests[: max(MOST_TESTS, len(marked))]}
    return [one for one in strands if not one.is_test or (one.table, one.name) in kept]


def _name(strand: Strand) -> str:
    if strand.is_test:
        return label(strand.name, 24)
    return f"<b>{label(strand.name, 24)}</b>"


def _add_coverage(
    chart: go.Figure, strands: Sequence[Strand], on_pd: Floats, edges: Floats, scale: int
) -> None:
    """Each row is shaded against its own usual share, since endings are rare and tests are not."""
    quarters = [f"Three months from {moment(day, True)}" for day in edges[:-1]]
    shades = [on_pd / on_pd.max()]
    texts = [[f"{when}<br>{count:,.0f} on PD" for when, count in zip(quarters, on_pd, strict=True)]]
    for one in strands:
        usual = np.quantile(one.share[one.share > 0], 0.8) if one.share.any() else 1
        shades.append((one.share / usual).clip(max=1))
        levels = np.full(len(on_pd), np.nan) if one.level is None else one.level
        texts.append(
            [
                f"{_name(one)}<br>{when}<br>{percent(share)} of the {count:,.0f} on PD"
                + ("" if np.isnan(level) else f"<br>Median result {level:,.4g}")
                for when, share, count, level in zip(
                    quarters, one.share, on_pd, levels, strict=True
                )
            ]
        )
    add_tiles(
        chart,
        np.round(shades, 3),
        _SHADES,
        1,
        x=scale * edges,
        text=texts,
        hoverinfo="text",
        showscale=False,
    )
    chart.update_traces(ygap=5)


def _add_levels(chart: go.Figure, strands: Sequence[Strand], middles: Floats) -> None:
    x, y = [], []
    for row, one in enumerate(strands, 1):
        if one.level is None or not (one.level > 0).any():
            continue
        logs = np.log(np.where(one.level > 0, one.level, np.nan))
        low, high = np.nanmin(logs), np.nanmax(logs)
        heights = row - 1.6 * _HALF * (logs - (low + high) / 2) / max(high - low, _LEAST_SPAN)
        known = ~np.isnan(logs)  # a yearly test is one line too
        x += [*middles[known], None]
        y += [*heights[known].round(3), None]
    if x:
        theme.add_stroke(chart, x, y, theme.BLUE, 1.6, name="Usual result")


def _add_boxes(
    chart: go.Figure,
    name: str,
    boxes: Sequence[Sequence[float]],
    scale: int,
    colour: str,
    opacity: float,
) -> None:
    """Each from one day to another, and from one height to another."""
    x = [one for a, b, *_ in boxes for one in (*(scale * np.array([a, b, b, a, a])), None)]
    y = [one for *_, top, foot in boxes for one in (top, top, foot, foot, top, None)]
    if boxes:
        fill = {"fill": "toself", "fillcolor": theme.faded(colour, opacity)}
        theme.add_stroke(chart, x, y, colour, 1, name=name, **fill)


def _placed(
    marks: Sequence[Mark], strands: Sequence[Strand], edges: Floats
) -> list[tuple[int, Mark]]:
    """Each with its row. Those that would print over each other become one."""
    rows = {one.name: row for row, one in reversed(list(enumerate(strands, 1)))}
    found = find_names([one.series for one in marks], rows)
    near, placed = _NEAR * (edges[-1] - edges[0]), list[tuple[int, Mark]]()
    for row, day, mark in sorted(
        (rows[found[one.series]], one.day, one) for one in marks if one.series in found
    ):
        mark = mark._replace(
            day=np.clip(day, edges[0], edges[-1]), hover=wrapped(mark.hover, 60, 5)
        )
        if placed and placed[-1][0] == row and mark.day - placed[-1][1].day < near:
            first = placed.pop()[1]
            mark = first._replace(
                text=f"{first.text}, {mark.text}", hover=f"{first.hover}<br>{mark.hover}"
            )
        placed.append((row, mark))
    return placed


def _add_points(
    chart: go.Figure, name: str, placed: Sequence[tuple[int, Mark]], scale: int, **look: Any
) -> None:
    if placed:
        chart.add_scatter(
            x=[scale * one.day for _, one in placed],
            y=[row for row, _ in placed],
            text=[one.text for _, one in placed],
            hovertext=[one.hover for _, one in placed],
            hoverinfo="text",
            name=name,
            cliponaxis=False,
            **look,
        )


def _add_answers(
    chart: go.Figure, placed: Sequence[tuple[int, Mark]], edges: Floats, scale: int
) -> None:
    late = edges[-1] - _ROOM_FOR_TEXT * (edges[-1] - edges[0])
    marker = {"color": theme.GREEN, "size": 11, "symbol": "diamond"}
    _add_points(chart, "Answered", placed, scale, mode="markers", marker=marker)
    for row, one in placed:
        side = (
            {"xanchor": "right", "xshift": -9}
            if one.day > late
            else {"xanchor": "left", "xshift": 9}
        )
        _add_tag(chart, scale * one.day, row, one.text, theme.GREEN, showarrow=False, **side)


def _add_questions(chart: go.Figure, placed: Sequence[tuple[int, Mark]], scale: int) -> None:
    """The number stands to one side, so that it does not hide a step in the latest results."""
    marker = {"symbol": "line-ns", "size": 17, "line": {"color": theme.VERMILION, "width": 2.5}}
    _add_points(chart, "Question", placed, scale, mode="markers", marker=marker)
    for row, one in placed:
        arrow = {
            "ax": -30,
            "ay": 0,
            "arrowcolor": theme.VERMILION,
            "arrowhead": 2,
            "arrowwidth": 1.5,
        }
        _add_tag(chart, scale * one.day, row, one.text, theme.VERMILION, **arrow)


def _add_tag(chart: go.Figure, x: float, row: int, text: str, colour: str, **look: Any) -> None:
    """On its own ground, so that a test's line does not strike it out."""
    chart.add_annotation(
        x=x, y=row, text=f"<b> {text} </b>", font_color="white", bgcolor=colour, **look
    )
