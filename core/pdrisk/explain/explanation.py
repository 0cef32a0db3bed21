"""One patient's SHAP values, told from the largest down."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pdrisk.cohort.patients import Variable
from pdrisk.explain.shapley import ShapValues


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
        derivation = self.variable and self.variable.derivation
        return bool(derivation and derivation.rule == "since_last" and np.isnan(self.value))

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
        values, contributions = reasons.values[index], reasons.contributions[index]
        told = [
            Contribution(
                reasons.variables[place], float(values[place]), float(contributions[place])
            )
            for place in np.argsort(-np.abs(contributions), kind="stable")
            if reasons.variables[place].name not in reasons.unused
        ]
        return cls(tuple(told), float(reasons.reference[index]), float(reasons.risk[index]))

    def steps(self, most: int = 10) -> list[Contribution]:
        """No more than `most`, which still lead from the reference to the risk."""
        if len(self.reasons) <= most:
            return list(self.reasons)
        rest = self.reasons[most - 1 :]
        total = sum(reason.contribution for reason in rest)
        return [
            *self.reasons[: most - 1],
            Contribution(None, len(rest), total),
        ]
