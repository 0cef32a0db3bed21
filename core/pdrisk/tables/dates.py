"""Dates in common spellings, as days since 1970."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.time_units import day_number
from pdrisk.tables.cells import RivalParses, distinct, matching
from pdrisk.tables.spellings import fold

_EXCEL_EPOCH = day_number(date(1899, 12, 30))
_STATA_EPOCH = day_number(date(1960, 1, 1))
# Excel's numbers for the years 1910 to 2064. Lower ones are more often something else.
_SERIALS = (3_654, 60_000)
_PAST_SHARE = 0.95  # of a cohort's dates; the rest may be planned or mistyped
# Shifting for privacy may move dates on by centuries. Later years, such as 9999, stand for "never".
_YEARS = range(1851, 4000)
# Without a day, 2301-04 is more likely a code than a month.
_YEARS_OF_MONTHS = range(1851, 2200)
# A file's dates were shifted if more than this share of them are after this day.
_SHIFTED_SHARE, _SHIFTED_AFTER = 0.25, day_number(date(2060, 1, 1))
_LAST_UNSHIFTED = day_number(date(2100, 1, 1))
_LIFETIME = 120 * 365  # days; the widest gap that there can be between births and other dates
_MOST_MISTYPED = 20  # more days than this, far from the rest, are a column that was not shifted
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus augusti",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}
_FILLERS = {"st", "nd", "rd", "th", "er", "de", "del", "of", "年", "月", "日", "号"}
_WORTH_A_LOOK = r"^[^<>≤≥]{0,24}(?:\d[-/.] ?\d\d?[-/.] ?\d|(?:^|\D)\d{4}(?:\D|$)|\pL[-/ ]?\d\d\b)"
_DAY_AND_CLOCK = (
    r"(?i)^(?P<day>.*?)(?:(?:T|,? |:)(?P<clock>\d\d?:\d\d(?::\d\d)?)(?:[.,]\d+)? ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$"
)
_DATE_NAME = re.compile(
    r"(?<![a-z])(?:dt|dob|data|fecha|start|end|begin|time|visit|birth)(?![a-z])|date(?![a-z])|^date"
    r"|datum|日期|时间"
)


@dataclass(frozen=True)
class Era:
    """The days that a file's dates can be on. A date outside them has a mistyped year."""

    first: float = -np.inf
    last: float = np.inf

    @classmethod
    def of(cls, days: Floats) -> Self:
        """Each day counts once, so that a stand-in such as 2999-12-31 cannot outnumber the rest."""
        days = np.unique(np.floor(days[~np.isnan(days)]))
        if (days > _SHIFTED_AFTER).sum() <= _SHIFTED_SHARE * len(days):
            return cls(last=_LAST_UNSHIFTED + 1)
        run = np.cumsum(np.diff(days, prepend=days[0]) > _LIFETIME)
        sizes = np.bincount(run)
        kept = days[(run == sizes.argmax()) | (sizes[run] > _MOST_MISTYPED)]
        return cls(kept[0], kept[-1] + 1)

    def only(self, days: Floats) -> Floats:
        return np.where((days >= self.first) & (days < self.last), days, np.nan)


def parse_dates(texts: pa.Array, candidates: Bools) -> RivalParses:
    """True is day first. Each distinct day, and each distinct time of day, is parsed once."""
    days = np.full((len(texts), 2), np.nan)
    tried = np.flatnonzero(candidates)
    tried = tried[matching(texts.take(tried), _WORTH_A_LOOK)]
    if len(tried):
        parts = pc.extract_regex(texts.take(tried), _DAY_AND_CLOCK)
        codes, written = distinct(parts.field("day"))
        days[tried] = np.array([_day(text) for text in written.to_pylist()])[codes]
        clocks = pc.binary_join_element_wise(parts.field("clock"), parts.field("half"), " ")
        codes, written = distinct(clocks)
        days[tried] += np.array([_share_of_day(text) for text in written.to_pylist()])[codes, None]
    return RivalParses(days[:, 0], days[:, 1])


