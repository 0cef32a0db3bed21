"""What the checks found on the way from a file to a cohort."""

from pydantic import Field

from pdrisk.support.frozen import Frozen

LINES_LISTED = 200


class FlowStep(Frozen):
    """One line of the flow from the file's rows to those that are counted."""

    what: str
    rows: int
    left_out: bool = False
    lines: tuple[int, ...] = ()  # the first `LINES_LISTED` of those left out


class ConceptMatch(Frozen):
    """A column whose name is in the clinical dictionary."""

    column: str
    concept: str
    unit: str  # empty when the values leave it open, or rule out every unit
    basis: str  # how the unit was settled, or why it was not
    units: tuple[str, ...]  # those that the user may state


class OddValues(Frozen):
    """A column's values outside a range. They are single cells, so no report holds them."""

    column: str
    count: int
    low: float
    high: float
    lines: tuple[int, ...]  # the first `LINES_LISTED`
    values: tuple[float, ...]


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
    set_aside: dict[str, str] = Field(default_factory=dict)  # column → reason
    can_keep: tuple[str, ...] = ()  # those set aside that `keep` would bring back
    kept: dict[str, str] = Field(default_factory=dict)  # column → the reason that was overruled
    flow: tuple[FlowStep, ...] = ()
    patients: int = 0
    events: int = 0  # rows with the event, or in the rarest of several classes
    copies: int = 0  # rows that repeat another and were grouped with it
    matches: tuple[ConceptMatch, ...] = ()
    blanked: tuple[OddValues, ...] = ()
    unusual: tuple[OddValues, ...] = ()
    strongest: tuple[Strength, ...] = ()
    one_outcome_levels: tuple[OneOutcomeLevel, ...] = ()
    notes: tuple[str, ...] = ()
    seen_before: int = 0  # rows of a validation cohort that the model's own cohort holds too

    @property
    def flattery(self) -> str:
        """What must be said beside any result on these rows; usually nothing."""
        if not self.seen_before:
            return ""
        return (
            f"The model's own cohort holds {self.seen_before:,} of these rows too, which flatters "
            "it. For a fair test, take them out of the file."
        )
