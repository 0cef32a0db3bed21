"""The reference that SHAP starts from: averages of similar patients, never a patient's own row."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from pdrisk.cohort.schema import MOST_CODES
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array, Frozen

FEWEST_AVERAGED = 10
RISK_BANDS = 6
HALVINGS = 2


class Reference(Frozen):
    rows: Array  # (references, inputs)
    weight: Array
    cohort_risk: Array  # (classes,) the training patients' mean risk

    @classmethod
    def fit(cls, inputs: Floats, owner: Ints, group: Ints, risk: Floats) -> Self:
        """Patients are banded by risk, and each band is halved along its main direction."""
        severity = risk @ np.arange(risk.shape[1])
        cells: Sequence[Ints] = [np.arange(len(inputs))]
        for bands in range(RISK_BANDS, 1, -1):
            banded = np.array_split(np.argsort(severity, kind="stable"), bands)
            if _hide_everyone(banded, group):
                cells = banded
                break
        for _ in range(HALVINGS):
            cells = [half for cell in cells for half in _halves(cell, inputs, group)]
        rows = np.array([inputs[cell].mean(axis=0, dtype=float) for cell in cells])
        for variable in np.unique(owner):
            _restore_levels(rows, inputs, cells, np.flatnonzero(owner == variable))
        return cls(
            rows=rows,
            weight=np.array([len(cell) for cell in cells]) / len(inputs),
            cohort_risk=risk.mean(axis=0, dtype=float),
        )

    def tilted(self, risks: Floats, patients: Floats) -> Self:
        """Weighted so that its rows' `risks` average as the training patients' do."""
        cohort_risk = patients.mean(axis=0, dtype=float)
        return self.but(weight=_tilted(self.weight, risks, cohort_risk), cohort_risk=cohort_risk)


def _hide_everyone(cells: Sequence[Ints], group: Ints) -> bool:
    return all(len(np.unique(group[cell])) >= FEWEST_AVERAGED for cell in cells)


def _halves(cell: Ints, inputs: Floats, group: Ints) -> list[Ints]:
    centred = inputs[cell] - inputs[cell].mean(axis=0)
    direction = centred.std(axis=0)
    for _ in range(4):  # power iteration: a rough first principal component is enough
        direction = centred.T @ (centred @ direction)
        direction /= np.linalg.norm(direction) + 1e-12
    halves = np.array_split(cell[np.argsort(centred @ direction, kind="stable")], 2)
    return halves if _hide_everyone(halves, group) else [cell]


def _restore_levels(rows: Floats, inputs: Floats, cells: Sequence[Ints], columns: Ints) -> None:
    """A tree reads "30% diabetic" as "not diabetic", and every average would then be healthy. So a
    variable with few values gets real ones, dealt out so that each keeps its share of the cohort.
    """
    columns = columns[[len(np.unique(inputs[:, column])) <= MOST_CODES for column in columns]]
    if len(columns):
        key = inputs[:, columns] @ np.random.default_rng(0).random(len(columns))
        _, example, level = np.unique(key.round(9), return_index=True, return_inverse=True)
        owed = np.zeros(len(example))
        for row, cell in zip(rows, cells, strict=True):
            owed += np.bincount(level[cell], minlength=len(owed))
            row[columns] = inputs[example[owed.argmax()], columns]
            owed[owed.argmax()] -= len(cell)


def _tilted(weight: Floats, risks: Floats, wanted: Floats) -> Floats:
    """Averaged patients look milder than real ones. Reweigh them, gently, to the cohort's risk."""
    excess = risks - wanted
    tilt = np.zeros(len(wanted))
    for _ in range(20):
        tilted = weight * np.exp(np.clip(excess @ tilt, -3, 3))
        tilted /= tilted.sum()
        curvature = excess.T * tilted @ excess + 1e-5 * np.eye(len(wanted))
        tilt -= np.linalg.solve(curvature, tilted @ excess + 1e-5 * tilt)
    return tilted
