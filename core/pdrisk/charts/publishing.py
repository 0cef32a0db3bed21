"""Charts for a paper: ratios, a nomogram, and what simplicity costs."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import interval_points, label
from pdrisk.evaluate.intervals import Band, Estimate
from pdrisk.explain.formula import Formula, Predictor
from pdrisk.explain.ratios import Ratios
from pdrisk.record.clock import lengths
from pdrisk.support.arrays import Floats
from pdrisk.support.phrases import percent
from pdrisk.support.time_units import length_of_time
from pdrisk.wording.publishing import ratio_labels, ratio_title

MOST_ROWS = 24
_RISKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def ratios_figure(ratios: Ratios) -> go.Figure | None:
    """A forest plot. Of many terms, those with the smallest p values."""
    table = ratios.table.assign(label=ratio_labels(ratios))
    table = table[table[["ratio", "alone_ratio"]].notna().any(axis=1)]
    if table.empty:
        return None
    table = table.loc[table["p"].fillna(table["alone_p"]).nsmallest(MOST_ROWS).index.sort_values()]
    ends = np.log10(
        [
            table.filter(like="low").min(axis=None),
            table.filter(like="high").max(axis=None),
            0.8,
            1.25,
        ]
    )
    ticks = (
        [0.01, 0.1, 1, 10, 100]
        if np.ptp(ends) > 2.2
        else [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20]
        if np.ptp(ends) > 0.9
        else [0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4]
    )
    axis = {
        "type": "log",
        "tickvals": ticks,
        "ticktext": [f"{one:g}" for one in ticks],
        "range": [ends.min() - 0.04, ends.max() + 0.04],
    }
    chart = theme.rows_figure(
        [label(name, 52) for name in table["label"]],
        f"{ratio_title(ratios)} (95% interval)",
        xaxis=axis,
    )
    for name, prefix, style, shift in (
        ("Adjusted", "", theme.MODEL, -0.14),
        ("Alone", "alone_", theme.BASELINE, 0.14),
    ):
        each = [
            Estimate(*row)
            for row in table[[f"{prefix}{one}" for one in ("ratio", "low", "high")]].to_numpy()
        ]
        chart.add_trace(
            interval_points(
                each,
                "x",
                style,
                [one.text() for one in each],
                y=np.arange(len(each)) + shift,
                name=name,
            )
        )
    chart.add_trace(theme.guide([1, 1], [-1, len(table)], "No effect", showlegend=False))
    return chart.update_layout(height=110 + 32 * len(table))


def nomogram_figure(formula: Formula) -> go.Figure | None:
    """None if it has too many variables to draw. With competing events, the risk is an average one's."""
    rulers = [_ruler(one) for one in formula.predictors]
    widest = max((np.ptp(effects) for _, effects in rulers), default=0)
    if not widest or len(rulers) > MOST_ROWS:
        return None
    scales: list[tuple[str, list[str], Floats]] = [
        ("<b>Points</b>", [f"{one}" for one in range(0, 101, 10)], np.arange(0, 101.0, 10))
    ]
    scales += [
        (label(one.variable.title, 34), names, 100 * (effects - effects.min()) / widest)
        for one, (names, effects) in zip(formula.predictors, rulers, strict=True)
    ]
    most, least = (
        sum(at.max() for *_, at in scales[1:]),
        sum(effects.min() for _, effects in rulers),
    )
    totals = np.arange(
        0, most + 1e-9, next(step for step in (10, 20, 50, 100, 200, 500) if most / step <= 12)
    )
    scales.append(("<b>Total points</b>", [f"{one:.0f}" for one in totals], 100 * totals / most))
    schema, along = formula.model.schema, np.linspace(0, 100, 401)
    others = [
        np.full(
            len(along),
            sum(
                term.coefficients[1] * term.of(np.array(one.fill))
                for one in formula.predictors
                for term in one.terms
            ),
        )
        for _ in formula.intercepts[1:]
    ]
    sums = np.column_stack([least + along * most / 100 * widest / 100, *others])
    for horizon in lengths(schema.horizons):
        risks = formula.risk(sums, horizon)
        shown = [one for one in _RISKS if risks[0] <= one <= risks[-1]] or [
            float(risks[0]),
            float(risks[-1]),
        ]
        by = "" if horizon is None else f" within {length_of_time(horizon, schema.clock.unit)}"
        scales.append(
            (
                f"<b>Risk{by}</b>",
                [f"{one:.0%}" if one in _RISKS else percent(one) for one in shown],
                np.interp(shown, risks, along),
            )
        )
    chart = theme.rows_figure(
        [title for title, *_ in scales],
        "",
        showlegend=False,
        xaxis={"visible": False, "range": [-7, 107]},
        margin_t=10,
    )
    for row, (title, names, at) in enumerate(scales):
        _add_scale(chart, row, names, at, theme.INK if title.startswith("<b>") else theme.BLUE)
    return chart.update_layout(height=30 + 54 * len(scales))


