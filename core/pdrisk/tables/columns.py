"""From a draft to a finished column of numbers or dates, with its notes and its question."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pdrisk.support.arrays import Bools, Floats
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.cells import RivalParses
from pdrisk.tables.dates import from_numbers, may_start_with_year
from pdrisk.tables.draft import ParsedColumn, infer_kind
from pdrisk.tables.labels import label_column, yes_no_spellings
from pdrisk.tables.source import ColumnKind, ReadOptions
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import YES, Column

# Up to this share of a column, or this many cells, unreadable cells are slips and only noted.
_SLIP_SHARE = 0.05
_SLIP_CELLS = 2


@dataclass(frozen=True)
class FileConventions:
    """The user's answers, and what the whole file shows about how it writes numbers and dates."""

    reading: ReadOptions
    separator: str
    decimal_point: set[bool]
    day_first: set[bool]

    @classmethod
    def of(cls, drafts: list[ParsedColumn], reading: ReadOptions, separator: str) -> Self:
        numbers = [(draft, draft.numbers.readings) for draft in drafts]
        dates = [(draft, draft.dates) for draft in drafts]
        marks, orders = (
            {
                seen
                for draft, each in kind
                if draft.share(each.readable) > 0.5
                for seen in each.evidence
            }
            for kind in (numbers, dates)
        )
        return cls(reading, separator, marks, orders)


def finish(
    draft: ParsedColumn, habits: FileConventions, forced: ColumnKind | None, unit: str
) -> Column:
    answers = yes_no_spellings(draft)
    kind = forced or ("category" if answers else infer_kind(draft))
    if kind == "date":
        return _date_column(draft, habits, forced)
    point = _decimal_point(draft, habits)
    values = draft.numbers.readings.pick(point is not False)
    if kind != "number":
        return label_column(draft, "text" if kind == "text" else forced, values)
    if answers:
        values[draft.known] = np.equal(answers, YES)
    return _number_column(draft, values, point, forced, unit)


def _decimal_point(draft: ParsedColumn, habits: FileConventions) -> bool | None:
    """Whether the column's decimal mark is the point, or None if the user must say."""
    readings, decimal = draft.numbers.readings, habits.reading.decimal
    answer = None if decimal is None else decimal == "."
    # One comma typed among a comma-separated file's numbers does not make 1.020 a thousand.
    stray = habits.separator == "," and habits.decimal_point == {False}
    point = readings.convention(answer, set() if stray else habits.decimal_point)
    if not readings.ambiguous.any():
        return point is not False
    if point is not None:
        # Among 1.02 and 1.01, 1,015 is a slip of the finger and not a thousand.
        doubtful, others = _sizes(readings, point)
        slip = _as_thousands(readings, point) and 0 < 100 * others < doubtful.min()
        return answer if slip else point
    # Semicolons go with decimal commas, and other separators with points. That settles 1.020 if
    # it makes the mark a decimal one, but not in a column that goes 850, 1.200.
    usual = habits.separator != ";"
    doubtful, others = _sizes(readings, usual)
    in_scale = habits.separator == "," or others < 10 * doubtful.max()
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
    readings = draft.numbers.readings
    notes, questions = _unreadable(draft, values, "number", forced)
    if point is None:
        questions.append(
            f"In column {draft.name!r}, the mark in {draft.cite(readings.ambiguous)} could set off "
            "decimals or thousands. Choose the file's decimal mark (--decimal point or "
            "--decimal comma)."
        )
    elif len(readings.evidence) == 2:
        notes.append("Both the point and the comma were read as decimal marks.")
    elif not point and (readings.evidence or readings.ambiguous.any()):
        notes.append("The decimal mark is a comma.")
    elif (grouped := readings.if_true > readings.if_false).any():
        notes.append(f"The comma sets off thousands in {draft.cite(grouped)}.")
    if draft.numbers.bounded.any():
        notes.append(f"Read as the number alone: {draft.cite(draft.numbers.bounded)}.")
    converted = in_one_unit(draft, values)
    notes += filter(None, [converted.note])
    questions += filter(None, [converted.question])
    return draft.column("number", converted.values, converted.unit or unit, notes, questions)


