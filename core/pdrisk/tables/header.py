"""Finding the column names among the titles, group headings and units at the top of a file."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, pairwise

from pdrisk.errors import InputError
from pdrisk.tables.numbers import is_unit
from pdrisk.tables.spellings import SODIUM, fold, says_nothing

Row = tuple[str, ...]

# A number, a date or a range, as opposed to a name such as "24h urine".
FIGURE = r"^[-+−<>≤≥=($€£ ]*[.,]?\d[-+\d.,:/ eET%)]*$"
_MOST_NOTE_ROWS = 3


@dataclass(frozen=True)
class Header:
    position: int
    end: int  # the first row that may hold data
    names: list[str]  # "" where the file gives none
    units: list[str]


def find_header(name: str, head: list[Row], lines: list[int], widths: list[int]) -> Header:
    """`head` holds the first rows that are not empty, and `widths` their lengths as written."""
    position = _position(head, lines, widths)
    if _holds_data(head[position]):
        raise InputError(
            f"Line {lines[position]} of {name} holds values where the column names should be. "
            "Add a row of names above the data."
        )
    end = position + 1
    while end < min(len(head), position + 1 + _MOST_NOTE_ROWS) and _describes(head, end):
        end += 1
    names, below = list(head[position]), head[position + 1 : end]
    if (
        position
        and lines[position - 1] + 1 == lines[position]
        and _are_groups(head[position - 1], widths[position])
    ):
        names = _under_groups(head[position - 1], head[position])
    elif below and any(part and not group for group, part in zip(names, below[0], strict=True)):
        names = _with_parts(head[position], below[0])
    units = [
        next(filter(is_unit, (row[i].strip("()[]") for row in below)), "")
        for i in range(len(names))
    ]
    return Header(position, end, names, units)


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _is_figure(text: str) -> bool:
    return bool(re.match(FIGURE, text))


def _position(head: list[Row], lines: list[int], widths: list[int]) -> int:
    """The first well-filled row, unless a better row of names follows before the data starts."""
    fullest = max(map(_count, head))
    first = next(i for i, row in enumerate(head) if _count(row) > fullest / 2)
    if first and _holds_data(head[first]) and any(head[first - 1][1:]):
        return first - 1  # most columns have no name
    variety = [len(set(row) - {""}) for row in head]
    for later in range(first + 1, len(head) - 1):
        row = head[later][: widths[later]]
        apart = lines[later] > lines[later - 1] + 1
        fuller = variety[later] > max(variety[first:later])
        fits_better = widths[first] != widths[later] == widths[later + 1]
        promising = apart or fuller or fits_better or _is_caption(head[later - 1])
        if promising and _is_names(row) and head[later] != head[first]:
            if _describes(head, later) or (fuller and apart):
                return later
        elif _count(row) == fullest and not _is_caption(row):
            break
    return first


def _is_caption(row: Row) -> bool:
    return row[0].endswith((":", "："))


def _is_names(row: Row) -> bool:
    names = [text for text in row if text]
    odd = sum(
        _is_figure(text) or is_unit(text.strip("()[]")) or says_nothing(text) for text in names
    )
    if sum(bool(re.match(SODIUM, text)) for text in names) == 1:
        odd -= 1
    return len(names) > len(row) / 2 and odd <= len(names) / 4


def _holds_data(row: Row) -> bool:
    figures = [text for text in row if _is_figure(text)]
    # Columns may be numbered, or named after years.
    numbered = all(text.isdecimal() for text in figures) and all(
        int(left) + 1 == int(right) for left, right in pairwise(figures)
    )
    return len(figures) > _count(row) / 2 and not (numbered and len(figures) > 2)


def _describes(head: list[Row], position: int) -> bool:
    """Whether a row holds words about the columns, such as units, and nothing like their values."""
    row, words, marks = head[position], 0, 0
    for column, text in enumerate(row):
        if not text:
            continue
        if _is_figure(text):
            return False
        below = [each[column] for each in head[position + 1 :] if not says_nothing(each[column])]
        of_figures = sum(map(_is_figure, below)) > len(below) / 2
        if says_nothing(text):
            marks += of_figures
        elif of_figures and not re.match(r"[\d.,]+ ?[^\d.,=:^/*]*(/\D*)?$", text):
            words += 1
        elif shape(text) in map(shape, filter(_has_digit, below)) or (
            text in below and not of_figures and row.count(text) <= len(row) / 2
        ):
            return False
    return words > 0 or (marks == _count(row) < len(row))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def shape(text: str) -> str:
    """What identifiers of one series have in common: P017 and Q4 are both "a9"."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))


def _are_groups(row: Row, width: int) -> bool:
    return _count(row) > 1 and not any(row[width:]) and not _is_caption(row)


def _spread(groups: Row) -> list[str]:
    """A blank takes the heading to its left."""
    return list(accumulate(groups, lambda left, group: group or left, initial=""))[1:]


def _under_groups(groups: Row, names: Row) -> list[str]:
    """Group headings tell repeated names apart, and stand in for missing ones."""
    uses = Counter(map(fold, names))
    return [
        f"{spread} {name}".strip() if name and uses[fold(name)] > 1 else name or group
        for group, spread, name in zip(groups, _spread(groups), names, strict=True)
    ]


def _with_parts(names: Row, parts: Row) -> list[str]:
    """A name that spans columns, such as BP over systolic and diastolic."""
    return [
        f"{spread} {part}".strip() if part else name
        for name, spread, part in zip(names, _spread(names), parts, strict=True)
    ]
