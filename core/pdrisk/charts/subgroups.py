"""Forest plots of folds, centres and other groups."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.labels import label
from pdrisk.charts.points import interval_points
from pdrisk.charts.theme import LOGISTIC, MODEL, Style
from pdrisk.evaluate.distributions import round_limit
from pdrisk.evaluate.intervals import SMALLEST_SHOWN, Estimate
from pdrisk.evaluate.subgroups import Subgroup
from pdrisk.plain_text import in_chart

AUC_TITLE = "AUC, with its 95% interval"
TOO_SMALL = Style(theme.GREY, symbol="circle-open")


def forest_figure(
    groups: Sequence[Subgroup], overall: Estimate, logistic: Sequence[Subgroup] = ()
) -> go.Figure:
    """The AUC of each group or fold, against that of everyone."""
    lows = [group.auc.low for group in (*groups, *logistic)]
    chart = theme.rows_figure(
        list(map(_label, groups)),
        AUC_TITLE,
        xaxis={"range": [np.nanmin([0.5, *lows]) - 0.02, 1.02]},
    )
    shift = 0.15 if logistic else 0.0
    _add_groups(chart, groups, [group.auc for group in groups], "Model", ".2f", -shift)
    if logistic:
        areas = [group.auc for group in logistic]
        hover = [area.text() for area in areas]
        rows = np.arange(len(logistic)) + shift
        chart.add_trace(
            interval_points(areas, "x", LOGISTIC, hover, y=rows, name="Logistic regression")
        )
    return chart.add_trace(theme.guide([overall.value] * 2, [-1, len(groups)], "All patients"))


def group_risk_figure(groups: Sequence[Subgroup]) -> go.Figure:
    """Observed beside predicted risk, to show where the model runs high or low."""
    observed = [group.observed_risk for group in groups]
    predicted = [group.mean_risk.value for group in groups]
    top = round_limit(np.nanmax([0, *predicted, *(risk.high for risk in observed)]))
    chart = theme.rows_figure(
        list(map(_label, groups)), "Risk of the event", xaxis=theme.percent_axis(top)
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
    return f"<b>{label(group.name, 24)}</b>{' *' * group.too_small}<br>{size}"


def _add_groups(
    chart: go.Figure,
    groups: Sequence[Subgroup],
    estimates: Sequence[Estimate],
    name: str,
    number_style: str,
    shift: float = 0.0,
) -> None:
    for small, title, style in ((False, name, MODEL), (True, "* Too small to judge", TOO_SMALL)):
        rows = [row for row, group in enumerate(groups) if group.too_small == small]
        hover = [
            f"{in_chart(groups[row].name)}<br>{estimates[row].text(number_style)}" for row in rows
        ]
        if rows:
            shown = [estimates[row] for row in rows]
            chart.add_trace(
                interval_points(shown, "x", style, hover, y=np.add(rows, shift), name=title)
            )
