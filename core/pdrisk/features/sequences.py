"""Each patient's episodes in time order, laid out with no padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pdrisk.cohort.history import episode_order
from pdrisk.cohort.patients import Patients
from pdrisk.support.arrays import Ints


@dataclass(frozen=True)
class Sequences:
    rows: Ints  # patient after patient, each in time order
    start: Ints  # (patients,) where each patient begins in `rows`
    length: Ints

    @classmethod
    def of(cls, patients: Patients) -> Self:
        rows = episode_order(patients)
        _, start, length = np.unique(patients.group[rows], return_index=True, return_counts=True)
        return cls(rows, start, length)

    def take(self, patients: Ints) -> Self:
        return type(self)(self.rows, self.start[patients], self.length[patients])

    def steps(self) -> list[Ints]:
        """The rows of every first episode, every second, and so on.

        The longest histories come first, so each step's patients are a prefix of the last step's.
        """
        order = np.argsort(-self.length, kind="stable")
        start, length = self.start[order], self.length[order]
        return [self.rows[start[length > step] + step] for step in range(length[0])]

    def among(self, rows: Sequence[Ints]) -> Self:
        """The patients who have any of these rows, with all their episodes."""
        wanted = np.append(0, np.isin(self.rows, np.concatenate(rows)).cumsum())
        return self.take(np.flatnonzero(wanted[self.start + self.length] > wanted[self.start]))

    def batches(self, size: int, rng: np.random.Generator | None = None) -> list[list[Ints]]:
        """The `steps` of about `size` patients at a time, shuffled if there is a generator."""
        count = len(self.start)
        order = np.arange(count) if rng is None else rng.permutation(count)
        return [self.take(batch).steps() for batch in np.array_split(order, -(-count // size))]
