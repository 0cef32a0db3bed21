"""Deciding whether a column holds numbers, dates, categories or free text."""

import numpy as np

from pdrisk.cohort.reading.dates import are_numbered_dates
from pdrisk.cohort.reading.draft import Draft
from pdrisk.cohort.reading.options import ColumnKind

_MOST_GRADES = 10
_RANGE = r"^[\[(]? ?-?[\d.,]+ ?(?:[-–~]|to|, ) ?<?-?[\d.,]+"
# Padded with zeros, or too long for a float to tell from its neighbour.
_CODE = r"^(?:0\d{2,}|\d{16,})$"


def infer_kind(draft: Draft) -> ColumnKind:
    """Labels come back as "category"; how many there are decides later if they are text."""
    if not draft.known.any():
        return "number"
    readable = draft.numbers.readings.readable
    values = draft.numbers.readings.pick(True)
    if draft.dates.readable.any():
        numbered = (values > 20_000) & (values < 60_000)
        if draft.share(draft.dates.readable | numbered) > 0.5 > draft.share(numbered) / 2:
            return "date"
    if not _mostly_numbers(draft) or _are_bins(draft) or _are_grades(draft):
        return "category"
    if (values[readable] % 1 == 0).all() and draft.matching(_CODE, readable).any():
        return "text"
    return "date" if are_numbered_dates(draft.name, values[readable]) else "number"


def _mostly_numbers(draft: Draft) -> bool:
    """By rows, or by distinct values where one word such as "negative" fills most rows."""
    readable = draft.numbers.readings.readable
    varied = readable.sum() > max(_MOST_GRADES, 0.8 * draft.known.sum())
    return draft.share(readable) > 0.5 or bool(varied)


def _are_bins(draft: Draft) -> bool:
    bounded = draft.numbers.bounded
    ranges = draft.matching(_RANGE, draft.known & ~draft.numbers.readings.readable)
    if ranges.any():
        return draft.share(bounded | ranges) > 0.5 and draft.known.sum() <= 3 * _MOST_GRADES
    return bool(bounded.sum() == draft.known.sum() > 1)


def _are_grades(draft: Draft) -> bool:
    """A few whole numbers among labels that are no slips: stages 1, 2, 3a, 3b, or 0, 1, 2+."""
    readable = draft.numbers.readings.readable
    if readable.sum() > _MOST_GRADES:
        return False
    labels = draft.known & ~readable
    whole = not np.any(draft.numbers.readings.pick(True)[readable] % 1)
    graded = draft.matching(r"(?i)^(?:\d ?[a-d+]|none)$", labels).any()
    return bool(whole and (graded or (draft.rows(labels) > 1 and draft.share(labels) > 0.05)))
