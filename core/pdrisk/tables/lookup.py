"""Finding the columns and levels that the user names, however they are typed."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from pdrisk.errors import InputError
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.phrases import listed
from pdrisk.tables.spellings import fold, level_key, match_levels
from pdrisk.tables.table import Column, Table

_TRAILING_ZEROS = re.compile(r"^(-?\d+)[.,]0{1,2}$")


def _squeezed(name: str) -> str:
    return fold(name).replace(" ", "").replace("_", "")


def find_names(wanted: Collection[str], names: Collection[str]) -> dict[str, str]:
    """For each wanted name that is among `names`, its spelling there."""
    found = {name: name for name in wanted if name in names}
    for key in (fold, _squeezed):
        spellings: dict[str, list[str]] = {}
        for name in set(names) - set(found.values()):
            spellings.setdefault(key(name), []).append(name)
        for name in wanted:
            if len(alike := spellings.get(key(name), [])) == 1:
                found.setdefault(name, alike[0])
    return found


def similar_names(name: str, names: Iterable[str], cutoff: float = 0.6) -> list[str]:
    """The closest first."""
    folded = {fold(other): other for other in names}
    return [folded[key] for key in difflib.get_close_matches(fold(name), folded, 200, cutoff)]


def did_you_mean(wanted: Collection[str], names: Collection[str]) -> str:
    """Empty if nothing is close."""
    close = dict.fromkeys(other for name in wanted for other in similar_names(name, names)[:3])
    return f"Did you mean {listed(close)}?" if close else ""


def no_such_columns(wanted: Collection[str], table: Table) -> InputError:
    advice = did_you_mean(wanted, table.columns) or f"Its columns are {listed(table.columns, 20)}."
    return InputError(f"{table.name} has no column {listed(wanted, most=20)}. {advice}")


def find_column(table: Table, name: str) -> Column:
    if not (found := find_names([name], table.columns)):
        raise no_such_columns([name], table)
    return table.columns[found[name]]


def column_if_any(table: Table, name: str | None) -> Column | None:
    return next(
        (table.columns[one] for one in find_names([name or ""], table.columns).values()), None
    )


def label_key(text: str) -> str:
    """The same for `1`, `1.0` and `1,0`, and for words that differ in case or spaces."""
    if text.isascii() and text.isalnum():  # the short way, for a long list of identifiers
        return text.lower()
    return _TRAILING_ZEROS.sub(r"\1", fold(text))


def value_key(text: str) -> str:
    """Like `label_key`, and the same for every spelling of yes, and of no."""
    return level_key(label_key(text))


_GRADES = (
    "none", "very low", "low", "mild", "medium", "mid", "moderate", "intermediate", "high",
    "severe", "very high",
)  # fmt: skip


def levels_of(column: Column) -> tuple[Ints, tuple[str, ...]]:
    """Each row's position (-1 if missing) among the levels, which are in natural order."""
    recode = np.full(len(column.texts) + 1, -1)
    if column.kind == "number":
        finite = np.flatnonzero(column.used & np.isfinite(column.numbers))
        numbers, recode[finite] = np.unique(column.numbers[finite], return_inverse=True)
        return recode[column.codes], tuple(f"{number + 0:.15g}" for number in numbers)
    used = np.flatnonzero(column.used).tolist()
    keys = {code: label_key(column.texts[code]) for code in used}
    spelling = {key: column.texts[code] for code, key in keys.items()}
    graded = all(_grade(key) in _GRADES for key in spelling)
    ordered = sorted(
        spelling, key=lambda key: [_GRADES.index(_grade(key))] if graded else _natural(key)
    )
    position = {key: place for place, key in enumerate(ordered)}
    recode[list(keys)] = [position[key] for key in keys.values()]
    return recode[column.codes], tuple(spelling[key] for key in ordered)


def positions_among(texts: Iterable[str], levels: Sequence[str]) -> Floats:
    """For each text, the position of the level that it means, or NaN."""
    places = {label_key(level): place for place, level in enumerate(levels)}
    keys = [label_key(text) for text in texts]
    if not places.keys() >= set(keys):
        places = {key: places[level] for key, level in match_levels(keys, places).items()}
    return np.array([places.get(key, np.nan) for key in keys], float)


def likely_levels(level: str, theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
    """`ours`, from the likeliest to be what `level` means: by spelling, or else by its place."""
    in_place = [ours[theirs.index(level)]] if len(theirs) == len(ours) else []
    return list(dict.fromkeys([*similar_names(level, ours, 0.7), *in_place, *ours]))


def _grade(key: str) -> str:
    return fold(re.sub(r"[_-]|risk", " ", key))


def _natural(key: str) -> list[str | float]:
    """Puts `stage 2` before `stage 10`."""
    parts = re.split(r"(\d+(?:\.\d+)?)", key)
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]
