"""Estimates drawn as points with their intervals."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from pdrisk.charts.theme import Style
from pdrisk.evaluate.intervals import Estimate


def error_bars(estimates: Sequence[Estimate], colour: str) -> dict[str, Any]:
    return {
        "array": [estimate.high - estimate.value for estimate in estimates],
        "arrayminus": [estimate.value - estimate.low for estimate in estimates],
        "color": colour,
        "thickness": 1.5,
        "width": 0,
    }


def interval_points(
    estimates: Sequence[Estimate], axis: str, style: Style, hover: Sequence[str], **trace: Any
) -> go.Scatter:
    """The estimates run along `axis`, "x" or "y". The caller gives the other axis."""
    placed = {
        axis: [estimate.value for estimate in estimates],
        f"error_{axis}": error_bars(estimates, style.colour),
    }
    return go.Scatter(
        placed,
        mode="markers",
        marker={"color": style.colour, "symbol": style.symbol, "size": 9},
        hovertext=hover,
        hoverinfo="text",
        **trace,
    )
