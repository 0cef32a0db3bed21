"""Which of the outcome's values is the event, or what each is among a model's classes."""

import re
from collections.abc import Iterable

import numpy as np

from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.findings import Answers, ask, finding
from pdrisk.intake.checks.values import is_code
from pdrisk.intake.ending_kinds import MOST_STATUSES
from pdrisk.record.outcomes import NO_WORDS, YES_WORDS, Outcomes, default_event, find_level
from pdrisk.record.spec import BLANK, NO_REASON, CohortSpec
from pdrisk.support.arrays import Floats, rows_by_code
from pdrisk.support.phrases import counted, listed
from pdrisk.tables.lookup import likely_levels, similar_names, value_key
from pdrisk.tables.spellings import NOT_KNOWN
from pdrisk.tables.table import Column, Table

MOST_CLASSES = 10
FEWEST_EVENTS = 10
# Among the longest-followed twentieth, against the shorter half:
_FEWEST_LONGEST, _NEARLY_ALL, _FAR_COMMONER = 20, 0.8, 0.3


def settle_event(table: Table, spec: CohortSpec, schema: Schema | None) -> CohortSpec:
    """The spec with its event, in the file's own spelling."""
    column, outcomes = table.columns[spec.outcome], Outcomes.read(table, spec)
    if schema and len(schema.classes) > 2:
        _check_as_trained(outcomes, schema, spec)
        return spec
    if schema and not _speaks_alike(outcomes, schema):
        if spec.event == schema.spec.event and not (spec.follow_up and len(outcomes.levels) > 2):
            _check_as_trained(outcomes, schema, spec)
        elif has_other_codes(outcomes, schema):  # the model's codes mean nothing here
            own = [value for value in spec.event if value not in schema.spec.event]
            spec = spec.but(event=own or spec.event, censored=(), still_on=())
    _check_classes(column, outcomes.levels, spec)
    laid_out = spec.ending_kinds if spec.timeline or spec.death else ()  # may go by another word
    # A later file may lack one of the ways of leaving.
    for meaning in () if schema or spec.endings_settled else ("competing", "event"):
        for value in getattr(spec, meaning):
            if find_level((*outcomes.levels, NO_REASON, *laid_out), value) < 0:
                raise no_such_value(outcomes, value, meaning)
    for place in set(outcomes.event) & set(outcomes.competing):
        raise InputError(
            f"{outcomes.levels[place]!r} is given as both the event and a competing event. Choose one."
        )
    if not (spec.follow_up and spec.endings_settled):
        others = [level for level in outcomes.levels if find_level(tuple(spec.endings), level) < 0]
        _ask_about_unknowns(column.name, others, outcomes.levels, spec)
    if spec.event or (spec.follow_up is None and len(outcomes.levels) > 2):
        return spec.but(event=[_as_spelt(outcomes, value) for value in spec.event])
    remaining = tuple(level for level in outcomes.levels if level not in spec.competing)
    event = default_event(remaining)
    # Under a name such as "Survived", yes may be the good news.
    if event is None or mentions(column.name, "spared"):
        raise ask(
            finding("ask_event", column=column.name, levels=outcomes.levels, spared=bool(event)),
            *({"event": level} for level in likely_events(outcomes) if level in remaining),
        )
    return spec.but(event=[event])


def _as_spelt(outcomes: Outcomes, value: str) -> str:
    return value if (place := find_level(outcomes.levels, value)) < 0 else outcomes.levels[place]


def no_such_value(outcomes: Outcomes, value: str, option: str) -> InputError:
    return InputError(
        f"Column {outcomes.name!r} never holds {value!r}. Choose among {listed(outcomes.levels, 12)}.",
        option,
    )


def _speaks_alike(outcomes: Outcomes, schema: Schema) -> bool:
    """Whether another cohort has the model's own value for the event."""
    named = any(find_level(outcomes.levels, value) >= 0 for value in schema.spec.event)
    lenient = len(outcomes.levels) == 2 or schema.horizon is not None
    return named and lenient and not has_other_codes(outcomes, schema)


def has_other_codes(outcomes: Outcomes, schema: Schema) -> bool:
    """Where the model knows 0 and 1, the event of a file of 1 and 2 is usually its 2."""
    levels = [level for level in outcomes.levels if level != BLANK]
    coded = len(levels) == 2 and all(map(str.isdigit, levels))
    return coded and any(find_level(schema.statuses, level) < 0 for level in levels)


def _check_as_trained(outcomes: Outcomes, schema: Schema, spec: CohortSpec) -> None:
    """Asks what a value means that the model's cohort never held."""
    name, theirs, ours, event = outcomes.name, outcomes.levels, schema.statuses, schema.spec.event
    for level in theirs:
        explained = level == BLANK or level in spec.endings or spec.is_real(name, level)
        if find_level(ours, level) >= 0 or (event and explained):
            continue
        about = finding("ask_level", column=name, value=level, levels=ours)
        if len(theirs) == len(ours) == 2:  # either may be the event
            event_first = sorted(ours, key=lambda one: one not in event)
            likeliest = likely_events(outcomes)
            pairings = (
                dict(zip(order, event_first, strict=True)) for order in (likeliest, likeliest[::-1])
            )
            raise ask(about, *({"same": {name: pairs}} for pairs in pairings))
        choices: list[Answers] = [
            {"same": {name: {level: one}}} for one in likely_levels(level, theirs, ours)
        ]
        if event:
            choices.append({"real": {name: [level]}})
        not_known = means_not_known(level)
        choices.insert(0 if not_known else len(choices), {"missing": {name: [level]}})
        raise ask(about, *choices, supported=not_known or bool(similar_names(level, ours, 0.7)))


def means_not_known(value: str) -> bool:
    return is_code(value) or bool(re.match(NOT_KNOWN, value))


def check_assumed_event(status: Outcomes, duration: Floats) -> None:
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


def likely_events(outcomes: Outcomes) -> list[str]:
    """The outcome's values, from the likeliest to be the event."""
    name, codes, levels = outcomes.name, outcomes.codes, outcomes.levels
    counts = dict(zip(levels, rows_by_code(codes, len(levels)), strict=True))
    # A status of 1 mostly means death, even under the name "Survival status".
    turned = mentions(name, "spared") and not mentions(name, "outcome")

    def rank(level: str) -> tuple[bool, bool, bool, int]:
        yes, no = value_key(level) in YES_WORDS, value_key(level) in NO_WORDS
        if turned:
            yes, no = no, yes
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
        if ((means_not_known(level) and not neighbour) or lost) and not spec.is_real(name, level):
            raise ask(
                finding("ask_outcome_code", column=name, value=level),
                {"missing": {name: [level]}},
                {"real": {name: [level]}},
            )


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
            + " To predict a dated table's next row, name that table instead."
            * (column.kind == "date"),
            "next" if column.kind == "date" else "",
        )


def check_enough(cohort: Cohort, fewest: int = FEWEST_EVENTS) -> None:
    for horizon in cohort.horizons or (None,):
        counts = cohort.at(horizon.length if horizon else None).patients_by_class
        if counts.min() < fewest:
            by = f" by the horizon of {horizon.span}" if horizon else ""
            raise InputError(
                f"The outcome {cohort.spec.next or cohort.spec.outcome!r} has too few events{by}: the class "
                f"{cohort.classes[counts.argmin()]!r} is known for {counted(counts.min(), 'patient')}, "
                f"and at least {fewest} are needed. Add patients, or choose another event or horizon."
            )
