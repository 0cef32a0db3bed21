"""Whether other units' models can be mixed with ours, or with each other."""

from collections.abc import Mapping
from itertools import combinations

from pdrisk.cohort.cohort import Cohort, event_name
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.intake.counterparts import counterparts, named_outcome, same_outcome
from pdrisk.record.clock import Schedule
from pdrisk.support.time_units import length_of_time
from pdrisk.training.membership import has_marks, share_marks
from pdrisk.training.risk_model import RiskModel

_FURTHEST = 4  # times one horizon may be another. Past that, other things decide the outcome
_FEWEST_EQUAL = 2  # means of measurements, which chance never makes equal


def learned_from(model: RiskModel, cohort: Cohort, schema: Schema) -> bool:
    """As far as its file can tell. `schema` is the cohort's."""
    return _same_rows(model.schema, schema) or has_marks(cohort, model.every_mark)


def _same_rows(one: Schema, other: Schema) -> bool:
    """This serves older models too, which have no marks."""
    ours, theirs = (
        {
            f"{each.mean:.10g} {each.sd:.10g}"
            for each in schema.summaries
            if each.sd and not each.codes
        }
        for schema in (one, other)
    )
    return one.rows == other.rows and len(ours & theirs) >= _FEWEST_EQUAL


def check_lenders(models: Mapping[str, RiskModel], ours: Schema) -> None:
    """By the names that the user knows them under."""
    for name, model in models.items():
        if reason := why_not_borrowed(model, ours):
            raise InputError(f"{name} {reason}. Leave it out.")
    check_distinct(models)


def check_distinct(models: Mapping[str, RiskModel]) -> None:
    for (first, one), (second, other) in combinations(models.items(), 2):
        if _same_rows(one.schema, other.schema) or share_marks(one.every_mark, other.every_mark):
            raise InputError(
                f"{first} and {second} learned from the same patients, who would count twice. "
                "Give one model from each unit, which holds no other unit's."
            )


def why_not_borrowed(model: RiskModel, ours: Schema, furthest: float = _FURTHEST) -> str:
    """Empty if it can be. One horizon may be up to `furthest` times the other."""
    theirs = model.schema
    if not model.recipe.family.exportable:
        return "is made of its patients' rows, which a mixed model would hold too"
    if not same_outcome(theirs, ours):
        hint = " (if they are the same, train the same question as that model's)"
        return f"is for another outcome: it predicts {_outcome(theirs)}, and not {_outcome(ours)}{hint}"
    days, our_days = (named_outcome(one.spec.outcome).days for one in (theirs, ours))
    if (
        ours.horizon is None
        and days
        and our_days
        and max(days / our_days, our_days / days) > furthest
    ):
        return f"predicts {_outcome(theirs)}, which is too far in time from {_outcome(ours)}"
    if (theirs.schedule is Schedule.ROWS) != (ours.schedule is Schedule.ROWS):
        return f"predicts for each {theirs.row_name}, and not for each {ours.row_name}"
    if theirs.horizon and ours.horizon and theirs.clock.unit and ours.clock.unit:
        times = ours.horizon * ours.clock.days / theirs.clock.days / (model.end or theirs.horizon)
        if times > furthest or (not model.end and times < 1 / furthest):
            return f"predicts within {_horizon(theirs)}, which is too far from {_horizon(ours)}"
    if all(one.place < 0 for one in counterparts(theirs, ours.variables, ours.summaries)):
        return (
            "reads no variable that is known here by the same name and unit (to match them, "
            "train the same question as that model's)"
        )
    return ""


def _horizon(schema: Schema) -> str:
    return length_of_time(schema.horizon or 0, schema.clock.unit)


def _outcome(schema: Schema) -> str:
    time = f" within {_horizon(schema)}" if schema.horizon else ""
    return f"“{event_name(schema.spec, schema.classes)}”{time}"
