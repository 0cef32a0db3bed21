"""One patient's SHAP values, told from the largest down."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pdrisk.cohort.patients import Variable
from pdrisk.explain.shapley import ShapValues

NOTICEABLE = 0.0005  # of risk: less than this rounds to nothing, and is never called a reason
MOST_REASONS = 3
_MOST_STEPS = 10


class Contribution(NamedTuple):
    variable: Variable | None  # None for the sum of the smaller ones
    value: float  # the variable's, or else how many were summed
    contribution: float

    @property
    def name(self) -> str:
        return "" if self.variable is None else self.variable.name

    @property
    def is_first_episode(self) -> bool:
        """A first episode has no time since the last, and that is no gap."""
        return bool(self.variable and self.variable.rule == "since_last" and np.isnan(self.value))

    @property
    def imputed(self) -> bool:
        return bool(np.isnan(self.value)) and not self.is_first_episode


@dataclass(frozen=True)
class PatientExplanation:
    reasons: tuple[Contribution, ...]
    reference: float
    risk: float

    @classmethod
    def of(cls, reasons: ShapValues, index: int = 0) -> Self:
        values = reasons.values[index].tolist()
        contributions = reasons.contributions[index].tolist()
        every = map(Contribution, reasons.variables, values, contributions)
        told = [one for one in every if one.name not in reasons.unused]
        told.sort(key=lambda one: -abs(one.contribution))
        return cls(tuple(told), float(reasons.reference[index]), float(reasons.risk[index]))

    def steps(self) -> list[Contribution]:
        """No more than `_MOST_STEPS`, which still lead from the reference to the risk."""
        if len(self.reasons) <= _MOST_STEPS:
            return list(self.reasons)
        rest = self.reasons[_MOST_STEPS - 1 :]
        total = sum(reason.contribution for reason in rest)
        return [*self.reasons[: _MOST_STEPS - 1], Contribution(None, len(rest), total)]

    def noticeable(self) -> list[Contribution]:
        """The steps that may be called a reason."""
        return [one for one in self.steps() if one.name and abs(one.contribution) >= NOTICEABLE]

    def main_reasons(self) -> list[list[Contribution]]:
        """Those that move the risk the way that it went, then fewer that move it the other way."""
        raising = [one for one in self.noticeable() if one.contribution > 0]
        lowering = [one for one in self.noticeable() if one.contribution < 0]
        along, against = (raising, lowering) if self.risk >= self.reference else (lowering, raising)
        return [side for side in (along[:MOST_REASONS], against[: MOST_REASONS - 1]) if side]
