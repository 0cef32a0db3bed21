"""All that is said of one patient's risk, on the screen and on paper alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdrisk.cohort.patients import Patients
from pdrisk.cohort.values import outside
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.explain.case import Case
from pdrisk.explain.explanation import Contribution, PatientExplanation
from pdrisk.explain.shapley import HISTORY, Explainer
from pdrisk.support.arrays import Ints
from pdrisk.support.phrases import joined, some
from pdrisk.training.risk_model import RiskModel
from pdrisk.wording.risks import moment, outcome_name, points


@dataclass(frozen=True)
class Assessment:
    case: Case
    explanation: PatientExplanation
    decision_rule: DecisionRule
    source: str  # which model gave the risk, in a sentence

    @property
    def risk(self) -> float:
        return self.case.risk(self.decision_rule.event)

    @property
    def spread(self) -> tuple[float, float]:
        """The lowest and the highest risk from any one of the bagged models."""
        cell = self.case.index, self.decision_rule.event
        return float(self.case.risks.low[cell]), float(self.case.risks.high[cell])

    @property
    def outcome(self) -> str:
        return outcome_name(self.case.model.schema, self.decision_rule.event)

    @property
    def of_hundred(self) -> int:
        return round(100 * self.risk)

    @cached_property
    def competing_of_hundred(self) -> int:
        """How many would have a competing event first."""
        model = self.case.model
        if model.end is None:
            return 0
        others = self.case.curve(np.array([model.schema.horizon]))[0, 1:].sum()
        return min(round(100 * float(others)), 100 - self.of_hundred)

    @property
    def competing(self) -> str:
        return " or ".join(self.case.model.schema.spec.competing)

    @property
    def frequency(self) -> str:
        count, start = self.of_hundred, "Among 100 patients with results like these,"
        if count in (0, 100):
            return f"{start} fewer than 1 would {'be spared' if count else 'have'} this outcome."
        if others := self.competing_of_hundred:
            return (
                f"{start} about {count} would have this outcome, {others} would have "
                f"“{self.competing}” first, and {100 - count - others} would have neither."
            )
        return f"{start} about {count} would have this outcome and {100 - count} would not."

    @cached_property
    def start(self) -> str:
        """What to call the risk that the explanation starts from."""
        average = self.case.model.reference_is_average(self.decision_rule.event)
        return "Average risk" if average else "Reference risk"

    @property
    def episodes(self) -> list[str]:
        """When each of the patient's episodes was; none for a single row without a history."""
        patients = self.case.patients
        if not self.case.model.schema.schedule.repeats or patients.time is None:
            return []
        return [moment(time, patients.clock.dated) for time in patients.time]

    @property
    def filled_in(self) -> str:
        """A sentence on the missing values, if there are any."""
        names = [
            one.variable.label for one in self.explanation.reasons if one.variable and one.imputed
        ]
        if not names:
            return ""
        return (
            f"{len(names):,} of {len(self.case.model.schema.used):,} values {'is' if len(names) == 1 else 'are'} "
            f"missing: {some(names, len(names), 4)}. The model fills in a typical value, and may count the gap too."
        )


def beyond_training(case: Case) -> str:
    """A sentence on the values that the model has never met, if there are any."""
    schema = case.model.schema
    limits = np.array([(summary.low, summary.high) for summary in schema.summaries]).T
    beyond = np.flatnonzero(outside(case.values, tuple(limits)))
    names = [schema.variables[place].bare_name for place in beyond]
    return f"Outside the range that the model saw: {some(names, len(names), 4)}." if names else ""


def contribution_text(one: Contribution) -> str:
    """Such as "Albumin 28 g/L"."""
    if (variable := one.variable) is None:
        return f"{one.value:,.0f} other variables"
    if one.is_first_episode:
        return f"{variable.name}: none before"
    if variable == HISTORY:
        return variable.name
    joint = " " if variable.unit and not one.imputed else ": "
    elapsed = variable.derivation and variable.derivation.rule == "elapsed"
    value = np.floor(one.value + 1e-6) if elapsed else one.value  # as people give an age
    return f"{variable.bare_name}{joint}{variable.show(value)}"


def main_reasons(explanation: PatientExplanation) -> str:
    noticeable = [
        one for one in explanation.steps() if one.name and abs(one.contribution) >= NOTICEABLE
    ]
    sides = {
        "raised": [f"“{contribution_text(one)}”" for one in noticeable if one.contribution > 0],
        "lowered": [f"“{contribution_text(one)}”" for one in noticeable if one.contribution < 0],
    }
    order = (
        ("raised", "lowered")
        if explanation.risk >= explanation.reference
        else ("lowered", "raised")
    )
    clauses = [
        f"{side} most by {joined(sides[side][:most])}"
        for side, most in zip(order, (3, 2), strict=True)
        if sides[side]
    ]
    if not clauses:
        return "No variable moves this risk noticeably."
    return f"The risk is {'. It is '.join(clauses)}."


def in_brief(explanation: PatientExplanation, most: int = 3) -> str:
    """For one cell of a table."""
    main = [one for one in explanation.reasons[:most] if abs(one.contribution) >= NOTICEABLE]
    return "; ".join(f"{contribution_text(one)} ({points(one.contribution)})" for one in main)


NOTICEABLE = 0.0005  # of risk: less than this rounds to nothing, and is never called a reason
MOST_EXPLAINED = 300
MOST_VALUES = 40_000  # patients x variables that are explained in a few seconds


def explained_count(model: RiskModel) -> int:
    """How many rows at the top of a worklist get their reasons."""
    return int(np.clip(MOST_VALUES // len(model.schema.variables), 20, MOST_EXPLAINED))


def with_reasons(
    rows: pd.DataFrame, model: RiskModel, patients: Patients, event: int
) -> pd.DataFrame:
    top: Ints = rows.index[rows["risk"].notna()].to_numpy()[: explained_count(model)]
    if not len(top):
        return rows
    theirs = np.flatnonzero(np.isin(patients.group, patients.group[top]))  # an LSTM reads them all
    shap_values = Explainer(model, event).reasons(
        patients.take(theirs), np.searchsorted(theirs, top)
    )
    texts = [in_brief(PatientExplanation.of(shap_values, index)) for index in range(len(top))]
    return rows.assign(main_reasons=texts + [""] * (len(rows) - len(top)))
