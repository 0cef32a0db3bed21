"""Finding the columns and values that the user names, however they are typed."""

import difflib
import re
from collections.abc import Collection

from pdrisk.cohort.reading.table import Column, Table
from pdrisk.cohort.reading.words import fold, level_key
from pdrisk.errors import InputError
from pdrisk.phrases import listed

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


def no_such_columns(wanted: Collection[str], table: Table) -> InputError:
    folded = {fold(name): name for name in table.columns}
    close = [key for name in wanted for key in difflib.get_close_matches(fold(name), folded)]
    advice = (
        f"Did you mean {listed(dict.fromkeys(folded[key] for key in close))}?"
        if close
        else f"Its columns are {listed(table.columns, most=20)}."
    )
    return InputError(f"{table.name} has no column {listed(wanted, most=20)}. {advice}")


def find_column(table: Table, name: str) -> Column:
    if not (found := find_names([name], table.columns)):
        raise no_such_columns([name], table)
    return table.columns[found[name]]


def label_key(text: str) -> str:
    """The same for `1`, `1.0` and `1,0`, and for words that differ in case or spaces."""
    if text.isascii() and text.isalnum():  # the short way, for a long list of identifiers
        return text.lower()
    return _TRAILING_ZEROS.sub(r"\1", fold(text))


def value_key(text: str) -> str:
    """Like `label_key`, and the same for every spelling of yes, and of no."""
    return level_key(label_key(text))
