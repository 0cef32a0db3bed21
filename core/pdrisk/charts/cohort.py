"""Who is in a cohort, and how its outcomes differ."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_labels, bars, clock_axis, label, wrapped
from pdrisk.cohort.audit import FlowStep
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import DIFFERENCE
from pdrisk.cohort.history import History
from pdrisk.record.spec import BLANK
from pdrisk.support.arrays import Ints
from pdrisk.support.plain_text import in_chart
from pdrisk.wording.risks import moment

_MOST_ROWS = 15
_MOST_LEVELS = 12
_MARK_COLOURS = (theme.BLUE, theme.ORANGE, theme.PURPLE, theme.SKY, theme.GREEN)
_PATTERNS = ("", "/", ".", "x", "\\")


def flow_chart(
    flow: Sequence[FlowStep], text: Callable[[FlowStep], str] = lambda step: str(step.what)
) -> go.Figure:
    """A flow diagram: the file's rows, those left out to one side, and the outcomes of those counted."""
    stem = [
        step.what.code in ("counted", "predictions") or not place for place, step in enumerate(flow)
    ]
    if not any(stem[1:]):  # version 1 stored its steps as sentences
        stem[1 + sum(step.left_out for step in flow)] = True
    chart = theme.canvas(
        10 + 42 * len(flow), [0, 100], [len(flow) - 0.5, -0.5], margin_t=4, margin_b=4
    )
    for row, (step, main) in enumerate(zip(flow, stem, strict=True)):
        left, right = (1, 78) if main else (18, 99)
        colour = theme.BLUE if main else theme.ORANGE if step.left_out else theme.GREY
        if row:
            above = max(k for k in range(row) if stem[k])
            end_x, end_y = (9, row - 0.42) if main else (left, row)
            theme.add_stroke(chart, [9, 9, end_x], [above + 0.42, end_y, end_y], theme.GREY, 1.2)
        x, y = [left, right, right, left, left], row + 0.42 * np.array([-1, -1, 1, 1, -1])
        theme.add_stroke(
            chart, x, y, colour, 1.2, fill="toself", fillcolor=theme.faded(colour, 0.1)
        )
        on_row, sign = {"y": row, "showarrow": False}, "−" if step.left_out else ""
        words, count = wrapped(text(step), 38), f"<b>{sign}{step.rows:,}</b>"
        chart.add_annotation(on_row, x=left + 2, text=words, xanchor="left", align="left")
        chart.add_annotation(on_row, x=right - 2, text=count, xanchor="right")
    return chart


def timelines_chart(cohort: Cohort, history: History, groups: Ints) -> go.Figure:
    """A few patients' follow-up, dated rows and predictions. Each prediction tells what it knew."""
    patients, follow_up = cohort.patients, cohort.follow_up
    assert patients.time is not None and follow_up is not None
    axis_type, scale = clock_axis(cohort.clock)
    each = [np.flatnonzero(patients.group == group) for group in groups]
    names = [label(str(patients.label[rows[0]]), 16) for rows in each]
    chart = theme.rows_figure(names, "", 90 + 58 * len(each), xaxis_type=axis_type, margin_r=110)
    tables = dict.fromkeys(table for table, _ in history.records)
    marks: dict[str, list[tuple[float, float, str]]] = defaultdict(list)  # time, height and text
    when = partial(moment, dated=cohort.clock.dated)
    for lane, rows in enumerate(each):
        ends = (patients.time[rows] + follow_up.duration[rows]).round(3)
        for end in np.unique(ends):
            own = rows[ends == end]
            ending = BLANK if follow_up.ending is None else follow_up.ending[own[0]]
            colour = theme.GREEN if follow_up.competing[own[0]] else theme.GREY
            if follow_up.event[own[0]]:
                colour = theme.RAISES
            add_labels(
                chart,
                [scale * patients.time[own].min(), scale * end],
                [lane, lane],
                ["", label(" " if ending == BLANK else f" {ending}", 18)],
                "middle right",
                mode="lines+markers+text",
                line={"color": theme.GREY, "width": 1},
                marker={"color": colour, "size": [0, 11], "symbol": "square", "opacity": 1},
            )
        for row in rows:
            known = [
                in_chart(f"{one.bare_name}: {one.show(value)}")
                for one, value in zip(patients.variables, patients.values[row], strict=True)
                if one.derived
            ]
            text = "<br>".join([f"<b>Known at {when(patients.time[row])}</b>", *known[:_MOST_ROWS]])
            marks["Prediction"].append((patients.time[row], lane, text))
        patient = history.registered[patients.row[rows[0]]]
        for place, table in enumerate(tables):
            series = [records for key, records in history.records.items() if key[0] == table]
            days = np.unique(np.concatenate([records.own(patient)[0] for records in series]))
            height = lane + (-0.22 if place % 2 else 0.22)
            marks[table] += [(day, height, in_chart(f"{table}, {when(day)}")) for day in days]
    for place, (name, points) in enumerate(marks.items()):
        x, y, texts = zip(*points, strict=True) if points else ((), (), ())
        colour = _MARK_COLOURS[place % len(_MARK_COLOURS)]
        symbol = ("diamond", "triangle-up")[place % 2] if place else "circle"
        chart.add_scatter(
            x=scale * np.array(x),
            y=y,
            name=label(name, 24),
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 8},
            hovertext=texts,
            hoverinfo="text",
        )
    return chart.update_layout(showlegend=True)


