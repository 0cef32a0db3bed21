"""The questions that a PD unit usually asks, for those that its export can answer."""

import numpy as np

from pdrisk.findings import Answers
from pdrisk.intake.dated import holds_episodes_of
from pdrisk.intake.ending_kinds import RULE_OUT
from pdrisk.intake.outcome import FEWEST_EVENTS
from pdrisk.record.join import Joined
from pdrisk.record.outcomes import Outcomes
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import rows_by_code

# What differs between two questions about one export.
OF_A_QUESTION = (
    "outcome",
    "event",
    "competing",
    "censored",
    "next",
    "where",
    "horizon",
    "landmark",
    "every",
    "only",
)
_BY_ENDING = {
    "Death or transfer": {"death", "transfer"},
    "Death": {"death"},
    "Transfer": {"transfer"},
}
_BY_TABLE = {"Peritonitis": "peritonitis", "Admission": "admission"}


def usual_questions(joined: Joined, spec: CohortSpec) -> dict[str, Answers]:
    """By title. `spec` is a cohort's, in which every ending has a meaning."""
    if not spec.follow_up:
        return {}
    outcomes, found = Outcomes.read(joined.table, spec), dict[str, Answers]()
    rows = rows_by_code(outcomes.codes, len(outcomes.levels))
    left = [one for one in spec.endings if one not in spec.still_on]
    ended = [one for one in left if one not in spec.censored or spec.kind_of(one) in RULE_OUT]
    where = {table: rules for table, rules in spec.where.items() if table != spec.next}
    common = {"censored": [one for one in left if one not in ended], "next": None, "where": where}
    # An event of no known kind, such as "Inadequate clearance", may well be a transfer.
    for title, kinds in _BY_ENDING.items() if all(map(spec.kind_of, spec.event)) else ():
        of_each = (
            rows[[spec.kind_of(one) == kind for one in outcomes.levels]].sum() for kind in kinds
        )
        if min(counts := list(of_each)) and sum(counts) >= FEWEST_EVENTS:
            event = [one for one in ended if spec.kind_of(one) in kinds]
            found[title] = common | {
                "event": event,
                "competing": [one for one in ended if one not in event],
            }
    endings = next(
        iter(found.values()),
        common
        | {"event": spec.event, "competing": [one for one in ended if one not in spec.event]},
    )
    for title, topic in _BY_TABLE.items():
        for dated in joined.dated:
            if (
                holds_episodes_of(dated, topic)
                and len(np.unique(dated.registered)) >= FEWEST_EVENTS
            ):
                found.setdefault(title, endings | {"next": dated.name})
    return found


def title_of(spec: CohortSpec, usual: dict[str, Answers]) -> str:
    """The usual one, if it predicts the same thing."""
    rules = spec.where.get(spec.next or "", ())
    for title, asked in usual.items():
        if (
            asked["next"] == spec.next
            and not rules
            and (spec.next or set(asked["event"]) == set(spec.event))
        ):
            return title
    own = (
        f"{spec.next}: {' and '.join(rules) if rules else 'any row'}"
        if spec.next
        else " or ".join(spec.event)
    )
    return f"{own} (as you defined it)" if own in usual else own
