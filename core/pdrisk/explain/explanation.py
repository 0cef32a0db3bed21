"""One patient's SHAP values, told from the largest down."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pdrisk.cohort.patients import Patients, Variable
from pdrisk.explain.shapley import HISTORY, Explainer, ShapValues
from pdrisk.progress import Progress, silent
from pdrisk.support.arrays import Ints
from pdrisk.support.phrases import joined
from pdrisk.training.risk_model import RiskModel
from pdrisk.wording.risks import points

NOTICEABLE = 0.0005  # of risk: less than this rounds to nothing, and is never called a reason


class Contribution(NamedTuple):
    name: str  # the variable's own; empty for the sum of the smaller reasons
    text: str  # such as "Albumin 28 g/L"
    contribution: float
    imputed: bool = False


@dataclass(frozen=True)
class PatientExplanation:
    reasons: tuple[Contribution, ...]
    reference: float
    risk: float

    @classmethod
    def of(cls, reasons: ShapValues, index: int = 0) -> Self:
        values, contributions = reasons.values[index], reasons.contributions[index]
        told = [
            _contribution(reasons.variables[place], values[place], float(contributions[place]))
            for place in np.argsort(-np.abs(contributions), kind="stable")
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
            Contribution("", f"{len(rest):,} other variables", total),
        ]

    def sentence(self) -> str:
        named = [one for one in self.steps() if one.name]
        noticeable = [one for one in named if abs(one.contribution) >= NOTICEABLE]
        sides = {
            "raised": [one for one in noticeable if one.contribution > 0],
            "lowered": [one for one in noticeable if one.contribution < 0],
        }
        order = ("raised", "lowered") if self.risk >= self.reference else ("lowered", "raised")
        clauses = [
            f"{side} most by {_joined(sides[side][:most])}"
            for side, most in zip(order, (3, 2), strict=True)
            if sides[side]
        ]
        if not clauses:
            return "No variable moves this risk noticeably."
        return f"The risk is {'. It is '.join(clauses)}."

    def in_brief(self, most: int = 3) -> str:
        """For one cell of a table."""
        main = [one for one in self.reasons[:most] if abs(one.contribution) >= NOTICEABLE]
        return "; ".join(f"{one.text} ({points(one.contribution)})" for one in main)


def _contribution(variable: Variable, value: float, contribution: float) -> Contribution:
    name, missing = variable.bare_name, bool(np.isnan(value))
    if variable == HISTORY:
        return Contribution(variable.name, name, contribution)
    if missing and variable.derivation and variable.derivation.rule == "since_last":
        return Contribution(variable.name, "No earlier episode", contribution)
    joint = " " if variable.unit and not missing else ": "
    return Contribution(
        variable.name, f"{name}{joint}{variable.show(value)}", contribution, missing
    )


def _joined(reasons: list[Contribution]) -> str:
    return joined([f"“{reason.text}”" for reason in reasons])


MOST_EXPLAINED = 300


MOST_VALUES = 40_000  # patients x variables that are explained in a few seconds


def explained_count(model: RiskModel) -> int:
    """How many rows at the top of a worklist get their reasons."""
    return int(np.clip(MOST_VALUES // len(model.schema.variables), 20, MOST_EXPLAINED))


def with_reasons(
    rows: pd.DataFrame,
    model: RiskModel,
    patients: Patients,
    event: int,
    progress: Progress = silent,
) -> pd.DataFrame:
    top: Ints = rows.index.to_numpy()[: explained_count(model)]
    theirs = np.flatnonzero(np.isin(patients.group, patients.group[top]))  # an LSTM reads them all
    reasons = Explainer(model, event).reasons(
        patients.take(theirs), np.searchsorted(theirs, top), progress=progress
    )
    texts = [PatientExplanation.of(reasons, index).in_brief() for index in range(len(top))]
    return rows.assign(main_reasons=texts + [""] * (len(rows) - len(top)))
