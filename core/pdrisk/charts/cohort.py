"""Who is in a cohort, and how its outcomes differ."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import ROUND_STEPS, add_labels, bars, label, tick_step, wrapped
from pdrisk.cohort.audit import FlowStep
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import DIFFERENCE
from pdrisk.cohort.history import History, own_rows
from pdrisk.record.clock import Schedule
from pdrisk.record.spec import BLANK
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_chart
from pdrisk.support.time_units import DAYS_IN
from pdrisk.wording.risks import moment

_MOST_ROWS = 15
_MOST_LEVELS = 12
# Blue is the predictions' and vermilion the event's. The last four are from Paul Tol's muted set.
_MARK_COLOURS = (
    theme.INK,
    theme.ORANGE,
    theme.PURPLE,
    theme.SKY,
    theme.GREEN,
    "#999933",
    "#AA4499",
    "#44AA99",
    "#CC6677",
)
_MARK_SYMBOLS = ("diamond", "triangle-up", "cross", "triangle-down", "x", "star", "hourglass")
_STRIPE = theme.faded(theme.GREY, 0.07)
_LEAD = 0.05  # of the longest lane is shown before the first prediction
_MONTHS = (1, 3, 6, 12, 24, 60, 120, 1200)  # between ticks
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
    """A lane for each spell of a few patients: its dated rows, and what each prediction knew."""
    patients, follow_up, clock = cohort.patients, cohort.follow_up, cohort.clock
    assert patients.time is not None and follow_up is not None
    time, end = patients.time, (patients.time + follow_up.duration).round(3)
    lanes = [lane for group in groups for lane in _lanes(cohort, end, group)]
    tables = list(dict.fromkeys(table for table, _ in history.records))
    per = DAYS_IN["months"] if clock.dated else 1
    longest = max(end[rows].max() - time[rows[0]] for _, rows in lanes) / per or 1
    chart = theme.rows_figure(
        [name for name, _ in lanes],
        f"{'Months' if clock.dated else 'Time'} since the first prediction",
        120 + (38 + 9 * len(tables)) * len(lanes),
        xaxis_range=[-2 * _LEAD * longest, 1.16 * longest],
        xaxis_tickvals=np.arange(
            0, 1.1 * longest, tick_step(longest, 8, _MONTHS if clock.dated else ROUND_STEPS)
        ),
        showlegend=True,
    )
    marks: dict[str, list[tuple[float, float, str]]] = {name: [] for name in tables}
    made = []  # like `marks`: a place along the lane, a height and a text
    when = partial(moment, dated=clock.dated)
    for lane, (_, rows) in enumerate(lanes):
        start, last, line = time[rows[0]], rows[end[rows].argmax()], lane - 0.28 * bool(tables)
        if lane % 2:
            chart.add_hrect(
                lane - 0.5,
                lane + 0.5,
                fillcolor=_STRIPE,
                line_width=0,
                layer="below",
                exclude_empty_subplots=False,
            )
        theme.add_stroke(
            chart, [0, (end[last] - start) / per], [line] * 2, theme.GREY, 1, showlegend=False
        )
        ending = BLANK if follow_up.ending is None else follow_up.ending[last]
        events = np.unique(end[rows][follow_up.event[rows] & (end[rows] < end[last])])
        colour = theme.RAISES if follow_up.event[last] else theme.GREY
        add_labels(
            chart,
            (np.append(events, end[last]) - start) / per,
            [line] * (len(events) + 1),
            [*[""] * len(events), label(" " if ending == BLANK else f" {ending}", 18)],
            "middle right",
            marker={
                "color": [*[theme.RAISES] * len(events), colour],
                "size": 11,
                "symbol": "square",
            },
        )
        made += [((time[row] - start) / per, line, _known_at(cohort, row)) for row in rows]
        patient = history.registered[patients.row[rows[0]]]
        for place, table in enumerate(tables):
            series = [records for key, records in history.records.items() if key[0] == table]
            days = np.unique(np.concatenate([records.own(patient)[0] for records in series]))
            height = lane - 0.14 + 0.6 * (place + 0.5) / len(tables)
            # Years of earlier history would squeeze the axis, so they share one mark.
            early = (days - start) / per < -_LEAD * longest
            if early.any():
                text = f"{table}: {counted(int(early.sum()), 'earlier day')}, from {when(days[0])}"
                marks[table].append((-1.5 * _LEAD * longest, height, in_chart(text)))
            marks[table] += [
                ((day - start) / per, height, in_chart(f"{table}, {when(day)}"))
                for day in days[~early & (days <= end[last])]
            ]
    chart.add_annotation(
        x=-1.5 * _LEAD * longest,
        y=0,
        yref="paper",
        yanchor="top",
        yshift=-3,
        text="earlier",
        showarrow=False,
        visible=any(x < -_LEAD * longest for points in marks.values() for x, *_ in points),
    )
    _add_marks(chart, "Prediction", made, theme.BLUE, "circle")
    for place, (table, points) in enumerate(marks.items()):
        colour = (
            theme.RAISES if table == cohort.spec.next else _MARK_COLOURS[place % len(_MARK_COLOURS)]
        )
        _add_marks(chart, table, points, colour, _MARK_SYMBOLS[place % len(_MARK_SYMBOLS)])
    return chart


def _lanes(cohort: Cohort, end: Floats, group: int) -> list[tuple[str, Ints]]:
    """Each of a patient's spells, with its name and its predictions in order."""
    patients, follow_up = cohort.patients, cohort.follow_up
    assert patients.time is not None and follow_up is not None
    rows = own_rows(patients, int(np.argmax(patients.group == group)))
    apart = np.diff(patients.row[rows]) != 0
    if cohort.schedule is Schedule.ROWS:  # a recurrent event ends no spell
        recurs = follow_up.event[rows[:-1]] & bool(cohort.spec.next)
        apart = (np.diff(end[rows]) != 0) & ~recurs
    spells, name = (
        np.split(rows, np.flatnonzero(apart) + 1),
        label(str(patients.label[rows[0]]), 16),
    )
    return [
        (f"{name}<br>spell {number}" if len(spells) > 1 else name, own)
        for number, own in enumerate(spells, 1)
    ]


def _known_at(cohort: Cohort, row: int) -> str:
    patients = cohort.patients
    known = [
        in_chart(f"{one.bare_name}: {one.show(value)}")
        for one, value in zip(patients.variables, patients.values[row], strict=True)
        if one.derived
    ]
    when = moment(np.asarray(patients.time)[row], cohort.clock.dated)
    return "<br>".join([f"<b>Known at {when}</b>", *known[:_MOST_ROWS]])


def _add_marks(
    chart: go.Figure,
    name: str,
    points: Sequence[tuple[float, float, str]],
    colour: str,
    symbol: str,
) -> None:
    x, y, texts = zip(*points, strict=True) if points else ((), (), ())
    marker = {"color": colour, "symbol": symbol, "size": 8}
    chart.add_scatter(
        x=x,
        y=y,
        name=label(name, 24),
        mode="markers",
        marker=marker,
        hovertext=texts,
        hoverinfo="text",
    )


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
    """From `describe.distribution`: steps for a measurement, and bars for the commonest levels."""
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
