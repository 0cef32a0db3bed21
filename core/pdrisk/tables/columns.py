"""From a draft to a finished column of numbers or dates, with its notes and its question."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pdrisk.findings import Answers, CellFinding, Question, finding, question
from pdrisk.support.arrays import Bools, Floats
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.cells import RivalParses
from pdrisk.tables.dates import (
    may_start_with_year,
    parse_dates,
    swapped_by_spreadsheet,
    with_year_last,
)
from pdrisk.tables.draft import ParsedColumn, infer_kind
from pdrisk.tables.labels import label_column, yes_no_spellings
from pdrisk.tables.source import ColumnKind, ReadOptions
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import YES, Column

# Up to this share of a column, or this many cells, unreadable cells are slips and only noted.
_SLIP_SHARE = 0.05
_SLIP_CELLS = 2
# A number is out of scale if it is this many times the column's others, or they this many times it.
_FAR_ABOVE, _FAR_BELOW = 100, 10


@dataclass(frozen=True)
class FileConventions:
    """The user's answers, and what the whole file shows about how it writes numbers and dates."""

    reading: ReadOptions
    separator: str
    decimal_point: set[bool]
    day_first: set[bool]

    @classmethod
    def of(cls, drafts: list[ParsedColumn], reading: ReadOptions, separator: str) -> Self:
        marks, orders = set[bool](), set[bool]()
        for draft in drafts:
            for shown, parses in ((marks, draft.numbers.readings), (orders, draft.dates)):
                if draft.share(parses.readable) > 0.5:
                    shown |= parses.evidence
        return cls(reading, separator, marks, orders)


def finish(
    draft: ParsedColumn, conventions: FileConventions, forced: ColumnKind | None, unit: str
) -> Column:
    answers = yes_no_spellings(draft)
    kind = forced or ("category" if answers or draft.cells.is_category else infer_kind(draft))
    if kind == "date":
        return _date_column(draft, conventions, forced)
    point = _decimal_point(draft, conventions)
    values = draft.numbers.readings.pick(point is not False)
    if kind != "number":
        return label_column(draft, "text" if kind == "text" else forced, values)
    if answers:
        values[draft.known] = np.equal(answers, YES)
    return _number_column(draft, values, point, forced, unit)


def _decimal_point(draft: ParsedColumn, conventions: FileConventions) -> bool | None:
    """Whether the column's decimal mark is the point, or None if the user must say."""
    readings, decimal = draft.numbers.readings, conventions.reading.decimal
    answer = None if decimal is None else decimal == "."
    # One comma typed among a comma-separated file's numbers does not make 1.020 a thousand.
    stray = conventions.separator == "," and conventions.decimal_point == {False}
    point = readings.convention(answer, set() if stray else conventions.decimal_point)
    if not readings.ambiguous.any():
        return point is not False
    if point is not None:
        # Among 1.02 and 1.01, 1,015 is a slip of the finger and not a thousand.
        doubtful, others = _sizes(readings, point)
        slip = _as_thousands(readings, point) and 0 < _FAR_ABOVE * others < doubtful.min()
        return answer if slip else point
    # Semicolons go with decimal commas, and other separators with points. That settles 1.020 if
    # it makes the mark a decimal one, but not in a column that goes 850, 1.200.
    usual = conventions.separator != ";"
    doubtful, others = _sizes(readings, usual)
    in_scale = conventions.separator == "," or others < _FAR_BELOW * doubtful.max()
    return usual if in_scale and not _as_thousands(readings, usual) else None


def _sizes(readings: RivalParses, point: bool) -> tuple[Floats, float]:
    """The sizes of the ambiguous numbers under a convention, and of the largest other number."""
    sizes = np.abs(readings.pick(point))
    return sizes[readings.ambiguous], sizes[readings.readable & ~readings.ambiguous].max(initial=0)


def _as_thousands(readings: RivalParses, point: bool) -> bool:
    return bool((np.abs(readings.pick(point)) > np.abs(readings.pick(not point))).any())


def _number_column(
    draft: ParsedColumn, values: Floats, point: bool | None, forced: ColumnKind | None, unit: str
) -> Column:
    readings, notes = draft.numbers.readings, []
    blanked, asked = _unreadable(draft, values, "number", forced)
    if point is None:
        [cells] = draft.found(readings.ambiguous, "ambiguous")
        marks = ".," if "." in cells.texts[0] else ",."
        asked = question(finding("ask_decimal", cells=cells), *({"decimal": m} for m in marks))
    elif len(readings.evidence) == 2:
        notes.append(finding("both_decimal_marks"))
    elif not point and (readings.evidence or readings.ambiguous.any()):
        notes.append(finding("decimal_comma"))
    else:
        grouped = draft.found(readings.if_true > readings.if_false, "ambiguous")
        notes += [finding("thousands_comma", cells=cells) for cells in grouped]
    units, flagged = _units_and_flags(draft, values)
    changed = draft.found(draft.numbers.bounded, "bound") + draft.found(flagged, "flag")
    main = next(iter(units), "")
    if len(units) > 1 and units.keys() <= DAYS_IN.keys():
        main = max(units, key=DAYS_IN.__getitem__)
        values = values * sum(
            texts * DAYS_IN[name] / DAYS_IN[main] for name, texts in units.items()
        )
        changed += draft.found(~np.isnan(values) & ~units[main], "converted", unit=main)
        units = {}
    elif len(units) > 1:
        others = ~np.isnan(values) & ~units[main]
        about = finding("ask_written_units", cells=draft.found(others, "ambiguous")[0], unit=main)
        asked = asked or question(about, {"exclude": [draft.name]}, _as_missing(draft, others))
    return draft.column(
        "number",
        values,
        notes,
        unit=main or unit,
        question=asked,
        blanked=tuple(blanked),
        changed=tuple(changed),
        written_units={name: texts[draft.known] for name, texts in units.items() if len(units) > 1},
    )


