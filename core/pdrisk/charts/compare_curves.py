"""Charts that lay contenders' curves over one another."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.compare import Styles, styles_of
from pdrisk.charts.performance import CAUGHT, FALSE_ALARMS, NET_BENEFIT, WOULD_ACT
from pdrisk.charts.theme import percent_axis
from pdrisk.compare.measures import FALSE_ALARM_RATES, Curves
from pdrisk.compare.results import Results
from pdrisk.evaluate.distributions import round_limit
from pdrisk.plain_text import in_chart

_BESIDE = {"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"}


def _overlay(x_title: str, y_title: str, height: int = 440, **layout: Any) -> go.Figure:
    return theme.figure(x_title, y_title, height, legend=_BESIDE, showlegend=True, **layout)


def roc_overlay(curves: Mapping[str, Curves], styles: Styles) -> go.Figure:
    chart = _overlay(FALSE_ALARMS, CAUGHT, xaxis=percent_axis(), yaxis=percent_axis())
    hover = "Catches %{y:.0%} of events<br>Flags %{x:.0%} of the others"
    for name, one in curves.items():
        x, y = np.append(0, FALSE_ALARM_RATES), np.append(0, one.sensitivity)
        chart.add_trace(theme.line(x, y, name, styles[name], hovertemplate=hover))
    return chart.add_trace(theme.guide([0, 1], [0, 1], "Chance"))


def calibration_overlay(curves: Mapping[str, Curves], styles: Styles) -> go.Figure:
    top = round_limit(max(max(one.predicted + one.observed) for one in curves.values()))
    chart = _overlay(
        "Predicted risk",
        "Share who had the event",
        xaxis=percent_axis(top),
        yaxis=percent_axis(top),
    )
    hover = "Predicted %{x:.1%}<br>Observed %{y:.1%}"
    for name, one in curves.items():
        chart.add_trace(
            theme.marked_line(one.predicted, one.observed, name, styles[name], hovertemplate=hover)
        )
    return chart.add_trace(theme.guide([0, top], [0, top], "Perfect agreement"))


def decision_overlay(curves: Mapping[str, Curves], styles: Styles) -> go.Figure:
    first = next(iter(curves.values()))
    x, top = first.thresholds, 100 * first.flag_all[0]
    chart = _overlay(
        WOULD_ACT,
        NET_BENEFIT,
        xaxis=percent_axis(x[-1]),
        yaxis_range=[-0.12 * top, 1.12 * top],
    )
    hover = "At %{x:.0%}, as good as catching %{y:.1f} in 100<br>with no false alarms"
    for name, one in curves.items():
        benefit = 100 * np.array(one.net_benefit)
        chart.add_trace(theme.line(x, benefit, name, styles[name], hovertemplate=hover))
    everyone = theme.guide(x, 100 * np.array(first.flag_all), "Flag everyone")
    return chart.add_traces(
        [everyone.update(line_dash="longdashdot"), theme.guide([0, x[-1]], [0, 0], "Flag no one")]
    )


def convergence_figure(panels: Mapping[str, pd.DataFrame], styles: Styles) -> go.Figure:
    """Titled tables of evaluations by contenders, side by side under one legend."""
    chart, named = _overlay("", "Best validation loss so far", 360), set()
    for place, (title, losses) in enumerate(panels.items()):
        axis = str(place + 1) * (place > 0)
        left, right = (place + 0.12 * (place > 0)) / len(panels), (place + 1) / len(panels)
        across = {"domain": [left, right], "title": {"text": "Candidates tried"}}
        chart.update_layout(
            {
                f"xaxis{axis}": across | {"anchor": f"y{axis}", "rangemode": "tozero"},
                f"yaxis{axis}": {"anchor": f"x{axis}"},
            }
        )
        above = {"xref": "paper", "yref": "paper", "x": left, "y": 1, "xanchor": "left"}
        chart.add_annotation(above, text=in_chart(title), yanchor="bottom", showarrow=False)
        for name in losses.columns:
            curve = losses[name].dropna()
            chart.add_trace(
                theme.marked_line(curve.index, curve.to_numpy(), name, styles[name]).update(
                    xaxis=f"x{axis}",
                    yaxis=f"y{axis}",
                    legendgroup=in_chart(name),
                    showlegend=name not in named,
                    hovertemplate="%{y:.4f} after %{x}",
                )
            )
            named.add(name)
    return chart.update_layout(legend_tracegroupgap=0)


def learning_curve_figure(results: Results) -> go.Figure:
    """AUC by training share, as mean ± sd, for each method of the learning-curve study."""
    scores, methods = results.scores(), dict[str, dict[float, str]]()
    for one in results.plan.contenders:
        methods.setdefault(one.name.rpartition(" · ")[0], {})[one.recipe.training_share] = one.name
    shares = sorted({share for names in methods.values() for share in names})
    chart = _overlay(
        "Share of the patients trained on",
        "AUC on the held-out fifth",
        380,
        xaxis={"tickformat": ".0%", "tickvals": shares},
    )
    for (method, names), style in zip(methods.items(), styles_of(methods).values(), strict=True):
        own = scores[list(names.values())]
        spread = {"array": own.std().to_numpy(), "thickness": 1, "width": 4}
        chart.add_trace(
            theme.marked_line(list(names), own.mean().to_numpy(), method, style).update(
                error_y=spread, hovertemplate="AUC %{y:.3f}"
            )
        )
    return chart
