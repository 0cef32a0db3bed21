"""Joined tables to a record and its study, with all that the spec left open proposed or asked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pdrisk.clinical.dictionary import concept_named
from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.assemble import Reasons, Study
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.grouping import Grouping, find_patients
from pdrisk.intake.checks.profile import ColumnProfile, profiles_of
from pdrisk.intake.checks.values import without_codes
from pdrisk.intake.derived import is_pd_start
from pdrisk.intake.ending_kinds import RULE_OUT, with_ending_kinds
from pdrisk.intake.endings import (
    check_complete,
    check_export_date,
    check_reasons,
    proposal_notes,
    settle_endings,
)
from pdrisk.intake.outcome import check_assumed_event, has_other_codes, no_such_value, settle_event
from pdrisk.intake.rules import ineligible, private_rules
from pdrisk.intake.timeline import check_early_deaths, common_treatments
from pdrisk.intake.timing import export_date, settle_time_unit, settled_horizons, with_model_horizon
from pdrisk.record.clock import Schedule
from pdrisk.record.dated import DatedTable
from pdrisk.record.join import MOST_REPEATS, Joined
from pdrisk.record.outcomes import Outcomes, find_level, has_no_end
from pdrisk.record.record import Record
from pdrisk.record.register import by_patient
from pdrisk.record.spec import CohortSpec
from pdrisk.record.spells import Spells
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.phrases import on_lines
from pdrisk.support.time_units import day_number
from pdrisk.tables.table import Table

# Shares of rows that may end before they start. An episode may well come after the end.
_SLIPS, _LATE_EPISODES = 0.05, 0.5
_TESTS_AT_A_VISIT = 4  # an episode may come with a few


@dataclass(frozen=True)
class Intake:
    """A study with outcomes, and what was noticed on the way to it."""

    study: Study
    notes: list[Finding]
    grouping: Grouping
    recorded_later: list[str]  # columns that are filled only after the baseline visit

    @cached_property
    def profiles(self) -> dict[str, ColumnProfile]:
        """Of the counted rows."""
        table, rows = self.study.record.table, self.study.rows
        return profiles_of(table if len(rows) == len(table) else table.take(rows))

    @property
    def copies(self) -> int:
        """Counted rows that repeat another, and were grouped with it."""
        note, group = self.grouping.note, self.grouping.group[self.study.rows]
        return len(group) - len(np.unique(group)) if note and note.code == "copies" else 0


def with_outcomes(joined: Joined, schema: Schema | None = None) -> Intake:
    """To train on or, with a model's schema, to judge that model by."""
    table, spec, notes = joined.table, joined.spec, list(joined.table.notes)
    profiles = profiles_of(table)
    spec = _with_centre(spec, profiles)
    if spec.follow_up:
        spec = _with_competing(with_ending_kinds(table, spec))
    at_rows = schema.schedule is Schedule.ROWS if schema else bool(spec.episodes) or None
    excluded, recorded_later = Reasons(), list[str]()
    if at_rows or spec.dated_tables:
        grouping = Grouping(*by_patient(table, spec.patient), spec.patient)
    else:
        grouping = find_patients(table, profiles, spec)
        notes += filter(None, [grouping.note])
        if visits := baseline_visits(table, grouping.group, spec):
            (table, later_visits, recorded_later), at_rows = visits, False
            excluded.append((finding("later_visit"), later_visits))
            notes.append(finding("baseline_visits", outcome=spec.outcome))
    if spec.follow_up and (end := table.columns[spec.follow_up]).kind == "number":
        table = replace(table, columns=table.columns | {end.name: without_codes(table, end, spec)})

    given, spec = spec, settle_event(table, spec, schema)
    if spec.follow_up:
        spec = settle_endings(table, spec, schema)
    outcomes = Outcomes.read(table, spec, schema.classes if schema and not spec.event else ())
    if spec.event and not outcomes.event:
        raise no_such_value(outcomes, spec.event[0], "event")
    joined = replace(joined, table=table, spec=spec)
    if spec.follow_up:
        check_export_date(joined, outcomes)
    if spec.timeline:
        spec = _with_treatments(joined, spec.but(followed_until=export_date(joined)))
        check_early_deaths(joined, spec)
        joined = replace(joined, spec=spec)
    if at_rows is None and (spec.time is None or grouping.note or not grouping.repeats):
        at_rows = False

    study = _study(joined, grouping, outcomes, at_rows, excluded, schema)
    spells = study.record.spells
    study = replace(study, spec=study.spec.but(private_rules=private_rules(table, spec, spells)))
    if spec.follow_up:
        _check_follow_up(study, joined, outcomes)
        if not given.event:
            check_assumed_event(
                outcomes, np.where(np.isin(study.everyone.row, study.rows), study.duration, np.nan)
            )
        if schema:
            study = replace(study, spec=with_model_horizon(study, schema, bool(given.time_unit)))
        study = settled_horizons(study)
        notes += _export_notes(study, outcomes)
        notes += relapse_notes(joined.predicted) if joined.predicted else []
        if not given.endings_settled:
            notes += proposal_notes(outcomes, spec, given)
    if joined.without_episodes:
        notes.append(finding("without_episodes", patients=joined.without_episodes))
    return Intake(study, notes, grouping, recorded_later)


