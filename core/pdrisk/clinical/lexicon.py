"""What a column's name says about it, from the word lists in assets/column_names.toml."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache

from pdrisk.support.locations import ASSETS
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.spellings import fold

TIME = ("time", *DAYS_IN)

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Chinese has no spaces, so each character is a word.
_WORD = re.compile(r"[\u3400-\u9fff]|\d+|(?:[^\W\d_\u3400-\u9fff]|\*)+")


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """`PatientID`, `patient_id` and `Patient Id` give the same words."""
    letters = unicodedata.normalize("NFKD", fold(_HUMP.sub(" ", name)).replace("ı", "i"))
    return tuple(_WORD.findall("".join(c for c in letters if not unicodedata.combining(c))))


@cache
def _phrases() -> dict[str, list[str]]:
    return tomllib.loads((ASSETS / "column_names.toml").read_text(encoding="utf-8"))


@cache
def _pattern(topics: tuple[str, ...]) -> re.Pattern[str]:
    phrases = {" ".join(words(phrase)) for topic in topics for phrase in _phrases()[topic]}
    longest_first = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    return re.compile(r"\b(?:{})\b".format("|".join(longest_first).replace("*", r"\w*")))


def mentions(name: str, *topics: str) -> bool:
    return _pattern(topics).search(" ".join(words(name))) is not None


def other_words(name: str, *topics: str) -> set[str]:
    """The name's words, apart from numbers, fillers and those of these topics."""
    rest = _pattern((*topics, "filler")).sub("", " ".join(words(name)))
    return {word for word in rest.split() if not word.isdigit()}


def says_only(name: str, topics: tuple[str, ...], beside: tuple[str, ...] = ()) -> bool:
    """The name mentions one of `topics`, and nothing else but words from `beside`."""
    return mentions(name, *topics) and not other_words(name, *topics, *beside)
