"""Charts for a paper: ratios, a nomogram, and what simplicity costs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go

from pdrisk.charts import theme
from pdrisk.charts.elements import add_intervals, add_labels, label, tick_step
from pdrisk.evaluate.intervals import Band, Estimate
from pdrisk.explain.formula import Formula, Predictor
from pdrisk.explain.ratios import Ratios
from pdrisk.record.clock import lengths
from pdrisk.support.arrays import Floats
from pdrisk.support.phrases import percent
from pdrisk.support.time_units import length_of_time
from pdrisk.wording.publishing import ratio_labels, ratio_title

MOST_ROWS = 24
# The ticks for an axis that spans up to so many powers of ten.
_RATIO_TICKS = (
    (0.9, (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4)),
    (2.2, (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20)),
    (np.inf, (0.01, 0.1, 1, 10, 100)),
)
_RISKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def ratios_figure(ratios: Ratios) -> go.Figure | None:
    """A forest plot. Of many terms, those with the smallest p values."""
    table = ratios.table.assign(label=ratio_labels(ratios))
    table = table[table[["ratio", "alone_ratio"]].notna().any(axis=1)]
    if table.empty:
        return None
    table = table.loc[table["p"].fillna(table["alone_p"]).nsmallest(MOST_ROWS).index.sort_values()]
    lowest = table.filter(like="low").min(axis=None)
    highest = table.filter(like="high").max(axis=None)
    ends = np.log10([lowest, highest, 0.8, 1.25])
    ticks = next(ticks for decades, ticks in _RATIO_TICKS if not np.ptp(ends) > decades)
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
        each = replace(ratios, table=table).estimates(prefix)
        add_intervals(chart, each, "x", style, y=np.arange(len(each)) + shift, name=name)
    theme.add_guide(chart, [1, 1], [-1, len(table)], "No effect", showlegend=False)
    return chart.update_layout(height=110 + 32 * len(table))


def nomogram_figure(formula: Formula) -> go.Figure | None:
    """None for a points score, which needs none, and if there are too many variables to draw."""
    if formula.kind == "points":
        return None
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
    most = sum(at.max() for *_, at in scales[1:])
    least = sum(effects.min() for _, effects in rulers)
    step = tick_step(most, most_steps=12, steps=(10, 20, 50, 100, 200, 500))
    totals = np.arange(0, most + 1e-9, step)
    scales.append(("<b>Total points</b>", [f"{one:.0f}" for one in totals], 100 * totals / most))
    schema, along = formula.model.schema, np.linspace(0, 100, 401)
    sums = np.zeros((len(along), len(formula.intercepts)))
    sums[:, 0] = least + along * most / 100 * widest / 100
    if len(formula.intercepts) > 1:  # the competing event's sum is that of a typical patient
        for one in formula.predictors:
            for term in one.terms:
                sums[:, 1] += term.coefficients[1] * term.of(np.array(one.fill))
    for horizon in lengths(schema.horizons):
        risks = formula.risk(sums, horizon)
        shown = [one for one in _RISKS if risks[0] <= one <= risks[-1]] or risks[[0, -1]].tolist()
        by = "" if horizon is None else f" within {length_of_time(horizon, schema.clock.unit)}"
        names = [percent(one) for one in shown]
        scales.append((f"<b>Risk{by}</b>", names, np.interp(shown, risks, along)))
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
    values = np.array([place for place, _ in predictor.named_levels] or variable.unnamed, float)
    if variable.kind == "number":
        seen = np.nan_to_num(predictor.seen, posinf=1, neginf=0)
        low, high = predictor.caps if predictor.capped else seen
        step = tick_step(high - low, most_steps=9)
        whole = not predictor.capped and not predictor.fill % 1
        step = max(step, 1) if whole else step
        values = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
        values = np.unique(values if whole else [low, high, *values]).round(9)
    if any(term.transform == "missing" for term in predictor.terms):
        values = np.append(values, np.nan)
    return [variable.but(unit="").show(value) for value in values], predictor.effect(values)


def _add_scale(chart: go.Figure, row: int, names: Sequence[str], at: Floats, colour: str) -> None:
    """A name goes above the line, or below if there is no room, or is left out."""
    texts, sides = [""] * len(at), ["top center"] * len(at)
    taken_to = {"top center": -np.inf, "bottom center": -np.inf}
    for place in np.argsort(at, kind="stable"):
        half_width = 0.55 * min(len(names[place]), 16) + 0.3
        if free := [side for side, end in taken_to.items() if at[place] - half_width >= end]:
            texts[place], sides[place] = label(names[place], 16), free[0]
            taken_to[free[0]] = at[place] + half_width
    theme.add_stroke(chart, [at.min(), at.max()], [row, row], colour, 1.5)
    add_labels(
        chart,
        at,
        [row] * len(at),
        texts,
        sides,
        textfont_size=11,
        marker={"symbol": "line-ns-open", "size": 7, "color": colour},
        hovertext=[label(name) for name in names],
        hoverinfo="text",
    )


def simplicity_figure(areas: Sequence[Estimate], own: Estimate) -> go.Figure:
    count = np.arange(1, len(areas) + 1)
    values, low, high = np.array([(one.value, one.low, one.high) for one in areas]).T
    ends = [0.6, len(areas) + 0.4]
    chart = theme.figure(
        "Number of variables", "Held-out AUC", 360, xaxis={"dtick": 1, "range": ends}
    )
    hover = "%{x} variables: %{y:.2f}<extra></extra>"
    theme.add_shading(chart, Band(count * 1.0, values, low, high), theme.MODEL.colour)
    theme.add_marked_line(chart, count, values, "Simple regression", theme.MODEL, hover)
    this_run = f"This run, {own.value:.2f}"
    return theme.add_line(chart, ends, [own.value] * 2, this_run, theme.CONTRAST, hoverinfo="skip")
