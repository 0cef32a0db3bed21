"""Pictures of a run's progress, for while it trains and afterwards."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import COLOUR_BAR, add_tiles, label
from pdrisk.evaluate.intervals import Band
from pdrisk.progress import Epoch, Generation, Reconstruction, Round

HEIGHT = 290
MOST_VARIABLES = 60
_MOST_TICKS = 10


_add_losses = partial(theme.add_marked_line, hover="%{y:.4f}")


def held_still(figure: go.Figure) -> go.Figure:
    """Each redraw would undo a zoom, so there is none while the curves grow."""
    return figure.update_layout(xaxis_fixedrange=True, yaxis_fixedrange=True)


def search_chart(generations: Sequence[Generation]) -> go.Figure:
    """Each generation needs at least one loss."""
    tried = np.array([one.evaluations for one in generations], float)
    best = np.array([one.best_loss for one in generations])
    low, median, high = np.transpose(
        [np.quantile(one.losses, [0.25, 0.5, 0.75]) for one in generations]
    )
    # One wild candidate must not flatten the curves, so the axis ends above the middle half.
    room = 0.1 * max(high.max() - best.min(), 1e-3)
    figure = theme.figure(
        "Candidates tried",
        "Validation loss",
        HEIGHT,
        xaxis_range=[0, 1.02 * generations[-1].budget],
        yaxis_range=[best.min() - room, high.max() + 2 * room],
    )
    spread = Band(tried, median, low, high)
    theme.add_shading(
        figure, spread, theme.SKY, name="Middle half", showlegend=True, legendrank=1001
    )
    _add_losses(figure, tried, best, "Best so far", theme.MODEL)
    return _add_losses(figure, tried, median, "Median", theme.CONTRAST)


def epoch_chart(latest: Sequence[Epoch], earlier: Sequence[Epoch] = ()) -> go.Figure:
    """The training before stays faintly behind, so that the chart never starts from nothing."""
    figure = theme.figure("Epoch", "Loss", HEIGHT, xaxis=_counting(max(len(latest), len(earlier))))
    faint: dict[str, Any] = {"opacity": 0.25, "showlegend": False}
    for epochs, look in ((earlier, faint), (latest, {})):
        if epochs:
            number, training, validation = np.transpose(
                [(one.epoch, one.training_loss, one.validation_loss) for one in epochs]
            )
            _add_losses(figure, number, validation, "Validation", theme.MODEL, **look)
            _add_losses(figure, number, training, "Training", theme.CONTRAST, **look)
    return figure


def round_chart(rounds: Sequence[Round]) -> go.Figure:
    figure = theme.figure("Round", "Validation loss", HEIGHT, xaxis=_counting(len(rounds)))
    numbers = [one.round for one in rounds]
    for place, losses in enumerate(zip(*(one.losses for one in rounds), strict=True)):
        _add_losses(figure, numbers, losses, f"Network {place + 1}", theme.series_style(place))
    return figure


def reconstruction_chart(reconstructions: Sequence[Reconstruction]) -> go.Figure:
    longest = max(one.epoch for one in reconstructions)
    figure = theme.figure("Epoch", "Reconstruction error", HEIGHT, xaxis=_counting(longest))
    for layer, points in groupby(reconstructions, lambda one: one.layer):
        epochs, errors = np.transpose([(one.epoch, one.error) for one in points])
        _add_losses(figure, epochs, errors, f"Layer {layer}", theme.series_style(layer - 1))
    return figure


def kept_chart(generations: Sequence[Generation]) -> go.Figure:
    """A row for each variable, those kept most lately on top, and a column for each generation."""
    names = list(generations[-1].kept)
    shares = np.array([[one.kept[name] for one in generations] for name in names])
    order = np.lexsort((-shares.mean(axis=1), -shares[:, -1]))[:MOST_VARIABLES]
    labels = [label(names[place], 32) for place in order]
    figure = theme.rows_figure(labels, "Candidates tried", xaxis_type="category")
    figure.update_layout(height=110 + 17 * len(labels), xaxis_side="top", yaxis_tickfont_size=12)
    return add_tiles(
        figure,
        shares[order],
        [theme.faded(theme.BLUE, 0.06), theme.BLUE],
        gap=1,
        x=[one.evaluations for one in generations],
        colorbar=COLOUR_BAR | {"title": "Kept by", "tickformat": ".0%", "y": 1, "yanchor": "top"},
        hovertemplate="%{y}: kept by %{z:.0%}<extra></extra>",
    )


def _counting(last: int) -> dict[str, object]:
    """An axis of whole numbers from 1."""
    return {"range": [0.5, max(last, 5) + 0.5], "dtick": 1 if last < _MOST_TICKS else None}
