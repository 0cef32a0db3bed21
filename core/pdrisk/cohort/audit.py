"""What the checks found on the way from a file to a cohort."""

from pydantic import Field

from pdrisk.findings import CellFinding, Finding
from pdrisk.support.frozen import Frozen


class FlowStep(Frozen):
    """One line of the flow from the file's rows to those that are counted."""

    what: Finding

    rows: int
    left_out: bool = False
    lines: tuple[int, ...] = ()  # the first `LINES_LISTED` of those left out


class ConceptMatch(Frozen):
    """A column whose name is in the clinical dictionary."""

    column: str
    concept: str
    unit: str  # empty when the values leave it open, or rule out every unit
    basis: Finding  # how the unit was settled, or why it was not
    units: tuple[str, ...]  # those that the user may state


class Strength(Frozen):
    column: str
    auc: float  # of this column alone


class OneOutcomeLevel(Frozen):
    """A level of a column, or its blanks, whose rows all have the same outcome."""

    column: str
    level: str
    outcome: str
    rows: int


class Findings(Frozen):
    reasons: dict[str, Finding] = Field(default_factory=dict)  # why each column is set aside
    can_keep: tuple[str, ...] = ()  # those set aside that `keep` would bring back
    kept: dict[str, Finding] = Field(default_factory=dict)  # column → the reason that was overruled
    flow: tuple[FlowStep, ...] = ()
    patients: int = 0
    events: int = 0  # rows with the event, or in the rarest of several classes
    copies: int = 0  # rows that repeat another and were grouped with it
    matches: tuple[ConceptMatch, ...] = ()
    blanked: tuple[CellFinding, ...] = ()
    changed: tuple[CellFinding, ...] = ()
    unusual: tuple[CellFinding, ...] = ()
    strongest: tuple[Strength, ...] = ()
    one_outcome_levels: tuple[OneOutcomeLevel, ...] = ()
    notes: tuple[Finding, ...] = ()

    @property
    def set_aside(self) -> dict[str, str]:
        return {name: str(reason) for name, reason in self.reasons.items()}

    def noted(self, *codes: str) -> list[Finding]:
        return [note for note in self.notes if note.code in codes]
