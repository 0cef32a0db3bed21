"""Units of time, and spans such as 90d, 6m and 2y."""

import math
import re
from datetime import date, timedelta
from typing import Literal

from pdrisk.errors import InputError

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


TimeUnit = Literal["days", "weeks", "months", "years"]
_LATELY = 270  # days
_EPOCH = date(1970, 1, 1)
_SPAN = re.compile(r"(\d+(?:[.,]\d+)?) ?([a-z]*)")


def parse_span(span: float | str) -> tuple[float, str]:
    """Its length and its unit, which is empty for a bare number."""
    length, unit = span, ""
    if isinstance(span, str) and (found := _SPAN.fullmatch(span.strip().lower())):
        letters = found[2].removesuffix("s").replace("yr", "y").replace("wk", "w")
        units = [name for name in DAYS_IN if name.startswith(letters)] if found[2] else [""]
        if len(units) == 1:
            length, unit = float(found[1].replace(",", ".")), units[0]
    if isinstance(length, str) or not 0 < length < math.inf:
        raise InputError(
            f"{span!r} is not a length of time. Give a number above 0, or a span such as 90d, 6m or 2y."
        )
    return length, unit


def day_number(day: date) -> int:
    """As a dated clock counts."""
    return (day - _EPOCH).days


def as_date(number: float) -> date:
    return _EPOCH + timedelta(days=math.floor(number))


def short_date(day: float, today: float) -> str:
    """Such as "12 Nov", with its year once that could be in doubt."""
    then = as_date(day)
    return f"{then.day} {then:%b}" + (f" {then.year}" if today - day > _LATELY else "")


def length_of_time(length: float, unit: str) -> str:
    """In the longest unit of which it is a round number, as it was most likely asked for."""
    for longer, step in (("years", 0.5), ("months", 1)) if unit in DAYS_IN else ():
        count = length * DAYS_IN[unit] / DAYS_IN[longer]
        if count >= 1 and math.isclose(count, rounded := round(count / step) * step):
            length, unit = rounded, longer
            break
    return f"{length:,.6g} {unit.removesuffix('s') if length == 1 else unit}".rstrip()
