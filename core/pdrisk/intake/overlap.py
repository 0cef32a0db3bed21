"""Noticing that a cohort meant to validate a model holds patients whom it learned from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pdrisk.cohort.patients import Patients
from pdrisk.cohort.schema import Schema
from pdrisk.intake.checks.association import row_hashes
from pdrisk.support.arrays import Bools, Ints

_FEWEST_NAMED, _SAME_REGISTER = 20, 0.6


@dataclass(frozen=True)
class SeenRows:
    """Hashes of the rows that a model learned from. They stay in run folders, never in a model."""

    values: Ints
    labels: Ints  # of what each row's patient was called

    @classmethod
    def of(cls, patients: Patients, schema: Schema) -> Self:
        """A level that the model does not name is like any other such in a later file."""
        columns = []
        for (variable, values), kept in zip(patients.columns(), schema.variables, strict=True):
            if not variable.derived and variable.name not in schema.unused:
                columns.append(
                    np.where(np.isin(values, kept.unnamed), -1, np.nan_to_num(values, nan=np.inf))
                )
        return cls(row_hashes(columns, len(patients)), pd.util.hash_array(patients.label))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([one.values for one in parts]),
            np.concatenate([one.labels for one in parts]),
        )

    def among(self, patients: Patients, schema: Schema) -> Bools:
        """Every row of each patient who is there, unless chance would give as many equal rows."""
        new = self.of(patients, schema)
        _, first = np.unique(self.values ^ self.labels, return_index=True)
        _, counts = np.unique(self.values[first], return_counts=True)
        twins = (counts * (counts - 1)).sum() / len(first)  # that a stranger would have
        seen = np.zeros(len(patients), bool)
        for equal, chance in (
            (np.isin(new.values ^ new.labels, self.values ^ self.labels), twins / len(first)),
            (np.isin(new.values, self.values), (counts[counts > 1].sum() / len(first))),
        ):
            expected = chance * len(patients)
            if equal.sum() > 2 * expected + 3 * np.sqrt(expected):
                seen |= equal
        # Where identifiers nearly all come with the same values, the others' have been updated.
        named = np.isin(new.labels, self.labels)
        if named.sum() >= _FEWEST_NAMED and seen[named].mean() >= _SAME_REGISTER:
            # And another identifier is another patient, though a few values coincide.
            seen = named if schema.spec.patient else seen | named
        return np.isin(patients.group, patients.group[seen])

    def places(self, patients: Patients, schema: Schema) -> Ints:
        """For patients who are all `among` these, the place here of one of each one's rows."""
        new, place = self.of(patients, schema), pd.Series(np.arange(len(self.values)))
        named, unnamed, updated = (
            place.groupby(ours).first().reindex(theirs).reset_index(drop=True)
            for ours, theirs in (
                (self.values ^ self.labels, new.values ^ new.labels),
                (self.values, new.values),
                (self.labels, new.labels),
            )
        )
        found = named.fillna(unnamed).fillna(updated)
        return found.groupby(patients.group).transform("first").fillna(0).to_numpy(int)
