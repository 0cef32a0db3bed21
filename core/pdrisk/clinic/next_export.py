"""What a unit's next export changes, and what taking it would lose."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdrisk.clinic.agenda import Agenda
from pdrisk.clinic.meetings import Meeting, MeetingPatient
from pdrisk.findings import Finding, finding
from pdrisk.intake.unit import Unit
from pdrisk.record.dated import DatedTable
from pdrisk.record.register import places_among

_CORRECTIONS = 0.02  # of a table's earlier rows may go from one month to the next
_FEWEST_LOST = 3  # rows


@dataclass(frozen=True)
class ExportChanges:
    before: Unit
    after: Unit

    @cached_property
    def agenda(self) -> Agenda:
        """The next export's list, against the stored one's."""
        stored = Agenda(self.before)
        then = Meeting(
            day=self.before.date,
            models=(),
            patients=[MeetingPatient(patient=one) for one in stored.patients],
            off_pd=list(stored.off_pd["patient"]),
        )
        return Agenda(self.after, last=then)

    @cached_property
    def tables(self) -> pd.DataFrame:
        """Each one's rows: `before`, `after`, and of those the `earlier` that the stored one should have."""
        before, after = (
            {one.name: one for one in unit.tables} for unit in (self.before, self.after)
        )
        names, until = list(before | after), self.before.today

        def rows(name: str, which: dict[str, DatedTable], last: float = np.inf) -> int:
            return (
                int((which[name].counted & (which[name].time <= last)).sum())
                if name in which
                else 0
            )

        return pd.DataFrame(
            [
                (one, rows(one, before, until), rows(one, after), rows(one, after, until))
                for one in names
            ],
            columns=["table", "before", "after", "earlier"],
        )

    @property
    def renamed(self) -> dict[str, str]:
        """The tables that are now on another sheet, and that sheet."""
        before, after = (
            {name: unit.spec.options_of(name).sheet or name for name in unit.spec.tables}
            for unit in (self.before, self.after)
        )
        return {name: sheet for name, sheet in after.items() if sheet != before.get(name, sheet)}

    @cached_property
    def losses(self) -> list[Finding]:
        """Why it may not be this unit's next export at all."""
        before, after, found = self.before, self.after, []
        if after.today < before.today:
            found.append(finding("older_export", date=str(after.date), stored=str(before.date)))
        stored = list(dict.fromkeys(before.record.label))
        if absent := int((places_among(stored, list(after.record.label)) < 0).sum()):
            found.append(finding("patients_lost", patients=absent, stored=len(stored)))
        for table, rows, _, earlier in self.tables.itertuples(index=False):
            if rows - earlier >= min(rows or 1, max(_FEWEST_LOST, _CORRECTIONS * rows)):
                found.append(finding("rows_lost", table=table, rows=rows - earlier, stored=rows))
        return found
