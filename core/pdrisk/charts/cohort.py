"""Who is in a cohort, and how its outcomes differ."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.cohort.describe import DIFFERENCE
from pdrisk.cohort.findings import Step
from pdrisk.plain_text import in_chart

_MOST_ROWS = 15
_MOST_LEVELS = 12
_PATTERNS = ("", "/", ".", "x", "\\")


def shortened(name: str, most: int = 32) -> str:
    """For an axis. The middle goes, since long names often differ only at the end."""
    return in_chart(name if len(name) <= most else f"{name[: most - 11]}…{name[-10:]}")


def bars(
    labels: Sequence[str], values: Any, texts: Iterable[str], colours: Any, x_title: str = ""
) -> go.Figure:
    """A row for each label, which the caller escapes, with its text at the end of the bar."""
    low, high = min(0, np.min(values)), max(0, np.max(values))
    room = 0.18 * (high - low or 1)
    chart = theme.rows_figure(
        labels,
        x_title,
        margin_t=24,
        xaxis_range=[low - room * (low < 0), high + room],
        xaxis_visible=bool(x_title),
        bargap=0.35,
    )
    return chart.update_layout(height=34 + 50 * bool(x_title) + 32 * len(labels)).add_bar(
        x=values,
        orientation="h",
        text=list(texts),
        textposition="outside",
        cliponaxis=False,
        marker_color=colours,
        hoverinfo="skip",
    )


def flow_chart(flow: Sequence[Step]) -> go.Figure:
    """From the file's rows, less those left out, to the outcomes of those counted."""
    counted = 1 + sum(step.left_out for step in flow)
    labels = [f"Left out: {step.what.lower()}" if step.left_out else step.what for step in flow]
    colours = [theme.GREY, *[theme.ORANGE] * (counted - 1), theme.BLUE]
    return bars(
        ["<br>".join(map(in_chart, textwrap.wrap(label, 30, max_lines=2))) for label in labels],
        [step.rows for step in flow],
        [f"{'−' * step.left_out}{step.rows:,}" for step in flow],
        colours + [theme.SKY] * (len(flow) - len(colours)),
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
        [shortened(name, 44) for name in names],
        values,
        [f"{value:.2f}" for value in values],
        np.where(values > 0, theme.RAISES, theme.LOWERS),
        DIFFERENCE,
    )


def missing_chart(missingness: pd.DataFrame) -> go.Figure:
    """The emptiest variables. At least one must have a gap."""
    top = missingness[missingness["All"] > 0].head(_MOST_ROWS)
    names = [shortened(name) for name in top["Variable"]]
    return bars(names, top["All"].to_numpy(), map("{:.1%}".format, top["All"]), theme.BLUE)


def distribution_chart(shares: pd.DataFrame, title: str) -> go.Figure:
    """From `describe.distribution`: steps for a measurement, and bars for the commonest levels."""
    chart = theme.figure(title, "Share of that outcome", 300, yaxis_tickformat=".0%")
    chart.update_layout(hovermode="x unified", yaxis_rangemode="tozero")
    measured = pd.api.types.is_float_dtype(shares.index)
    if not measured:
        shares = shares[shares.sum(axis=1).rank(method="first", ascending=False) <= _MOST_LEVELS]
        chart.update_xaxes(
            tickvals=list(range(len(shares))), ticktext=[shortened(n, 20) for n in shares.index]
        )
    marks = zip(cycle(theme.SERIES), cycle(("solid", "dash", "dot")), cycle(_PATTERNS))
    for (name, share), (colour, dash, pattern) in zip(shares.items(), marks, strict=False):
        hover = {"hovertemplate": "%{y:.1%}"}
        if measured:
            style, fill = theme.Style(colour, dash), theme.faded(colour, 0.14)
            area = {"line_shape": "hvh", "fill": "tozeroy", "fillcolor": fill}
            chart.add_trace(theme.line(shares.index, share, name, style, **area, **hover))
        else:
            marker = {"color": colour, "pattern": {"shape": pattern, "fillmode": "overlay"}}
            chart.add_bar(y=share, name=in_chart(name), marker=marker, **hover)
    return chart
