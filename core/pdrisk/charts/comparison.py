"""Charts that set contenders' figures and curves side by side."""

from collections.abc import Iterable, Mapping
from itertools import count

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_intervals, add_tiles
from pdrisk.charts.performance import calibration_frame, decision_frame, roc_frame
from pdrisk.charts.theme import Style
from pdrisk.compare.cell import FALSE_ALARM_RATES, MEASURES, Curves, Measure
from pdrisk.compare.plan import LOGISTIC
from pdrisk.compare.results import Results
from pdrisk.compare.significance import PairwiseTest
from pdrisk.evaluate.curves import round_limit
from pdrisk.support.plain_text import in_chart
from pdrisk.wording.comparison import RESULTS

Styles = Mapping[str, Style]
_RESULT_STYLES = {
    "better": Style(theme.BLUE, symbol="triangle-right"),
    "worse": Style(theme.VERMILION, symbol="triangle-left"),
    "ahead": Style(theme.GREY, symbol="triangle-right"),
    "behind": Style(theme.GREY, symbol="triangle-left"),
    "tie": Style(theme.GREY),
}
_NOTICEABLE = 0.1  # a spread in a heatmap's column smaller than this stays pale


def styles_of(names: Iterable[str]) -> dict[str, Style]:
    """A contender keeps its look in every chart, and logistic regression is grey as elsewhere."""
    looks = map(theme.series_style, count())
    return {name: theme.BASELINE if name == LOGISTIC else next(looks) for name in names}


def _rows(names: Iterable[str], x_title: str) -> go.Figure:
    labels = list(map(in_chart, names))
    height = 90 + max(30, 60 - 3 * len(labels)) * len(labels)
    return theme.rows_figure(labels, x_title, height, showlegend=False, margin_t=10)


def box_figure(scores: pd.DataFrame, styles: Styles, title: str) -> go.Figure:
    """From a table of splits by contenders. Each dot is a split."""
    chart = _rows(scores.columns, title)
    for row, name in enumerate(scores.columns):
        colour = styles[name].colour
        chart.add_box(
            x=scores[name].dropna().to_numpy(),
            y0=row,
            orientation="h",
            name=in_chart(name),
            width=0.6,
            boxpoints="all",
            pointpos=0,
            jitter=0.4,
            fillcolor=theme.faded(colour, 0.15),
            line={"color": colour, "width": 1.5},
            marker={"color": colour, "size": 5},
            hoveron="points",
            hovertemplate="%{x:.3f}",
        )
    return chart


def heatmap_figure(board: pd.DataFrame) -> go.Figure:
    """A leaderboard's means. Blue is better than the column's median, and its best is bold."""
    shown = {name: measure for name, measure in MEASURES.items() if name != "seconds"}
    merit = pd.DataFrame({name: _merit(board[name], one) for name, one in shown.items()})
    lead = merit - merit.median()
    figures = pd.DataFrame({name: board[name].map(one.text) for name, one in shown.items()})
    chart = _rows(board["contender"], "")
    add_tiles(
        chart,
        (lead / lead.abs().max().clip(lower=_NOTICEABLE)).to_numpy(),
        [(0, "#EE9A5C"), (0.5, "#EEF0F3"), (1, "#62ADD9")],
        gap=2,
        x=[measure.title.replace(" ", "<br>") for measure in shown.values()],
        text=figures.mask(merit == merit.max(), "<b>" + figures + "</b>").to_numpy(),
        texttemplate="%{text}",
        textfont={"color": theme.DARK, "size": 13},
        zmin=-1,
        showscale=False,
        hoverinfo="skip",
    )
    return chart.update_xaxes(side="top", showgrid=False, tickangle=0)


def _merit(figures: pd.Series, measure: Measure) -> pd.Series:
    if measure.better == "nearer 1":
        return -(figures - 1).abs() / 5  # a slope strays about five times as far as a share
    return figures if measure.better == "higher" else -figures


def differences_figure(pairwise_tests: Mapping[str, PairwiseTest], rival: str) -> go.Figure:
    """Each contender's AUC less the rival's, with its interval."""
    tested = {name: pair for name, pair in pairwise_tests.items() if pair.result != "untested"}
    labels = [f"{name} ({RESULTS[pair.result]})" for name, pair in tested.items()]
    chart = _rows(labels, f"Difference in AUC from {rival}")
    for row, pair in enumerate(tested.values()):
        add_intervals(chart, [pair.difference], "x", _RESULT_STYLES[pair.result], ".3f", y=[row])
    return theme.add_guide(chart, [0, 0], [-0.5, len(tested) - 0.5], "No difference")


