"""What a column's name says about it, from the word lists in assets/column_names.toml."""

import re
import tomllib
from collections.abc import Collection
from functools import cache, lru_cache
from itertools import pairwise

from pdrisk.support.locations import ASSETS
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.names import words
from pdrisk.tables.table import NO, YES

TIME = ("time", *DAYS_IN)


_CHINESE = re.compile(r"[\u3400-\u9fff]{2}")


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
    """As in fuyears or obsdays: a word for time and another that is known, or a unit at the end."""
    if word.isascii() and not known.fullmatch(word):
        if unit := re.fullmatch(f"(.{{2,}})({'|'.join(DAYS_IN)})", word):
            return " ".join(unit.groups())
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
    titled = sum(map(has_title, people)) >= len(values) / 3
    capitals = all(value[:1].isalpha() and not value[:1].islower() for value in people)
    beside = ("beside_staff", "dialysis", "id", "serial", "personal_name")
    named = says_only(name, ("staff",), beside) or (
        mentions(name, "staff") and capitals and len(people) > 2
    )
    return titled or named


def has_title(value: str) -> bool:
    """ "Nurse Jones", "Jones, MD" and an email address name someone. "Nurse assisted" and "MS" do not."""
    parts = re.split(r"[\s.,]+", value.strip())
    before = any(
        (title.istitle() or f"{title}." in value)
        and says_only(title, ("title",))
        and name[:1].isupper()
        and name.isalpha()
        for title, name in pairwise(parts)
    )
    after = len(parts) > 1 and parts[-2].istitle() and says_only(parts[-1], ("degree",))
    return before or after or bool(re.fullmatch(r"\S+@\S+\.\w+", value))


def says_only(name: str, topics: tuple[str, ...], beside: tuple[str, ...] = ()) -> bool:
    """The name mentions one of `topics`, and nothing else but words from `beside`."""
    return mentions(name, *topics) and not other_words(name, *topics, *beside)
