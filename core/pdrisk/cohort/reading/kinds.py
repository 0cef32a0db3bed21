"""Deciding whether a column holds numbers, dates, categories or free text."""

import numpy as np

from pdrisk.cohort.reading.dates import are_numbered_dates
from pdrisk.cohort.reading.draft import Draft
from pdrisk.cohort.reading.options import ColumnKind

_MOST_GRADES = 10
_RANGE = r"^[\[(]? ?-?[\d.,]+ ?(?:[-–~]|to|, ) ?<?-?[\d.,]+"
_GRADE = r"^(?:\d ?(?:[a-cA-CT+]|[HP]?D)|(?i:none))$"
_LETTERED = r"^\pL+[-_ ]?\d+\pL?$|^\d+[-_]?\pL$"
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
        if draft.share(draft.dates.readable | numbered) > 0.5:
            return "date"
    whole = np.array_equal(values, np.floor(values), equal_nan=True)
    if not _mostly_numbers(draft) or _are_bins(draft) or _are_labels(draft, whole):
        return "category"
    if whole and draft.matching(_CODE, readable).any():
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


def _are_labels(draft: Draft, whole: bool) -> bool:
    """Whole numbers among words that are no slips: stages 2, 3a and 5D, or patients 17 and A18."""
    readable = draft.numbers.readings.readable
    words = draft.known & ~readable
    if not whole:
        return False
    if readable.sum() > _MOST_GRADES:
        words = draft.matching(_LETTERED, words)
    elif draft.matching(_GRADE, draft.known).any():
        return True
    return draft.rows(words) > 1 and draft.share(words) > 0.05
