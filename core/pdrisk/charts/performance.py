"""Charts of how well a model separates patients, how far its risks hold, and in whom."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle, pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_intervals, label, starred, tick_step
from pdrisk.charts.theme import BASELINE, CONTRAST, MODEL, Style, percent_axis
from pdrisk.evaluate.calibration import CalibrationCurve
from pdrisk.evaluate.curves import (
    DecisionCurve,
    PrecisionRecall,
    RiskDistributions,
    Roc,
    round_limit,
)
from pdrisk.evaluate.intervals import SMALLEST_SHOWN, Estimate
from pdrisk.evaluate.subgroups import Subgroup
from pdrisk.evaluate.triage import Triage
from pdrisk.support.phrases import percent, shortened
from pdrisk.support.plain_text import in_chart

CAUGHT = "Events caught (sensitivity)"
POINTS = "Every threshold"  # the name of the ROC's unseen trace, which takes hovers and clicks
MOST_TO_CLICK = 100  # each is an element that the browser must draw
ROC_HOVER = (
    "Threshold %{customdata[0]:.1%}<br>Catches %{y:.0%} of events<br>"
    "Flags %{x:.0%} of the others<extra></extra>"
)
# Open and of different sizes, so that thresholds which coincide can all be seen.
MARKS = (
    (theme.VERMILION, "circle-open", 13),
    (theme.GREEN, "square-open", 15),
    (theme.PURPLE, "diamond-open", 18),
    (theme.ORANGE, "star-open", 20),
)


def roc_frame() -> go.Figure:
    x_title = "False alarms (1 − specificity)"
    chart = theme.figure(x_title, CAUGHT, 390, xaxis=percent_axis(), yaxis=percent_axis())
    return _with_chance(chart, 0, 1)


def calibration_frame(top: float, x_title: str = "Predicted risk") -> go.Figure:
    axis = percent_axis(top)
    return theme.figure(x_title, "Share who had the event", 390, xaxis=axis, yaxis=axis)


def decision_frame(last_threshold: float, most_benefit: float) -> go.Figure:
    return theme.figure(
        "Threshold: the risk at which you would act",
        "Net benefit per 100, after false alarms",
        xaxis=percent_axis(last_threshold),
        yaxis_range=[-12 * most_benefit, 112 * most_benefit],
    )


def roc_figure(
    roc: Roc,
    others: Mapping[str, Roc] | None = None,
    marks: Mapping[str, Triage] | None = None,
    name: str = "Model",
) -> go.Figure:
    """A click on the model's curve, or on a mark, gives `customdata` of [threshold]."""
    chart = roc_frame()
    theme.add_shading(chart, roc.band, MODEL.colour)
    for place, (title, one) in enumerate([(name, roc), *(others or {}).items()]):
        x, y = np.append(0, one.false_alarm_rate), np.append(0, one.sensitivity)
        title = _with_figure(title, "AUC", one.auc.value)
        theme.add_line(chart, x, y, title, BASELINE if place else MODEL, hoverinfo="skip")
    step = math.ceil(len(roc.threshold) / MOST_TO_CLICK)
    chart.add_scatter(
        name=POINTS,
        x=roc.false_alarm_rate[::step],
        y=roc.sensitivity[::step],
        customdata=[[threshold] for threshold in roc.threshold[::step].tolist()],
        mode="markers",
        marker={"color": theme.CLEAR, "size": 10},
        hoverlabel={"bgcolor": MODEL.colour},
        hovertemplate=ROC_HOVER,
        showlegend=False,
    )
    for (title, result), (colour, symbol, size) in zip((marks or {}).items(), cycle(MARKS)):
        chart.add_scatter(
            x=[result.rates.fpr.value],
            y=[result.rates.sensitivity.value],
            customdata=[[result.threshold]],
            name=f"{in_chart(title)}: {percent(result.threshold)}",
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": size, "line": {"width": 2.5}},
            unselected={"marker": {"opacity": 1}},
            hovertemplate=ROC_HOVER,
            legend="legend2",
        )
    corner = {"x": 0.98, "y": 0.04, "xanchor": "right", "yanchor": "bottom"}
    heading = {"text": "Thresholds", "font": {"size": 13}}
    return chart.update_layout(legend2=corner | {"bgcolor": theme.CLEAR, "title": heading})


