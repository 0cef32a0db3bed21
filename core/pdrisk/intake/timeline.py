"""Reading a timeline of treatments, in which every treatment must have a meaning."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions, ask, finding, question
from pdrisk.intake.checks.values import a_letter_apart
from pdrisk.intake.dated import read_dated
from pdrisk.intake.ending_kinds import with_ending_kinds
from pdrisk.intake.endings import meanings_of, same_ending
from pdrisk.intake.outcome import no_such_value
from pdrisk.record.dated import DatedTable
from pdrisk.record.export import Export
from pdrisk.record.join import Joined
from pdrisk.record.outcomes import Outcomes, find_level
from pdrisk.record.register import Register
from pdrisk.record.spec import END, ENDINGS, CohortSpec
from pdrisk.support.arrays import Floats, rows_by_code
from pdrisk.tables.lookup import levels_of
from pdrisk.tables.names import words
from pdrisk.tables.table import Column


def looks_like_pd(treatment: str) -> bool:
    return mentions(treatment, "on_pd") and not mentions(
        treatment, "not_yet", "death", "moved", "withdrew"
    )


def read_timeline(
    export: Export,
    spec: CohortSpec,
    register: Register,
    names: Mapping[str, str] | None,
    died: Floats,
) -> tuple[DatedTable, CohortSpec]:
    """The roles of outcome, time and follow-up name its treatment, from and to.

    `died` has each of the register's patients' date of death, and then a blank.
    """
    name = str(spec.timeline)
    if spec.time is None or spec.outcome == spec.death:
        raise InputError(
            f"Name the columns of {name!r}: its treatment as the outcome, and its dates as the time "
            "and the follow-up.",
            "time" if spec.time is None else "outcome",
        )
    until = "" if spec.follow_up in (None, END) else spec.follow_up
    layout = {"time": spec.time, "until": until, "test": spec.outcome, "rows": "conditions"}
    own = spec.answered({"table_options": {name: layout}})
    timeline = read_dated(export, name, own, register, True, names)
    treatment = timeline.table.columns[str(timeline.layout.test)].settled()
    answered = tuple(spec.ending_kinds)
    spec = with_ending_kinds(
        timeline.table, spec.but(follow_up=spec.time), died[timeline.registered]
    ).but(follow_up=spec.follow_up)
    _check_treatments(treatment, spec, answered)
    as_results = timeline.layout.but(rows="results", names=None)
    return replace(timeline, layout=as_results, regimens=spec.on_pd), spec


def _check_treatments(treatment: Column, spec: CohortSpec, answered: tuple[str, ...]) -> None:
    """A new kind of PD that passed for something else would end spells, and drop patients from the list."""
    codes, levels = levels_of(treatment)
    if not spec.on_pd:
        likely = [level for level in levels if looks_like_pd(level)]
        raise ask(
            finding("ask_on_pd", column=treatment.name, levels=levels),
            *(
                {"on_pd": one}
                for one in filter(
                    None, [likely, *([level] for level in levels if [level] != likely)]
                )
            ),
            supported=bool(likely),
        )
    for value in () if spec.endings_settled else spec.on_pd:
        if find_level(levels, value) < 0:
            raise no_such_value(Outcomes(treatment.name, codes, levels), value, "on_pd")
    known, questions = (*spec.on_pd, *spec.endings, *answered), []
    for level, rows in zip(levels, rows_by_code(codes, len(levels)).tolist(), strict=True):
        like_pd = looks_like_pd(level) or any(
            a_letter_apart(level, one) or set(words(one)) < set(words(level)) for one in spec.on_pd
        )
        is_a_death = spec.death and spec.kind_of(level) == "death"
        if find_level(known, level) >= 0 or is_a_death or not (spec.endings_settled or like_pd):
            continue
        twin = next((one for one in spec.endings if same_ending(level, one)), "")
        likely_meaning = (
            "on_pd" if like_pd and not mentions(level, "not_yet") else spec.endings.get(twin)
        )
        choices = {"on_pd": {"on_pd": [level]}} | meanings_of(level, spec)
        ranked = sorted(("on_pd", *ENDINGS[:3]), key=lambda meaning: meaning != likely_meaning)
        about = finding("ask_treatment", column=treatment.name, value=level, rows=rows)
        questions.append(
            question(about, *map(choices.__getitem__, ranked), supported=bool(likely_meaning))
        )
    if questions:
        raise OpenQuestions(*questions)


def check_early_deaths(joined: Joined, spec: CohortSpec) -> None:
    """A death soon after a transfer is a death on PD, but one soon after a transplant is not."""
    of_deaths = {
        meaning for value, meaning in spec.endings.items() if spec.kind_of(value) == "death"
    }
    questions = [
        question(
            finding("ask_early_deaths", value=value, patients=patients, days=spec.temporary_days),
            *({"ending_kinds": {value: kind}} for kind in ("transfer", "transplant")),
            supported=False,
        )
        for value, patients in joined.died_soon_after.items()
        if not spec.kind_of(value) and {spec.endings.get(value)} != of_deaths
    ]
    if questions:
        raise OpenQuestions(*questions)


def common_treatments(timeline: DatedTable) -> dict[str, bool]:
    """Those other than PD, and whether enough patients had each for a model to name it."""
    codes, levels = levels_of(timeline.table.columns[str(timeline.layout.test)])
    return {
        level: len(np.unique(timeline.registered[codes == place])) >= FEWEST_PATIENTS
        for place, level in enumerate(levels)
        if find_level(timeline.regimens, level) < 0
    }