def to_score(joined: Joined, patient: str | None, schema: Schema) -> Study:
    """New patients, whose outcomes serve only to tell who has left."""
    table, spec = joined.table, joined.spec
    followed = schema.horizon is not None
    if followed and spec.outcome in table.columns:
        if has_other_codes(Outcomes.read(table, spec), schema):
            spec = settle_event(table, spec, schema)
        spec = settle_endings(table, with_ending_kinds(table, spec), schema, scoring=True)
    spec = _as_of_the_export(replace(joined, spec=spec))
    outcomes = Outcomes(spec.outcome, np.full(len(table), -1), ())
    if followed or mentions(spec.outcome, "death"):
        outcomes = Outcomes.read(table, spec)
    grouping = Grouping(*by_patient(table, patient))
    at_rows = schema.schedule is Schedule.ROWS
    return _study(replace(joined, spec=spec), grouping, outcomes, at_rows, [], schema, scoring=True)


def of_everyone(joined: Joined) -> Study:
    """All of a unit's spells up to the day of its export, once its endings are settled."""
    table, spec = joined.table, _as_of_the_export(joined)
    joined, outcomes = replace(joined, spec=spec), Outcomes.read(table, spec)
    grouping = Grouping(*by_patient(table, spec.patient))
    study = _study(joined, grouping, outcomes, False, [], None, scoring=True)
    spells = study.record.spells
    if np.bincount(spells.patient[spells.at_risk(study.record.now)]).max(initial=0) > 1:
        raise InputError(
            f"A unit's list and audit need one row for each spell on PD, and {table.name} repeats "
            "its patients. Give a table of patients, with this one as a dated table.",
            "table",
        )
    if spec.follow_up:
        _check_follow_up(study, joined, outcomes, learning=False)
    return study


def _as_of_the_export(joined: Joined) -> CohortSpec:
    """With its date, and without a column of ends that says nothing."""
    table, spec = joined.table, joined.spec
    dated = spec.time is not None and table.columns[spec.time].kind == "date"
    end = table.columns.get(spec.follow_up or "")
    if (
        end is None
        or end.missing.all()
        or not (end.kind == "number" or (dated and end.kind == "date"))
    ):
        spec = spec.but(follow_up=None)
    return spec.but(followed_until=export_date(replace(joined, spec=spec)) if dated else None)


