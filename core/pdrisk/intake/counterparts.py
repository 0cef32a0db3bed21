"""What in another unit's model is the same as in ours: its outcome, and each of its variables."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdrisk.clinical.dictionary import dictionary
from pdrisk.clinical.lexicon import mentions, other_words
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.schema import Schema, VariableSummary
from pdrisk.intake.ending_kinds import kind_by_words
from pdrisk.record.outcomes import find_level
from pdrisk.record.spec import CohortSpec
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.lookup import positions_among, value_key
from pdrisk.tables.names import spelling

_SPAN = re.compile(
    r"(\d+(?:\.\d+)?)[\s_-]*([dwmy])(?:ays?|eeks?|ks?|onths?|os?|ears?|rs?)?(?![a-z])",
    re.IGNORECASE,
)
_IDLE = {"within", "by", "all", "any", "cause", "event", "outcome", "status", "flag"}
_OTHER_SCALE = 2.5  # a ratio of medians, for a measurement whose unit is not known in both
_MOST_KNOWN = 0.5  # of our rows have a level that it knows


class Counterpart(NamedTuple):
    place: int = -1  # among our variables
    factor: float = 1
    levels: tuple[int, ...] = ()  # for each of ours, its place among theirs


class NamedOutcome(NamedTuple):
    words: frozenset[str]
    days: float | None


def is_yes_or_no(spec: CohortSpec) -> bool:
    """Then only the column's name says what happened."""
    return bool(spec.event) and set(map(value_key, spec.event)) <= {"yes", "1"}


def named_outcome(column: str) -> NamedOutcome:
    """What a column of yes or no says happened, and by when."""
    span = _SPAN.search(column)
    rest = _SPAN.sub(" ", column)
    words = other_words(rest, "death") - _IDLE
    if mentions(rest, "death"):
        words.add("spared" if mentions(rest, "spared") else "death")
    days = span and float(span[1]) * next(v for k, v in DAYS_IN.items() if k[0] == span[2].lower())
    return NamedOutcome(frozenset(words or [spelling(column)]), days or None)


def same_classes(theirs: Schema, classes: tuple[str, ...]) -> list[int]:
    """For each of ours, its place among theirs or -1. Of two, the second is the event in both."""
    return [0, 1] if len(classes) == 2 else [find_level(theirs.classes, one) for one in classes]


def same_outcome(theirs: Schema, ours: Schema | Cohort) -> bool:
    if len(theirs.classes) != len(ours.classes) or (theirs.horizon is None) != (
        ours.horizon is None
    ):
        return False
    if len(ours.classes) > 2:
        named = any(map(str.isalpha, "".join(ours.classes)))
        same_column = spelling(theirs.spec.outcome) == spelling(ours.spec.outcome)
        return min(same_classes(theirs, ours.classes)) >= 0 and (named or same_column)
    return not _meanings(theirs).isdisjoint(_meanings(ours))


def _meanings(of: Schema | Cohort) -> set[object]:
    """What its event is, said in each way in which another's might be the same."""
    spec = of.spec
    if spec.next:
        topics = [one for one in ("peritonitis", "admission") if mentions(spec.next, one)]
        return {(*(topics or [spelling(spec.next)]), *map(spelling, spec.where.get(spec.next, ())))}
    values = frozenset(map(value_key, spec.event))
    kinds = frozenset(
        spec.kind_of(one) or kind_by_words(one) or value_key(one) for one in spec.event
    )
    found: set[object] = {(spelling(spec.outcome), of.classes[1])}
    if is_yes_or_no(spec):
        return found | {named_outcome(spec.outcome).words}
    # A unit that took another's question has its name for the event, whatever its own words are.
    if None not in (named := frozenset(map(kind_by_words, of.classes[1].split(" or ")))):
        found.add(named)
    in_words = all(any(map(str.isalpha, one)) for one in kinds) and "no" not in kinds
    return found | ({kinds} if in_words else {(spelling(spec.outcome), values)})


def counterparts(
    theirs: Schema, variables: Sequence[Variable], summaries: Sequence[VariableSummary]
) -> list[Counterpart]:
    """For each of their variables. One that is in any doubt has none."""
    places = {
        key: place for place, one in reversed(list(enumerate(variables))) for key in _keys(one)
    }
    found = []
    for variable, summary in zip(theirs.variables, theirs.summaries, strict=True):
        place = next((places[key] for key in _keys(variable) if key in places), -1)
        if place < 0 or variable.name in theirs.unused or summary.missing == 1:
            found.append(Counterpart())
        else:
            compare = _of_category if variable.kind == "category" else _of_number
            found.append(compare(place, variables[place], summaries[place], variable, summary))
    # A change is in the unit of its result, and is in doubt if that is.
    of_results = {
        one.source: own
        for one, own in zip(theirs.variables, found, strict=True)
        if _rule(one) == "latest"
    }
    for k, variable in enumerate(theirs.variables):
        if _rule(variable) == "change" and (result := of_results.get(variable.source)):
            found[k] = (
                found[k]._replace(factor=result.factor) if result.place >= 0 else Counterpart()
            )
    return found


def _rule(variable: Variable) -> str:
    """A column's own value is like a test's latest."""
    return variable.rule or "latest"


def _keys(variable: Variable) -> list[object]:
    """The surest first."""
    rule, (table, column) = _rule(variable), variable.source
    topic = next((one for one in ("peritonitis", "admission") if mentions(table, one)), "")
    keys = [
        spelling(variable.name),
        spelling(variable.bare_name),
        variable.concept and (variable.concept, rule),
        variable.demographic,
        topic and (topic, rule, spelling(column)),
        rule == "has" and (rule, spelling(column)),
    ]
    return [(variable.kind, key) for key in keys if key]


def _of_category(
    place: int, ours: Variable, our_summary: VariableSummary, theirs: Variable, _: VariableSummary
) -> Counterpart:
    levels = positions_among(ours.levels, theirs.levels)
    levels[list(ours.unnamed)] = np.nan
    levels[np.isin(levels, theirs.unnamed)] = np.nan
    if (
        not our_summary.shares
        or np.array(our_summary.shares)[~np.isnan(levels)].sum() < _MOST_KNOWN
    ):
        return Counterpart()
    unknown = theirs.unnamed[0] if theirs.unnamed else -1
    return Counterpart(place, 1, tuple(np.nan_to_num(levels, nan=unknown).astype(int).tolist()))


def _of_number(
    place: int,
    ours: Variable,
    our_summary: VariableSummary,
    theirs: Variable,
    summary: VariableSummary,
) -> Counterpart:
    concept = dictionary().concepts.get(theirs.concept)
    if (
        concept
        and ours.concept == theirs.concept
        and {ours.unit, theirs.unit} <= concept.units.keys()
    ):
        return Counterpart(place, concept.units[ours.unit] / concept.units[theirs.unit])
    if _rule(theirs) not in ("latest", "average"):  # counts and times have our own units
        return Counterpart(place)
    other_unit = ours.unit and theirs.unit and spelling(ours.unit) != spelling(theirs.unit)
    other_codes = (
        len(summary.codes) == len(our_summary.codes) == 2 and summary.codes != our_summary.codes
    )
    medians = [one.centiles.median for one in (our_summary, summary) if one.centiles]
    other_scale = len(medians) == 2 and max(medians) > _OTHER_SCALE * min(medians)
    return Counterpart() if other_unit or other_codes or other_scale else Counterpart(place)
