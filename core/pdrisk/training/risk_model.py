"""A fitted model: all that is needed to score and explain a patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.evaluate.thresholds import HALF, DecisionRule
from pdrisk.features.encoder import Encoder
from pdrisk.models.objectives import Hazards, Objective
from pdrisk.record.clock import SAME_HORIZON, Horizon
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.parallel import in_blocks
from pdrisk.support.time_units import DAYS_IN, length_of_time, parse_span
from pdrisk.training.calibrator import SMALLEST_RISK, Calibrator, CutOffs
from pdrisk.training.drift import Drift, calendar_days
from pdrisk.training.ensemble import Bag, Ensemble, Together
from pdrisk.training.membership import Marks
from pdrisk.training.parts import Parts
from pdrisk.training.recipe import Recipe
from pdrisk.training.reference import Reference
from pdrisk.training.tested import Tested
from pdrisk.training.uncertainty import Uncertainty

BLOCK = 1024  # rows that stay in the cache together
_SAME_RISK = 0.005  # half a point
DECIMALS = 10  # past these, a sum depends on which rows were computed beside it


@dataclass(frozen=True)
class Risks:
    """Each (rows, classes)."""

    risk: Floats
    score: Floats  # before calibration


@dataclass(frozen=True, eq=False)
class RiskModel:
    schema: Schema
    recipe: Recipe
    encoder: Encoder
    bag: Bag
    objective: Objective
    calibrator: Calibrator  # for patients seen now
    drift: Drift | None
    parts: Parts | None  # of the event, such as death and transfer
    references: tuple[Reference, ...]  # one for each horizon
    all_cut_offs: tuple[CutOffs, ...]
    has_signal: bool  # False: its out-of-fold ranking was no better than chance
    settings: dict[str, Any]  # the search's winner
    shares: dict[str, float]  # of each family in a blend
    selected: dict[str, float]  # variable or component → share of the bag that reads it
    networks_trained: int
    # Models of versions 1 and 2 have none of these.
    together: Together | None = None
    uncertainty: Uncertainty | None = None
    marks: tuple[Marks, ...] = ()
    tested: tuple[Tested, ...] = ()  # at each horizon, once a run has judged it
    others_here: Tested | None = None  # other units' models, on this one's patients

    @cached_property
    def ensemble(self) -> Ensemble:
        return Ensemble(self.encoder, self.bag, self.together)

    @property
    def every_mark(self) -> tuple[Marks, ...]:
        """Of all the patients whom any part of it learned from."""
        return self.marks + (self.together.marks if self.together else ())

    @property
    def place(self) -> int:
        """Of the horizon that its risks are for. One that it was not trained for goes by the main."""
        lengths = np.array([one.length for one in self.schema.horizons] or [0])
        near = np.isclose(lengths, self.schema.horizon or 0, rtol=SAME_HORIZON)
        return int(near.argmax())

    @property
    def reference(self) -> Reference:
        return self.references[self.place]

    @property
    def cut_offs(self) -> CutOffs:
        return self.all_cut_offs[self.place]

    @property
    def end(self) -> float | None:
        """How far its curves go; None for a model of yes or no."""
        return float(self.objective.edges[-1]) if isinstance(self.objective, Hazards) else None

    def at(self, horizon: float | None) -> Self:
        """With its risks for another time, on its own clock, if it gives risk over time."""
        if self.end is None or horizon is None or horizon == self.schema.horizon:
            return self
        if horizon > self.end * (1 + SAME_HORIZON):
            end = length_of_time(self.end, self.schema.clock.unit)
            why = (
                "since repeated predictions stop at their longest horizon. Train it with this one too"
                if self.schema.spec.every
                else "after which too few of its patients remained. Choose an earlier horizon"
            )
            raise InputError(f"The model gives risks up to {end}, {why}.", "horizon")
        return replace(self, schema=self.schema.but(horizon=horizon))

    @property
    def at_rule_horizon(self) -> Self:
        """At the horizon that its threshold and bands are for."""
        horizons = self.schema.horizons
        return self.at(horizons[self.place].length if horizons else None)

    def for_cohort(self, cohort: Cohort) -> Self:
        """At that cohort's horizon, whatever its clock."""
        if cohort.horizon is None:
            return self
        return self.at(round(cohort.horizon * self.schema.steps_in_one_of(cohort), 9))

    def horizons(self, spans: Sequence[float | str]) -> list[Horizon]:
        """As the user typed them, on its own clock. Raises unless it gives a risk at each."""
        clock, found = self.schema.clock, []
        for span in spans:
            length, unit = parse_span(span)
            if unit and not clock.unit:
                raise InputError(
                    "This model does not know its unit of time. Give the horizon as a plain number.",
                    "horizon",
                )
            length = round(length * DAYS_IN[unit] / clock.days, 9) if unit else length
            is_own = np.isclose(length, self.schema.horizon or 0, rtol=SAME_HORIZON)
            if self.end is None and not is_own:
                raise InputError(
                    "This model gives a risk for its own horizon alone. For risk over time, "
                    "train the blend or cox on a cohort with follow-up.",
                    "horizon",
                )
            self.at(length)  # raises past the end of its curves
            found.append(
                Horizon(span=span if isinstance(span, str) else f"{span:g}", length=length)
            )
        return found

    def predict(self, patients: Patients, jobs: int = 1, as_then: bool = False) -> Risks:
        """`as_then` gives each row the level of risk of its own date, and not today's."""
        return self._risks(self.margins(patients, jobs), self._shift(patients) if as_then else 0)

    def curves(self, patients: Patients, times: Floats, as_then: bool = False) -> Floats:
        """(rows, times, causes): the chance that the event, or a competing one, has come by then."""
        margins = self.calibrator.margins(self.margins(patients))
        margins = margins + self._shift(patients) if as_then else margins
        curves = np.stack([self.calibrator.incidence(margins, time) for time in times], axis=1)
        # Squeezed as its risks are, but from a start at 0.
        curves *= 1 - 2 * SMALLEST_RISK
        curves[:, np.asarray(times) > 0, 0] += SMALLEST_RISK
        return curves.round(DECIMALS)

    def average_curve(self, times: Floats) -> Floats:
        """The event's, for the patients that it learned from."""
        margins = self.calibrator.margins(self._margins_of_inputs(self.reference.rows))
        risks = (self.calibrator.incidence(margins, time)[:, 0] for time in times)
        return np.array([self.reference.weight @ risk for risk in risks])

    def risk_from_now(self, patients: Patients, waited: Floats) -> Floats:
        """Of the event by the horizon, for rows that have been free of it for so long already."""
        margins = self.calibrator.margins(self.margins(patients))
        risk = self.calibrator.incidence(margins, self.schema.horizon or 0, waited)
        return (SMALLEST_RISK + risk[:, 0] * (1 - 2 * SMALLEST_RISK)).round(DECIMALS)

    @property
    def part_names(self) -> tuple[str, ...]:
        return self.parts.names if self.parts else ()

    def part_risks(
        self, patients: Patients, risk: Floats, waited: Floats | float = 0
    ) -> dict[str, Floats]:
        """These rows' `risk` by the horizon, shared out among the event's parts, if it has any."""
        if self.parts is None:
            return {}
        columns, objective = self.encoder(patients.values), self.calibrator.objective
        if isinstance(objective, Hazards):
            # Each interval has its own shares, so no part's risk falls as the horizon grows.
            margins = self.calibrator.margins(self.margins(patients)).astype(float)
            horizon, edges = self.schema.horizon or 0, objective.edges
            by_edge = [
                objective.but(edges=edges.clip(0, edge)).incidence(margins, horizon, waited)[:, :1]
                for edge in edges
            ]
            each = [self.parts.shares(columns, trend) for trend in objective.trend]
            shares = ((np.diff(by_edge, axis=0) + 1e-30) * each).sum(axis=0)
            shares /= shares.sum(axis=1, keepdims=True)
        else:
            shares = self.parts.shares(columns)
        return dict(zip(self.parts.names, (risk * shares.T).round(DECIMALS), strict=True))

    def having_waited(self, time: float) -> Self:
        """The same for one patient, as a model whose clock starts now."""
        if not time or not isinstance(self.objective, Hazards):
            return self
        edges = (self.objective.edges - time).clip(0)
        calibrator = self.calibrator.but(objective=self.calibrator.objective.but(edges=edges))
        return replace(
            self, objective=self.objective.but(edges=edges), calibrator=calibrator, drift=None
        )

    def interval(self, patients: Patients, risk: Floats, event: int = 1) -> tuple[Floats, Floats]:
        """The 95% limits of these rows' `risk`. They are NaN for a model from an earlier release."""
        if self.uncertainty is None:
            return np.nan * risk, np.nan * risk
        low, high = self.uncertainty.around(risk, self.encoder(patients.values), event)
        return low.round(DECIMALS), high.round(DECIMALS)

    def margins(self, patients: Patients, jobs: int = 1) -> Floats:
        """Before calibration."""
        if self.ensemble.has_memory:
            return self._margins_of_inputs(self.ensemble.inputs(patients))
        tasks = [
            partial(self._margins_of_rows, patients, rows)
            for rows in _blocks(np.arange(len(patients)))
        ]
        return np.concatenate(in_blocks(tasks, jobs))

    def _margins_of_rows(self, patients: Patients, rows: Ints) -> Floats:
        return self._margins_of_inputs(self.ensemble.inputs(patients.take(rows)))

    def _margins_of_inputs(self, inputs: Floats) -> Floats:
        return np.concatenate([self.ensemble.margins(one).mean(axis=0) for one in _blocks(inputs)])

    def _shift(self, patients: Patients) -> Floats | float:
        """Of each row's calibrated margins, to the level of its own date."""
        days = calendar_days(patients)
        return 0 if days is None or self.drift is None else self.drift.at(days)

    def as_of(self, patients: Patients) -> Self:
        """With the level of risk of this one row's date."""
        if self.drift is None or (days := calendar_days(patients)) is None:
            return self
        return replace(self, calibrator=self.calibrator.shifted(self.drift.at(days)[0]), drift=None)

    def risks(self, inputs: Floats) -> Risks:
        return self._risks(self._margins_of_inputs(inputs))

    def _risks(self, margins: Floats, shift: Floats | float = 0) -> Risks:
        horizon = self.schema.horizon
        risk = self.calibrator.risks(self.calibrator.margins(margins) + shift, horizon)
        return Risks(risk.round(DECIMALS), self.objective.risks(margins, horizon).round(DECIMALS))

    def reference_risk(self, event: int) -> float:
        """Where every explanation starts."""
        return float(self._reference_risks[event])

    @cached_property
    def _reference_risks(self) -> Floats:
        return self.reference.weight @ self.risks(self.reference.rows).risk

    def reference_is_average(self, event: int) -> bool:
        """Whether that may be called the training patients' average risk."""
        return bool(
            abs(self.reference_risk(event) - self.reference.cohort_risk[event]) < _SAME_RISK
        )

    def class_named(self, name: str | None) -> int:
        """By default the event, or the last of several classes."""
        classes = self.schema.classes
        if name is not None and name not in classes:
            raise InputError(
                f"The model has no class {name!r}. Its classes are: {', '.join(classes)}."
            )
        return len(classes) - 1 if name is None else classes.index(name)

    def threshold(self, event: int) -> float:
        """The one that the user chose, or else the recipe's."""
        youden = float(self.cut_offs.youden[event])
        own = min(youden, HALF) if self.recipe.threshold == "lower" else youden
        return self.cut_offs.chosen.get(self.schema.classes[event], own)

    def decision_rule(self, event: int) -> DecisionRule:
        low, high = self.cut_offs.bands[event].tolist()
        return DecisionRule(event, self.threshold(event), (low, high))


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, 1 + len(rows) // BLOCK)