def _study(
    joined: Joined,
    grouping: Grouping,
    outcomes: Outcomes,
    at_rows: bool | None,
    excluded: Reasons,
    schema: Schema | None,
    scoring: bool = False,
) -> Study:
    """With `at_rows` open, a patient's several rows are visits, unless they prove to be spells."""
    table = joined.table
    spec = settle_time_unit(table, joined.spec, grouping.group, at_rows is not False, schema)
    last_record = _last_records(joined) if spec.incomplete else None
    until = spec.followed_until if scoring else spec.settled_until
    spells = Spells.read(
        table, spec.but(followed_until=until), grouping.group, outcomes, last_record
    )
    if spec.time and spec.follow_up and not spec.timeline:
        spells = spells.chained()
    scheduled = spec.landmark or spec.every
    holds_spells = (
        scheduled
        or (scoring and not schema)
        or spec.dated_tables
        or is_pd_start(spec.time or "")
        or (spec.time and _end_apart(spells))
    )
    if holds_spells and not (at_rows or grouping.note):
        deaths = outcomes.is_of_kind(spec, "death")
        merged = spells.merged(deaths & outcomes.has_ended & ~spells.still_on)
        if merged.repeated.sum() <= max(2, MOST_REPEATS * len(table)):
            spells, at_rows = merged, False
        elif scheduled and not scoring:
            raise InputError(
                "Predicting at a landmark or at fixed steps needs one row for each spell on PD, and "
                f"{merged.repeated.mean():.0%} of these rows repeat a patient. Give a table of "
                "patients, with this one as a dated table.",
                "table",
            )
    today = float(day_number(until)) if until else None
    if today is not None and spec.follow_up and not scoring:
        after_export = finding("after_export", date=str(until))
        excluded = [*excluded, (after_export, spells.start >= today + 1)]
    schedule = (
        Schedule.STEPS if spec.every else Schedule.LANDMARK if spec.landmark else Schedule.START
    )
    return Study(
        Record(
            table,
            grouping.label,
            spells,
            joined.registered,
            today,
            windows=spec.windows,
            off_pd=joined.off_pd,
            predicted=joined.predicted.new_episodes if joined.predicted else None,
        ),
        spec,
        schedule if at_rows is False else Schedule.ROWS,
        [*excluded, *ineligible(table, spec, spells, schema is None)],
        joined.patients.name,
        "row" if at_rows is False else _row_name(table, spec),
    )


def _end_apart(spells: Spells) -> bool:
    """A patient's visits all have one ending. A few rows that each have their own are spells."""
    endings = pd.Series(spells.outcomes.codes).groupby(spells.patient)
    several = endings.size() > 1
    return bool(
        0 < several.mean() <= MOST_REPEATS and (endings.nunique()[several] > 1).mean() > 0.5
    )


def _with_centre(spec: CohortSpec, profiles: Mapping[str, ColumnProfile]) -> CohortSpec:
    roles = (spec.outcome, spec.patient, spec.time, spec.follow_up, *spec.exclude)
    centres = (one.name for one in profiles.values() if one.is_centre and one.distinct > 1)
    centre = spec.centre or next((name for name in centres if name not in roles), None)
    staff = [centre] if centre and profiles[centre].is_staff else []
    return spec.answered({"centre": centre, "people": staff})


def _with_competing(spec: CohortSpec) -> CohortSpec:
    """For a table's next row, the endings need not be told apart: all that end PD rule it out."""
    if spec.event or not spec.next:
        return spec
    leaving = [
        one
        for one, kind in spec.ending_kinds.items()
        if kind in RULE_OUT and one not in spec.endings
    ]
    return spec.but(event=spec.competing or leaving, competing=())


def _with_treatments(joined: Joined, spec: CohortSpec) -> CohortSpec:
    """Those that end no spell here have a meaning too, so that only a new one is asked about."""
    others = (one for dated in joined.dated if dated.regimens for one in common_treatments(dated))
    others = (one for one in others if spec.kind_of(one) != "death")
    return spec.answered(
        {"censored": [one for one in others if find_level(tuple(spec.endings), one) < 0]}
    )


def _last_records(joined: Joined) -> Floats:
    """For each row, when its patient's last dated row was."""
    last = pd.Series(np.nan, pd.Index([], int))
    for dated in joined.dated:
        last = pd.concat([last, pd.Series(dated.time, dated.registered)[dated.registered >= 0]])
    return last.groupby(level=0).max().reindex(joined.registered).to_numpy()


