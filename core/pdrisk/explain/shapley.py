"""SHAP values: why each patient's risk is what it is.

Each reference row gets its own random order of the variables, walked forwards and backwards. That
pair is exact for log-odds in which no more than two variables interact. What is left comes mostly
from the bend of the logistic curve, and is removed with a control variate: the same curve over
additive log-odds is cheap enough to walk in many more orders.
"""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from pdrisk.cohort.patients import Patients, Variable
from pdrisk.models.fitted.base import Walks
from pdrisk.progress import Progress, Stage, silent
from pdrisk.support.arrays import Floats, Ints, Texts
from pdrisk.support.parallel import in_blocks
from pdrisk.training.calibrator import bounded
from pdrisk.training.risk_model import RiskModel

# An LSTM's memory of the episodes before this one, explained as one more variable.
HISTORY = Variable(name="Earlier episodes", kind="category", levels=("as recorded",))


@dataclass(frozen=True)
class ShapValues:
    """SHAP values for one class. In each row, `reference` and the contributions sum to `risk`."""

    variables: tuple[Variable, ...]
    row: Ints  # in the file
    values: Floats  # (rows, variables) as in `Patients`
    contributions: Floats  # (rows, variables) in risk, from -1 to 1
    reference: Floats  # (rows,)
    risk: Floats
    unused: tuple[str, ...] = ()  # variables that the model does not read

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def labels(self) -> list[str]:
        return [variable.label for variable in self.variables]

    @property
    def importance(self) -> Floats:
        return np.abs(self.contributions).mean(axis=0)

    def leading(self, most: int | None = None) -> Ints:
        """The variables' places, the most important first."""
        return np.argsort(-self.importance, kind="stable")[:most]

    def shown_values(self) -> Texts:
        return np.array(
            [
                [v.show(value) for v, value in zip(self.variables, row, strict=True)]
                for row in self.values
            ],
            object,
        )

    def table(self) -> pd.DataFrame:
        columns = {"row": self.row, "risk": self.risk, "reference": self.reference}
        for name, contribution in zip(self.names, self.contributions.T, strict=True):
            free = name
            while free in columns or (free != name and free in self.names):
                free += "_variable"
            columns[free] = contribution.round(12)
        return pd.DataFrame(columns)

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for shap's own plots."""
        import shap

        return shap.Explanation(
            self.contributions,
            self.reference,
            self.values,
            self.shown_values(),
            feature_names=self.names,
        )


FEWEST_POINTS = 1900  # for one patient; with few variables, each reference is walked more often
CHEAP_ORDERS = 12
POINTS_AT_ONCE = 6000


def explained_variables(model: RiskModel) -> tuple[Variable, ...]:
    return (
        (*model.schema.variables, HISTORY) if model.ensemble.has_memory else model.schema.variables
    )


@lru_cache(maxsize=4)
def _orders(walks: int, variables: int) -> tuple[Ints, Ints, Ints]:
    """places[order, direction, walk, variable] is how many variables turn before this one.

    The other two are flat indices: from each step to its variable, and back.
    """
    forwards = np.random.default_rng(0).random((1 + CHEAP_ORDERS, walks, variables)).argsort()
    places = np.stack([forwards, variables - 1 - forwards], axis=1)
    variable_at = np.moveaxis(places.argsort() + variables * np.arange(walks)[:, None], -1, 0)
    paths = np.arange(places.size // variables).reshape(*places.shape[:3], 1)
    return places, variable_at.copy(), places * paths.size + paths


class Explainer:
    """The orders are the same for every patient, so values repeat, whoever is explained beside."""

    def __init__(self, model: RiskModel, event: int = -1, one_of_many: bool = False) -> None:
        """`one_of_many` walks each reference row just once, for values that are shown in a crowd."""
        self.model, self.event = model, event
        self.variables = explained_variables(model)
        self.owner = model.ensemble.owner
        reference, count = model.reference, len(self.variables)
        repeats = 1 if one_of_many else -(-FEWEST_POINTS // (2 * count * len(reference.weight)))
        self.start = np.tile(reference.rows, (repeats, 1)).astype(np.float32)
        self.weight = np.tile(reference.weight, repeats) / repeats
        self._condense, self._link = model.calibrator.objective.approximation(model.schema.horizon)
        self.places, self._variable_at, self._step_of = _orders(len(self.start), count)

    def reasons(
        self,
        patients: Patients,
        rows: Ints | None = None,
        jobs: int = 1,
        progress: Progress = silent,
    ) -> ShapValues:
        """For `rows` of the patients, or all. An LSTM needs the earlier episodes to be there too."""
        rows = np.arange(len(patients)) if rows is None else rows
        has_memory = self.model.ensemble.has_memory
        read = np.flatnonzero(np.isin(patients.group, patients.group[rows]))
        inputs = self.model.ensemble.inputs(patients.take(read))[np.searchsorted(read, rows)]
        size = max(1, POINTS_AT_ONCE // self.places[0].size)

        def block(first: int) -> Floats:
            progress(Stage(name="Explaining", share=first / len(rows)))
            return self.contributions(inputs[first : first + size])

        contributions = np.concatenate(
            in_blocks([partial(block, first) for first in range(0, len(rows), size)], jobs)
        )
        risk = self.model.risks(inputs).risk[:, self.event]
        reference = np.full(len(rows), self.model.reference_risk(self.event))
        # The walks are in single precision: share out their last rounding error.
        sizes = np.abs(contributions) + 1e-300
        left_over = risk - reference - contributions.sum(axis=1)
        contributions += sizes / sizes.sum(axis=1, keepdims=True) * left_over[:, None]
        values = np.hstack([patients.values[rows], np.zeros((len(rows), int(has_memory)))])
        return ShapValues(
            self.variables,
            patients.row[rows],
            values,
            contributions,
            reference,
            risk,
            self.model.schema.unused,
        )

    def contributions(self, inputs: Floats) -> Floats:
        count, walked = len(self.variables), self.places[0].reshape(-1, len(self.variables))
        walks = Walks(
            np.tile(self.start, (2 * len(inputs), 1)),
            inputs.astype(np.float32).repeat(len(walked), axis=0),
            np.tile(walked[:, self.owner] + 1, (len(inputs), 1)).astype(np.int32),
            count,
        )
        margins = self.model.calibrator.margins(self.model.ensemble.along(walks)).astype(np.float32)
        by_patient = margins.reshape(count + 1, len(inputs), 2, len(self.start), -1).swapaxes(0, 1)
        return np.array([self._from_walks(one) for one in by_patient])

    def _from_walks(self, margins: Floats) -> Floats:
        """From (steps + 1, direction, walk, width)."""
        by_variable = self.places[0].transpose(2, 0, 1)
        risk = self.model.calibrator.risks(margins, self.model.schema.horizon)[..., self.event]
        sampled = np.take_along_axis(np.diff(risk, axis=0), by_variable, 0).mean(axis=1).T
        margins = margins @ self._condense
        additive = np.take_along_axis(np.diff(margins, axis=0), by_variable[..., None], 0)
        additive = additive.mean(axis=1).swapaxes(0, 1).reshape(-1, margins.shape[-1])
        path = np.empty((len(margins), *self._variable_at.shape[1:], margins.shape[-1]), np.float32)
        path[0], path[1:] = margins[0], additive.take(self._variable_at, axis=0)
        for step in range(1, len(path)):
            path[step] += path[step - 1]
        cheap_risk = bounded(self._link(path))[..., self.event]
        cheap = np.diff(cheap_risk, axis=0).take(self._step_of).mean(axis=1)
        return self.weight @ (sampled - cheap[0] + cheap.mean(axis=0))