def precision_recall_figure(
    curve: PrecisionRecall, others: Mapping[str, PrecisionRecall]
) -> go.Figure:
    chart = theme.figure(
        CAUGHT, "Flags that are right (precision)", 440, xaxis=percent_axis(), yaxis=percent_axis()
    )
    theme.add_shading(chart, curve.band, MODEL.colour)
    hover = "Catches %{x:.0%} of events<br>%{y:.0%} of flags are right<extra></extra>"
    for name, shown in {"Model": curve, **others}.items():
        title = _with_figure(name, "average", shown.average_precision)
        style = MODEL if shown is curve else BASELINE
        theme.add_line(chart, shown.band.x, shown.band.y, title, style, hover)
    return _with_chance(chart, curve.event_share, curve.event_share)


def distributions_figure(spread: RiskDistributions, threshold: float) -> go.Figure:
    """Patients with the event stand above the line, and those without hang below it."""
    top, bottom = (np.nan_to_num(side).max() for side in (spread.events, spread.others))
    step = tick_step(top + bottom, most_steps=8, steps=(0.02, 0.05, 0.1, 0.2, 0.5))
    ticks = np.arange(-1, 1 + step / 2, step).round(2)
    chart = theme.figure(
        "Predicted risk",
        "Share of each group",
        440,
        xaxis=percent_axis(spread.edges[-1]),
        yaxis={
            "tickvals": ticks,
            "ticktext": [f"{abs(tick):.0%}" for tick in ticks],
            "range": [-1.05 * bottom, top + 0.12 * (top + bottom)],
        },
        barmode="overlay",
        bargap=0.08,
    )
    spans = [f"{percent(low)} to {percent(high)}" for low, high in pairwise(spread.edges)]
    for name, shares, colour in (
        ("Had the event (above)", spread.events, theme.RAISES),
        ("Did not (below)", -spread.others, theme.LOWERS),
    ):
        chart.add_bar(
            x=(spread.edges[:-1] + spread.edges[1:]) / 2,
            y=shares,
            name=name,
            marker={"color": colour, "line": {"width": 0}},
            hovertext=[
                f"{abs(share):.1%} have a risk of {span}"
                for share, span in zip(shares, spans, strict=True)
            ],
            hoverinfo="text",
        )
    return theme.mark_threshold(chart, threshold)


def decision_figure(
    curve: DecisionCurve, others: Mapping[str, DecisionCurve], threshold: float
) -> go.Figure:
    band, x = curve.model, curve.model.x
    chart = decision_frame(x[-1], max(np.nan_to_num(band.high).max(), 0.01))
    theme.add_shading(chart, replace(band, low=100 * band.low, high=100 * band.high), MODEL.colour)
    hover = "At %{x:.1%}, as good as catching %{y:.1f} in 100<br>with no false alarms"
    theme.add_line(chart, x, 100 * band.y, "Model", MODEL, hover)
    for name, one in others.items():
        theme.add_line(chart, one.model.x, 100 * one.model.y, name, BASELINE, hover)
    theme.add_line(chart, x, 100 * curve.flag_all, "Flag everyone", CONTRAST, hover)
    theme.add_guide(chart, [0, x[-1]], [0, 0], "Flag no one")
    return theme.mark_threshold(chart, threshold)


def _with_chance(chart: go.Figure, start: float, end: float) -> go.Figure:
    theme.add_guide(chart, [0, 1], [start, end], "Chance", showlegend=False)
    where = {"x": 0.6, "y": start + 0.6 * (end - start), "xanchor": "left", "yanchor": "top"}
    return chart.add_annotation(where, text="Chance", showarrow=False)


def _with_figure(name: str, label: str, value: float) -> str:
    name = shortened(name.removesuffix(" regression"), 24)
    return name if np.isnan(value) else f"{name}, {label} {value:.2f}"


