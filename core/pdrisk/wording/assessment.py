"""All that is said of one patient's risk, on the screen and on paper alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdrisk.cohort.assemble.variables import outside
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.explain.case import Case
from pdrisk.explain.explanation import PatientExplanation
from pdrisk.support.phrases import some
from pdrisk.wording.risks import moment, outcome_name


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
        return outcome_name(
            self.case.model.schema, self.decision_rule.event, self.decision_rule.dated
        )

    @property
    def of_hundred(self) -> int:
        return round(100 * self.risk)

    @property
    def frequency(self) -> str:
        count, start = self.of_hundred, "Among 100 patients with results like these,"
        if count in (0, 100):
            return f"{start} fewer than 1 would {'be spared' if count else 'have'} this outcome."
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
        if not self.case.model.schema.episodic or patients.time is None:
            return []
        return [moment(time, self.decision_rule.dated) for time in patients.time]

    @property
    def filled_in(self) -> str:
        """A sentence on the missing values, if there are any."""
        names = [reason.name for reason in self.explanation.reasons if reason.imputed]
        if not names:
            return ""
        return (
            f"{len(names):,} of {len(self.case.values):,} values {'is' if len(names) == 1 else 'are'} "
            f"missing: {some(names, len(names), 4)}. The model fills in a typical value, and may count the gap too."
        )


def beyond_training(case: Case) -> str:
    """A sentence on the values that the model has never met, if there are any."""
    schema = case.model.schema
    limits = np.array([(summary.low, summary.high) for summary in schema.summaries]).T
    beyond = np.flatnonzero(outside(case.values, tuple(limits)))
    names = [schema.variables[place].bare_name for place in beyond]
    return f"Outside the range that the model saw: {some(names, len(names), 4)}." if names else ""
