"""All that an export says about a unit's patients."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pdrisk.record.facts import Facts
from pdrisk.record.spells import Spells
from pdrisk.support.arrays import Floats, Ints, Texts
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

    @property
    def now(self) -> Floats:
        """For each row, the date of the export or, on a clock of numbers, the end of its follow-up."""
        return self.spells.stop if self.today is None else np.full(len(self.table), self.today)
