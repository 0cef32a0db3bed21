"""The outcome column's values as classes, with the event named and follow-up respected."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.cohort.survival import FollowUp
from pdrisk.errors import InputError
from pdrisk.findings import Answers, ask, finding
from pdrisk.intake.checks.values import is_code
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.phrases import counted, listed
from pdrisk.tables.lookup import levels_of, likely_levels, positions_among, value_key
from pdrisk.tables.spellings import NOT_KNOWN
from pdrisk.tables.table import NO, YES, Column

BLANK = "(blank)"  # as a value of the outcome: still at risk
MOST_CLASSES = 10
FEWEST_EVENTS = 10
MOST_STATUSES = 30  # a registry's reasons for ending follow-up
_LONGEST_LABEL = 20
# Among the longest-followed twentieth, against the shorter half:
_FEWEST_LONGEST, _NEARLY_ALL, _FAR_COMMONER = 20, 0.8, 0.3
_YES, _NO = {YES, "1"}, {NO, "0", "-1"}


@dataclass(frozen=True)
class OutcomeCodes:
    """What the outcome column says of each row, before any horizon."""

    name: str
    codes: Ints  # a position in `levels`, or -1
    levels: tuple[str, ...]
    event: tuple[int, ...]  # empty when each level is a class
    competing: tuple[int, ...]

    @property
    def has_event(self) -> Bools:
        return np.isin(self.codes, self.event)

    @property
    def has_ended(self) -> Bools:
        return np.isin(self.codes, (*self.event, *self.competing))

    def at_risk_still(self, rows: Bools) -> Self:
        """For patients whose end came after the date that counts."""
        if not rows.any():
            return self
        levels = self.levels if BLANK in self.levels else (*self.levels, BLANK)
        return replace(self, codes=np.where(rows, levels.index(BLANK), self.codes), levels=levels)

    def classes(self, followed: bool) -> tuple[str, ...]:
        if not self.event:
            return self.levels
        event = " or ".join(self.levels[place] for place in self.event)
        others = [level for place, level in enumerate(self.levels) if place not in self.event]
        if default_event(self.levels) == event:
            return "no event", self.name if len(self.name) <= _LONGEST_LABEL else "event"
        coded = not any(map(str.isalpha, self.levels[self.event[0]])) or event in (YES, NO)
        prefix = f"{self.name} " * coded
        negation = "no" if followed and not coded else "not"
        other = others[0] if len(others) == 1 and not followed else f"{negation} {event}"
        return prefix + other, prefix + event

    def common_levels(self, group: Ints) -> tuple[str, ...]:
        """A model remembers these, so they are those of several patients, or were named."""
        named = range(len(self.levels)) if not self.event else (*self.event, *self.competing)
        return tuple(
            level
            for place, level in enumerate(self.levels)
            if place in named or len(np.unique(group[self.codes == place])) >= FEWEST_PATIENTS
        )

    def outcomes(
        self, rows: Ints, duration: Floats | None, horizon: float | None
    ) -> tuple[Ints, FollowUp | None]:
        codes, event = self.codes[rows], self.has_event[rows]
        if duration is None or horizon is None:
            return event.astype(int) if self.event else codes, None
        ending = np.array(self.levels, object)[codes]
        follow_up = FollowUp(duration[rows], event, np.isin(codes, self.competing), horizon, ending)
        return follow_up.outcome, follow_up


def default_event(levels: tuple[str, ...]) -> str | None:
    """1, yes or true against its opposite. Of 1 and 2, either may be the event."""
    levels = tuple(level for level in levels if level != BLANK)
    yes = [level for level in levels if value_key(level) in _YES]
    no = [level for level in levels if value_key(level) in _NO]
    return yes[0] if len(levels) == 2 and yes and no else None


def read_status(column: Column, spec: CohortSpec) -> OutcomeCodes:
    codes, levels = levels_of(column.settled())
    _check_classes(column, levels, spec)
    competing = tuple(
        _position(column.name, levels, value, "competing") for value in spec.competing
    )
    event = tuple(
        dict.fromkeys(_position(column.name, levels, value, "event") for value in spec.event)
    )
    remaining = tuple(level for place, level in enumerate(levels) if place not in competing)
    _ask_about_unknowns(
        column.name,
        [level for level in remaining if levels.index(level) not in event],
        levels,
        spec,
    )
    if not event and spec.follow_up is None and len(levels) > 2:
        return OutcomeCodes(column.name, codes, levels, (), ())
    if not event:
        named = default_event(remaining)
        if named is None or means_spared(column.name):
            about = finding(
                "ask_event", column=column.name, levels=levels, spared=named is not None
            )
            raise ask(
                about, *({"event": level} for level in likely_events(column) if level in remaining)
            )
        event = (levels.index(named),)
    for place in set(event) & set(competing):
        raise InputError(
            f"{levels[place]!r} is given as both the event and a competing event. Choose one."
        )
    return OutcomeCodes(column.name, codes, levels, event, competing)


def check_assumed_event(status: OutcomeCodes, duration: Floats) -> None:
    """The patients who were followed longest are mostly the censored, whatever the column's name."""
    known = np.flatnonzero((status.codes >= 0) & ~np.isnan(duration))
    event = status.has_event[known[np.argsort(duration[known], kind="stable")]]
    longest = max(_FEWEST_LONGEST, len(event) // 20)
    if len(event) < 4 * longest:
        return
    late, early = event[-longest:].mean(), event[: len(event) // 2].mean()
    if late >= _NEARLY_ALL and late - early >= _FAR_COMMONER:
        assumed = status.levels[status.event[0]]
        others = [
            level
            for place, level in enumerate(status.levels)
            if place not in (*status.event, *status.competing) and level != BLANK
        ]
        raise ask(
            finding("ask_event_or_censored", column=status.name, value=assumed),
            *({"event": level} for level in (*others, assumed)),
        )


def means_spared(name: str) -> bool:
    """Under a name such as "Survived", yes may be the good news."""
    return mentions(name, "spared")


def likely_events(column: Column) -> list[str]:
    """The outcome's values, from the likeliest to be the event."""
    codes, levels = levels_of(column)
    counts = dict(zip(levels, np.bincount(codes + 1, minlength=len(levels) + 1)[1:], strict=True))
    # A status of 1 mostly means death, even under the name "Survival status".
    turned = means_spared(column.name) and not mentions(column.name, "outcome")

    def rank(level: str) -> tuple[bool, bool, bool, int]:
        yes, no = (value_key(level) in words for words in ((_NO, _YES) if turned else (_YES, _NO)))
        spared = (
            no
            or level == BLANK
            or mentions(level, "spared", "still")
            or bool(re.match(r"(?i)no[nt]?[ _-]?\w", level))
        )
        return (
            spared,
            not mentions(level, "death"),
            level != "2" if levels == ("1", "2") else not yes,
            counts[level],
        )

    return sorted(levels, key=rank)


def _ask_about_unknowns(
    name: str, others: Iterable[str], levels: tuple[str, ...], spec: CohortSpec
) -> None:
    """A 9 or an "unknown" would count as a patient who was spared."""
    for level in others if len(levels) > 2 else ():
        neighbour = level.isdigit() and str(int(level) - 1) in levels and len(level) == 1
        lost = spec.follow_up is None and re.match(r"(?i)lost\b|ltfu", level)
        if (
            (is_code(level) and not neighbour) or re.match(NOT_KNOWN, level) or lost
        ) and not spec.is_real(name, level):
            raise ask(
                finding("ask_outcome_code", column=name, value=level),
                {"missing": {name: [level]}},
                {"real": {name: [level]}},
            )


def status_as_trained(
    column: Column, levels: tuple[str, ...], trained: CohortSpec, spec: CohortSpec
) -> OutcomeCodes:
    """Another cohort's outcome. What a value means that the model's cohort never held is asked."""
    codes, theirs = levels_of(column.settled())
    name, event = column.name, tuple(find_level(levels, value) for value in trained.event)
    for level in theirs:
        if find_level(levels, level) >= 0:
            continue
        if event and (level == BLANK or spec.is_real(name, level)):
            levels += (level,)
            continue
        if len(theirs) == len(levels) == 2:
            raise ask(
                finding("ask_level", column=name, value=level, levels=levels),
                *_both_ways(column, levels, trained),
            )
        choices: list[Answers] = [
            {"same": {name: {level: ours}}} for ours in likely_levels(level, theirs, levels)
        ]
        choices += [{"real": {name: [level]}}] * bool(event)
        choices.insert(
            0 if is_code(level) or re.match(NOT_KNOWN, level) else len(choices),
            {"missing": {name: [level]}},
        )
        raise ask(finding("ask_level", column=name, value=level, levels=levels), *choices)
    places = [find_level(levels, level) for level in theirs]
    competing = tuple(find_level(levels, value) for value in trained.competing)
    return OutcomeCodes(name, np.array([*places, -1])[codes], levels, event, competing)


def _both_ways(column: Column, levels: tuple[str, ...], trained: CohortSpec) -> list[Answers]:
    """Of two values either may be the event, and each of the model's gets one."""
    ours = sorted(levels, key=lambda level: level not in trained.event)
    theirs = likely_events(column)
    return [
        {"same": {column.name: dict(zip(order, ours, strict=True))}}
        for order in (theirs, theirs[::-1])
    ]


def find_level(levels: tuple[str, ...], value: str) -> int:
    """The position of the level that is meant, or -1. Its own spelling wins."""
    if not np.isnan(place := positions_among([value], levels)[0]):
        return int(place)
    key, keys = value_key(value), [value_key(level) for level in levels]
    synonyms = next((same for same in ({YES, "1"}, {NO, "0"}) if key in same), set())
    return next((keys.index(each) for each in (key, *synonyms) if each in keys), -1)


def _position(name: str, levels: tuple[str, ...], value: str, option: str) -> int:
    if (place := find_level(levels, value)) < 0:
        raise InputError(
            f"Column {name!r} never holds {value!r}. Choose among {listed(levels, 12)}.", option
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
    most = MOST_STATUSES if spec.event else MOST_CLASSES
    if column.kind == "date" or fractions or len(levels) > most:
        what = {"number": "a measurement", "date": "a date"}.get(column.kind, "free text")
        raise InputError(
            f"The outcome {column.name!r} has {len(levels):,} different values and looks like "
            f"{what}. Choose a column that says whether the event happened, or that has up to "
            f"{MOST_CLASSES} classes."
        )


def check_enough(cohort: Cohort, fewest: int = FEWEST_EVENTS) -> None:
    for horizon in cohort.horizons or (None,):
        counts = cohort.at(horizon.length if horizon else None).patients_by_class
        if counts.min() < fewest:
            by = f" by the horizon of {horizon.span}" if horizon else ""
            raise InputError(
                f"The outcome {cohort.spec.outcome!r} has too few events{by}: the class "
                f"{cohort.classes[counts.argmin()]!r} is known for {counted(counts.min(), 'patient')}, "
                f"and at least {fewest} are needed. Add patients, or choose another event or horizon."
            )
