"""Charts that set contenders' figures side by side."""

from collections.abc import Iterable, Mapping
from itertools import count

import pandas as pd
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.points import interval_points
from pdrisk.charts.theme import Style
from pdrisk.compare.measures import MEASURES, Measure
from pdrisk.compare.plan import LOGISTIC
from pdrisk.compare.significance import Duel
from pdrisk.plain_text import in_chart

Styles = Mapping[str, Style]

_RESULTS = {
    "better": Style(theme.BLUE, symbol="triangle-right"),
    "worse": Style(theme.VERMILION, symbol="triangle-left"),
    "tie": Style(theme.GREY),
}
_NOTICEABLE = 0.1  # a spread in a heatmap's column smaller than this stays pale


def styles_of(names: Iterable[str]) -> dict[str, Style]:
    """A contender keeps its look in every chart, and logistic regression is grey as elsewhere."""
    looks = map(theme.series_style, count())
    return {name: theme.LOGISTIC if name == LOGISTIC else next(looks) for name in names}


def _rows(names: Iterable[str], x_title: str) -> go.Figure:
    labels = list(map(in_chart, names))
    chart = theme.rows_figure(labels, x_title, showlegend=False, margin_t=10)
    return chart.update_layout(height=90 + max(30, 60 - 3 * len(labels)) * len(labels))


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
    chart.add_heatmap(
        z=(lead / lead.abs().max().clip(lower=_NOTICEABLE)).to_numpy(),
        x=[measure.title.replace(" ", "<br>") for measure in shown.values()],
        text=figures.mask(merit == merit.max(), "<b>" + figures + "</b>").to_numpy(),
        texttemplate="%{text}",
        textfont={"color": theme.DARK, "size": 13},
        colorscale=[(0, "#EE9A5C"), (0.5, "#EEF0F3"), (1, "#62ADD9")],
        zmin=-1,
        zmax=1,
        xgap=2,
        ygap=2,
        showscale=False,
        hoverinfo="skip",
    )
    return chart.update_xaxes(side="top", showgrid=False, tickangle=0)


def _merit(figures: pd.Series, measure: Measure) -> pd.Series:
    if measure.better == "nearer 1":
        return -(figures - 1).abs() / 5  # a slope strays about five times as far as a share
    return figures if measure.better == "higher" else -figures


def differences_figure(duels: Mapping[str, Duel], rival: str) -> go.Figure:
    """Each contender's AUC less the rival's, with its interval."""
    tested = {name: duel for name, duel in duels.items() if duel.result in _RESULTS}
    labels = [f"{name} ({duel.result})" for name, duel in tested.items()]
    chart = _rows(labels, f"Difference in AUC from {rival}")
    for row, duel in enumerate(tested.values()):
        hover = [duel.difference.text(".3f")]
        chart.add_trace(
            interval_points([duel.difference], "x", _RESULTS[duel.result], hover, y=[row])
        )
    return chart.add_trace(theme.guide([0, 0], [-0.5, len(tested) - 0.5], "No difference"))
