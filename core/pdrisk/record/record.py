"""All that an export says about a unit's patients."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pdrisk.record.facts import Facts, Known, moments_of
from pdrisk.record.spells import Spells
from pdrisk.support.arrays import Bools, Floats, Ints, Texts
from pdrisk.tables.table import Table


@dataclass(frozen=True)
class Record:
    table: Table  # a row for each spell, episode or visit, with the undated attributes
    label: Texts  # what the user calls each row's patient
    spells: Spells
    registered: Ints  # each row's patient as the facts number them, or -1
    today: float | None  # the date of the export
    # By table and column, with "" for the rows of a table of episodes themselves.
    facts: Mapping[tuple[str, str], Facts] = field(default_factory=dict)
    # The day from which each table is complete and, under "", the patients' own. All end `today`.
    windows: Mapping[str, float] = field(default_factory=dict)
    off_pd: Facts | None = None  # the temporary stays that a timeline's spells bridge
    predicted: Facts | None = None  # the new episodes of the table whose next row is the outcome

    def is_off_pd(self, rows: Ints, time: Floats | None) -> Bools:
        if self.off_pd is None:
            return np.zeros(len(rows), bool)
        return self._known(self.off_pd, rows, time).has > 0

    def until_next(self, rows: Ints, time: Floats | None) -> Floats:
        """From each of these rows, at that time, to its patient's next predicted episode."""
        if self.predicted is None:
            return np.full(len(rows), np.inf)
        return self._known(self.predicted, rows, time).until_next

    def _known(self, facts: Facts, rows: Ints, time: Floats | None) -> Known:
        return facts.known_at(moments_of(self.registered[rows], time), self.spells.clock)

    @property
    def now(self) -> Floats:
        """For each row, the date of the export or, on a clock of numbers, the end of its follow-up."""
        return self.spells.stop if self.today is None else np.full(len(self.table), self.today)