def from_numbers(numbers: Floats, from_1960: bool = False) -> Floats:
    """Day numbers and dates written as 20210304; NaN for any other number.

    Day numbers are Excel's, even in a Stata or SAS file if they would otherwise reach the future.
    """
    serial = (numbers >= _SERIALS[0]) & (numbers < _SERIALS[1])
    past = numbers[serial] + _STATA_EPOCH <= day_number(date.today())
    epoch = _STATA_EPOCH if from_1960 and past.sum() > _PAST_SHARE * len(past) else _EXCEL_EPOCH
    days = np.where(serial, numbers + epoch, np.nan)
    for position in np.flatnonzero((numbers > 1900_00_00) & (numbers < _YEARS.stop * 10_000)):
        number = int(numbers[position])
        days[position] = _days(str(number // 10_000), number // 100 % 100, number % 100)
    return days


def are_numbered_dates(name: str, numbers: Floats) -> bool:
    """Numbers pass for dates only under a name that says so, and if all of them could be."""
    words = fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    if not _DATE_NAME.search(words):
        return False
    says_date = re.search("date|datum|fecha|dob|日期", words)
    # A long follow-up in days, under a name like "time", is no date in 1920.
    return not np.isnan(from_numbers(numbers)).any() and bool(says_date or numbers.min() > 30_000)


def may_start_with_year(texts: pa.Array) -> bool:
    """Whether, in dates like 21-03-04, the last part varies as a day would and a year would not."""
    if not matching(texts, r"^\d\d[-/.](?:0[1-9]|1[0-2])[-/.](?:0[1-9]|[12]\d|3[01])\b").all():
        return False
    first, last = (len(pc.unique(pc.utf8_slice_codeunits(texts, at, at + 2))) for at in (0, 6))
    return last > max(first, 5)


def with_year_last(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"^(\d\d)[-/.](\d\d)[-/.](\d\d)\b", r"\3-\2-\1")


def swapped_by_spreadsheet(texts: pa.Array, dates: RivalParses, counts: Ints) -> Floats:
    """The true day of each date that a spreadsheet misread; NaN for all the others.

    Set to the other date order, it converts every date whose day could be a month, wrongly, and
    leaves the rest as text. So no converted date has a day past 12, and every text has.
    """
    days = np.full(len(texts), np.nan)
    converted = dates.readable & matching(texts, r"^\d{4}-\d\d-\d\d")
    typed = dates.readable & (np.isnan(dates.if_true) | np.isnan(dates.if_false))
    share = counts[typed].sum() / max(1, counts[dates.readable].sum())
    if share < 0.25 or converted.sum() < 3 or (dates.readable & ~converted & ~typed).any():
        return days
    turned = pc.replace_substring_regex(texts, r"^(\d{4})-(\d\d)-(\d\d)", r"\1-\3-\2")
    days = parse_dates(turned, converted).if_true
    only_months_known = matching(texts.filter(converted), r"^\d{4}-\d\d-01").all()
    return days * np.nan if only_months_known or np.isnan(days[converted]).any() else days


def _day(text: str) -> tuple[float, float]:
    """The day if the text has the day first, and if it has the month first."""
    text = unicodedata.normalize("NFKC", text).lower()
    parts = [part for part in re.findall(r"[0-9]+|[^\W\d]+", text) if part not in _FILLERS]
    digits = [part for part in parts if part.isdecimal()]
    words = [part for part in parts if not part.isdecimal()]
    day = np.nan
    if max(map(len, digits), default=0) > 4:
        return day, day
    match words, digits:
        case [], [year, month, day_of_month] if len(year) == 4:
            day = _days(year, int(month), int(day_of_month))
        case [], [first, second, year]:
            return _days(year, int(second), int(first)), _days(year, int(first), int(second))
        case [], [_, _] if re.fullmatch(r"\d{4}(?:[-/]\d\d|年\d\d?月)|\d\d/\d{4}", text):
            month, year = sorted(digits, key=len)
            day = _days(year, int(month), 1, _YEARS_OF_MONTHS)
        case [word], [first, second] if word in _MONTHS:
            year, day_of_month = (first, second) if len(first) == 4 else (second, first)
            day = _days(year, _MONTHS[word], int(day_of_month))
        case [word], [year] if word in _MONTHS and len(year) == 4:
            day = _days(year, _MONTHS[word], 1, _YEARS_OF_MONTHS)
    return day, day


def _days(year: str, month: int, day: int, years: range = _YEARS) -> float:
    full_year = int(year)
    if len(year) == 2:
        # A cohort's dates are in the past: 55 is a birth in 1955.
        full_year += 2000 if 2000 + full_year <= date.today().year + 1 else 1900
    try:
        return day_number(date(full_year, month, day)) if full_year in years else np.nan
    except ValueError:
        return np.nan


def _share_of_day(text: str) -> float:
    clock, _, half = text.lower().partition(" ")
    hours, minutes, seconds = [*map(int, (clock or "0:0").split(":")), 0][:3]
    if half:
        hours = hours % 12 + 12 * (half == "pm")
    return (hours * 3600 + minutes * 60 + seconds) / 86_400
