"""One patient before one model, as recorded or with something changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from pdrisk.cohort.history import own_rows, with_episode, with_history
from pdrisk.cohort.patients import Derivation, Patients, Variable, latest_result_of
from pdrisk.cohort.schema import Schema
from pdrisk.cohort.values import outside
from pdrisk.explain.explanation import PatientExplanation
from pdrisk.explain.shapley import Explainer
from pdrisk.support.arrays import Floats
from pdrisk.training.risk_model import RiskModel, Risks


@dataclass(frozen=True)
class Case:
    trained: RiskModel
    patients: Patients  # one row, or all of one patient's episodes in time order
    index: int = 0  # the row in question
    as_then: bool = False  # each row has the level of risk of its own date, and not today's

    @classmethod
    def among(
        cls, model: RiskModel, patients: Patients, position: int, as_then: bool = True
    ) -> Self:
        rows = (
            own_rows(patients, position) if model.schema.schedule.repeats else np.array([position])
        )
        return cls(model, patients.take(rows), rows.tolist().index(position), as_then)

    @cached_property
    def model(self) -> RiskModel:
        """At the level of risk of the row in question."""
        row = self.patients.take(np.array([self.index]))
        return self.trained.as_of(row) if self.as_then else self.trained

    @classmethod
    def blank(cls, model: RiskModel) -> Self:
        """A new patient of whom nothing is known yet; with episodes, at their first."""
        variables, one = model.schema.variables, np.zeros(1, int)
        values, label = np.full((1, len(variables)), np.nan), np.array(["New patient"], object)
        patients = Patients(variables, values, one, one, label, np.zeros(1), model.schema.clock)
        return cls(model, with_history(patients))

    @property
    def label(self) -> str:
        return str(self.patients.label[self.index])

    @property
    def values(self) -> Floats:
        return self.patients.values[self.index]

    @cached_property
    def risks(self) -> Risks:
        """Of every row."""
        return self.trained.predict(self.patients, as_then=self.as_then)

    def risk(self, event: int) -> float:
        return float(self.risks.risk[self.index, event])

    def interval(self, event: int) -> tuple[float, float]:
        """Of `risk`. It is NaN for a model from an earlier release."""
        low, high = self.trained.interval(self.patients, self.risks.risk[:, event], event)
        return float(low[self.index]), float(high[self.index])

    def part_risks(self, event: int) -> dict[str, float]:
        """They add up to `risk`. Only the event itself has parts."""
        parts = self.model.part_risks(self.patients, self.risks.risk[:, event]) if event else {}
        return {name: float(risk[self.index]) for name, risk in parts.items()}

    def curve(self, times: Floats) -> Floats:
        """(times, causes), for a model of hazards."""
        return self.model.curves(self.patients, times)[self.index]

    def competing_risk(self) -> float:
        """That a competing event comes first, by the horizon."""
        if self.model.end is None:
            return 0
        return float(self.curve(np.array([self.model.schema.horizon]))[0, 1:].sum())

    def outside_training(self) -> list[Variable]:
        """Those whose values the model has never met."""
        schema = self.model.schema
        limits = np.array([(summary.low, summary.high) for summary in schema.summaries]).T
        return list(compress(schema.variables, outside(self.values, tuple(limits))))

    def explanation(self, event: int) -> PatientExplanation:
        reasons = Explainer(self.model, event).reasons(self.patients, np.array([self.index]))
        return PatientExplanation.of(reasons)

    def changed(self, changes: Mapping[int, float]) -> Self:
        """From a variable's place to its new value. No other that could be changed moves.

        A blank average is the exception: a lone result is its own average, as it is in a file.
        """
        if not changes:
            return self
        variables = self.patients.variables
        patients = replace(self.patients, values=self.patients.values.copy())
        row = patients.values[self.index]
        row[list(changes)] = list(changes.values())
        names = {variables[place].name for place in changes}
        for place, variable in enumerate(variables):
            derivation = variable.derivation
            if derivation is None:
                continue
            if derivation.rule == "same" and derivation.column in names:
                row[place] = with_history(patients).values[self.index, place]
            elif (latest := latest_result_of(variable, variables)) is not None:
                row[place] = row[latest] if np.isnan(row[place]) else row[place]
            elif (terms := _terms(derivation, variables)).keys() & changes.keys():
                row[place] = sum(row[term] * factor for term, factor in terms.items())
        return replace(self, patients=patients)

    def with_episode(self, days_later: float) -> Self:
        """One more episode like the latest, that many days after it."""
        time = np.asarray(self.patients.time)[-1] + days_later / self.patients.clock.days
        longer = with_episode(self.patients, self.index, time)
        return replace(self, patients=longer, index=len(longer) - 1)


def changeable(schema: Schema) -> list[int]:
    """The places of the variables that the model uses, and that do not follow from others."""
    variables = schema.variables
    return [
        place
        for place, variable in enumerate(variables)
        if variable.name not in schema.unused
        and (
            (derivation := variable.derivation) is None
            or derivation.table
            or (derivation.rule == "elapsed" and not _terms(derivation, variables))
        )
    ]


def episode_level(patients: Patients) -> list[int]:
    """The places of the columns that differ between a patient's episodes, categories first."""
    order = np.argsort(patients.group, kind="stable")
    steps = np.diff(patients.values[order], axis=0)[np.diff(patients.group[order]) == 0]
    variables = patients.variables
    places = np.flatnonzero((np.abs(steps) > 0).any(axis=0)).tolist()
    read = [place for place in places if not variables[place].derived]
    return sorted(read, key=lambda place: -len(variables[place].levels))


def _terms(derivation: Derivation, variables: tuple[Variable, ...]) -> dict[int, float]:
    """Place → factor, for a sum of two variables: the age at the start and the time since."""
    if not derivation.plus:
        return {}
    terms = {}
    for place, variable in enumerate(variables):
        span = variable.derivation
        if variable.name == derivation.plus:
            terms[place] = 1.0
        elif span and not span.plus and span == derivation.but(per=span.per, plus=""):
            terms[place] = span.per / derivation.per
    return terms if len(terms) == 2 else {}
