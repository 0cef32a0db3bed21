"""The clinical dictionary in assets/clinical_dictionary.toml: variables, units and ranges."""

import math
import re
import tomllib
from collections.abc import Iterable
from functools import cache

from pdrisk.support.frozen import Frozen
from pdrisk.support.locations import ASSETS
from pdrisk.tables.names import spelling

Range = tuple[float, float]


class Concept(Frozen):
    names: tuple[str, ...]
    units: dict[str, float]  # each one's size in the first, which the ranges are in
    typical: Range
    plausible: Range
    possible: Range
    target: Range = (-math.inf, math.inf)
    target_unit: str = ""

    def unit_called(self, text: str) -> str | None:
        return next((unit for unit in self.units if spelling(unit) == spelling(text)), None)

    def widest(self, limits: Range, units: Iterable[str]) -> Range:
        """The range that holds `limits` in whichever of `units` a column is."""
        sizes = [self.units[unit] for unit in units]
        return _rounded(limits[0] / max(sizes)), _rounded(limits[1] / min(sizes))

    def target_in(self, unit: str) -> tuple[float | None, float | None]:
        scale = self.units.get(self.target_unit, 1) / self.units[unit]
        low, high = (_rounded(end * scale) if math.isfinite(end) else None for end in self.target)
        return low, high


class Dictionary(Frozen):
    qualifiers: tuple[str, ...]
    concepts: dict[str, Concept]


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")


@cache
def dictionary() -> Dictionary:
    text = (ASSETS / "clinical_dictionary.toml").read_text(encoding="utf-8")
    return Dictionary(**tomllib.loads(text))


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(sorted(map(spelling, texts), key=len, reverse=True))


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    extra = f"(?:{_any_of(dictionary().qualifiers)})*"
    return {
        title: re.compile(
            f"{extra}(?:{_any_of(concept.names)}){extra}(?P<unit>{_any_of(concept.units)})?{extra}"
        )
        for title, concept in dictionary().concepts.items()
    }


def look_up(name: str, has_unit: bool) -> tuple[str, str] | None:
    """The concept that the whole of a column's name stands for, and any unit in that name."""
    key = spelling(name)
    if len(key) <= 2 and key.isascii() and not has_unit:
        return None
    for title, pattern in _patterns().items():
        if found := pattern.fullmatch(key):
            return title, found["unit"] or ""
    return None


def concept_named(name: str) -> str:
    """Empty if there is none. A name of two letters passes too, so its values must be checked."""
    return (look_up(name, True) or ("",))[0]
