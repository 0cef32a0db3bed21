"""Charts of what a threshold does."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_intervals, add_tiles, bars
from pdrisk.charts.theme import DARK, Style, percent_axis
from pdrisk.evaluate.curves import Roc, round_limit
from pdrisk.evaluate.intervals import ratio
from pdrisk.evaluate.triage import ConfusionCounts, LossRow, Referrals, Triage
from pdrisk.support.arrays import Floats
from pdrisk.support.phrases import percent
from pdrisk.support.plain_text import in_chart

# In the order of `ConfusionCounts`. Hue is the outcome, and the paler of each pair is the model's mistake.
CELL_NAMES = ("Caught", "Missed", "False alarms", "Rightly cleared")
CELL_FILLS = (theme.RAISES, "#F5C6A0", "#B3DBF3", theme.LOWERS)
CELL_INKS = ("white", DARK, DARK, "white")
_INSIDE = {"textposition": "inside", "insidetextanchor": "middle", "textangle": 0}  # a bar's text
MISSES = Style(theme.RAISES, "dash", "circle")
ALARMS = Style(theme.LOWERS, "solid", "square")


def confusion_figure(result: Triage, per_100: bool = False, height: int = 200) -> go.Figure:
    """A click on a cell gives `customdata` of [its field in `ConfusionCounts`], as `rows_in_cell` takes."""
    chart = theme.figure(
        height=height, barmode="overlay", margin={"l": 30, "r": 0, "t": 34, "b": 4}
    )
    fixed = {"tickvals": [0, 1], "showgrid": False, "fixedrange": True, "automargin": False}
    chart.update_xaxes(fixed, ticktext=["Flagged", "Not flagged"], range=[-0.5, 1.5], side="top")
    chart.update_yaxes(
        fixed, ticktext=["Event", "No event"], range=[1.5, -0.5], tickangle=-90, ticklabelstandoff=0
    )
    counts = result.per_100 if per_100 else result.whole_counts
    # Bars, since a heatmap's cells cannot be selected.
    return chart.add_bar(
        x=[0, 1, 0, 1],
        base=[-0.48, -0.48, 0.52, 0.52],
        y=[0.96] * 4,
        width=0.97,
        customdata=[[cell] for cell in ConfusionCounts._fields],
        marker={"color": CELL_FILLS, "line": {"width": 0}, "cornerradius": 6},
        text=[
            f"<span style='font-size:24px'><b>{count:,}</b></span><br>{name}"
            for count, name in zip(counts, CELL_NAMES, strict=True)
        ],
        textfont={"color": CELL_INKS},
        selected={"marker": {"opacity": 1}},  # plotly.js fails on a click if only the next is set
        unselected={"marker": {"opacity": 0.7}, "textfont": {"color": DARK}},
        hoverinfo="none",  # unlike "skip", this still lets a cell be clicked
        **_INSIDE,
    )


def class_confusion_figure(counts: Floats, classes: Sequence[str]) -> go.Figure:
    """Each true class is a row, shaded by where its patients went."""
    places = list(range(len(classes)))
    axis = {"tickvals": places, "ticktext": list(map(in_chart, classes)), "showgrid": False}
    chart = theme.figure(
        "Likeliest class",
        "True class",
        max(300, 120 + 40 * len(classes)),
        xaxis={**axis, "side": "top"},
        yaxis={**axis, "autorange": "reversed"},
    )
    return add_tiles(
        chart,
        ratio(counts, counts.sum(axis=1, keepdims=True)),
        ["#F2F7FB", theme.SKY],
        gap=3,
        text=[[f"{count:,.0f}" for count in row] for row in counts],
        texttemplate="<b>%{text}</b>",
        textfont={"size": 16, "color": DARK},
        hovertemplate="%{z:.0%} of this true class<extra></extra>",
        showscale=False,
    )


def per_100_figure(results: Mapping[str, Triage], unit: str = "patients") -> go.Figure:
    """What becomes of 100 patients under each named threshold."""
    labels = [
        f"<b>{in_chart(name)}</b><br>{percent(result.threshold)}"
        for name, result in results.items()
    ]
    chart = theme.rows_figure(labels, f"Of 100 {unit}", xaxis={"range": [0, 100]}, barmode="stack")
    by_cell = np.array([result.per_100 for result in results.values()]).T
    for name, counts, fill, ink in zip(CELL_NAMES, by_cell, CELL_FILLS, CELL_INKS, strict=True):
        chart.add_bar(
            x=counts,
            y=np.arange(len(labels)),
            orientation="h",
            name=name,
            marker={"color": fill, "line": {"width": 0}},
            text=[str(count or "") for count in counts],
            textfont={"color": ink},
            hovertemplate=f"{name}: %{{x}} in 100<extra></extra>",
            **_INSIDE,
        )
    return chart


def trade_off_figure(roc: Roc, threshold: float) -> go.Figure:
    """Missed events and false alarms at every threshold."""
    chart = theme.figure(
        "Threshold",
        "Share of each group",
        xaxis=percent_axis(round_limit(max(roc.threshold.max(), threshold))),
        yaxis={**percent_axis(), "range": [-0.02, 1.1]},
    )
    for name, rate, style in (
        ("Events missed", 1 - roc.sensitivity, MISSES),
        ("Others flagged (false alarms)", roc.false_alarm_rate, ALARMS),
    ):
        theme.add_line(chart, roc.threshold, rate, name, style, "%{y:.0%} at %{x:.1%}")
    return theme.mark_threshold(chart, threshold)


def loss_table_figure(table: Sequence[LossRow]) -> go.Figure:
    """Missed events and false alarms for each loss, at 0.5 and at Youden's threshold."""
    labels = [f"<b>{in_chart(row.loss)}</b><br>at {row.rule}" for row in table]
    chart = theme.rows_figure(
        labels, "Share of each group, with its 95% interval", xaxis=percent_axis()
    )
    for name, rates, style, shift in (
        ("Events missed", [row.triage.rates.fnr for row in table], MISSES, -0.14),
        ("Others flagged (false alarms)", [row.triage.rates.fpr for row in table], ALARMS, 0.14),
    ):
        rows = np.arange(len(table)) + shift
        add_intervals(chart, rates, "x", style, ".0%", y=rows, name=name)
    return chart


def referrals_figure(counts: Referrals) -> go.Figure:
    """Patients by what a referral at their first flag would have come to."""
    fates = {
        "Had the event,<br>flagged in time": (counts.in_time, theme.RAISES),
        "Had the event,<br>flagged too late": (counts.too_late, CELL_FILLS[1]),
        "Had the event,<br>never flagged": (counts.never_flagged, CELL_FILLS[1]),
        "Flagged, had the event<br>after the horizon": (counts.used_later, theme.GREY),
        "Flagged, then<br>a competing event": (counts.unused, theme.LOWERS),
        "Flagged, no event yet<br>when last seen": (counts.still_open, CELL_FILLS[2]),
    }
    patients, colours = zip(*fates.values(), strict=True)
    chart = bars(list(fates), patients, map("{:,}".format, patients), colours, "Patients")
    return chart.update_layout(height=360)
