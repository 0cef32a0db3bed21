"""What a column's name says about it, from the word lists in assets/column_names.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Collection
from functools import cache, lru_cache

from pdrisk.support.locations import ASSETS
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import NO, YES

TIME = ("time", *DAYS_IN)

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Chinese has no spaces, so each character is a word.
_WORD = re.compile(r"[\u3400-\u9fff]|\d+|(?:[^\W\d_\u3400-\u9fff]|\*)+")

_CHINESE = re.compile(r"[\u3400-\u9fff]{2}")


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """`PatientID`, `patient_id` and `Patient Id` give the same words."""
    letters = unicodedata.normalize("NFKD", fold(_HUMP.sub(" ", name)).replace("ı", "i"))
    return tuple(_WORD.findall("".join(c for c in letters if not unicodedata.combining(c))))


@lru_cache(maxsize=8192)
def _spaced(name: str) -> str:
    """The name's words, with those that were run together parted, and accidental ones hidden."""
    known = _pattern(tuple(_phrases()))
    text = " ".join(_parted(word, known) for word in words(name))
    unknown = known.sub(lambda found: " " * len(found[0]), text)
    for found in known.finditer(text):
        # Chinese has no spaces, so a known word between two unknown characters is part of theirs.
        start, end = found.span()
        beside = unknown[max(0, start - 2) : start] + unknown[end : end + 2]
        if _CHINESE.fullmatch(beside.replace(" ", "")) and not found[0].isascii():
            text = text[:start] + found[0].replace(" ", "_") + text[end:]
    return text


def _parted(word: str, known: re.Pattern[str]) -> str:
    """As in fuyears or survmonths: a word for time, and another that is known."""
    if word.isascii() and not known.fullmatch(word):
        for place in range(2, len(word) - 2):
            parts = word[:place], word[place:]
            if all(map(known.fullmatch, parts)) and any(map(_pattern(TIME).fullmatch, parts)):
                return " ".join(parts)
    return word


@cache
def _phrases() -> dict[str, list[str]]:
    return tomllib.loads((ASSETS / "column_names.toml").read_text(encoding="utf-8"))


@cache
def _pattern(topics: tuple[str, ...]) -> re.Pattern[str]:
    phrases = {" ".join(words(phrase)) for topic in topics for phrase in _phrases()[topic]}
    longest_first = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    return re.compile(r"\b(?:{})\b".format("|".join(longest_first).replace("*", r"\w*")))


def mentions(name: str, *topics: str) -> bool:
    return _pattern(topics).search(_spaced(name)) is not None


def other_words(name: str, *topics: str) -> set[str]:
    """The name's words, apart from numbers, fillers and those of these topics."""
    rest = _pattern((*topics, "filler")).sub("", _spaced(name))
    return {word for word in rest.split() if not word.isdigit()}


def names_staff(name: str, values: Collection[str]) -> bool:
    """By a column's name, or by values such as "Dr Shah". A list of professions names nobody."""
    people = [value for value in values if not says_only(value, ("staff",), ("beside_staff",))]
    if len(people) <= len(values) / 2 or set(values) <= {NO, YES, "0", "1"}:
        return False
    titled = sum(map(_has_title, people)) > len(values) / 2
    beside = ("beside_staff", "dialysis", "id", "serial", "personal_name")
    return titled or says_only(name, ("staff",), beside)


def _has_title(value: str) -> bool:
    """ "Nurse Jones" has one, and "Nurse assisted" and "MS" have none."""
    title, _, rest = value.replace(".", " ").partition(" ")
    return title.istitle() and says_only(title, ("title",)) and rest.strip()[:1].isupper()


def says_only(name: str, topics: tuple[str, ...], beside: tuple[str, ...] = ()) -> bool:
    """The name mentions one of `topics`, and nothing else but words from `beside`."""
    return mentions(name, *topics) and not other_words(name, *topics, *beside)
