"""Stata, SPSS and SAS store a date as a count, and only its display format says of what."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pdrisk.support.arrays import Floats
from pdrisk.tables.spellings import either

# From a column's counts to its dates as text, with "" where one is missing.
Clock = Callable[[Floats], np.ndarray]

_DAY = 86_400  # seconds
_STATA_AND_SAS_EPOCH, _SPSS_EPOCH = "1960-01-01", "1582-10-14"
_WEEKS_A_YEAR = 52  # in Stata, whose last week of a year takes the days left over
# A wild count is cut to this many seconds or months, so that it is no date and cannot overflow.
_MOST_SECONDS, _MOST_MONTHS = 1e13, 1e6

_SPSS_DATE = either("[aejs]?date qyr moyr wkyr datetime ymdhms")
# A last letter chooses the separator, and three letters before "df" the language.
_SAS_DATE = either(
    """date day downame julday julian monname month monyy qtrr? year yymon h(?:eb)?date minguo nengo
    (?:ddmmyy|mmddyy|yymmdd|mmyy|yymm|yyqr?)[bcdnps]? (?:week|word)dat[ex] weekday (?:yy)?week[uvw]
    pdjul[gi] (?:[be]|is)8601da nldate[a-z]* [a-z]{3}df(?:d[den]|dwn|m[ny]|w[dk]x)"""
)
_SAS_DATETIME = either(
    """datetime dateampm mdyampm dt(?:date|monyy|wkdatx|year|yyqc|weekv)
    (?:[be]|is)8601(?:d[ntxz]|lx) nldatm[a-z]* [a-z]{3}dfdt"""
)
_SAS_TIME = either("time timeampm tod hhmm hour mmss (?:[be]|is)8601(?:t[mxz]|lz) nltim(?:e|ap)")


def _as_text(moments: np.ndarray) -> np.ndarray:
    texts = np.strings.replace(np.datetime_as_string(moments), "T00:00:00", "")
    return np.where(np.isnat(moments), "", texts)


def _since(epoch: str, seconds_each: float, counts: Floats) -> np.ndarray:
    seconds = np.clip(np.floor(counts * seconds_each), -_MOST_SECONDS, _MOST_SECONDS)
    return _as_text(np.datetime64(epoch) + seconds.astype("timedelta64[s]"))


def _first_days(months: Floats) -> np.ndarray:
    steps = np.clip(months, -_MOST_MONTHS, _MOST_MONTHS).astype("timedelta64[M]")
    return (np.datetime64(_STATA_AND_SAS_EPOCH, "M") + steps).astype("datetime64[D]")


def _periods(months_each: int, counts: Floats) -> np.ndarray:
    return _as_text(_first_days(np.floor(counts) * months_each))


def _weeks(counts: Floats) -> np.ndarray:
    years, weeks = np.divmod(np.floor(counts), _WEEKS_A_YEAR)
    return _as_text(_first_days(12 * years) + (7 * weeks).astype("timedelta64[D]"))


def _milliseconds(counts: Floats) -> np.ndarray:
    """Stata keeps a time of day as a moment on its first day."""
    seconds = counts / 1000
    if ((seconds < 0) | (seconds >= _DAY)).any():
        return _since(_STATA_AND_SAS_EPOCH, 1, seconds)
    return _times(seconds)


def _times(seconds: Floats) -> np.ndarray:
    """Times of day and durations are no dates. They are written as a CSV would have them."""
    return np.array([_time(one) if np.isfinite(one) else "" for one in seconds])


def _time(seconds: float) -> str:
    minutes, second = divmod(int(abs(seconds)), 60)
    return f"{'-' if seconds < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{second:02}"


_days = partial(_since, _STATA_AND_SAS_EPOCH, _DAY)
_ANY_WIDTH = r"(?i){}\d*\.?\d*$"

# For each program, the clock of each pattern that a display format may start with.
STATA_CLOCKS: dict[str, Clock] = {
    # %tC counts leap seconds as well, which puts its times out by less than half a minute.
    "%-?t[cC]": _milliseconds,
    "%-?t?d": _days,
    "%-?tw": _weeks,
    "%-?tm": partial(_periods, 1),
    "%-?tq": partial(_periods, 3),
    "%-?th": partial(_periods, 6),
    "%-?ty": lambda years: _periods(12, years - 1960),
}
SPSS_CLOCKS: dict[str, Clock] = {
    _ANY_WIDTH.format(_SPSS_DATE): partial(_since, _SPSS_EPOCH, 1),
    _ANY_WIDTH.format("[dm]?time"): _times,
}
SAS_CLOCKS: dict[str, Clock] = {
    _ANY_WIDTH.format(_SAS_DATE): _days,
    _ANY_WIDTH.format(_SAS_DATETIME): partial(_since, _STATA_AND_SAS_EPOCH, 1),
    _ANY_WIDTH.format(_SAS_TIME): _times,
}
