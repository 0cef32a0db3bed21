"""A column's distinct values as the levels of a category."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from pdrisk.arrays import Floats, Ints
from pdrisk.cohort.lookup import label_key
from pdrisk.cohort.reading.table import Column
from pdrisk.cohort.reading.words import fold, match_level

_GRADES = (
    "none", "very low", "low", "mild", "medium", "mid", "moderate", "intermediate", "high",
    "severe", "very high",
)  # fmt: skip


def levels_of(column: Column) -> tuple[Ints, tuple[str, ...]]:
    """Each row's position (-1 if missing) among the levels, which are in natural order."""
    if column.kind == "number":
        return _numbered_levels(column)
    used = np.flatnonzero(column.used).tolist()
    keys = {code: label_key(column.texts[code]) for code in used}
    spelling = {key: column.texts[code] for code, key in keys.items()}
    ordered = sorted(spelling, key=_grade if all(map(_is_grade, spelling)) else _natural)
    position = {key: place for place, key in enumerate(ordered)}
    recode = np.full(len(column.texts) + 1, -1)
    recode[list(keys)] = [position[key] for key in keys.values()]
    return recode[column.codes], tuple(spelling[key] for key in ordered)


def _numbered_levels(column: Column) -> tuple[Ints, tuple[str, ...]]:
    used = column.used & np.isfinite(column.numbers)
    numbers, positions = np.unique(column.numbers[used], return_inverse=True)
    recode = np.full(len(used) + 1, -1)
    recode[np.flatnonzero(used)] = positions
    return recode[column.codes], tuple(f"{number + 0:.15g}" for number in numbers)


def positions_among(texts: Iterable[str], levels: Sequence[str]) -> Floats:
    """For each text, the position of the level that it means, or NaN."""
    places = {label_key(level): place for place, level in enumerate(levels)}

    def position(text: str) -> float:
        if (key := label_key(text)) not in places:
            key = label_key(match_level(key, levels) or "")
        return places.get(key, np.nan)

    return np.array([position(text) for text in texts], float)


def _bare(key: str) -> str:
    return fold(re.sub(r"[_-]|risk", " ", key))


def _is_grade(key: str) -> bool:
    return _bare(key) in _GRADES


def _grade(key: str) -> list[str | float]:
    return [_GRADES.index(_bare(key))]


def _natural(key: str) -> list[str | float]:
    """Puts `stage 2` before `stage 10`."""
    parts = re.split(r"(\d+(?:\.\d+)?)", key)
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]
