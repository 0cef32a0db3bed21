"""The first check: columns whose role, name or form says that they are not predictors."""

from pdrisk.clinical.lexicon import TIME, mentions, other_words, says_only
from pdrisk.cohort.checks.profile import ColumnProfile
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


def unusable(profile: ColumnProfile) -> str | None:
    """Why the column cannot be a predictor even if it is kept."""
    if profile.distinct == 0:
        return "It is empty."
    if profile.distinct == 1 and not _is_tick_box(profile):
        return "It has the same value for everyone."
    if profile.column.kind in ("category", "text") and profile.distinct > MOST_LEVELS:
        return IDENTIFIER if profile.is_identifier else _TEXT
    return None


def _is_tick_box(profile: ColumnProfile) -> bool:
    """Ticked or left blank."""
    tick = value_key(profile.column.texts[int(profile.column.used.argmax())])
    return tick in (YES, "1", "x") and 5 <= profile.filled <= len(profile.column.codes) - 5


def role_reasons(spec: CohortSpec) -> dict[str, str]:
    reasons = {
        spec.patient: "It identifies the patient, whose rows stay together in every split.",
        spec.centre: CENTRE,
        spec.time: "It is the time at which each prediction is made.",
        spec.follow_up: FOLLOW_UP,
    }
    return {name: reason for name, reason in reasons.items() if name is not None}


def suspected(profile: ColumnProfile, spec: CohortSpec) -> str | None:
    """Why the column should not be a predictor, unless the user knows better."""
    if profile.is_centre:
        return CENTRE
    if profile.is_identifier:
        return IDENTIFIER
    if records_follow_up(profile, spec.outcome, spec.event or ""):
        return FOLLOW_UP
    if mentions(profile.name, "death") and not mentions(profile.name, "earlier"):
        return _DEATH
    if _is_risk(profile, spec.outcome):
        return _RISK
    if profile.column.kind == "date" or profile.is_calendar:
        return CALENDAR
    if profile.column.kind == "text" or (
        profile.column.kind == "category" and profile.mostly_unique and profile.distinct > 10
    ):
        return _TEXT
    return None


def records_follow_up(profile: ColumnProfile, *outcome_names: str) -> bool:
    name, when = profile.name, (*TIME, "date")
    if mentions(name, "earlier"):
        return False
    if mentions(name, "follow_up") or says_only(name, ("end",)):
        return True
    if profile.distinct <= 5 or profile.column.kind not in ("number", "date"):
        return False
    if says_only(name, ("end",), (*when, "dialysis", "age")):
        return True
    if not mentions(name, *when, "age"):
        return False
    own_words = other_words(name, *when)
    outcome_words = other_words(" ".join(outcome_names), *when, "dialysis")
    return (
        (profile.column.kind == "number" and says_only(name, TIME))
        or mentions(name, "death")
        or (mentions(name, "until") and mentions(name, *when))
        or (bool(own_words) and own_words <= outcome_words)
    )


def _is_risk(profile: ColumnProfile, outcome: str) -> bool:
    own_words = other_words(profile.name, "risk", "predicted", *TIME) - {"score"}
    about_outcome = own_words <= other_words(outcome)
    if mentions(profile.name, "predicted"):
        named = mentions(profile.name, "risk")
        return named or (about_outcome and not says_only(profile.name, ("predicted",)))
    chances = profile.distinct > 10 and len(profile.numbers) > 0 and profile.numbers[-1] <= 1
    return mentions(profile.name, "risk") and about_outcome and bool(chances)
