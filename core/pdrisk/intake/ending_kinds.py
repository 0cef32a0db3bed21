"""Which way of leaving each ending is, whatever is to be predicted: a death, a transfer and so on."""

import numpy as np

from pdrisk.clinical.lexicon import mentions
from pdrisk.record.outcomes import has_no_end
from pdrisk.record.spec import BLANK, DEATH, CohortSpec, EndingKind
from pdrisk.support.arrays import Floats
from pdrisk.tables.lookup import column_if_any, levels_of
from pdrisk.tables.table import Table

MOST_STATUSES = 30  # a registry's reasons for ending follow-up
_NEARLY_ALL = 0.9
_A_WEEK = 7  # days
# These rule out any later event on PD.
RULE_OUT: tuple[EndingKind, ...] = ("death", "transfer", "transplant", "recovered", "other")
USUAL_MEANINGS = {
    "death": "event",
    "transfer": "event",
    "transplant": "competing",
    "recovered": "competing",
    "moved": "censored",
    "other": "competing",
    "still": "still_on",
}
_BY_WORDS: tuple[EndingKind, ...] = ("death", "moved", "transplant", "recovered", "transfer")


def says_still_on(value: str, open_ended: bool) -> bool:
    """Where some have no end, "alive" is said of those who left alive too."""
    elsewhere = mentions(value, "moved", "withdrew") or (open_ended and mentions(value, "spared"))
    return value == BLANK or (mentions(value, "still") and not elsewhere)


def kind_by_words(value: str, open_ended: bool = True) -> EndingKind | None:
    if mentions(value, "spared"):
        return "still" if says_still_on(value, open_ended) else None
    named = next((kind for kind in _BY_WORDS if mentions(value, kind)), None)
    return "still" if named != "death" and says_still_on(value, open_ended) else named


def with_ending_kinds(table: Table, spec: CohortSpec, died: Floats | None = None) -> CohortSpec:
    """Any that is stored stands. A code whose patients all died at their end is a death too."""
    outcome, end = column_if_any(table, spec.outcome), column_if_any(table, spec.follow_up)
    kinds: dict[str, EndingKind | None] = {DEATH: "death"} if spec.death else {}
    if outcome and outcome.kind != "date" and len(outcome.texts) <= 2 * MOST_STATUSES:
        codes, levels = levels_of(outcome)
        open_ended = bool(end and has_no_end(end).any())
        kinds |= {level: kind_by_words(level, open_ended) for level in levels}
        if died is not None and end and end.kind == "date":
            at_end = np.abs(died - end.values) <= _A_WEEK
            for place, level in enumerate(levels):
                if not kinds[level] and at_end[codes == place].mean() >= _NEARLY_ALL:
                    kinds[level] = "death"
    new = {value: kind for value, kind in kinds.items() if kind and not spec.kind_of(value)}
    return spec.but(ending_kinds=spec.ending_kinds | new)
