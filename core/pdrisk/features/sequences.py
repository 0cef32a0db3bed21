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
        """These rows alone. Those that weigh nothing end a history, so no other needs them."""
        wanted = np.isin(self.rows, np.concatenate(rows))
        before = np.append(0, wanted.cumsum())
        start, length = before[self.start], before[self.start + self.length] - before[self.start]
        return type(self)(self.rows[wanted], start[length > 0], length[length > 0])

    def in_pieces(self, most: int) -> Self:
        """A longer history becomes several, each begun afresh."""
        pieces = -(-self.length // most)
        patient = np.repeat(np.arange(len(pieces)), pieces)
        passed = most * (np.arange(len(patient)) - np.searchsorted(patient, patient))
        length = np.minimum(self.length[patient] - passed, most)
        return type(self)(self.rows, self.start[patient] + passed, length)

    def batches(self, size: int, rng: np.random.Generator | None = None) -> list[list[Ints]]:
        """The `steps` of about `size` patients at a time, shuffled if there is a generator."""
        count = len(self.start)
        order = np.arange(count) if rng is None else rng.permutation(count)
        return [self.take(batch).steps() for batch in np.array_split(order, -(-count // size))]
