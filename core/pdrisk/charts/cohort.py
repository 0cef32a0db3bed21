"""Who is in a cohort, and how its outcomes differ."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import bars, label, wrapped
from pdrisk.cohort.audit import FlowStep
from pdrisk.cohort.describe import DIFFERENCE
from pdrisk.support.plain_text import in_chart

_MOST_ROWS = 15
_MOST_LEVELS = 12
_PATTERNS = ("", "/", ".", "x", "\\")


def flow_chart(flow: Sequence[FlowStep]) -> go.Figure:
    """From the file's rows, less those left out, to the outcomes of those counted."""
    counted = 1 + sum(step.left_out for step in flow)
    labels = [
        f"Left out: {str(step.what).lower()}" if step.left_out else str(step.what) for step in flow
    ]
    colours = [theme.GREY, *[theme.ORANGE] * (counted - 1), theme.BLUE]
    return bars(
        [wrapped(name, 30) for name in labels],
        [step.rows for step in flow],
        [f"−{step.rows:,}" if step.left_out else f"{step.rows:,}" for step in flow],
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
        [label(name) for name in names],
        values,
        [f"{value:.2f}" for value in values],
        np.where(values > 0, theme.RAISES, theme.LOWERS),
        DIFFERENCE,
    )


def missing_chart(missingness: pd.DataFrame) -> go.Figure:
    """The emptiest variables. At least one must have a gap."""
    top = missingness[missingness["All"] > 0].head(_MOST_ROWS)
    names = [label(name, 32) for name in top["Variable"]]
    return bars(names, top["All"].to_numpy(), map("{:.1%}".format, top["All"]), theme.BLUE)


def distribution_chart(shares: pd.DataFrame, title: str) -> go.Figure:
    """From `spread.distribution`: steps for a measurement, and bars for the commonest levels."""
    if not pd.api.types.is_float_dtype(shares.index):
        return _levels_chart(shares, title)
    chart = theme.figure(
        title, "Share of that outcome", 300, hovermode="x unified", legend_title_text="Outcome"
    )
    for place, (name, share) in enumerate(shares.items()):
        style = _class_style(place, shares.shape[1])
        area = {
            "line_shape": "hvh",
            "fill": "tozeroy",
            "fillcolor": theme.faded(style.colour, 0.14),
        }
        chart.add_trace(
            theme.line(shares.index, share, name, style, hovertemplate="%{y:.1%}", **area)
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
