"""The first check: columns whose role, name or form says that they are not predictors."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from pdrisk.clinical.lexicon import TIME, mentions, other_words, says_only
from pdrisk.intake.checks.grouping import is_fine_grained
from pdrisk.intake.checks.profile import MANY_VALUES, ColumnProfile
from pdrisk.record.clock import Clock
from pdrisk.record.spec import CohortSpec
from pdrisk.tables.lookup import positions_among
from pdrisk.tables.table import NO, YES

MOST_LEVELS = 200
FEW_TIMES = 5  # distinct values; a column with no more is no length of follow-up
_FEWEST_TICKS = 5  # and as many blanks
_YOUNGEST, _OLDEST = 15, 110  # years
NAMES_PEOPLE = ("staff", "personal", "identifier")  # among the reasons for setting a column aside


def unusable(profile: ColumnProfile) -> str | None:
    """Why the column cannot be a predictor even if it is kept: a finding's code."""
    if profile.distinct == 0:
        return "empty"
    rare = min(profile.filled, len(profile.column.codes) - profile.filled) < _FEWEST_TICKS
    if profile.distinct == 1 and (rare or not profile.is_tick_box):
        return "constant"
    if profile.column.kind in ("category", "text") and profile.distinct > MOST_LEVELS:
        return "identifier" if profile.is_identifier else "free_text"
    return None


def role_reasons(spec: CohortSpec) -> dict[str, str]:
    reasons = {
        spec.patient: "patient",
        spec.centre: "centre",
        spec.death: "death",
        spec.time: "time",
        spec.follow_up: "follow_up",
    }
    return dict.fromkeys(spec.comparator, "comparator") | {
        name: reason for name, reason in reasons.items() if name is not None
    }


def is_age_scale(time: ColumnProfile, clock: Clock) -> bool:
    """Where the clock is the patient's age, the time of entry is a fact about the patient."""
    ages = time.numbers
    adult_years = len(ages) > 0 and ages[0] >= _YOUNGEST and ages[-1] <= _OLDEST
    return not clock.dated and (
        mentions(time.name, "age") or (clock.unit == "years" and adult_years)
    )


def staff_tick_boxes(profiles: Mapping[str, ColumnProfile]) -> Iterator[str]:
    """One column for each member of staff, of which a patient has at most one ticked."""
    families: dict[str, list[ColumnProfile]] = {}
    for name, profile in profiles.items():
        title = re.split(r"[_:=. (]", name)[0]
        if profile.distinct <= 2 and title != name and says_only(title, ("staff", "title")):
            families.setdefault(title, []).append(profile)
    for family in families.values():
        ticks = [positions_among(one.column.texts, (NO, YES)) for one in family]
        ticked = [
            np.append(tick, 0)[one.column.codes] == 1
            for tick, one in zip(ticks, family, strict=True)
        ]
        if len(family) > 1 and np.sum(ticked, axis=0).max() == 1:
            yield from (one.name for one in family)


def suspected(profile: ColumnProfile, spec: CohortSpec) -> str | None:
    """Why the column should not be a predictor, unless the user knows better."""
    if profile.is_staff or profile.name in spec.people:
        return "staff"
    if profile.is_centre:
        return "centre"
    if profile.is_identifier:
        if profile.repeats and mentions(profile.name, "contact", "personal_name"):
            return "personal"
        return "identifier" if profile.names_patients or is_fine_grained(profile) else "site_code"
    if records_follow_up(profile, spec.outcome, *spec.event):
        return "follow_up"
    if says_only(profile.name, ("stay",), ("beside_stay", *TIME)):
        return "stay"
    measured = (
        len(profile.numbers) > MANY_VALUES
        and (profile.numbers % 1).any()
        and not mentions(profile.name, "risk", "predicted")
    )
    if mentions(profile.name, "death") and not (measured or mentions(profile.name, "earlier")):
        return "death"
    if (
        (spec.followed_until or spec.every)
        and not spec.episodes
        and (
            mentions(profile.name, "latest") or says_only(profile.name, ("now",), ("age", "years"))
        )
        and not mentions(profile.name, "earlier", "start", "baseline")
    ):
        return "latest"
    if _is_risk(profile, spec.outcome):
        return "risk"
    if profile.column.kind == "date" or profile.is_calendar:
        return "calendar"
    if profile.column.kind == "text" or (
        profile.column.kind == "category"
        and profile.mostly_unique
        and profile.distinct > MANY_VALUES
    ):
        return "free_text"
    return None


def records_follow_up(profile: ColumnProfile, *outcome_names: str) -> bool:
    name, time_words = profile.name, (*TIME, "date")
    if mentions(name, "earlier"):
        return False
    if mentions(name, "follow_up") or says_only(name, ("end",)):
        return True
    if profile.distinct <= FEW_TIMES or profile.column.kind not in ("number", "date"):
        return False
    if profile.holds_years and says_only(name, TIME):  # "year" is then the calendar's
        return False
    if says_only(name, ("end",), (*time_words, "dialysis", "age")):
        return True
    if not mentions(name, *time_words, "age"):
        return False
    own_words = other_words(name, *time_words)
    outcome_words = other_words(" ".join(outcome_names), *time_words, "dialysis")
    return (
        (profile.column.kind == "number" and says_only(name, TIME))
        or mentions(name, "death")
        or (mentions(name, "until") and mentions(name, *time_words))
        or (bool(own_words) and own_words <= outcome_words)
    )


def _is_risk(profile: ColumnProfile, outcome: str) -> bool:
    own_words = other_words(profile.name, "risk", "predicted", *TIME) - {"score"}
    about_outcome = own_words <= other_words(outcome)
    if mentions(profile.name, "predicted"):
        named = mentions(profile.name, "risk")
        return named or (about_outcome and not says_only(profile.name, ("predicted",)))
    chances = (
        profile.distinct > MANY_VALUES and len(profile.numbers) > 0 and profile.numbers[-1] <= 1
    )
    return mentions(profile.name, "risk") and about_outcome and bool(chances)
