"""The first screen: columns whose role, name or form says that they are not predictors."""

from pdrisk.clinical.lexicon import TIME, mentions, other_words, says_only
from pdrisk.cohort.checks.profile import Shape
from pdrisk.cohort.spec import CohortSpec
from pdrisk.tables.lookup import value_key
from pdrisk.tables.table import YES

MOST_LEVELS = 200

EXCLUDED = "You excluded it."
IDENTIFIER = "It identifies a patient or a row, and says nothing about the next patient."
FOLLOW_UP = "It records follow-up or how it ended, which is known only afterwards."
CENTRE = "It is the centre. A model that leans on the centre cannot be used at another one."
CALENDAR = (
    "It is a calendar date or year. That mostly tells how long a patient could be followed, "
    "and new patients come later than all of these."
)
_DEATH = "It records a death or its cause, which is known only afterwards."
_RISK = "It is a risk of the outcome that was worked out already, not a fact about the patient."
_TEXT = "It is free text, or has too many different values to learn from."


def unusable(shape: Shape) -> str | None:
    """Why the column cannot be a predictor even if it is kept."""
    if shape.distinct == 0:
        return "It is empty."
    if shape.distinct == 1 and not _is_tick_box(shape):
        return "It has the same value for everyone."
    if shape.column.kind in ("category", "text") and shape.distinct > MOST_LEVELS:
        return IDENTIFIER if shape.is_identifier else _TEXT
    return None


def _is_tick_box(shape: Shape) -> bool:
    """Ticked or left blank."""
    tick = value_key(shape.column.texts[int(shape.column.used.argmax())])
    return tick in (YES, "1", "x") and 5 <= shape.filled <= len(shape.column.codes) - 5


def role_reasons(spec: CohortSpec) -> dict[str, str]:
    reasons = {
        spec.patient: "It identifies the patient, whose rows stay together in every split.",
        spec.centre: CENTRE,
        spec.time: "It is the time at which each prediction is made.",
        spec.follow_up: FOLLOW_UP,
    }
    return {name: reason for name, reason in reasons.items() if name is not None}


def suspected(shape: Shape, spec: CohortSpec) -> str | None:
    """Why the column should not be a predictor, unless the user knows better."""
    if shape.is_centre:
        return CENTRE
    if shape.is_identifier:
        return IDENTIFIER
    if records_follow_up(shape, spec.outcome, spec.event or ""):
        return FOLLOW_UP
    if mentions(shape.name, "death") and not mentions(shape.name, "earlier"):
        return _DEATH
    if _is_risk(shape, spec.outcome):
        return _RISK
    if shape.column.kind == "date" or shape.is_calendar:
        return CALENDAR
    if shape.column.kind == "text" or (
        shape.column.kind == "category" and shape.mostly_unique and shape.distinct > 10
    ):
        return _TEXT
    return None


def records_follow_up(shape: Shape, *outcome_names: str) -> bool:
    name, when = shape.name, (*TIME, "date")
    if mentions(name, "earlier"):
        return False
    if mentions(name, "follow_up") or says_only(name, ("end",)):
        return True
    if shape.distinct <= 5 or shape.column.kind not in ("number", "date"):
        return False
    if says_only(name, ("end",), (*when, "dialysis", "age")):
        return True
    if not mentions(name, *when, "age"):
        return False
    own_words = other_words(name, *when)
    outcome_words = other_words(" ".join(outcome_names), *when, "dialysis")
    return (
        (shape.column.kind == "number" and says_only(name, TIME))
        or mentions(name, "death")
        or (mentions(name, "until") and mentions(name, *when))
        or (bool(own_words) and own_words <= outcome_words)
    )


def _is_risk(shape: Shape, outcome: str) -> bool:
    own_words = other_words(shape.name, "risk", "predicted", *TIME) - {"score"}
    about_outcome = own_words <= other_words(outcome)
    if mentions(shape.name, "predicted"):
        named = mentions(shape.name, "risk")
        return named or (about_outcome and not says_only(shape.name, ("predicted",)))
    chances = shape.distinct > 10 and len(shape.numbers) > 0 and shape.numbers[-1] <= 1
    return mentions(shape.name, "risk") and about_outcome and bool(chances)
