"""Temporal recalibration: when care improves, older patients' outcomes overstate today's risks.

After Booth and others (2020), "Temporal recalibration for improving prognostic model development
and risk predictions in settings where survival is improving over time".
"""

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.models.objectives import probabilities, row_losses
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array, Frozen
from pdrisk.support.time_units import DAYS_IN

CLEAR = 3.0  # standard errors
MATTERS = 0.25  # in log-odds, between the first patients and the latest
_KNOTS = (0.02, 0.35, 0.7, 0.98)  # quantiles of the dates
_BEND_PRECISION = 25.0  # of its prior: the trend is straight unless the data insist


class Drift(Frozen):
    """The shift in calibrated log-odds at past dates. New patients have none."""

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
    return (
        (time - 1970) * DAYS_IN["years"]
        if 1950 < np.nanmin(time) <= np.nanmax(time) < 2100
        else None
    )


def fully_followed(cohort: Cohort) -> Ints:
    """The rows early enough to have reached the horizon. Of later ones, only the events are known."""
    time = np.asarray(cohort.patients.time)
    if (follow_up := cohort.follow_up) is None:
        return np.flatnonzero(~np.isnan(time))
    return np.flatnonzero(
        time + follow_up.horizon <= np.nanquantile(time + follow_up.duration, 0.99)
    )


def fit_drift(cohort: Cohort, rows: Ints, log_odds: Floats) -> tuple[Drift, Floats] | None:
    """From the calibrated, out-of-fold log-odds of `rows`. Also gives the latest period's shift."""
    from scipy.optimize import minimize

    if (days := calendar_days(cohort.patients)) is None or len(
        early := fully_followed(cohort)
    ) < 100:
        return None
    weights = np.zeros(len(cohort))
    weights[early] = cohort.take(early).weight
    used = weights[rows] > 0
    rows, log_odds = rows[used], log_odds[used]
    knots = np.unique(np.quantile(days[rows], _KNOTS).round(-1))
    if len(knots) < 2:
        return None
    weight, width = weights[rows], log_odds.shape[1]
    observed = np.eye(len(cohort.classes))[cohort.outcome[rows]]
    basis = np.column_stack([np.interp(days[rows], knots, unit) for unit in np.eye(len(knots))])

    # The score test of a straight trend, with each patient's rows taken together.
    when = basis @ knots - np.average(basis @ knots, weights=weight)
    pulls = (observed - probabilities(log_odds))[:, -width:] * (weight * when)[:, None]
    by_patient = np.array([np.bincount(cohort.patients.group[rows], pull) for pull in pulls.T])
    if (np.abs(by_patient.sum(axis=1)) <= CLEAR * np.linalg.norm(by_patient, axis=1)).all():
        return None

    # Each row is the change of slope at an inner knot.
    bends = (
        np.diff(np.diff(np.eye(len(knots)), axis=0) / np.diff(knots)[:, None], axis=0)
        * np.diff(knots).mean()
    )

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        shifts = point.reshape(-1, width)
        shifted, bent = log_odds + basis @ shifts, bends @ shifts
        error = (probabilities(shifted) - observed)[:, -width:] * weight[:, None]
        loss = (
            weight @ row_losses(shifted, cohort.outcome[rows])
            + _BEND_PRECISION * (bent**2).sum() / 2
        )
        return loss, (basis.T @ error + _BEND_PRECISION * bends.T @ bent).ravel()

    shifts = minimize(loss_and_gradient, np.zeros(len(knots) * width), jac=True).x.reshape(
        -1, width
    )
    if np.ptp(shifts, axis=0).max() < MATTERS:
        return None
    return Drift(days=knots, shifts=shifts - shifts[-1]), shifts[-1]
