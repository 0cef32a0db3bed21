"""What the outcome column says of each row, by the meanings that the spec gives its values."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pdrisk.record.spec import BLANK, NO_REASON, CohortSpec, EndingKind
from pdrisk.support.arrays import Bools, Ints
from pdrisk.tables.lookup import levels_of, positions_among, value_key
from pdrisk.tables.table import NO, YES, Column, Table

YES_WORDS, NO_WORDS = {YES, "1"}, {NO, "0", "-1"}
_END_OF_TIME = re.compile(r"(?<!\d)(9999|2999|4712)(?!\d)")
_LONGEST_LABEL = 20
_MANY_BLANKS = 0.05  # without the date of an export, fewer are gaps in the data


@dataclass(frozen=True)
class Outcomes:
    name: str
    codes: Ints  # a position in `levels`, or -1
    levels: tuple[str, ...]
    # Positions in `levels`. Any other is censored.
    event: tuple[int, ...] = ()  # empty when each level is a class
    competing: tuple[int, ...] = ()
    still_on: tuple[int, ...] = ()

    @classmethod
    def read(cls, table: Table, spec: CohortSpec, classes: tuple[str, ...] = ()) -> Self:
        """`classes` are a model's, if it has more than two. A file to score may have no outcome."""
        if spec.outcome not in table.columns:
            return cls(spec.outcome, np.full(len(table), -1), ())
        codes, levels = levels_of(table.columns[spec.outcome].settled())
        if classes:
            places = [find_level(classes, level) for level in levels]
            return cls(spec.outcome, np.array([*places, -1])[codes], classes)
        named = cls(spec.outcome, codes, levels)._with_meanings(spec)
        end = table.columns.get(spec.follow_up or "")
        if end is None:
            return named
        if NO_REASON in spec.endings:
            named = named.with_value(NO_REASON, named.unexplained(end, spec))
        elif NO_REASON in spec.reading.missing.get(spec.outcome, ()):
            named = replace(named, codes=np.where(named.unexplained(end, spec), -1, codes))
        neither = (codes < 0) & has_no_end(end)
        if end.kind == "date" and (spec.followed_until or neither.mean() > _MANY_BLANKS):
            named = named.with_value(BLANK, neither)
        return named._with_meanings(spec)

    def _with_meanings(self, spec: CohortSpec) -> Self:
        def places(*values: str) -> tuple[int, ...]:
            found = (find_level(self.levels, value) for value in values)
            return tuple(dict.fromkeys(place for place in found if place >= 0))

        return replace(
            self,
            event=places(*spec.event),
            competing=places(*spec.competing),
            still_on=places(*spec.still_on, BLANK),
        )

    def with_value(self, value: str, rows: Bools) -> Self:
        if not rows.any():
            return self
        levels = self.levels if value in self.levels else (*self.levels, value)
        return replace(self, codes=np.where(rows, levels.index(value), self.codes), levels=levels)

    @property
    def has_event(self) -> Bools:
        return np.isin(self.codes, self.event)

    @property
    def has_competing(self) -> Bools:
        return np.isin(self.codes, self.competing)

    @property
    def has_ended(self) -> Bools:
        return self.has_event | self.has_competing

    @property
    def says_still_on(self) -> Bools:
        return np.isin(self.codes, self.still_on)

    def is_of_kind(self, spec: CohortSpec, *kinds: EndingKind | None) -> Bools:
        """`None` is an ending of no known kind. A blank is of none at all."""
        return np.array([*(spec.kind_of(one) in kinds for one in self.levels), False])[self.codes]

    def is_open_ended(self, end: Column) -> bool:
        """Whether those still on have no end. Otherwise theirs is the day when they were last seen."""
        no_end, still_on = has_no_end(end), self.says_still_on
        if still_on.any():
            return bool(no_end[still_on].mean() > 0.5)
        return bool(no_end[~self.has_ended].any())

    def unexplained(self, end: Column, spec: CohortSpec) -> Bools:
        """The rows whose end has passed, although they give no reason or say "still on"."""
        contradicted = (
            self.says_still_on
            & (end.values < spec.last_day)
            & (end.kind == "date" and self.is_open_ended(end))
        )
        return contradicted | ((self.codes < 0) & ~end.missing)

    def classes(self, followed: bool) -> tuple[str, ...]:
        if not self.event:
            return self.levels
        event = " or ".join(self.levels[place] for place in self.event)
        others = [level for place, level in enumerate(self.levels) if place not in self.event]
        if default_event(self.levels) == event:
            return "no event", self.name if len(self.name) <= _LONGEST_LABEL else "event"
        coded = not any(map(str.isalpha, self.levels[self.event[0]])) or event in (YES, NO)
        prefix = f"{self.name} " if coded else ""
        negation = "no" if followed and not coded else "not"
        other = others[0] if len(others) == 1 and not followed else f"{negation} {event}"
        return prefix + other, prefix + event


def has_no_end(end: Column) -> Bools:
    """Blank, a word such as "ongoing", or a database's last date. A mistyped date is an end all the same."""
    no_end = np.append(np.zeros(len(end.texts), bool), True)
    for place in np.flatnonzero(np.isnan(end.numbers)).tolist():
        text = end.texts[place]
        no_end[place] = not any(map(str.isdigit, text)) or bool(_END_OF_TIME.search(text))
    return no_end[end.codes]


def default_event(levels: tuple[str, ...]) -> str | None:
    """1, yes or true against its opposite. Of 1 and 2, either may be the event."""
    levels = tuple(level for level in levels if level != BLANK)
    yes = [level for level in levels if value_key(level) in YES_WORDS]
    no = [level for level in levels if value_key(level) in NO_WORDS]
    return yes[0] if len(levels) == 2 and yes and no else None


def find_level(levels: tuple[str, ...], value: str) -> int:
    """The position of the level that is meant, or -1. Its own spelling wins."""
    if not np.isnan(place := positions_among([value], levels)[0]):
        return int(place)
    key, keys = value_key(value), [value_key(level) for level in levels]
    synonyms = next((same for same in ({YES, "1"}, {NO, "0"}) if key in same), set())
    return next((keys.index(each) for each in (key, *synonyms) if each in keys), -1)
