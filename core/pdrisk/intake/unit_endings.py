"""A unit is asked what each ending is. What that would mean to a model follows from its kind."""

from typing import get_args

import numpy as np

from pdrisk.findings import Answers, OpenQuestions, Question, question
from pdrisk.intake.ending_kinds import USUAL_MEANINGS, with_ending_kinds
from pdrisk.intake.endings import (
    FROM_A_LAYOUT,
    about_ending,
    looks_still_on,
    same_ending,
    settle_endings,
)
from pdrisk.intake.outcome import means_not_known
from pdrisk.record.outcomes import Outcomes, find_level, has_no_end
from pdrisk.record.spec import ANY_OTHER, BLANK, CohortSpec, EndingKind
from pdrisk.tables.table import Table

WAYS_TO_LEAVE = tuple(one for one in get_args(EndingKind) if one != "still")


def settle_kinds(table: Table, spec: CohortSpec, given: CohortSpec) -> CohortSpec:
    """With a meaning for each value of the outcome. `given` is without what was guessed since."""
    spec = with_ending_kinds(table, spec)
    outcomes, end = Outcomes.read(table, spec), table.columns.get(spec.follow_up or "")
    no_end = has_no_end(end) if end else np.ones(len(table), bool)
    questions, laid_out = [], FROM_A_LAYOUT if spec.timeline or spec.death else {}
    for place, value in enumerate(outcomes.levels):
        if find_level((*spec.endings, BLANK, *laid_out), value) >= 0 or ANY_OTHER in spec.censored:
            continue
        blank, kind = no_end[outcomes.codes == place], spec.kind_of(value)
        if not kind and end and looks_still_on(value, blank, bool(no_end.any())):
            # One patient without an end may only be waiting for it to be entered.
            kind = "still" if blank.sum() > 1 or not given.endings_settled else None
        # The words of a first file are taken on trust. Beside endings that are settled, any other is news.
        is_news = given.event and given.endings_settled and not given.kind_of(value)
        if kind and (not is_news or (kind == "still" and blank.all())):
            spec = _with_meaning(spec, value, kind)
            continue
        twins = (spec.kind_of(one) for one in spec.endings if same_ending(value, one))
        likely = kind or next(twins, None) or ("missing" if means_not_known(value) else None)
        choices = _choices(value, *WAYS_TO_LEAVE, "still")
        choices["missing"] = {"missing": {spec.outcome: [value]}}
        ranked = (choices[one] for one in sorted(choices, key=lambda one: one != likely))
        questions.append(
            question(about_ending(value, blank, spec), *ranked, supported=likely is not None)
        )
    if questions:
        raise OpenQuestions(*questions)
    return settle_endings(table, spec, None)


def _choices(value: str, *kinds: str) -> dict[str, Answers]:
    return {kind: {"ending_kinds": {value: kind}} for kind in kinds}


def _with_meaning(spec: CohortSpec, value: str, kind: EndingKind) -> CohortSpec:
    """As others of its kind. Only a model with an unusual question of its own leaves it open."""
    meanings = {one for other, one in spec.endings.items() if spec.kind_of(other) == kind}
    usual = all(
        one == USUAL_MEANINGS[spec.kind_of(other) or "other"]
        for other, one in spec.endings.items()
        if spec.kind_of(other) or one == "event"
    )
    if not meanings and (usual or USUAL_MEANINGS[kind] != "event"):
        meanings = {USUAL_MEANINGS[kind]}
    if len(meanings) != 1:
        return spec
    [meaning] = meanings
    return spec.but(**{meaning: [*getattr(spec, meaning), value]})


def for_a_unit(asked: Question) -> Question:
    """A question that a model is asked too, with the choices that a unit has."""
    if asked.finding.code == "ask_treatment":
        value = asked.finding.facts["value"]
        choices = [{"on_pd": [value]}, *_choices(value, *WAYS_TO_LEAVE).values()]
        return asked.but(choices=choices, supported=asked.likely == choices[0])
    if asked.finding.code == "ask_no_reason":
        choices = [one for one in asked.choices if {*one} & {"still_on", "missing"}]
        return asked.but(choices=choices)
    return asked