def _ruler(predictor: Predictor) -> tuple[list[str], Floats]:
    """Values to mark, with the effect of each."""
    variable = predictor.variable
    named = [place for place in range(len(variable.levels)) if place not in variable.unnamed]
    values = np.array(named or variable.unnamed, float)
    if variable.kind == "number":
        low, high = (
            predictor.caps
            if np.isfinite(predictor.caps[0])
            else np.nan_to_num(predictor.seen, posinf=1, neginf=0)
        )
        step = next(
            one
            for one in np.outer(10.0 ** np.arange(-9, 12), (1, 2, 5)).ravel()
            if (high - low) / one <= 9
        )
        whole = not np.isfinite(predictor.caps[0]) and not predictor.fill % 1
        step = max(step, 1) if whole else step
        values = np.unique(
            [
                *([] if whole else [low, high]),
                *np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step,
            ]
        ).round(9)
    if any(term.transform == "missing" for term in predictor.terms):
        values = np.append(values, np.nan)
    return [variable.but(unit="").show(value) for value in values], predictor.effect(values)


def _add_scale(chart: go.Figure, row: int, names: Sequence[str], at: Floats, colour: str) -> None:
    """A name goes above the line, or below if there is no room, or is left out."""
    order, edges, texts, sides = (
        np.argsort(at, kind="stable"),
        [-np.inf, -np.inf],
        [""] * len(at),
        ["top center"] * len(at),
    )
    for place in order:
        half = 0.55 * min(len(names[place]), 16) + 0.3
        if free := [side for side in (0, 1) if at[place] - half >= edges[side]]:
            edges[free[0]], texts[place], sides[place] = (
                at[place] + half,
                label(names[place], 16),
                ("top center", "bottom center")[free[0]],
            )
    chart.add_scatter(
        x=[at.min(), at.max()],
        y=[row, row],
        mode="lines",
        line={"color": colour, "width": 1.5},
        hoverinfo="skip",
    )
    chart.add_scatter(
        x=at,
        y=[row] * len(at),
        mode="markers+text",
        text=texts,
        textposition=sides,
        textfont_size=11,
        marker={"symbol": "line-ns-open", "size": 7, "color": colour},
        cliponaxis=False,
        hovertext=[label(name) for name in names],
        hoverinfo="text",
    )


def simplicity_figure(areas: Sequence[Estimate], own: Estimate) -> go.Figure:
    count = np.arange(1, len(areas) + 1)
    values, low, high = np.array([(one.value, one.low, one.high) for one in areas]).T
    chart = theme.figure(
        "Number of variables",
        "Held-out AUC",
        360,
        xaxis={"dtick": 1, "range": [0.6, len(areas) + 0.4]},
    )
    chart.add_trace(theme.shading(Band(count * 1.0, values, low, high), theme.MODEL.colour))
    chart.add_trace(
        theme.marked_line(
            count,
            values,
            "Simple regression",
            theme.MODEL,
            hovertemplate="%{x} variables: %{y:.3f}<extra></extra>",
        )
    )
    return chart.add_trace(
        theme.line(
            [0.6, len(areas) + 0.4],
            [own.value] * 2,
            f"This run, {own.value:.3f}",
            theme.CONTRAST,
            hoverinfo="skip",
        )
    )
