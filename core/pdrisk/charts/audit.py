"""A unit's audit: its rates by year and organism, and how its patients leave."""

import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_intervals, label
from pdrisk.clinic.audit import DEATH, TRANSFER, Incidence
from pdrisk.clinic.episode_rates import MOST_EPISODES
from pdrisk.support.phrases import shortened
from pdrisk.support.time_units import DAYS_IN
from pdrisk.wording.audit import RATE, RateTables

_MOST_ORGANISMS, _MOST_WAYS = 12, 6
_WAYS = {DEATH: theme.Style(theme.VERMILION), TRANSFER: theme.Style(theme.BLUE)}
_OTHER_WAYS = (theme.GREEN, theme.ORANGE, theme.PURPLE, theme.SKY, theme.GREY, theme.INK)


def rates_figure(tables: RateTables, height: int = 320) -> go.Figure:
    shown = [
        one for one, hidden in zip(tables.years, tables.hidden_years, strict=True) if not hidden
    ]
    years = [one["year"].number for one in tables.years]
    ends = [years[0] - 0.5, years[-1] + 0.5]
    ticks = years[:: -1 - len(years) // 12]
    chart = theme.figure(
        "",
        RATE,
        height,
        yaxis_rangemode="tozero",
        xaxis={"tickvals": ticks, "ticktext": list(map(str, ticks)), "range": ends},
        showlegend=tables.rates.is_peritonitis,
    )
    add_intervals(
        chart,
        [one["rate"] for one in shown],
        "y",
        theme.MODEL,
        hovertext=[
            f"{one['year'].title}: {one['rate'].text()}<br>{one['episodes']:,} in "
            f"{one['patient_years']:,.1f} patient-years"
            for one in shown
        ],
        x=[one["year"].number for one in shown],
        name="This unit",
    )
    if tables.rates.is_peritonitis:
        name, style = f"ISPD: {MOST_EPISODES:.2f} at most", theme.Style(theme.RAISES, "dash")
        theme.add_line(chart, ends, [MOST_EPISODES] * 2, name, style, hoverinfo="skip")
    return chart


def organisms_figure(tables: RateTables) -> go.Figure:
    rates = dict(list(tables.organism_rates().items())[:_MOST_ORGANISMS])
    chart = theme.rows_figure(
        [label(name, 36) for name in rates],
        RATE,
        max(320, 80 + 28 * len(rates)),
        xaxis_rangemode="tozero",
        showlegend=False,
    )
    return add_intervals(
        chart, list(rates.values()), "x", theme.MODEL, ".3f", y=list(range(len(rates)))
    )


def leaving_figure(each: list[Incidence]) -> go.Figure:
    axis = {"tickformat": ".2~%", "hoverformat": ".0%", "rangemode": "tozero"}
    chart = theme.figure(
        "Years from the start of PD", "Share who have left", 340, yaxis=axis, hovermode="x unified"
    )
    for (way, curve, _), colour in zip(each[:_MOST_WAYS], _OTHER_WAYS, strict=False):
        years, style = curve.x / DAYS_IN["years"], _WAYS.get(way, theme.Style(colour, "dash"))
        theme.add_line(chart, years, curve.y, shortened(way, 28), style)
    return chart.update_layout(showlegend=True)
