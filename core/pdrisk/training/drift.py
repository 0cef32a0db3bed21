"""Temporal recalibration: when care improves, older patients' outcomes overstate today's risks.

After Booth and others (2020), "Temporal recalibration for improving prognostic model development
and risk predictions in settings where survival is improving over time".
"""

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.models.objectives import Hazards, Objective, summed_loss
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array, Frozen
from pdrisk.support.time_units import DAYS_IN

CLEAR = 3.0  # standard errors
MATTERS = 0.25  # in log-odds or log hazard, between the first patients and the latest
_FEWEST_ROWS = 100
_CALENDAR_YEARS = (1950, 2100)
_KNOTS = (0.02, 0.35, 0.7, 0.98)  # quantiles of the dates
_BEND_PRECISION = 25.0  # of its prior: the trend is straight unless the data insist


class Drift(Frozen):
    """The shift in calibrated margins at past dates. New patients have none."""

    days: Array  # since 1970
    shifts: Array  # (days, width), ending in 0

    def at(self, days: Floats) -> Floats:
        """(rows, width). A row without a date is taken to be from the middle."""
        days = np.nan_to_num(days, nan=self.days.mean())
        return np.column_stack([np.interp(days, self.days, shift) for shift in self.shifts.T])


def calendar_days(patients: Patients) -> Floats | None:
    """When each prediction was made, if the times are dates or calendar years."""
    time = patients.time
    if time is None or np.isnan(time).all():
        return None
    if patients.clock.dated:
        return time
    are_years = _CALENDAR_YEARS[0] < np.nanmin(time) and np.nanmax(time) < _CALENDAR_YEARS[1]
    return (time - 1970) * DAYS_IN["years"] if are_years else None


def fully_followed(cohort: Cohort) -> Ints:
    """The rows early enough to have reached the horizon. Of later ones, only the events are known."""
    time = np.asarray(cohort.patients.time)
    if (follow_up := cohort.follow_up) is None:
        return np.flatnonzero(~np.isnan(time))
    last_day = np.nanquantile(time + follow_up.duration, 0.99)
    return np.flatnonzero(time + follow_up.horizon <= last_day)


def score_test(scores: Floats, patient: Ints) -> Floats:
    """Each column's sum in standard errors, with a patient's rows taken together."""
    by_patient = np.array([np.bincount(patient, column) for column in scores.T])
    return by_patient.sum(axis=1) / (np.linalg.norm(by_patient, axis=1) + 1e-12)


def fit_drift(
    cohort: Cohort, rows: Ints, margins: Floats, objective: Objective
) -> tuple[Drift, Floats] | None:
    """From the calibrated, out-of-fold margins of `rows`. Also gives the latest period's shift."""
    from scipy.optimize import minimize

    if (days := calendar_days(cohort.patients)) is None:
        return None
    hazards, weights = isinstance(objective, Hazards), np.isfinite(days) * 1.0
    if not hazards:  # hazards allow for short follow-up by themselves
        early, weights = fully_followed(cohort), np.zeros(len(cohort))
        weights[early] = cohort.take(early).weight
    if np.count_nonzero(weights) < _FEWEST_ROWS:
        return None
    used = weights[rows] > 0
    rows, margins = rows[used], margins[used]
    knots = np.unique(np.quantile(days[rows], _KNOTS).round(-1))
    if len(knots) < 2:
        return None
    weight, levels = weights[rows], objective.levels
    summed = summed_loss(objective, objective.targets(cohort.target(hazards).take(rows)), weight)
    basis = np.column_stack([np.interp(days[rows], knots, unit) for unit in np.eye(len(knots))])

    # Only a clear straight trend is worth fitting.
    when = basis @ knots - np.average(basis @ knots, weights=weight)
    scores = summed(margins)[1] @ levels.T * when[:, None]
    if (np.abs(score_test(scores, cohort.patients.group[rows])) <= CLEAR).all():
        return None

    # Each row is the change of slope at an inner knot.
    slopes = np.diff(np.eye(len(knots)), axis=0) / np.diff(knots)[:, None]
    bends = np.diff(slopes, axis=0) * np.diff(knots).mean()

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        shifts = point.reshape(len(knots), -1)
        (loss, error), bent = summed(margins + basis @ shifts @ levels), bends @ shifts
        gradient = basis.T @ error @ levels.T + _BEND_PRECISION * bends.T @ bent
        return loss + _BEND_PRECISION * (bent**2).sum() / 2, gradient.ravel()

    start = np.zeros(len(knots) * len(levels))
    shifts = minimize(loss_and_gradient, start, jac=True).x.reshape(len(knots), -1)
    if np.ptp(shifts, axis=0).max() < MATTERS:
        return None
    return Drift(days=knots, shifts=(shifts - shifts[-1]) @ levels), shifts[-1] @ levels
