"""Whether other units' models can be mixed with ours, or with each other."""

from collections.abc import Mapping
from itertools import combinations

from pdrisk.cohort.cohort import Cohort, event_name
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.intake.counterparts import counterparts, same_outcome
from pdrisk.record.clock import Schedule
from pdrisk.support.time_units import length_of_time
from pdrisk.training.membership import has_marks
from pdrisk.training.risk_model import RiskModel

_FURTHEST = 4  # times one horizon may be another. Past that, other things decide the outcome
_MOSTLY_MISSING = 0.9  # a variable with this share missing says too little to identify a cohort


def training_rows(schema: Schema) -> object:
    """Equal for models that learned from the same rows, whatever was done to either since."""
    summaries = [one for one in schema.summaries if one.missing < _MOSTLY_MISSING]
    return schema.rows, [(one.mean, one.shares) for one in summaries]


def learned_from(model: RiskModel, cohort: Cohort, schema: Schema) -> bool:
    """As far as its file can tell. `schema` is the cohort's."""
    same_rows = training_rows(model.schema) == training_rows(schema)
    return same_rows or has_marks(cohort, model.every_mark)


def check_lenders(models: Mapping[str, RiskModel], ours: Schema) -> None:
    """By the names that the user knows them under."""
    for name, model in models.items():
        if reason := why_not_borrowed(model, ours):
            raise InputError(f"{name} {reason}. Leave it out.")
    check_distinct(models)


def check_distinct(models: Mapping[str, RiskModel]) -> None:
    for (first, one), (second, other) in combinations(models.items(), 2):
        same_rows = training_rows(one.schema) == training_rows(other.schema)
        if same_rows or set(one.marks) & set(other.marks):
            raise InputError(
                f"{first} and {second} learned from the same patients, who would count twice. "
                "Give one model from each unit."
            )


def why_not_borrowed(model: RiskModel, ours: Schema) -> str:
    """Empty if it can be."""
    theirs = model.schema
    if not model.recipe.family.exportable:
        return "is made of its patients' rows, which a mixed model would hold too"
    if not same_outcome(theirs, ours):
        return f"is for another outcome: it predicts {_outcome(theirs)}, and not {_outcome(ours)}"
    if (theirs.schedule is Schedule.ROWS) != (ours.schedule is Schedule.ROWS):
        return f"predicts for each {theirs.row_name}, and not for each {ours.row_name}"
    if theirs.horizon and ours.horizon and theirs.clock.unit and ours.clock.unit:
        times = ours.horizon * ours.clock.days / theirs.clock.days / (model.end or theirs.horizon)
        if times > _FURTHEST or (not model.end and times < 1 / _FURTHEST):
            return f"predicts within {within(theirs)}, which is too far from {within(ours)}"
    if all(one.place < 0 for one in counterparts(theirs, ours.variables, ours.summaries)):
        return (
            "reads no variable that is known here by the same name and unit (to match them, "
            "train the same question as that model's)"
        )
    return ""


def within(schema: Schema) -> str:
    return length_of_time(schema.horizon or 0, schema.clock.unit)


def _outcome(schema: Schema) -> str:
    time = f" within {within(schema)}" if schema.horizon else ""
    return f"“{event_name(schema.spec, schema.classes)}”{time}"
