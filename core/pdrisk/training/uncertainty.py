"""A 95% interval for one patient's risk, from the curvature of a ridge regression on the same rows.

The regression's posterior says how well so many events can place a patient with these values. The
interval is drawn around the model's own risk, and is wider where the two disagree.
"""

from typing import Self

import numpy as np
from scipy.special import expit, logit, softmax

from pdrisk.cohort.cohort import judged_classes
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.evaluate.intervals import Z
from pdrisk.models.objectives import Hazards, probabilities
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.frozen import Array, Frozen
from pdrisk.training.context import FitContext

_SPREADS = np.geomspace(0.3, 3, 12)  # that the true log-odds may have among patients
_PATIENTS_A_DIRECTION = 3  # with as many directions as patients, they would span the patients' rows
_MOST_DIRECTIONS = 256
# The curvature is that of a model that knows nothing, and overstates what the events can tell. These
# factors on the variance, for classes and for hazards, were set on seeds that the benchmark omits.
_WIDER = 1.35, 1.15
_DRIFT_COST = 4  # a trend's end is known half as well as its middle


class Posterior(Frozen):
    """Of one class's log-odds, or the event's log hazard."""

    directions: Array  # (columns, directions), orthonormal
    information: Array  # along each
    prior: float  # the variance of each coefficient
    level: float  # the variance of the average patient's
    misfit: float  # the mean square by which the model departs from the regression

    @property
    def learned(self) -> Floats:
        """Along each direction, the part of the prior's variance that the events have removed."""
        return self.prior - 1 / (self.information + 1 / self.prior)

    def variance(self, columns: Floats) -> Floats:
        left = (
            self.prior * (columns**2).sum(axis=1) - (columns @ self.directions) ** 2 @ self.learned
        )
        return self.level + self.misfit + left.clip(0)


class Uncertainty(Frozen):
    centre: Array  # these two standardise the encoder's columns. One that is not read has scale 0
    scale: Array
    posteriors: tuple[Posterior, ...]  # for the event, or for each of several classes
    of_hazards: bool

    @classmethod
    def fit(
        cls, context: FitContext, read: Bools, sample: Ints, margins: Floats, drifts: bool
    ) -> Self:
        """`margins` are the model's calibrated ones, for the `sample` of its rows."""
        cohort, encoder, columns = context.cohort, context.encoder, context.columns
        is_mark, spread = encoder.is_mark, columns.std(axis=0)
        centre, scale = columns.mean(axis=0), read / np.where(is_mark | (spread < 1e-6), 1, spread)
        columns, patient = ((columns - centre) * scale).astype(np.float32), cohort.patients.number
        # How a mark of a few patients goes with the other columns would give their values away.
        rare = [place for place in np.flatnonzero(read) if _few(patient, columns[:, place])]
        told = np.where(np.isin(np.arange(len(read)), rare), 0, columns)
        each, objective = [], context.examples.objective
        for event in judged_classes(len(cohort.classes)):
            if isinstance(objective, Hazards):
                seen, expected = (one[:, 0] for one in objective.counts(context.examples.target))
                soon = objective.edges[1:] <= min(one.length for one in cohort.horizons) * 1.001
                residual, curvature = (seen - expected).sum(axis=1), expected.sum(axis=1)
                fitted, levelling = margins[:, 0], seen[:, soon].sum() / max(seen.sum(), 1)
            else:
                happened, share = cohort.outcome == event, cohort.class_shares[event]
                residual, curvature = (
                    cohort.weight * (happened - share),
                    cohort.weight * share * (1 - share),
                )
                fitted, levelling = (
                    logit(probabilities(margins.astype(float))[:, event].clip(1e-9, 1 - 1e-9)),
                    1,
                )
            posterior = _posterior(told, patient, residual, curvature, sample, fitted)
            level = posterior.level / max(levelling, 0.05) * (_DRIFT_COST if drifts else 1)
            wider = _WIDER[context.hazards]
            information, prior = posterior.information / wider, posterior.prior * wider
            each.append(posterior.but(level=level, information=information, prior=prior))
        return cls(
            centre=centre.round(3), scale=scale, posteriors=tuple(each), of_hazards=context.hazards
        )

    def informed_by(self, shares: Floats, events: Floats, level: float = 0) -> Self:
        """In a mix whose first part is this model. `level` adds to the variance of that."""
        # Its square root, since a mean of shrunken models is less sure than one model of all the rows.
        times = float((shares**2 / events).sum() * events[0]) ** -0.5
        return self.but(
            posteriors=[
                one.but(
                    information=one.information * times,
                    level=one.level + level,
                )
                for one in self.posteriors
            ]
        )

    def around(self, risk: Floats, columns: Floats, event: int) -> tuple[Floats, Floats]:
        posterior = self.posteriors[event if self.posteriors[1:] else 0]
        reach = Z * np.sqrt(posterior.variance((columns - self.centre) * self.scale))
        if self.of_hazards:
            return -np.expm1(np.log1p(-risk) / np.exp(reach)), -np.expm1(
                np.log1p(-risk) * np.exp(reach)
            )
        return expit(logit(risk) - reach), expit(logit(risk) + reach)


def _few(patient: Ints, column: Floats) -> bool:
    """Whether only a few patients differ from the usual value."""
    odd = column != np.median(column)
    return int(np.count_nonzero(np.bincount(patient, odd))) < FEWEST_PATIENTS


def _posterior(
    columns: Floats,
    patient: Ints,
    residual: Floats,
    curvature: Floats,
    sample: Ints,
    fitted: Floats,
) -> Posterior:
    """`residual` and `curvature` are each row's, for a model that knows nothing of the patient."""
    from scipy.sparse import csr_array

    rows, patients = np.arange(len(patient)), patient.max() + 1
    scores = csr_array((residual, (patient, rows))) @ columns
    # A patient's rows repeat one event, and censoring weights one patient: each counts for less.
    repeats = max(1, (scores**2).sum() / (curvature @ (columns**2).sum(axis=1) + 1e-12))
    level = (np.bincount(patient, residual) ** 2).sum() / curvature.sum() ** 2
    weighted = columns * np.sqrt(curvature / repeats)[:, None].astype(np.float32)
    information, directions = np.linalg.eigh((weighted.T @ weighted).astype(float))
    information, score = information.clip(1e-9), directions.T @ scores.sum(axis=0) / repeats
    priors = _SPREADS**2 / (columns.var(axis=0).sum() + 1e-9)
    spreads = information + priors[:, None] * information**2
    prior = float(softmax(-(np.log(spreads) + score**2 / spreads).sum(axis=1) / 2) @ priors)
    # The regression's own slope is too flat where risks differ much, so that is left free.
    linear = columns[sample] @ (directions @ (score / (information + 1 / prior)))
    misfit = (
        fitted.var() * (1 - np.nan_to_num(np.corrcoef(fitted, linear)[0, 1]) ** 2)
        if fitted.std() * linear.std()
        else 0
    )
    kept = slice(-min(_MOST_DIRECTIONS, max(1, patients // _PATIENTS_A_DIRECTION)), None)
    return Posterior(
        directions=directions[:, kept].astype(np.float32),
        information=information[kept],
        prior=prior * float(np.clip(fitted.var() / (linear.var() + 1e-12), 1, 4)),
        level=level,
        misfit=misfit,
    )
