"""All that is said of one patient's risk, on the screen and on paper alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdrisk.cohort.patients import Variable
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.explain.case import Case
from pdrisk.explain.explanation import MOST_REASONS, Contribution, PatientExplanation
from pdrisk.explain.shapley import HISTORY
from pdrisk.support.phrases import joined, percent, shortened, some, whole_percent
from pdrisk.training.parts import ending_name
from pdrisk.training.risk_model import RiskModel
from pdrisk.wording.risks import in_quotes, moment, outcome_name, points

# A condition's first word → how its no and its yes are said, as a state and as news.
_CONDITIONS = {
    "On": (("Not on", "On"), ("Stopped", "Started")),
    "Has": (("No", "Has"), ("No longer has", "Now has")),
}
ABOUT_INTERVAL = (
    "The model learned from a limited number of events, so the true risk of patients with these "
    "values may lie anywhere in this range. It does not allow for what the model was never told, "
    "or for a unit that differs from its own."
)
_MOST_BY_NAME = 2  # competing endings; more are told by their kinds


@dataclass(frozen=True)
class Assessment:
    case: Case
    explanation: PatientExplanation
    decision_rule: DecisionRule
    source: str  # which model gave the risk, in a sentence
    when: str = ""  # the day from which it counts, unless the patient was typed in

    @property
    def risk(self) -> float:
        return self.case.risk(self.decision_rule.event)

    @property
    def interval(self) -> str:
        return interval_text(self.case, self.decision_rule)

    @property
    def outcome(self) -> str:
        return outcome_name(self.case.model.schema, self.decision_rule.event)

    @property
    def of_hundred(self) -> int:
        return round(100 * self.risk)

    @cached_property
    def competing_of_hundred(self) -> int:
        """How many would have a competing event first."""
        return min(round(100 * self.case.competing_risk()), 100 - self.of_hundred)

    @property
    def competing(self) -> str:
        spec = self.case.model.schema.spec
        names = spec.all_competing
        if len(names) > _MOST_BY_NAME:
            names = tuple(dict.fromkeys(ending_name(spec, one) for one in names))
        return " or ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))

    @cached_property
    def parts(self) -> dict[str, float]:
        return self.case.part_risks(self.decision_rule.event)

    @property
    def parts_of_hundred(self) -> list[int]:
        """They add up to `of_hundred`, which stands alone if the event has no parts."""
        return apportioned(list(self.parts.values()) or [1], self.of_hundred)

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


def later_results_unread(model: RiskModel) -> str:
    """To follow a sentence on today's risk, whose reasons may then name a value that is years old."""
    schedule = model.schema.schedule
    return "" if schedule.repeats else f" It reads no result from after the {schedule}."


def interval_text(case: Case, rule: DecisionRule) -> str:
    """Empty if the model has none."""
    low, high = case.interval(rule.event)
    if np.isnan(low):
        return ""
    spans = low < rule.threshold <= high
    doubt = (
        f" It spans the threshold of {percent(rule.threshold)}, so the flag could go either way."
    )
    return f"95% interval: {whole_percent(low)} to {whole_percent(high)}.{doubt * spans}"


def apportioned(parts: Sequence[float], whole: int) -> list[int]:
    """Whole numbers in proportion to the parts, which add up to `whole`."""
    exact = whole * np.array(parts) / sum(parts)
    counts = np.floor(exact).astype(int)
    counts[np.argsort(counts - exact, kind="stable")[: whole - counts.sum()]] += 1
    return counts.tolist()


def part_title(name: str, most: int = 28) -> str:
    return shortened(name[:1].upper() + name[1:], most)


def part_figures(parts: Mapping[str, float], risk: float) -> list[str]:
    """Such as "Death 12%", rounded so that they add up to the risk as it is shown."""
    if not parts:
        return []
    counts = apportioned(list(parts.values()), round(100 * risk))
    return [f"{part_title(name)} {count}%" for name, count in zip(parts, counts, strict=True)]


def parts_doubt(model: RiskModel) -> str:
    """A sentence, if the parts say little more than the whole risk does."""
    if model.parts is None or model.parts.personal:
        return ""
    return (
        f"Every patient's risk is divided between {joined(model.parts.names)} in much the same way: "
        "the model found little to tell them apart."
    )


def condition_text(variable: Variable, has: float, is_news: bool = False) -> str:
    """Such as "Not on furosemide" or, as news, "Stopped furosemide"."""
    verb, _, what = variable.name.partition(" ")
    if verb not in _CONDITIONS:
        return f"{variable.name}: {variable.show(has)}"
    return f"{_CONDITIONS[verb][is_news][int(has)]} {what}"


def cut_offs(rule: DecisionRule) -> str:
    low, high, threshold = map(percent, (*rule.bands, rule.threshold))
    return f"A risk of {threshold} or more is flagged. The medium band runs from {low} to {high}."


def beyond_training(case: Case) -> str:
    """A sentence on the values that the model has never met, if there are any."""
    names = [variable.bare_name for variable in case.outside_training()]
    return f"Outside the range that the model saw: {some(names, len(names), 4)}." if names else ""


def contribution_text(one: Contribution) -> str:
    """Such as "Albumin 28 g/L"."""
    if (variable := one.variable) is None:
        return f"{one.value:,.0f} other variables"
    if one.is_first_episode:
        return f"{variable.name}: none before"
    if variable == HISTORY:
        return variable.name
    if variable.rule == "has" and not one.imputed:
        return condition_text(variable, one.value)
    joint = " " if variable.unit and not one.imputed else ": "
    # A time is rounded down, as people give an age.
    value = np.floor(one.value + 1e-6) if variable.rule == "elapsed" else one.value
    return f"{variable.bare_name}{joint}{variable.show(value)}"


def main_reasons(explanation: PatientExplanation) -> str:
    clauses = []
    for side in explanation.main_reasons():
        names = in_quotes([contribution_text(one) for one in side])
        clauses.append(f"{'raised' if side[0].contribution > 0 else 'lowered'} most by {names}")
    if not clauses:
        return "No variable moves this risk noticeably."
    return f"The risk is {'. It is '.join(clauses)}."


def in_brief(explanation: PatientExplanation) -> str:
    """For one cell of a table."""
    main = explanation.noticeable()[:MOST_REASONS]
    return "; ".join(f"{contribution_text(one)} ({points(one.contribution)})" for one in main)
