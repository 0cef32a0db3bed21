"""Charts of predicted against observed risk."""

from collections.abc import Mapping
from itertools import cycle

import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.points import interval_points
from pdrisk.charts.theme import CONTRAST, LOGISTIC, MODEL, percent_axis
from pdrisk.evaluate.calibration_curve import CalibrationCurve
from pdrisk.evaluate.distributions import round_limit
from pdrisk.phrases import percent
from pdrisk.plain_text import in_chart


def calibration_figure(
    curves: Mapping[str, CalibrationCurve], x_title: str = "Predicted risk"
) -> go.Figure:
    """One or more named curves, such as the risk and the score. The first is the one in use."""
    top = round_limit(max(map(_highest, curves.values())))
    chart = theme.figure(
        x_title, "Share who had the event", 440, xaxis=percent_axis(top), yaxis=percent_axis(top)
    )
    for (name, curve), style in zip(curves.items(), cycle((MODEL, CONTRAST, LOGISTIC))):
        together = {"legendgroup": in_chart(name)}
        if (band := curve.smooth) is not None:
            hover = "Predicted %{x:.1%}<br>Observed %{y:.1%}<extra></extra>"
            chart.add_trace(theme.shading(band, style.colour, **together))
            chart.add_trace(
                theme.line(
                    band.x, band.y, name, style, hovertemplate=hover, showlegend=False, **together
                )
            )
        notes = [
            f"Predicted {percent(part.mean_risk)}<br>Observed {part.observed.text('.1%')}<br>"
            f"{part.rows:,} rows"
            for part in curve.bins
        ]
        observed = [part.observed for part in curve.bins]
        predicted = [part.mean_risk for part in curve.bins]
        chart.add_trace(
            interval_points(
                observed, "y", style, notes, x=predicted, name=in_chart(name), **together
            )
        )
    return chart.add_trace(theme.guide([0, top], [0, top], "Perfect agreement"))


def _highest(curve: CalibrationCurve) -> float:
    ends = [max(part.mean_risk, part.observed.high) for part in curve.bins]
    if curve.smooth is not None:
        ends += [curve.smooth.x.max(), curve.smooth.y.max()]
    return float(max(ends))
