"""A test whose level steps on one day, for all patients at once, as with a new unit or assay."""

from collections.abc import Collection
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from pdrisk.record.facts import YEAR, Facts
from pdrisk.support.arrays import Floats

SAME_CHANGE = 183  # days within which two estimates of a date are of one change
_FEWEST_PAIRS, _FEWEST_VALUES = 6, 10
_MOSTLY_POSITIVE = 0.9
_CLEAR = 5.0  # standard errors
_SMALLEST_STEP, _SHARE_OF_SPREAD = 0.08, 0.4  # a smaller step moves no risk by much
_LONGEST_PAIR = 2 * YEAR
_WILD = 6.0  # as a logarithm: a slip of the hand, not a step
_FITS = 3.0  # standard errors, within which a step is that between two units
_AGREES = 2.0  # standard errors
_POWERS_OF_TEN = (10.0, 100.0, 1000.0)
_MAD_TO_SD = 1.4826


class Step(NamedTuple):
    day: float  # the first on the new scale
    factor: float  # new over old
    is_of_units: bool
    before: Floats
    after: Floats


def find_step(results: Facts, units: Collection[float], accepted: Collection[float]) -> Step | None:
    """From each patient's last result before a day to their first after, so that case mix plays no part.

    `units` are the sizes of those that the test is known to have.
    """
    positive = results.values > 0
    if positive.sum() < max(2 * _FEWEST_PAIRS, _MOSTLY_POSITIVE * len(positive)):
        return None
    moments, logs = results.moments[positive], np.log(results.values[positive])
    patient, day = moments.real, moments.imag
    pairs = np.flatnonzero((np.diff(patient) == 0) & (np.diff(day) <= _LONGEST_PAIR))
    if len(pairs) < _FEWEST_PAIRS or len(pd.unique(logs)) < _FEWEST_VALUES:
        return None
    change = np.diff(logs)[pairs].clip(-_WILD, _WILD)
    # Results change in their own way just after the start, and a trial's patients all start at once.
    is_first = np.searchsorted(patient, patient[pairs]) == pairs
    for own in (is_first, ~is_first):
        change[own] -= np.median(change[own]) if own.sum() >= 2 * _FEWEST_PAIRS else 0
    days, place = np.unique(day, return_inverse=True)

    def across(weights: Floats) -> Floats:
        """For each day, the sum over the pairs that span it."""
        opened, closed = (
            np.bincount(place[one] + 1, weights, len(days) + 1) for one in (pairs, pairs + 1)
        )
        return (opened - closed).cumsum()[:-1]

    count = across(np.ones(len(pairs))).round()
    open_to_doubt = count >= _FEWEST_PAIRS
    for one in accepted:
        open_to_doubt &= np.abs(days - one) > SAME_CHANGE
    if not open_to_doubt.any():
        return None
    mean = across(change) / count.clip(1)
    best = int((np.abs(mean) * np.sqrt(count) * open_to_doubt).argmax())
    spanning = (day[pairs] < days[best]) & (day[pairs + 1] >= days[best])
    others = (
        change[~spanning] if (~spanning).sum() >= _FEWEST_VALUES else change - mean[best] * spanning
    )
    # Seasons move every patient at once too, but do so all the time.
    elsewhere = np.abs(mean[(count >= _FEWEST_PAIRS) & (np.abs(days - days[best]) > SAME_CHANGE)])
    error = np.sqrt(max(others.var(), change[spanning].var()) / count[best])
    noise = max(error, _MAD_TO_SD * np.median(elsewhere) if len(elsewhere) else 0)
    is_after = day >= days[best]
    smallest = max(_SMALLEST_STEP, _SHARE_OF_SPREAD * (logs - mean[best] * is_after).std())
    if (
        abs(mean[best]) < max(_CLEAR * noise, smallest)
        or abs(np.median(change[spanning])) < abs(mean[best]) / 2
    ):
        return None
    near = np.abs(day - days[best]) <= YEAR
    own_means = (
        pd.Series(logs[near]).groupby([patient[near], is_after[near]]).mean().unstack().dropna()
    )
    # A year on either side is more exact, unless it holds another step.
    step = float((own_means[True] - own_means[False]).mean()) if len(own_means) else np.inf
    step = step if abs(step - mean[best]) < _AGREES * error else float(mean[best])
    known = [a / b for a, b in permutations(units, 2)] + [
        one**sign for one in _POWERS_OF_TEN for sign in (1, -1)
    ]
    nearest = min(known, key=lambda one: abs(np.log(one) - step))
    is_of_units = abs(np.log(nearest) - step) < min(
        max(_FITS * noise, _SMALLEST_STEP), abs(step) / 2
    )
    factor = nearest if is_of_units else float(np.exp(step))
    return Step(days[best], factor, is_of_units, np.exp(logs[~is_after]), np.exp(logs[is_after]))