def _date_column(
    draft: ParsedColumn, conventions: FileConventions, forced: ColumnKind | None
) -> Column:
    dates, texts, year_first = draft.dates, draft.cells.texts, conventions.reading.year_first
    day_first = dates.convention(conventions.reading.day_first, conventions.day_first)
    # Nobody writes the month first with points, as in 03.04.2021.
    if (
        day_first is None
        and not dates.evidence
        and not draft.matching(r"^\d+[^.\d]", dates.ambiguous).any()
    ):
        day_first = True
    short_years = dates.readable.any() and may_start_with_year(texts.filter(dates.readable))
    if short_years and year_first:
        dates, day_first = parse_dates(with_year_last(texts), draft.known), True
    numbered = draft.era.only(draft.numbers_as_days)
    values = np.where(dates.readable, dates.pick(day_first is not False), numbered)
    unswapped = swapped_by_spreadsheet(texts, dates, draft.counts)
    changed = draft.found(np.abs(unswapped - values) > 0, "day_and_month_swapped")
    values = np.where(np.isnan(unswapped), values, unswapped)
    notes = [
        finding("numbers_as_dates", cells=cells)
        for cells in draft.found(~np.isnan(numbered), "ambiguous")
    ]
    blanked, asked = _unreadable(draft, values, "date", forced)
    if short_years and year_first is None:
        asked = _ask_order(draft, dates.readable, "ask_year_first", "year_first")
    elif day_first is None and dates.ambiguous.any():
        asked = _ask_order(draft, dates.ambiguous, "ask_day_first", "day_first")
    elif dates.ambiguous.any() and not (short_years and year_first):
        notes.append(finding("date_order", day_first=bool(day_first)))
    return draft.column(
        "date", values, notes, question=asked, blanked=tuple(blanked), changed=tuple(changed)
    )


def _ask_order(draft: ParsedColumn, texts: Bools, code: str, option: str) -> Question:
    [cells] = draft.found(texts, "ambiguous")
    return question(finding(code, cells=cells), {option: True}, {option: False}, supported=False)


def _unreadable(
    draft: ParsedColumn, values: Floats, kind: ColumnKind, forced: ColumnKind | None
) -> tuple[list[CellFinding], Question | None]:
    """The cells that have no value, and a question if they are too many to be slips."""
    unreadable = draft.known & np.isnan(values)
    blanked, share = draft.found(unreadable, "unreadable", kind=kind), draft.share(unreadable)
    slips = share <= _SLIP_SHARE or draft.rows(unreadable) <= _SLIP_CELLS
    if not blanked or (share < 1 and (slips or forced)):
        return blanked, None
    about, name = finding("ask_type", cells=blanked[0], kind=kind), draft.name
    choices: list[Answers] = [
        {"kinds": {name: kind}},
        {"kinds": {name: "category"}},
        {"exclude": [name]},
    ]
    if forced:
        choices = [_as_missing(draft, unreadable), {"exclude": [name]}]
    # One word for many patients, such as "anuric", may well be a value.
    if one_word := kind == "number" and unreadable.sum() == 1 and blanked[0].texts[0].isalpha():
        choices.insert(1, {"same": {name: {blanked[0].texts[0]: "0"}}})
    return blanked, question(about, *choices, supported=not one_word)


def _as_missing(draft: ParsedColumn, texts: Bools) -> Answers:
    return {"missing": {draft.name: sorted(draft.cells.texts.filter(texts).to_pylist())}}


# Values with a unit and without are on one scale unless their medians are this far apart.
_OTHER_SCALE = 5


def _units_and_flags(draft: ParsedColumn, values: Floats) -> tuple[dict[str, Bools], Bools]:
    """The texts in each unit, with "" last for bare numbers that cannot be in the first.

    H and L are a laboratory's flags, and not hours and litres, if they mark the ends of one scale.
    """
    units, flagged = _by_unit(draft), draft.numbers.flagged
    bare = ~np.isnan(values) & ~np.any([np.zeros_like(flagged), *units.values()], axis=0)
    if units and bare.any():
        usual = np.median(np.abs(values[bare]))
        for name in [name for name in units if fold(name) in ("h", "l")]:
            theirs = np.median(np.abs(values[units[name]]))
            if theirs > usual if fold(name) == "h" else usual / 100 < theirs < usual:
                flagged = flagged | units.pop(name)
    bare &= values != 0  # zero is the same in any unit
    if units and bare.any():
        commonest = next(iter(units.values()))
        if len(units) > 1 or _other_scale(values[bare], values[commonest]):
            units[""] = bare
    return units, flagged


def _by_unit(draft: ParsedColumn) -> dict[str, Bools]:
    """The texts in each unit, commonest first. Spellings that differ in case are one unit."""
    spellings: dict[str, str] = {}
    units: dict[str, Bools] = {}
    for unit, positions in sorted(draft.numbers.with_unit.items()):
        spelling = spellings.setdefault(fold(unit).replace(" ", "").replace("μ", "u"), unit)
        units.setdefault(spelling, np.zeros_like(draft.known))[positions] = True
    return dict(sorted(units.items(), key=lambda item: -draft.rows(item[1])))


def _other_scale(bare: Floats, labelled: Floats) -> bool:
    bare, labelled = (np.abs(each[np.abs(each) > 0]) for each in (bare, labelled))
    if not len(bare) or not len(labelled):
        return False
    low, high = sorted((bare, labelled), key=lambda each: float(np.median(each)))
    return bool(np.median(high) > _OTHER_SCALE * np.median(low) and high.min() > low.max())