def calibration_figure(
    curves: Mapping[str, CalibrationCurve], x_title: str = "Predicted risk"
) -> go.Figure:
    """One or more named curves, such as the risk and the score. The first is the one in use."""
    top = round_limit(max(map(_highest, curves.values())))
    chart = calibration_frame(top, x_title)
    for (name, curve), style in zip(curves.items(), cycle((MODEL, CONTRAST, BASELINE))):
        together: dict[str, Any] = {"legendgroup": in_chart(name)}
        if (band := curve.smooth) is not None:
            hover = "Predicted %{x:.1%}<br>Observed %{y:.1%}<extra></extra>"
            theme.add_shading(chart, band, style.colour, **together)
            theme.add_line(chart, band.x, band.y, name, style, hover, showlegend=False, **together)
        notes = [
            f"Predicted {percent(part.mean_risk)}<br>Observed {part.observed.text('.1%')}<br>"
            f"{part.rows:,} rows"
            for part in curve.bins
        ]
        observed = [part.observed for part in curve.bins]
        predicted = [part.mean_risk for part in curve.bins]
        named: dict[str, Any] = together | {"name": in_chart(name), "hovertext": notes}
        add_intervals(chart, observed, "y", style, x=predicted, **named)
    return theme.add_guide(chart, [0, top], [0, top], "Perfect agreement")


def _highest(curve: CalibrationCurve) -> float:
    ends = [max(part.mean_risk, part.observed.high) for part in curve.bins]
    if curve.smooth is not None:
        ends += [curve.smooth.x.max(), curve.smooth.y.max()]
    return float(max(ends))


TOO_SMALL = Style(theme.GREY, symbol="circle-open")


def forest_figure(
    groups: Sequence[Subgroup],
    overall: Estimate,
    baseline: Sequence[Subgroup] = (),
    title: str = "",
) -> go.Figure:
    """The AUC of each group or fold, against that of everyone."""
    lows = [group.auc.low for group in (*groups, *baseline)]
    ends = [np.nanmin([0.5, *lows]) - 0.02, 1.02]
    chart = theme.rows_figure(
        list(map(_label, groups)), "AUC, with its 95% interval", xaxis_range=ends
    )
    shift = 0.15 if baseline else 0.0
    _add_groups(chart, groups, [group.auc for group in groups], "Model", ".2f", -shift)
    if baseline:
        areas = [group.auc for group in baseline]
        rows = np.arange(len(baseline)) + shift
        add_intervals(chart, areas, "x", BASELINE, y=rows, name=title)
    return theme.add_guide(chart, [overall.value] * 2, [-1, len(groups)], "All patients")


def group_risk_figure(groups: Sequence[Subgroup]) -> go.Figure:
    """Observed beside predicted risk, to show where the model runs high or low."""
    observed = [group.observed_risk for group in groups]
    predicted = [group.mean_risk.value for group in groups]
    top = round_limit(np.nanmax([0, *predicted, *(risk.high for risk in observed)]))
    chart = theme.rows_figure(
        list(map(_label, groups)), "Risk of the event", xaxis=percent_axis(top)
    )
    _add_groups(chart, groups, observed, "Observed", ".1%")
    return chart.add_scatter(
        x=predicted,
        y=np.arange(len(groups)),
        name="Predicted",
        mode="markers",
        marker={"symbol": "line-ns-open", "size": 16, "color": theme.ORANGE, "line": {"width": 3}},
        hovertemplate="Predicted %{x:.1%}<extra></extra>",
    )


def _label(group: Subgroup) -> str:
    size = f"{group.events:,} of {group.patients:,} with event"
    if group.patients < SMALLEST_SHOWN:
        size = f"under {SMALLEST_SHOWN} patients"
    name = starred(f"<b>{label(group.name, 24)}</b>", group.too_small)
    return f"{name}<br>{size}"


def _add_groups(
    chart: go.Figure,
    groups: Sequence[Subgroup],
    estimates: Sequence[Estimate],
    name: str,
    form: str,
    shift: float = 0.0,
) -> None:
    for small, title, style in ((False, name, MODEL), (True, "* Too small to judge", TOO_SMALL)):
        rows = [row for row, group in enumerate(groups) if group.too_small == small]
        shown = [estimates[row] for row in rows]
        hover = [f"{in_chart(groups[row].name)}<br>{estimates[row].text(form)}" for row in rows]
        if rows:
            add_intervals(
                chart, shown, "x", style, hovertext=hover, y=np.add(rows, shift), name=title
            )
