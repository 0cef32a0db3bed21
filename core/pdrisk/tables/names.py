"""A column's name as words, and the unit that it ends in."""

import re
import unicodedata
from functools import lru_cache

from pdrisk.tables.numbers import is_surely_unit, is_unit
from pdrisk.tables.spellings import fold

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


# Chinese has no spaces, so each character is a word.
_WORD = re.compile(r"[\u3400-\u9fff]|\d+|(?:[^\W\d_\u3400-\u9fff]|\*)+")
_UNITS_IN_WORDS = ("perweek", "ratio", "inches")


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """`PatientID`, `patient_id` and `Patient Id` give the same words."""
    letters = unicodedata.normalize("NFKD", fold(_HUMP.sub(" ", name)).replace("ı", "i"))
    return tuple(_WORD.findall("".join(c for c in letters if not unicodedata.combining(c))))


def spelling(text: str) -> str:
    """The same for `µmol/L`, `umol_l` and `(UMOL/L)`."""
    return "".join(words(text.replace("%", " percent"))).replace("μ", "u").replace("*", "")


@lru_cache(maxsize=8192)
def split_unit(name: str) -> tuple[str, str]:
    """ "Albumin (g/L)" as "Albumin" and "g/L". A name that ends in no unit is left whole."""
    found = re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]|(.+?),? ([^\s/]+/\S+)", name)
    if found and found[4] and not is_surely_unit(found[4]):
        return name, ""
    bare, unit = (found[1] or found[3], found[2] or found[4]) if found else (name, "")
    return (bare, unit) if is_unit(unit) or spelling(unit) in _UNITS_IN_WORDS else (name, "")