_BESIDE = {"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"}
_OVERLAY = {"height": 440, "legend": _BESIDE, "showlegend": True}


def roc_overlay(curves: Mapping[str, Curves], styles: Styles) -> go.Figure:
    chart = roc_frame().update_layout(_OVERLAY)
    hover = "Catches %{y:.0%} of events<br>Flags %{x:.0%} of the others"
    for name, one in curves.items():
        x, y = np.append(0, FALSE_ALARM_RATES), np.append(0, one.sensitivity)
        theme.add_line(chart, x, y, name, styles[name], hover)
    return chart


def calibration_overlay(curves: Mapping[str, Curves], styles: Styles) -> go.Figure:
    top = round_limit(max(max(one.predicted + one.observed) for one in curves.values()))
    chart = calibration_frame(top).update_layout(_OVERLAY)
    hover = "Predicted %{x:.1%}<br>Observed %{y:.1%}"
    for name, one in curves.items():
        theme.add_marked_line(chart, one.predicted, one.observed, name, styles[name], hover)
    return theme.add_guide(chart, [0, top], [0, top], "Perfect agreement")


def decision_overlay(curves: Mapping[str, Curves], styles: Styles) -> go.Figure:
    first = next(iter(curves.values()))
    x, top = first.thresholds, first.flag_all[0]
    chart = decision_frame(x[-1], top).update_layout(_OVERLAY)
    hover = "At %{x:.0%}, as good as catching %{y:.1f} in 100<br>with no false alarms"
    for name, one in curves.items():
        benefit = 100 * np.array(one.net_benefit)
        theme.add_line(chart, x, benefit, name, styles[name], hover)
    theme.add_guide(
        chart, x, 100 * np.array(first.flag_all), "Flag everyone", line_dash="longdashdot"
    )
    return theme.add_guide(chart, [0, x[-1]], [0, 0], "Flag no one")


def convergence_figure(panels: Mapping[str, pd.DataFrame], styles: Styles, loss: str) -> go.Figure:
    """Titled tables of evaluations by contenders, side by side under one legend."""
    chart = theme.figure("", f"Best {loss} so far", 360, legend=_BESIDE, showlegend=True)
    hover, named = "%{y:.4f} after %{x}", set()
    for place, (title, losses) in enumerate(panels.items()):
        axis = str(place + 1) if place else ""
        left, right = (place + 0.12 if place else 0) / len(panels), (place + 1) / len(panels)
        across = {"domain": [left, right], "title": {"text": "Candidates tried"}}
        x_axis, y_axis = f"x{axis}", f"y{axis}"
        chart.update_layout({f"xaxis{axis}": across | {"anchor": y_axis, "rangemode": "tozero"}})
        chart.update_layout({f"yaxis{axis}": {"anchor": x_axis}})
        above = {"xref": "paper", "yref": "paper", "x": left, "y": 1, "xanchor": "left"}
        chart.add_annotation(above, text=in_chart(title), yanchor="bottom", showarrow=False)
        for name in losses.columns:
            curve = losses[name].dropna()
            theme.add_marked_line(chart, curve.index, curve.to_numpy(), name, styles[name], hover)
            chart.data[-1].update(
                xaxis=x_axis, yaxis=y_axis, legendgroup=in_chart(name), showlegend=name not in named
            )
            named.add(name)
    return chart.update_layout(legend_tracegroupgap=0)


def learning_curve_figure(results: Results) -> go.Figure:
    """AUC by training share, as mean ± sd, for each method of the learning-curve study."""
    scores, methods = results.scores(), dict[str, dict[float, str]]()
    for one in results.plan.contenders:
        methods.setdefault(one.recipe.title, {})[one.recipe.training_share] = one.name
    shares = sorted({share for names in methods.values() for share in names})
    chart = theme.figure(
        "Share of the patients trained on",
        "AUC on the held-out fifth",
        380,
        xaxis={"tickformat": ".0%", "tickvals": shares},
        legend=_BESIDE,
        showlegend=True,
    )
    for (method, names), style in zip(methods.items(), styles_of(methods).values(), strict=True):
        own = scores[list(names.values())]
        spread = {"array": own.std().to_numpy(), "thickness": 1, "width": 4}
        means = own.mean().to_numpy()
        theme.add_marked_line(
            chart, list(names), means, method, style, "AUC %{y:.3f}", error_y=spread
        )
    return chart
