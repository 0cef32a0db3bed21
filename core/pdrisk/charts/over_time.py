"""Charts with time since the prediction on their axis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import ROUND_STEPS, add_labels, tick_step
from pdrisk.charts.theme import BASELINE, CONTRAST, MODEL, Style
from pdrisk.cohort.cohort import Cohort, event_name
from pdrisk.cohort.describe import late_entry
from pdrisk.evaluate.over_time import GroupCurve, OverTime
from pdrisk.explain.case import Case
from pdrisk.record.clock import Clock, Schedule
from pdrisk.support.arrays import Floats
from pdrisk.support.phrases import shortened, whole_percent
from pdrisk.support.time_units import DAYS_IN

_POINTS_A_TICK = 24
_MONTHS_FROM, _YEARS_FROM = 120, 900  # days
_SINCE = "from the prediction"
_RISK_AXIS = {"tickformat": ".2~%", "hoverformat": ".1%", "rangemode": "tozero"}
_BAND_STYLES = {
    "Low": Style(theme.BLUE),
    "Medium": Style(theme.ORANGE),
    "High": Style(theme.VERMILION),
}


class TimeAxis(NamedTuple):
    """In the unit that a clinician would read for so long a time."""

    unit: str
    step: float  # one of that unit, on the clock
    end: float

    @classmethod
    def of(cls, clock: Clock, end: float) -> "TimeAxis":
        if not clock.unit:
            return cls("time", 1, end)
        days = end * clock.days
        unit = "years" if days > _YEARS_FROM else "months" if days > _MONTHS_FROM else "days"
        return cls(unit, DAYS_IN[unit] / clock.days, end)

    @property
    def ticks(self) -> Floats:
        length = self.end / self.step
        sizes = (1, 3, 6, 12) if self.unit == "months" else ROUND_STEPS
        return np.arange(0, length * 1.001, tick_step(length, most_steps=7, steps=sizes))

    def figure(
        self, y_title: str, height: int = 380, since: str = _SINCE, **layout: Any
    ) -> go.Figure:
        axis = {"tickvals": self.ticks, "range": np.array([-0.02, 1.02]) * self.end / self.step}
        chart = theme.figure(
            f"{self.unit.capitalize()} {since}", y_title, height, xaxis=axis, hovermode="x unified"
        )
        return chart.update_xaxes(hoverformat=".3~g").update_layout(layout)


def incidence_figure(cohort: Cohort) -> go.Figure:
    """The cumulative incidence of each way of leaving, over the numbers at risk."""
    follow_up = cohort.first_predictions().follow_up
    assert follow_up is not None
    axis = TimeAxis.of(cohort.clock, follow_up.end)
    since = "of follow-up"
    if cohort.spec.every or late_entry(cohort):
        since = "from the first prediction"
    if cohort.schedule is Schedule.ROWS:
        since = f"from each {cohort.row_name}"
    chart = axis.figure("Share who have had it", since=since, yaxis=_RISK_AXIS)
    # Exact wherever it is read, with no point at a patient's own time.
    between_ticks = np.arange(0, axis.end, axis.ticks[1] * axis.step / _POINTS_A_TICK)
    times = np.unique([*between_ticks, *(one.length for one in cohort.horizons), axis.end])
    times = times[times <= axis.end].round(9)
    names = follow_up.ending
    if names is None:
        names = np.where(follow_up.event, cohort.classes[1], "Competing event")
    if len(np.unique(names[follow_up.event])) == 1:
        names = np.where(follow_up.event, event_name(cohort.spec, cohort.classes), names)
    for ended, colours, dash in (
        (follow_up.event, (theme.VERMILION, theme.PURPLE, theme.ORANGE), "solid"),
        (follow_up.competing, (theme.GREEN, theme.SKY, theme.BLUE), "dash"),
    ):
        for name, colour in zip(np.unique(names[ended]), cycle(colours), strict=False):
            shares = follow_up.incidence(ended & (names == name), times)
            title = shortened(str(name), 28)
            theme.add_line(chart, times / axis.step, shares, title, Style(colour, dash))
    counts = follow_up.at_risk(axis.ticks * axis.step)
    labels = [f"{tick:g}<br>({count:,})" for tick, count in zip(axis.ticks, counts, strict=True)]
    chart.layout.xaxis.title.text += " (number at risk)"
    return chart.update_layout(showlegend=True, xaxis={"ticktext": labels, "tickangle": 0})


def auc_over_time_figure(each: Mapping[str, OverTime], clock: Clock) -> go.Figure:
    """The model's comes first."""
    own = next(iter(each.values())).auc
    axis = TimeAxis.of(clock, own.x[-1])
    y_axis = {"range": [min(0.5, own.y.min()) - 0.02, 1], "hoverformat": ".3f"}
    chart = axis.figure("AUC for the event by then", yaxis=y_axis)
    theme.add_shading(chart, replace(own, x=own.x / axis.step), MODEL.colour)
    for (name, one), style in zip(each.items(), (MODEL, BASELINE), strict=False):
        theme.add_marked_line(chart, one.auc.x / axis.step, one.auc.y, name, style)
    return chart


def brier_over_time_figure(each: Mapping[str, OverTime], clock: Clock) -> go.Figure:
    own = next(iter(each.values()))
    axis = TimeAxis.of(clock, own.auc.x[-1])
    chart = axis.figure("Brier score", yaxis={"rangemode": "tozero", "hoverformat": ".3f"})
    for (name, one), style in zip(each.items(), (MODEL, BASELINE), strict=False):
        theme.add_marked_line(chart, one.auc.x / axis.step, one.brier, name, style)
    return theme.add_line(chart, own.auc.x / axis.step, own.no_model, "No model", CONTRAST)


def band_curves_figure(groups: Sequence[GroupCurve], clock: Clock) -> go.Figure:
    axis = TimeAxis.of(clock, max(group.times[-1] for group in groups))
    chart = axis.figure("Share with the event", yaxis=_RISK_AXIS)
    for group in reversed(groups):
        style, x = _BAND_STYLES[group.name], group.times / axis.step
        theme.add_line(chart, x, group.observed, f"{group.name} ({group.rows:,})", style)
        name, dotted = f"{group.name}, predicted", style._replace(dash="dot")
        theme.add_line(chart, x, group.predicted, name, dotted, showlegend=False)
    return chart


def patient_curve_figure(case: Case, changed: Case | None = None, height: int = 340) -> go.Figure:
    """Beside the average of the model's own patients, and with a what-if if there is one."""
    model, horizon = case.model, case.model.schema.horizon or 0
    furthest = max([horizon, *(one.length for one in model.schema.horizons)])
    axis = TimeAxis.of(model.schema.clock, max(horizon, min(model.end or 0, 2 * furthest)))
    times = np.unique([*np.linspace(0, axis.end, 37), horizon])
    chart = axis.figure("Risk by then", height, yaxis=_RISK_AXIS)
    x, at = times / axis.step, times == horizon
    theme.add_line(chart, x, model.average_curve(times), "Average patient", BASELINE)
    for name, one, style in (
        ("This patient", case, Style(theme.RAISES)),
        ("What if", changed, Style(theme.BLUE, "dashdot")),
    ):
        if one is not None:
            risk = one.curve(times)[:, 0]
            theme.add_line(chart, x, risk, name, style)
            is_lower = changed and one.risk(1) < max(case.risk(1), changed.risk(1))
            side = "bottom right" if is_lower else "top left"
            text = f"<b>{whole_percent(risk[at][0])}</b>"
            add_labels(
                chart, x[at], risk[at], text, side, marker={"color": style.colour, "size": 9}
            )
    return chart
