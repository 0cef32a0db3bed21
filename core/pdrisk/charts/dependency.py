"""Which variables go together: correlations, and Pro-PD's dependency map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import COLOUR_BAR, add_tiles, bars, label
from pdrisk.features.dependency_map import STRONG, DependencyMap
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.plain_text import in_chart

MOST_LABELLED = 40
_CROWDED = 25  # labels, which are then set smaller
_MOST_GROUPS = 45  # whose names have room on the axis
_MOST_BARS = 15
_NOTHING = theme.faded(theme.GREY, 0.06)


def correlation_heatmap(matrix: pd.DataFrame) -> go.Figure:
    """The variables with the strongest correlations, with like ones side by side."""
    from scipy.cluster import hierarchy

    strength = matrix.abs().fillna(0).to_numpy() * ~np.eye(len(matrix), dtype=bool)
    top = np.argsort(-strength.max(axis=1), kind="stable")[:MOST_LABELLED]
    distance = 1 - strength[np.ix_(top, top)][np.triu_indices(len(top), 1)]
    top = top[hierarchy.leaves_list(hierarchy.linkage(distance, "average"))]
    scale = [[0, theme.LOWERS], [0.5, _NOTHING], [1, theme.RAISES]]
    values = matrix.to_numpy()[np.ix_(top, top)]
    signs = np.select([values >= STRONG, values <= -STRONG], ["+", "−"], "")
    marks = {"text": signs, "texttemplate": "%{text}", "textfont": {"size": 15}}
    return _heatmap(matrix.index[top], values, "Correlation", scale, zmin=-1, **marks)


def dependency_heatmap(found: DependencyMap, groups: Sequence[Ints]) -> go.Figure:
    """The members of these groups, with a frame around each group."""
    shown = np.concatenate(groups)
    chart = _heatmap(
        [found.names[member] for member in shown],
        found.strength[np.ix_(shown, shown)],
        "Dependency",
        [[0, _NOTHING], [1, theme.BLUE]],
    )
    ends = np.cumsum([len(members) for members in groups]) - 0.5
    frame = {"type": "rect", "line": {"color": theme.VERMILION, "width": 1.5}}
    framed = [(end - len(g), end) for g, end in zip(groups, ends, strict=True) if len(g) > 1]
    chart.update_layout(shapes=[frame | {"x0": a, "x1": b, "y0": a, "y1": b} for a, b in framed])
    if len(shown) > MOST_LABELLED:
        wide = [
            (n, a, b) for n, (a, b) in enumerate(framed, 1) if b - a > len(shown) / _MOST_GROUPS
        ]
        chart.update_yaxes(
            tickvals=[(a + b) / 2 for _, a, b in wide], ticktext=[f"Group {n}" for n, *_ in wide]
        )
    return chart


def mapping_chart(found: DependencyMap) -> go.Figure:
    """The variables that tell most about the outcome."""
    top = np.argsort(-found.mapping, kind="stable")[:_MOST_BARS]
    kept = found.kept
    return bars(
        [label(found.names[one]) for one in top],
        found.mapping[top],
        [f"{found.mapping[one]:.1%}{'' if kept[one] else ' dropped'}" for one in top],
        np.where(kept[top], theme.BLUE, theme.GREY),
    )


def _heatmap(
    names: Sequence[str], values: Floats, measure: str, colours: Any, **trace: Any
) -> go.Figure:
    labelled = names if len(names) <= MOST_LABELLED else []
    axis = {
        "type": "category",
        "tickmode": "array",
        "tickvals": list(range(len(labelled))),
        "ticktext": [label(name, 32) for name in labelled],
        "tickfont": {"size": 12 if len(labelled) < _CROWDED else 11},
        "showgrid": False,
    }
    chart = theme.figure(height=min(760, 260 + 20 * len(names)), margin_t=10)
    chart.update_xaxes(axis, tickangle=-45).update_yaxes(axis, autorange="reversed")
    escaped = [in_chart(name) for name in names]
    return add_tiles(
        chart,
        values.astype(np.float32),
        colours,
        gap=1 if len(labelled) else 0,
        x=escaped,
        y=escaped,
        colorbar=COLOUR_BAR | {"title": {"text": measure}},
        hovertemplate=f"%{{y}}<br>%{{x}}<br>{measure} %{{z:.2f}}<extra></extra>",
        hoverongaps=False,
        **trace,
    )
