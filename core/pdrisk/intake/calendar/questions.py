"""The questions that an export's calendar raises."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import gammainc

from pdrisk.clinical.dictionary import dictionary
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import patients_with
from pdrisk.findings import Answers, OpenQuestions, Question, finding, question
from pdrisk.intake.calendar.months import MONTH
from pdrisk.intake.calendar.reading import ENDINGS_SERIES, RARELY_SILENT, Calendar
from pdrisk.intake.calendar.renamed import renamed_tests
from pdrisk.intake.calendar.steps import find_step
from pdrisk.record.dated import DatedTable
from pdrisk.record.facts import YEAR
from pdrisk.support.arrays import Floats
from pdrisk.support.time_units import as_date, day_number
from pdrisk.tables.lookup import find_names

_MATTERS = 45  # days of predictions or of follow-up, before a gap changes a result
_SMALL_LOSS = 0.3  # of the predictions may go, before it is likelier that the table should
_FEWEST_SILENT, _SILENT_SHARE = 3, 0.05  # patients, and their share of those with the event
_BY_CHANCE = 0.001


def events_in(cohort: Cohort) -> int | None:
    """The patients with the event, if the calendar bears on their outcomes."""
    follow_up = cohort.follow_up
    return None if follow_up is None else patients_with(cohort, follow_up.event)


def check_calendar(calendar: Calendar, time: Floats, events: int | None = None) -> None:
    """Asks what bears on predictions at these times. `events` are counted if outcomes matter too."""
    time = time[~np.isnan(time)]
    if not len(time):
        return
    questions = [*_about_tests(calendar, time), *_about_table_ends(calendar, time, events)]
    if events is not None:
        questions = [*_about_beginnings(calendar, time), *questions]
        questions = (
            questions or [*_about_holes(calendar, time)] or [*_about_last_endings(calendar, events)]
        )
    if questions:
        raise OpenQuestions(*questions, calendar=calendar)


def check_tests(calendar: Calendar) -> None:
    """Asks only what bears on the latest results."""
    if questions := _about_tests(calendar, np.array([calendar.today])):
        raise OpenQuestions(*questions, calendar=calendar)


def _about_tests(calendar: Calendar, time: Floats) -> list[Question]:
    """A level can be judged only once it is settled which results are one test's."""
    return [*_about_names(calendar)] or [*_about_levels(calendar, time)]


def _question(
    code: str,
    series: str,
    day: float,
    *choices: Answers,
    supported: bool = True,
    **facts: object,
) -> Question:
    about = finding(code, series=series, date=str(as_date(day)), **facts)
    return question(
        about, *choices, {"as_recorded": {series: [str(as_date(day))]}}, supported=supported
    )


def _about_beginnings(calendar: Calendar, time: Floats) -> Iterator[Question]:
    def matters(day: float | None) -> bool:
        return day is not None and time.min() < day - _MATTERS

    stated = calendar.study.record.windows
    if "" not in stated and (day := calendar.records_begin) and matters(day):
        yield _question(
            "ask_recorded_from",
            ENDINGS_SERIES,
            day,
            {"recorded_from": str(as_date(day))},
            first=str(as_date(calendar.months.start.min())),
        )
        return
    for dated in calendar.tables:
        day, spec = calendar.table_begins(dated), calendar.study.spec
        started = calendar.starters_from(dated)
        if started and spec.time:
            rule = {"only": [*spec.only, f"{spec.time} >= {as_date(started)}"]}
            yield _question(
                "ask_table_starters", dated.name, started, rule, *_without(calendar, dated)
            )
        elif day and matters(day) and dated.name not in stated:
            choices = [
                {"table_options": {dated.name: {"from": str(as_date(day))}}},
                *_without(calendar, dated),
            ]
            if (time >= day).mean() < _SMALL_LOSS / 2:
                choices.reverse()
            yield _question(
                "ask_table_from", dated.name, day, *choices, share=float((time < day).mean())
            )


def _about_holes(calendar: Calendar, time: Floats) -> Iterator[Question]:
    of_endings = next(
        filter(None, (calendar.months.hole(*one) for one in calendar.each_ending)), None
    )
    holes = {one.name: calendar.table_hole(one) for one in calendar.tables} | {
        ENDINGS_SERIES: of_endings
    }
    for series, hole in holes.items():
        if hole and time.min() < hole[1] - _MATTERS and calendar.unless_accepted(series, hole[1]):
            stops, resumes = (str(as_date(day)) for day in hole)
            later: Answers = {"table_options": {series: {"from": resumes}}}
            choices = [
                {"recorded_from": resumes} if series == ENDINGS_SERIES else later,
                _until(calendar, hole[0]),
            ]
            if (time < hole[0]).sum() > (time >= hole[1]).sum():
                choices.reverse()
            yield _question("ask_hole", series, hole[1], *choices, stops=stops)


