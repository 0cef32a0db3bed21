"""Several units' figures, side by side."""

import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_intervals, label
from pdrisk.wording.together import FIGURES, SUMMARY, Forest


def units_figure(forest: Forest, name: str) -> go.Figure:
    """With a line at a coin toss for the AUC, and at the ideal for the other two."""
    each, rows = forest.figures[name], list(range(len(forest.units)))
    chart = theme.rows_figure(list(map(label, forest.units)), FIGURES[name], showlegend=False)
    units = len(rows) - (forest.units[-1] == SUMMARY)
    add_intervals(chart, each[:units], "x", theme.series_style(0), y=rows[:units])
    add_intervals(chart, each[units:], "x", theme.series_style(1), y=rows[units:])
    return theme.add_guide(chart, [0.5 if name == "auc" else 1] * 2, [-1, len(rows)], "")