def differences_chart(table_one: pd.DataFrame) -> go.Figure | None:
    """The largest standardised differences, one for each variable, if there are any."""
    sizes = table_one[DIFFERENCE].abs().dropna().sort_values(ascending=False, kind="stable")
    top = table_one.loc[sizes.index].drop_duplicates("Variable").head(_MOST_ROWS)
    if top.empty:
        return None
    names = top["Variable"].where(top["Level"] == "", top["Variable"] + ": " + top["Level"])
    values = top[DIFFERENCE].to_numpy()
    return bars(
        [label(name) for name in names],
        values,
        [f"{value:.2f}" for value in values],
        np.where(values > 0, theme.RAISES, theme.LOWERS),
        DIFFERENCE,
    )


def distribution_chart(shares: pd.DataFrame, title: str) -> go.Figure:
    """From `spread.distribution`: steps for a measurement, and bars for the commonest levels."""
    if not pd.api.types.is_float_dtype(shares.index):
        return _levels_chart(shares, title)
    chart = theme.figure(
        title, "Share of that outcome", 300, hovermode="x unified", legend_title_text="Outcome"
    )
    for place, (name, share) in enumerate(shares.items()):
        style = _class_style(place, shares.shape[1])
        area = {"fill": "tozeroy", "fillcolor": theme.faded(style.colour, 0.14)}
        theme.add_line(
            chart, shares.index, share, name, style, "%{y:.1%}", line_shape="hvh", **area
        )
    return chart.update_yaxes(tickformat=".0%", rangemode="tozero")


def _class_style(place: int, classes: int) -> theme.Style:
    """The first is blue and the last vermilion, as no event and the event are."""
    return theme.series_style([0, *range(2, classes), 1][place])


def _levels_chart(shares: pd.DataFrame, title: str) -> go.Figure:
    shares = shares[shares.sum(axis=1).rank(method="first", ascending=False) <= _MOST_LEVELS]
    chart = theme.rows_figure(
        [wrapped(level, 20) for level in shares.index],
        f"{title}: share of that outcome",
        xaxis_tickformat=".0%",
        hovermode="y unified",
        legend_title_text="Outcome",
    )
    for place, (name, share) in enumerate(shares.items()):
        pattern = {"shape": _PATTERNS[place % len(_PATTERNS)], "fillmode": "overlay"}
        chart.add_bar(
            x=share,
            orientation="h",
            name=in_chart(name),
            marker={"color": _class_style(place, shares.shape[1]).colour, "pattern": pattern},
            hovertemplate="%{x:.1%}",
        )
    return chart.update_layout(height=max(300, 110 + 32 * len(shares)))
