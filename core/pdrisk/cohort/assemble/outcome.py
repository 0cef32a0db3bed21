"""The outcome column's values as classes, with the event named and follow-up respected."""

from dataclasses import dataclass

import numpy as np

from pdrisk.cohort.cohort import Cohort, FollowUp
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.phrases import counted, listed
from pdrisk.tables.lookup import levels_of, value_key
from pdrisk.tables.table import NO, YES, Column

MOST_CLASSES = 10
FEWEST_EVENTS = 10
MOST_CODES = 30  # a registry's reasons for ending follow-up
_LONGEST_LABEL = 20
_YES, _NO = {YES, "1"}, {NO, "0", "-1"}


@dataclass(frozen=True)
class OutcomeCodes:
    """What the outcome column says of each row, before any horizon."""

    name: str
    codes: Ints  # a position in `levels`, or -1
    levels: tuple[str, ...]
    event: int | None  # None when each level is a class
    competing: tuple[int, ...]

    def classes(self, followed: bool) -> tuple[str, ...]:
        if self.event is None:
            return self.levels
        event = self.levels[self.event]
        others = [level for level in self.levels if level != event]
        if default_event(self.levels) == event:
            return "no event", self.name if len(self.name) <= _LONGEST_LABEL else "event"
        coded = not any(map(str.isalpha, event)) or event in (YES, NO)
        prefix = f"{self.name} " * coded
        negation = "no" if followed and not coded else "not"
        other = others[0] if len(others) == 1 and not followed else f"{negation} {event}"
        return prefix + other, prefix + event

    def outcomes(
        self, rows: Ints, duration: Floats | None, horizon: float | None
    ) -> tuple[Ints, FollowUp | None]:
        codes = self.codes[rows]
        if self.event is None:
            return codes, None
        event = codes == self.event
        if duration is None or horizon is None:
            return event.astype(int), None
        follow_up = FollowUp(duration[rows], event, np.isin(codes, self.competing), horizon)
        return (event & (follow_up.duration <= horizon)).astype(int), follow_up


def default_event(levels: tuple[str, ...]) -> str | None:
    """1, yes or true against its opposite. Of 1 and 2, either may be the event."""
    yes = [level for level in levels if value_key(level) in _YES]
    no = [level for level in levels if value_key(level) in _NO]
    return yes[0] if len(levels) == 2 and yes and no else None


def read_status(column: Column, spec: CohortSpec) -> OutcomeCodes:
    codes, levels = levels_of(column.settled())
    _check_classes(column, levels, spec)
    competing = tuple(_position(column.name, levels, value) for value in spec.competing)
    if spec.event is None and spec.follow_up is None and len(levels) > 2:
        return OutcomeCodes(column.name, codes, levels, None, ())
    remaining = tuple(level for place, level in enumerate(levels) if place not in competing)
    named = default_event(remaining) if spec.event is None else spec.event
    if named is None:
        raise InputError(
            f"Column {column.name!r} holds {listed(levels)}. Say which is the event (--event)."
        )
    event = _position(column.name, levels, named)
    if event in competing:
        raise InputError(f"{named!r} is given as both the event and a competing event. Choose one.")
    return OutcomeCodes(column.name, codes, levels, event, competing)


def status_as_trained(column: Column, levels: tuple[str, ...], spec: CohortSpec) -> OutcomeCodes:
    """Another cohort's outcome, which may hold only values that the model's cohort held."""
    codes, theirs = levels_of(column.settled())
    places = [_find(levels, level) for level in theirs]
    if unknown := [level for level, place in zip(theirs, places, strict=True) if place < 0]:
        raise InputError(
            f"The outcome {column.name!r} holds {listed(unknown)}, but the model's cohort held "
            f"{listed(levels, 12)}. Write it the same way, or blank it where it is not known."
        )
    event = None if spec.event is None else _find(levels, spec.event)
    competing = tuple(_find(levels, value) for value in spec.competing)
    return OutcomeCodes(column.name, np.array([*places, -1])[codes], levels, event, competing)


def _find(levels: tuple[str, ...], value: str) -> int:
    """The position of the level that is meant, or -1."""
    key, keys = value_key(value), [value_key(level) for level in levels]
    synonyms = next((same for same in ({YES, "1"}, {NO, "0"}) if key in same), set())
    return next((keys.index(each) for each in (key, *synonyms) if each in keys), -1)


def _position(name: str, levels: tuple[str, ...], value: str) -> int:
    if (place := _find(levels, value)) < 0:
        raise InputError(
            f"Column {name!r} never holds {value!r}. Choose among {listed(levels, 12)}."
        )
    return place


def _check_classes(column: Column, levels: tuple[str, ...], spec: CohortSpec) -> None:
    if len(levels) < 2:
        found = f"holds only {levels[0]!r}" if levels else "is empty"
        raise InputError(
            f"The outcome {column.name!r} {found}. A model needs patients with and without the "
            "event: fill in the outcome for both, or choose another column."
        )
    fractions = column.kind == "number" and len(levels) > 2 and (column.numbers % 1 > 0).any()
    most = MOST_CLASSES if spec.event is None else MOST_CODES
    if column.kind == "date" or fractions or len(levels) > most:
        what = {"number": "a measurement", "date": "a date"}.get(column.kind, "free text")
        raise InputError(
            f"The outcome {column.name!r} has {len(levels):,} different values and looks like "
            f"{what}. Choose a column that says whether the event happened, or that has up to "
            f"{MOST_CLASSES} classes."
        )


def check_enough(cohort: Cohort, fewest: int = FEWEST_EVENTS) -> None:
    counts = cohort.patients_by_class
    if counts.min() < fewest:
        raise InputError(
            f"The outcome {cohort.spec.outcome!r} has too few events: the class "
            f"{cohort.classes[counts.argmin()]!r} is known for {counted(counts.min(), 'patient')}, "
            f"and at least {fewest} are needed. Add patients, or choose another event or horizon."
        )
