"""ROC, precision-recall and decision curves, and how the risks are spread."""

from dataclasses import dataclass

import numpy as np

from pdrisk.evaluate.discrimination import Ranking, auc_estimate, class_counts, known_ranking
from pdrisk.evaluate.intervals import Band, Estimate, ratio, wilson
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.support.arrays import Bools, Floats, Ints

MOST_POINTS = 300
GRID = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Roc:
    """The result of each of a few hundred thresholds, from the highest down."""

    threshold: Floats
    false_alarm_rate: Floats
    sensitivity: Floats
    band: Band  # sensitivity by false-alarm rate
    auc: Estimate


@dataclass(frozen=True)
class PrecisionRecall:
    band: Band  # precision by sensitivity
    average_precision: float
    event_share: float  # the precision of flagging at random


def roc_curve(risks: EventRisks) -> Roc:
    """With one outcome only, the rates are NaN."""
    drawn, ranking = risks.drawn, known_ranking(risks)
    draws = Ranking.of(drawn.event, drawn.risk, drawn.draws)
    x, y = ranking.false_alarm_rate, ranking.sensitivity
    band = Band.from_draws(
        GRID, _read_off(x, y, GRID), _read_off(draws.false_alarm_rate, draws.sensitivity, GRID)
    )
    band = band.widened(*wilson(band.y, class_counts(risks)[0]))
    shown = _spaced_along(np.nan_to_num(x + y))
    return Roc(ranking.thresholds[shown], x[shown], y[shown], band, auc_estimate(risks))


def precision_recall_curve(risks: EventRisks) -> PrecisionRecall:
    drawn, ranking = risks.drawn, known_ranking(risks)
    recall = GRID[1:]
    band = Band.from_draws(
        recall,
        _precision_at(ranking, recall),
        _precision_at(Ranking.of(drawn.event, drawn.risk, drawn.draws), recall),
    )
    flagged = ratio(recall * class_counts(risks)[0], band.y)
    precision = ranking.events.cumsum() / (ranking.events + ranking.others).cumsum()
    return PrecisionRecall(
        band.widened(*wilson(band.y, flagged)),
        float(ratio(ranking.events @ precision, ranking.events.sum())),
        risks.patients.share(risks.event, risks.weight).value,
    )


def _precision_at(ranking: Ranking, recall: Floats) -> Floats:
    # Counts run straight between thresholds; precision does not.
    alarms = _read_off(ranking.sensitivity, ranking.others.cumsum(axis=-1), recall - 1e-9)
    caught = recall * ranking.events.sum(axis=-1, keepdims=True)
    return ratio(caught, caught + alarms)


def _read_off(x: Floats, y: Floats, at: Floats) -> Floats:
    """Heights (..., len(at)) of curves (..., points) that run from the origin to x = 1."""
    xs, ys = (np.insert(np.atleast_2d(side), 0, 0, axis=1) for side in (x, y))
    defined = np.isfinite(xs[:, -1] + ys[:, -1])
    heights = np.full((len(xs), len(at)), np.nan)
    if defined.any():
        # Laid end to end, all the curves are read in one call.
        shift = 2 * np.arange(defined.sum())[:, None]
        heights[defined] = np.interp(at + shift, (xs[defined] + shift).ravel(), ys[defined].ravel())
    return heights.reshape(*x.shape[:-1], len(at))


def _spaced_along(distance: Floats) -> Ints:
    if len(distance) <= MOST_POINTS:
        return np.arange(len(distance))
    marks = np.linspace(0, distance[-1], MOST_POINTS // 2)
    after = np.searchsorted(distance, marks)
    # Both ends of a long straight stretch, such as a tie, are kept.
    return np.unique(np.concatenate([after, np.maximum(after - 1, 0)]))


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit, in events caught per patient. Flagging no one gives 0."""

    model: Band  # by threshold
    flag_all: Floats


def decision_curve(risks: EventRisks, thresholds: Floats | None = None) -> DecisionCurve:
    """`thresholds` rise, and lie below 1. By default they span the risks that the model gives."""
    if thresholds is None:
        # Past 80% a few false alarms swamp the curve, and no clinic waits to be that sure.
        limit = min(round_limit(float(np.quantile(risks.risk, 0.99))), 0.8)
        thresholds = np.round(np.linspace(0, limit, 81), 6)
    cell = 2 * np.searchsorted(thresholds, risks.risk, side="right") + risks.event
    cells = 2 * (len(thresholds) + 1)
    totals = np.bincount(cell, risks.weight, cells).astype(float)
    draws = risks.patients.drawn_totals(risks.weight, cell, cells)
    share = ratio(totals[1::2].sum(), totals.sum())
    return DecisionCurve(
        Band.from_draws(
            thresholds, _net_benefit(totals, thresholds), _net_benefit(draws, thresholds)
        ),
        share - (1 - share) * thresholds / (1 - thresholds),
    )


def _net_benefit(totals: Floats, thresholds: Floats) -> Floats:
    """From the weights of non-events and events, in turn, by how many thresholds they reach."""
    by_step = totals.reshape(*totals.shape[:-1], -1, 2)
    reaching = np.flip(np.flip(by_step, -2).cumsum(axis=-2), -2)[..., 1:, :]
    # A threshold's odds price one false alarm in caught events.
    gain = reaching[..., 1] - reaching[..., 0] * thresholds / (1 - thresholds)
    return ratio(gain, totals.sum(axis=-1, keepdims=True))


ROUND_LIMITS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.5, 0.8, 1.0])


@dataclass(frozen=True)
class RiskDistributions:
    edges: Floats
    events: Floats  # the share of the events in each bin
    others: Floats


def risk_distributions(risks: EventRisks) -> RiskDistributions:
    bins = 20 if len(risks.risk) < 2000 else 40
    edges = np.linspace(0, round_limit(float(risks.risk.max())), bins + 1)

    def shares(side: Bools) -> Floats:
        totals, _ = np.histogram(risks.risk[side], edges, weights=risks.weight[side])
        return ratio(totals, totals.sum())

    return RiskDistributions(edges, shares(risks.event), shares(~risks.event))


def round_limit(risk: float) -> float:
    """A round risk at or above this one, for the end of an axis."""
    return float(ROUND_LIMITS[np.searchsorted(ROUND_LIMITS[:-1], risk)])