def _without(calendar: Calendar, dated: DatedTable) -> list[Answers]:
    return (
        []
        if dated.name == calendar.study.spec.next
        else [{"absent" if calendar.for_a_model else "exclude": [dated.name]}]
    )


def _about_table_ends(calendar: Calendar, time: Floats, events: int | None) -> Iterator[Question]:
    for dated in calendar.tables:
        needed = (
            calendar.today
            if events is not None and dated.name == calendar.study.spec.next
            else time.max()
        )
        if (day := calendar.table_ends(dated)) and needed > day + _MATTERS:
            choices = [_until(calendar, day), *_without(calendar, dated)]
            if events is not None and (time > day).mean() > _SMALL_LOSS:
                choices.reverse()
            # A list of so long ago would not be today's.
            likely = events is not None or calendar.today - day < YEAR / 2 + MONTH
            yield _question(
                "ask_table_stops",
                dated.name,
                day,
                *choices,
                supported=likely,
                until=str(as_date(calendar.today)),
            )


def _until(calendar: Calendar, day: float) -> Answers:
    """The date of an export in which follow-up ends on that day."""
    stated = calendar.study.spec.followed_until
    return {
        "followed_until": str(as_date(day + (day_number(stated) - calendar.today if stated else 0)))
    }


def _about_last_endings(calendar: Calendar, events: int) -> Iterator[Question]:
    """Too few are recorded of late, or patients have fallen silent who could overturn the result."""
    day = calendar.endings_quiet(backwards=True)
    if day:
        yield _question(
            "ask_endings_stop",
            ENDINGS_SERIES,
            day,
            _until(calendar, day),
            until=str(as_date(calendar.today)),
        )
        return
    current = calendar.study.record.spells.at_risk(calendar.today)
    silent = np.sort(pd.Series(calendar.silent_since).groupby(calendar.patient).min().dropna())
    by_chance = gammainc(max(len(silent), 1), RARELY_SILENT * current.sum())
    harmless = int(max(_FEWEST_SILENT, _SILENT_SHARE * events))
    if len(silent) >= harmless and by_chance < _BY_CHANCE:
        day = silent[harmless // 3]
        if calendar.unless_accepted(ENDINGS_SERIES, day):
            lately = calendar.today - day < _SMALL_LOSS * (
                calendar.today - calendar.months.start.min()
            )
            yield _question(
                "ask_silent",
                ENDINGS_SERIES,
                day,
                _until(calendar, day),
                supported=bool(lately),
                patients=len(silent),
            )


def _about_names(calendar: Calendar) -> Iterator[Question]:
    wanted = {one.recorded.column.name for one in calendar.tests}
    for dated in (one for one in calendar.tables if one.layout.rows == "results"):
        for name, other, day, supported in renamed_tests(dated, calendar.today):
            if other in wanted and name not in wanted:
                name, other = other, name
            if name in wanted and calendar.unless_accepted(other, day):
                yield _question(
                    "ask_same_test",
                    other,
                    day,
                    {"same_test": {other: name}},
                    supported=supported,
                    other=name,
                    table=dated.name,
                )


def _about_levels(calendar: Calendar, time: Floats) -> Iterator[Question]:
    for test in calendar.tests:
        name, concept = test.recorded.column.name, dictionary().concepts.get(test.concept)
        step = find_step(
            calendar.results(test),
            set(concept.units.values()) if concept else (),
            calendar.accepted(name),
        )
        if step is None or step.day > time.max():
            continue
        # The results that are left as they are: a model's own, the commoner unit, or today's assay.
        keeps_later = not step.is_of_units or len(step.after) >= len(step.before)
        if test.usual:
            earlier, later = (
                abs(np.log(np.median(one) / test.usual)) for one in (step.before, step.after)
            )
            keeps_later = later < earlier
        if keeps_later and step.day < time.min() - YEAR:
            continue
        ways = {
            f"from {as_date(step.day)}": 1 / step.factor,
            f"before {as_date(step.day)}": step.factor,
        }
        scale, digits = calendar.study.spec.scale, 6 if step.is_of_units else 3
        given = next((scale[one] for one in find_names(scale, [name])), {})
        factors = {when: factor * given.get(when, 1) for when, factor in ways.items()}
        choices = [
            {"scale": {name: {when: float(f"{one:.{digits}g}")}}} for when, one in factors.items()
        ]
        if keeps_later:
            choices.reverse()
        yield _question(
            "ask_step", name, step.day, *choices, factor=step.factor, units=step.is_of_units
        )