def _date_column(draft: ParsedColumn, habits: FileConventions, forced: ColumnKind | None) -> Column:
    dates = draft.dates
    day_first = dates.convention(habits.reading.day_first, habits.day_first)
    # Nobody writes the month first with points, as in 03.04.2021.
    if (
        day_first is None
        and not dates.evidence
        and not draft.matching(r"^\d+[^.\d]", dates.ambiguous).any()
    ):
        day_first = True
    numbered = from_numbers(draft.numbers.readings.pick(True))
    values = np.where(dates.readable, dates.pick(day_first is not False), numbered)
    notes, questions = _unreadable(draft, values, "date", forced)
    if dates.readable.any() and may_start_with_year(draft.cells.texts.filter(dates.readable)):
        questions.append(
            f"In column {draft.name!r}, the year could be first or last in "
            f"{draft.cite(dates.readable)}. Save the dates with four-digit years."
        )
    elif day_first is None and dates.ambiguous.any():
        questions.append(
            f"In column {draft.name!r}, the day could be first or second in "
            f"{draft.cite(dates.ambiguous)}. Choose whether dates start with the day (--day-first) "
            "or the month (--month-first)."
        )
    elif dates.ambiguous.any():
        notes.append(f"Dates start with the {'day' if day_first else 'month'}.")
    if (were_numbers := ~np.isnan(numbered)).any():
        notes.append(f"Numbers were read as dates in {draft.cite(were_numbers)}.")
    return draft.column("date", values, "", notes, questions)


def _unreadable(
    draft: ParsedColumn, values: Floats, kind: ColumnKind, forced: ColumnKind | None
) -> tuple[list[str], list[str]]:
    """A note on the cells that have no value, or a question if they are too many to be slips."""
    unreadable = draft.known & np.isnan(values)
    if not unreadable.any():
        return [], []
    share, cited = draft.share(unreadable), draft.cite(unreadable)
    slips = share <= _SLIP_SHARE or draft.rows(unreadable) <= _SLIP_CELLS
    if share < 1 and (slips or forced):
        return [f"Not a {kind}, so counted as missing: {cited}."], []
    choice = f"set the column's type: {kind} counts them as missing, and category keeps them"
    advice = "Correct the file" if forced else f"Correct the file, or {choice}"
    return [], [f"Column {draft.name!r} should hold {kind}s, but not so in {cited}. {advice}."]


# Values with a unit and without are on one scale unless their medians are this far apart.
_OTHER_SCALE = 5


@dataclass(frozen=True)
class InOneUnit:
    values: Floats  # NaN where a text is in a unit that cannot be converted
    unit: str = ""
    note: str = ""
    question: str = ""


def in_one_unit(draft: ParsedColumn, values: Floats) -> InOneUnit:
    units = _by_unit(draft)
    if not units:
        return InOneUnit(values)
    main = next(iter(units))
    bare = ~np.isnan(values) & ~np.any(list(units.values()), axis=0)
    if len(units) == 1 and not _other_scale(values[bare], values[units[main]]):
        return InOneUnit(values, main, f"The unit {main} is written in the cells.")
    if units.keys() <= DAYS_IN.keys() and not bare.any():
        main = max(units, key=DAYS_IN.__getitem__)
        factors = sum(texts * DAYS_IN[unit] / DAYS_IN[main] for unit, texts in units.items())
        return InOneUnit(values * factors, main, f"Durations were converted to {main}.")
    others = ~np.isnan(values) & ~units[main]
    question = (
        f"Column {draft.name!r} mixes units: {draft.cite(units[main])} in {main}, but "
        f"{draft.cite(others)} in another or in none. Convert them to one unit in the file."
    )
    return InOneUnit(np.where(others, np.nan, values), main, question=question)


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