def _check_follow_up(
    study: Study, joined: Joined, outcomes: Outcomes, learning: bool = True
) -> None:
    """A few rows that end before they start are slips, and are left out."""
    table, spec, early = joined.table, study.spec, study.record.spells.length < 0
    if early.mean() > (_LATE_EPISODES if study.schedule is Schedule.ROWS else _SLIPS):
        found = "is negative" if spec.time is None else f"ends before {spec.time!r}"
        advice = "" if spec.time is None else ", or leave the time out if follow-up is a duration"
        raise InputError(
            f"Follow-up in {spec.follow_up!r} {found} on {on_lines(table.lines[early], early.sum())} "
            f"of {table.name}. Correct or blank those cells{advice}."
        )
    wanted = ~np.any([study.record.spells.repeated, *(rows for _, rows in study.excluded)], axis=0)
    check_reasons(
        study.record,
        spec,
        outcomes,
        wanted & (study.record.spells.outcomes.codes == outcomes.codes),
        learning,
    )
    if not spec.incomplete and np.isnan(study.record.spells.length).any():
        check_complete(study.record, spec, wanted, _last_records(joined))


def relapse_notes(episodes: DatedTable) -> list[Finding]:
    layout, rows = episodes.layout, int(episodes.relapses.sum())
    if layout.relapse or layout.by_organism:
        sterile = layout.sterile or ""
        return [
            finding(
                "relapses",
                table=episodes.name,
                rows=rows,
                labelled=bool(layout.relapse),
                sterile=sterile,
            )
        ]
    untold = layout.relapse is None and mentions(episodes.name, "peritonitis")
    return [finding("relapses_untold", table=episodes.name)] * untold


def _export_notes(study: Study, as_written: Outcomes) -> list[Finding]:
    spec, spells = study.spec, study.record.spells
    if spec.timeline:
        return [finding("settled_until", date=str(spec.settled_until), days=spec.temporary_days)]
    end = study.record.table.columns[str(spec.follow_up)]
    blank = int((spells.still_on & has_no_end(end)).sum()) if end.kind == "date" else 0
    later = int((spells.still_on & (spells.outcomes.codes != as_written.codes)).sum())
    if not (spec.followed_until and (blank or later)):
        return []
    return [finding("followed_until", date=str(spec.followed_until), blank=blank, later=later)]


def baseline_visits(
    table: Table, group: Ints, spec: CohortSpec
) -> tuple[Table, Bools, list[str]] | None:
    """For a file with a row for each form, as REDCap's, whose outcome is on a later one.

    Gives the table with what came later carried to each baseline row, the later rows, and the
    columns that were carried. The predictors are then those of the baseline, and no later ones.
    """
    known = table.columns[spec.outcome].codes >= 0
    if known.all() or (spec.time and (~table.columns[spec.time].missing[known]).mean() > 0.5):
        return None
    marked = np.zeros(len(table), bool)
    for column in table.columns.values():
        if column.kind == "category":
            marked |= column.rows_where(lambda text: mentions(text, "baseline"))
    order = np.lexsort((~marked, group))
    baseline = order[np.append(True, np.diff(group[order]) != 0)]
    number = np.unique(group, return_inverse=True)[1]
    with_outcome = np.bincount(number, known) > 0
    if not with_outcome.any() or known[baseline][with_outcome].mean() > 0.2:
        return None
    columns, carried = dict(table.columns), []
    for name, column in table.columns.items():
        filled = column.codes >= 0
        if name in (spec.outcome, spec.follow_up) or (filled.any() and not filled[baseline].any()):
            last = np.full(len(baseline), -1)
            np.maximum.at(last, number[filled], np.flatnonzero(filled))
            codes = column.codes.copy()
            codes[baseline] = np.append(column.codes, -1)[last]
            columns[name] = replace(column, codes=codes)
            carried.append(name)
    return replace(table, columns=columns), ~np.isin(np.arange(len(table)), baseline), carried


def _row_name(table: Table, spec: CohortSpec) -> str:
    """A blood test is no episode."""
    names = (spec.episodes or "", spec.time or "")
    if given := spec.options_of(names[0]).rows:
        return "episode" if given == "episodes" else "visit"
    if any(mentions(name, "results") for name in names):
        return "visit"
    if any(mentions(name, "illness") for name in (*names, *table.columns)):
        return "episode"
    measured = sum(
        concept_named(name) not in ("", "Age")
        for name, one in table.columns.items()
        if one.kind == "number"
    )
    return "visit" if measured >= (_TESTS_AT_A_VISIT if spec.episodes else 1) else "episode"
