"""The smallest cohort for a risk model, by Riley's three criteria."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit, ndtri

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError

TYPICAL_AUC = 0.75
SHRINKAGE = 0.9
MARGIN = 0.05


@dataclass(frozen=True)
class SampleSize:
    patients: int  # whose outcome is known
    parameters: int
    event_share: float
    auc: float = TYPICAL_AUC  # that is expected
    censored: int = 0  # patients whose outcome is not known

    @classmethod
    def of(cls, cohort: Cohort, auc: float = TYPICAL_AUC) -> Self:
        """With more than two classes, for the rarest against the rest."""
        patient = cohort.patients.group
        known, everyone = len(np.unique(patient[cohort.weight > 0])), len(np.unique(patient))
        parameters = sum(max(1, len(one.levels) - 1) for one in cohort.patients.variables)
        return cls(known, parameters, float(cohort.class_shares.min()), auc, everyone - known)

    @property
    def needed(self) -> int:
        return patients_needed(self.parameters, self.event_share, self.auc)

    @property
    def enough(self) -> bool:
        return self.patients >= self.needed

    @property
    def affordable(self) -> int:
        """The parameters that these patients would be enough for, which may be none."""
        count = self.parameters * self.patients // self.needed
        fits = count and patients_needed(count, self.event_share, self.auc) <= self.patients
        return count if fits else 0


def r_squared_from_auc(auc: float, event_share: float) -> float:
    """Cox and Snell's R², if the log odds are normal with one spread in both outcomes."""
    if not 0.5 < auc < 1:
        raise InputError(f"An expected AUC of {auc:g} is of no use. Give one between 0.5 and 1.")
    gap = math.sqrt(2) * ndtri(auc)
    normal, mass = np.polynomial.hermite_e.hermegauss(64)
    centre = logit(event_share) + gap * normal
    loss = event_share * np.logaddexp(0, -centre - gap**2 / 2)
    loss += (1 - event_share) * np.logaddexp(0, centre - gap**2 / 2)
    return 1 - math.exp(2 * (np.average(loss, weights=mass) - _entropy(event_share)))


def riley_criteria(parameters: int, event_share: float, r_squared: float) -> tuple[int, int, int]:
    """The patients needed for little shrinkage, little optimism, and a precise overall risk."""

    def for_shrinkage(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage)))

    highest = 1 - math.exp(-2 * _entropy(event_share))
    return (
        for_shrinkage(SHRINKAGE),
        for_shrinkage(r_squared / (r_squared + MARGIN * highest)),
        math.ceil((1.96 / MARGIN) ** 2 * event_share * (1 - event_share)),
    )


def patients_needed(parameters: int, event_share: float, auc: float = TYPICAL_AUC) -> int:
    """`parameters` counts one for each number, and one for each level but the first."""
    if not 0 < event_share < 1:
        raise InputError("Every patient has the same outcome. Choose another outcome or horizon.")
    return max(riley_criteria(parameters, event_share, r_squared_from_auc(auc, event_share)))


def _entropy(share: float) -> float:
    return -(share * math.log(share) + (1 - share) * math.log(1 - share))
