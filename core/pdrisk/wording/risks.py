"""Variables, outcomes and changes of risk in a clinician's words. All of it is plain text."""

from datetime import date, timedelta

from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.schema import Schema
from pdrisk.cohort.spec import CohortSpec
from pdrisk.support.time_units import DAYS_IN

_FIRST_DAY = date(1970, 1, 1)


def points(change: float) -> str:
    """A change of risk in percentage points, such as +3.1."""
    rounded = round(100 * change, 1 if abs(change) >= 0.001 else 2)
    return f"{rounded:+}".replace("-", "−") if rounded else "0"


def outcome_name(schema: Schema | Cohort, event: int, dated: bool = False) -> str:
    """What the risk is of, and by when. `dated` says that the cohort's times were dates."""
    spec, name = schema.spec, schema.classes[event]
    if len(schema.classes) > 2:
        name = f"{spec.outcome}: {name}"
    elif name == "event":
        name = spec.outcome
    return f"{name} {within(spec, dated)}".rstrip()


def within(spec: CohortSpec, dated: bool) -> str:
    """Such as "within 183 days", or nothing if the outcome has no horizon."""
    if spec.horizon is None:
        return ""
    clock = f"{spec.time or ''} {spec.follow_up}"
    unit = "days" if dated else next((u for u in DAYS_IN if mentions(clock, u)), None)
    return f"within {spec.horizon:g} {unit or f'units of “{spec.follow_up}”'}"


def moment(time: float, dated: bool) -> str:
    return f"{_FIRST_DAY + timedelta(days=time):%d %b %Y}" if dated else f"{time:g}"
