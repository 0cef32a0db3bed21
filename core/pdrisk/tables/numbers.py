"""Numbers as people write them: with either decimal mark, bounds, units and durations."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdrisk.support.arrays import Bools, Floats
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.cells import RivalParses, matching
from pdrisk.tables.spellings import either

_PERIODS = {
    "years": either("y yo yrs? years? jahren? ans? años? anos? anni jaar 岁 年"),
    "months": either("mos? mths? months? monaten? monat mois mes meses mesi 个月"),
    "weeks": either("wks? weeks? wochen? semaines? semanas? 周"),
    "days": either("d days? tagen? tag jours? días? dias? giorni 天"),
}
_DURATION = re.compile(
    "".join(rf"(?:(?P<{unit}>\d+) ?{words}[ ,]*)?" for unit, words in _PERIODS.items()), re.I
)
# A lone letter is left out where it would turn stage 3a or a code into a measurement.
_MEASURE = either(
    r"""[kmμunp]?g [mμudf]?l [mμunp]?mol m?eq m?osm [kmμu]?i?u [ck]?m[23]? mm3? mm_?hg cmh2o kpa
    lbs? bpm kcal °_?[cf]? h hrs? hours? mins? minutes? secs? ms % ‰ [$€£¥] eur usd gbp 次 分"""
)
_PER = r"/ ?[\w.^ ]{1,10}"
_UNIT = re.compile(
    rf"(?:{_MEASURE}|{'|'.join(_PERIODS.values())})(?: ?{_PER})*"
    rf"|(?:[x×*]? ?10[\^*e]?\d+|[^\W\d]*) ?/ ?[^\W\d]\w*(?:{_PER})*",
    re.I,
)
_PLAIN = r"^[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?$"
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_DECORATED = re.compile(
    r"(?P<bound>[<>≤≥]=?|[~≈]|ca\.?|approx\.?|about)? ?(?P<sign>[-+])? ?(?P<currency>[$€£¥])? ?"
    r"(?P<late_sign>-)?(?P<digits>[.,]?\d+(?:[.,]\d+|[ ']\d{3}(?!\d))*)(?P<power>e[-+]?\d{1,2})?"
    r" ?(?P<rest>.*)",
    re.I | re.ASCII,
)
_MAY_HOLD_A_DIGIT = r"[^\x00-/:-\x7f]"
_WORTH_A_LOOK = r"(?i)^(?:ca|approx|about)?[^\pL\pN]{0,4}\pN.{0,40}$"
_SIGNS = str.maketrans("−–’⩽⩾≦≧", "--'≤≥≤≥")

# Laboratories mark results outside their reference range. A lone L or h may be a unit.
_FLAG = re.compile(
    r"(?:(?:^| )(?:H|HH|LL|(?i:high|low|hi|lo))|(?<=\w) L|[(\[](?i:hh?|ll?|high|low)[)\]]|[↑↓*! ]+)+$"
)


@dataclass(frozen=True)
class Numbers:
    """One entry for each distinct text of a column."""

    readings: RivalParses  # True is the decimal point
    bounded: Bools  # such as <5
    flagged: Bools  # as high or low, by a laboratory
    with_unit: dict[str, list[int]]  # a unit as written, and the texts that carry it


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(_normal(text)))


def is_surely_unit(text: str) -> bool:
    """It names a measure or a period, as Kt/V and Na/K do not."""
    first, *others = _normal(text).split("/")
    per = rf"[\d. ]*(?:{_MEASURE}|{'|'.join(_PERIODS.values())})"
    return bool(
        re.fullmatch(_MEASURE, first, re.I) or any(re.fullmatch(per, one, re.I) for one in others)
    )


def parse_numbers(texts: pa.Array, stored: Bools) -> Numbers:
    plain = matching(texts, _PLAIN)
    point, comma = np.full((2, len(texts)), np.nan)
    point[plain], comma[plain] = _plain(texts.filter(plain), stored[plain])
    bounded, flagged = np.zeros((2, len(texts)), bool)
    with_unit: dict[str, list[int]] = {}
    rest = np.flatnonzero(~plain)
    for pattern in (_MAY_HOLD_A_DIGIT, _WORTH_A_LOOK):  # the second is slow to compile
        rest = rest[matching(texts.take(rest), pattern)]
    for position, text in zip(rest.tolist(), texts.take(rest).to_pylist(), strict=True):
        if parsed := _decorated(_normal(text)):
            point[position], comma[position], bounded[position], flagged[position], unit = parsed
            if unit:
                with_unit.setdefault(unit, []).append(position)
    return Numbers(RivalParses(point, comma), bounded, flagged, with_unit)


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_SIGNS)


def _plain(texts: pa.Array, stored: Bools) -> tuple[Floats, Floats]:
    """Nearly every number in a file comes this way, so it stays inside Arrow and NumPy."""
    point_at, comma_at = (pc.find_substring(texts, mark).to_numpy() for mark in ".,")
    has_point, has_comma = point_at >= 0, comma_at >= 0
    pointed = pc.replace_substring(texts, ",", ".") if has_comma.any() else texts
    values = pointed.cast(pa.float64()).to_numpy()
    three_digits = pc.binary_length(texts).to_numpy() - np.maximum(point_at, comma_at) == 4
    three_digits[three_digits] = matching(texts.filter(three_digits), _MAYBE_THOUSANDS)
    as_thousands = np.where(three_digits, np.round(values * 1000), np.nan)
    return (
        np.where(has_comma, as_thousands, values),
        np.where(has_point & ~stored, as_thousands, values),
    )


def _decorated(text: str) -> tuple[float, float, bool, bool, str] | None:
    """The value with a decimal point and with a comma, whether it is a bound or flagged, and its unit."""
    if (duration := _DURATION.fullmatch(text)) and duration.lastgroup:
        parts = {unit: int(count) for unit, count in duration.groupdict().items() if count}
        unit = next(iter(parts))
        value = sum(count * DAYS_IN[part] for part, count in parts.items()) / DAYS_IN[unit]
        return value, value, False, False, unit
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]  # as accountants write it
    if not (found := _DECORATED.fullmatch(text)):
        return None
    rest = found["rest"]
    negative = "-" in (found["sign"], found["late_sign"], rest)
    unit, flags = ("", 0) if rest == "-" else _FLAG.subn("", rest)
    if unit and not _UNIT.fullmatch(unit):
        return None
    unit = next((name for name, words in _PERIODS.items() if re.fullmatch(words, unit, re.I)), unit)
    sign, digits, power = -1 if negative else 1, found["digits"], found["power"] or ""
    point = sign * _value(digits, power, mark=".", grouping=",")
    comma = sign * _value(digits, power, mark=",", grouping=".")
    return point, comma, bool(found["bound"]), bool(flags), unit or found["currency"] or ""


def _value(digits: str, power: str, mark: str, grouping: str) -> float:
    whole, _, fraction = digits.partition(mark)
    grouped = rf"\d*|[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    if not re.fullmatch(grouped, whole) or not re.fullmatch(r"\d*", fraction):
        return np.nan
    return float(re.sub(r"\D", "", whole) + "." + fraction + power)
