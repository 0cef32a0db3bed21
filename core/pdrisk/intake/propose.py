"""The answers that a file suggests. The user confirms every one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from pdrisk.clinical.lexicon import TIME, mentions, says_only
from pdrisk.errors import InputError
from pdrisk.findings import Answers, OpenQuestions
from pdrisk.intake.checks.grouping import likely_patient
from pdrisk.intake.checks.names import records_follow_up
from pdrisk.intake.checks.profile import ColumnProfile, profiles_of
from pdrisk.intake.checks.unnamed_follow_up import end_by_values, ends_later, likely_horizons
from pdrisk.intake.dated import matched_column
from pdrisk.intake.derived import is_pd_start
from pdrisk.intake.ending_kinds import MOST_STATUSES, RULE_OUT, USUAL_MEANINGS, kind_by_words
from pdrisk.intake.endings import looks_still_on, may_be_censored
from pdrisk.intake.layouts import holds_patients
from pdrisk.intake.outcome import MOST_CLASSES, likely_events
from pdrisk.intake.rules import age_at, birth_column
from pdrisk.intake.timeline import looks_like_pd
from pdrisk.record.export import Export, reading_table
from pdrisk.record.join import MOST_REPEATS
from pdrisk.record.outcomes import Outcomes, find_level, has_no_end
from pdrisk.record.register import Register
from pdrisk.record.spec import ENDINGS, CohortSpec, FileSpec, TableOptions
from pdrisk.support.arrays import Floats, rows_by_code
from pdrisk.support.frozen import Frozen
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.lookup import find_names, levels_of
from pdrisk.tables.read import read_table
from pdrisk.tables.table import Column, Table

USUAL_STEP = "3m"


class Proposal(Frozen):
    outcomes: tuple[str, ...]  # the columns that could be one, the likeliest first
    outcome: str | None = None
    patient: str | None = None
    centre: str | None = None
    time: str | None = None
    follow_up: str | None = None
    death: str | None = None


def propose_tables(export: Export, spec: FileSpec, among: Sequence[str] = ()) -> FileSpec:
    """In a workbook, the sheet that lists each patient once, and the sheets of dated rows about them."""
    if len(export.sheets) < 2 or spec.reading.sheet is not None:
        return spec
    tables = {}
    for sheet in export.sheets:
        with suppress(InputError):
            tables[sheet] = read_table(*export.dated(sheet, spec))
    best: tuple[tuple[bool, bool, int], str, list[str]] | None = None
    for sheet, table in tables.items():
        others = [one for one in tables.values() if one is not table]
        patient = shared_key(table, others, _listed_once(table))
        if patient is None or sheet not in (among or tables):
            continue
        register = Register(table.name, patient)
        dated = [
            name for name, other in tables.items() if name != sheet and _is_about(other, register)
        ]
        proposal = propose_roles(table)
        rank = bool(proposal.outcome and proposal.time), bool(proposal.outcome), len(table)
        if dated and (best is None or rank > best[0]):
            best = rank, sheet, dated
    return (
        spec
        if best is None
        else spec.answered({"sheet": best[1], "table": [*best[2], *spec.table]})
    )


def sheets_about(export: Export, spec: FileSpec, register: Register) -> Iterator[str]:
    """The dated tables about these patients, among the sheets and files that the spec does not use."""
    used = [spec.reading.sheet or "", *(spec.options_of(one).sheet or one for one in spec.tables)]
    offered = [*export.sheets, *export.files]
    for name in (one for one in offered if one not in find_names(used, offered).values()):
        with suppress(InputError):
            table = read_table(*export.dated(name, spec))
            if _is_about(table, register) and not timeline_roles(table):
                yield name


def propose_timeline(tables: Mapping[str, Table], spec: FileSpec) -> FileSpec:
    """Unless the patients' table, under an empty name, has its own endings. It is then of no use."""
    found = next((name for name in spec.table if timeline_roles(tables[name])), None)
    if found is None or spec.timeline is not None:
        return spec
    own, others = propose_roles(tables[""]), [name for name in spec.table if name != found]
    if (
        own.time
        and own.follow_up
        and own.outcome
        and holds_endings(tables[""].columns[own.outcome])
    ):
        return spec.but(table=others, timeline="")
    return spec.but(table=others, timeline=found)


def proposed_tables(
    export: Export, spec: FileSpec, confirmed: bool = False
) -> tuple[FileSpec, dict[str, Table]]:
    """With the tables that its sheets suggest, and those as read. The patients' has an empty name."""
    spec = spec if confirmed else propose_tables(export, spec)
    tables = {"": read_table(export.main, export.patient_reading(spec))}
    for name in spec.tables:
        with reading_table(name):
            tables[name] = read_table(*export.dated(name, spec))
    spec = spec if confirmed else propose_timeline(tables, spec)
    return spec, {name: tables[name] for name in ("", *spec.tables)}


def proposed_answers(stored: FileSpec, tables: Mapping[str, Table]) -> Answers:
    """For every role, as confirmed before or else as the tables suggest."""
    patients, episodes = tables[""], stored.episodes
    dated = [name for name in tables if name]
    start = dict(propose_roles(patients))
    for table in (tables[name] for name in dated if name != stored.timeline):
        patient = table.columns.get(start["patient"] or "")
        if patient and holds_patients(table, patient, True) and not mentions(table.name, "illness"):
            dated = [name for name in dated if tables[name] is not table]
            start["death"] = start["death"] or (death_date(table) if stored.timeline else None)
    if stored.timeline:
        roles = timeline_roles(tables[stored.timeline]) or dict.fromkeys(
            ("outcome", "time", "follow_up")
        )
        start |= roles | {"outcomes": (), "death": start["death"] or death_date(patients)}
    elif dated and (
        episodes
        or not (start["outcome"] and start["time"] and (start["follow_up"] or start["death"]))
    ):
        episodes = episodes or dated[0]
        start = dict(propose_roles(patients, tables[episodes]))
    start["episodes"] = episodes
    if isinstance(stored, CohortSpec):
        # A table that was added since needs these two.
        needed = {
            role: start[role]
            for role in ("patient", "time")
            if len(tables) > 1 and not getattr(stored, role)
        }
        return start | dict(stored) | needed | ({"episodes": episodes} if "time" in needed else {})
    everyone = episodes or start["time"] not in patients.columns
    return start | {
        "every": USUAL_STEP if dated and not episodes else None,
        "only": [] if everyone else proposed_rules(patients, start["time"]),
    }


def death_date(table: Table) -> str | None:
    deaths = (
        name
        for name, one in table.columns.items()
        if one.kind == "date" and mentions(name, "death") and not mentions(name, "spared")
    )
    return next(deaths, None)


def timeline_roles(table: Table) -> Answers:
    """Its treatment, from and to, if it has dates and a column of PD beside other treatments."""
    if mentions(table.name.partition(" of ")[0], "illness", "results", "medicines"):
        return {}
    on_pd = {
        name: one.rows_where(looks_like_pd).mean()
        for name, one in table.columns.items()
        if one.kind == "category"
        and {"transfer", "transplant"} & set(map(kind_by_words, one.texts))
    }
    treatment = max(on_pd, key=on_pd.__getitem__, default="")
    dates = [ColumnProfile.of(one) for one in table.columns.values() if one.kind == "date"]
    dates = [one for one in dates if not mentions(one.name, "birth", "death", "discharge")]
    if not (dates and on_pd.get(treatment)):
        return {}
    start = max(dates, key=lambda one: (one.filled, -np.nanmean(one.column.values)))
    ends = (one.name for one in dates if one is not start and ends_later(one, start))
    return {"outcome": treatment, "time": start.name, "follow_up": next(ends, None)}


def _listed_once(table: Table) -> Column | None:
    profiles = profiles_of(table).values()
    once = [one for one in profiles if one.distinct > (1 - MOST_REPEATS) * len(table)]
    name = likely_patient(once) or next((one.name for one in once if one.is_identifier), None)
    return None if name is None else table.columns[name]


def shared_key(table: Table, others: Sequence[Table], named: Column | None) -> Column | None:
    """A column that tells its rows apart and that most other tables have too, or else the `named`."""

    def sharing(column: Column) -> int:
        return sum(bool(find_names([column.name], one.columns)) for one in others)

    keys = (
        one
        for one in table.columns.values()
        if one.kind != "date"
        and len(one.texts) > (1 - MOST_REPEATS) * len(table)
        and sharing(one) > len(others) / 2
    )
    return named if named and sharing(named) else next(keys, named)


def _is_about(table: Table, register: Register) -> bool:
    """It names these patients, and has dated rows about them or more of their columns."""
    try:
        patient = matched_column(register, table, "", TableOptions())
    except OpenQuestions:  # about a prefix, which is asked once the table is in use
        return True
    except InputError:
        return False
    registered = register.find(patient)
    # Another list of them with endings may be an older copy, or those who have left.
    if holds_patients(table, patient, True) and not propose_roles(table).follow_up:
        return bool((registered >= 0).mean() > 0.5 and (registered >= 0).sum() > len(register) / 2)
    dates = [
        name
        for name, one in table.columns.items()
        if one.kind == "date" and not (is_pd_start(name) or mentions(name, "birth", "end"))
    ]
    repeats = len(np.unique(registered)) < (1 - MOST_REPEATS / 2) * len(registered)
    return (
        (registered >= 0).mean() > 0.5
        and bool(dates)
        and (
            repeats
            or mentions(
                table.name.partition(" of ")[0], "illness", "results", "diagnoses", "medicines"
            )
        )
    )


def sorted_values(column: Column, followed: bool) -> tuple[list[str], list[str]]:
    """The values that are likely to be the event, and those that compete with it."""
    outcomes = Outcomes(column.name, *levels_of(column))
    likeliest_first = likely_events(outcomes)
    levels = [
        level
        for level in outcomes.levels
        if not mentions(level, "moved", "withdrew", "still", "spared")
    ]
    if len(likeliest_first) == 2:
        return likeliest_first[:1], []
    if not followed:  # each may be a class, and only the user knows
        return [], []
    competing = [level for level in levels if mentions(level, "transplant", "recovered")]
    ends = [
        level for level in levels if mentions(level, "death", "transfer") and level not in competing
    ]
    # Beside death, a value that is no known way of leaving is what the study is about.
    own = [
        level
        for level in levels
        if level not in (*ends, *competing) and any(map(str.isalpha, level))
    ]
    if len(own) == 1 and ends and not any(mentions(level, "transfer") for level in ends):
        return own, [*ends, *competing]
    return ends, competing


def proposed_meanings(column: Column, end: Column | None, named: Answers | None) -> Answers:
    """For those values that support one. `named` has the event and what competes, if settled."""
    event, competing = (
        (named["event"], named["competing"]) if named else sorted_values(column, end is not None)
    )
    outcomes = Outcomes(column.name, *levels_of(column))
    others = [one for one in outcomes.levels if find_level((*event, *competing), one) < 0]
    no_end = np.zeros(len(outcomes.codes), bool)
    if end and end.kind == "date" and len(end.codes) == len(no_end):
        no_end = has_no_end(end)
    staying = [
        one
        for one in others
        if looks_still_on(
            one, no_end[outcomes.codes == outcomes.levels.index(one)], bool(no_end.any())
        )
    ]
    rows = dict(
        zip(outcomes.levels, rows_by_code(outcomes.codes, len(outcomes.levels)), strict=True)
    )
    events = sum(rows.get(one, 0) for one in event)
    censored = [
        one
        for one in others
        if one not in staying
        and (named or others == [one] or may_be_censored(one, rows[one], events))
    ]
    return {"event": event, "competing": competing, "censored": censored, "still_on": staying}


def proposed_treatments(levels: Sequence[str]) -> Answers:
    """For those treatments of a timeline whose words say what they are."""
    meanings: Answers = {meaning: [] for meaning in ("on_pd", *ENDINGS)}
    for level in levels:
        if looks_like_pd(level):
            meanings["on_pd"].append(level)
        elif kind := kind_by_words(level):
            meanings[USUAL_MEANINGS[kind] if kind in RULE_OUT else "censored"].append(level)
    return meanings


def proposed_horizons(duration: Floats, unit: str) -> list[float | str]:
    """The first years, as far as a fair share of the patients were followed."""
    if not np.isfinite(duration).any():
        return []
    reach = np.nanquantile(duration, 0.8) * DAYS_IN.get(unit, 0)
    return [
        f"{years}y" for years in (1, 2, 3) if years * DAYS_IN["years"] <= reach
    ] or likely_horizons(duration, unit)[:1]


def proposed_rules(table: Table, time: str | None) -> list[str]:
    """Adults only, if a few of the patients are children."""
    birth = birth_column(table)
    if (
        time is None
        or birth is None
        or table.columns[time].kind != "date"
        or find_names(["Age"], table.columns)
    ):
        return []
    children = (age_at(table.columns[time].values, table.columns[birth].values) < 18).mean()
    return ["Age >= 18"] * bool(0 < children < 0.3)


def propose_roles(table: Table, episodes: Table | None = None) -> Proposal:
    own = list(profiles_of(table).values())
    theirs = [] if episodes is None else list(profiles_of(episodes).values())
    profiles = [*theirs, *own]
    centre = next((profile.name for profile in profiles if profile.is_centre), None)
    possible = [profile for profile in reversed(profiles) if _could_be_outcome(profile)]
    named = {
        one.name: _named_as_outcome(one.name) + 3 * holds_endings(one.column) for one in possible
    }
    possible.sort(key=lambda profile: -named[profile.name])
    outcomes = [profile.name for profile in possible]
    # Any other yes/no column, such as sex, would be a guess that one click confirms.
    last = [each[-1].name for each in (own, theirs) if each]
    outcome = next((name for name in outcomes if named[name] or name in last), None)
    patient = likely_patient(own)
    if episodes is not None:
        shared = find_names(list(table.columns), episodes.columns)
        unique = (s.name for s in own if s.name in shared and s.distinct == s.filled)
        patient = patient if patient in shared else next(unique, None)
    repeats = episodes is not None or any(
        s.name == patient and s.distinct < (1 - MOST_REPEATS) * s.filled for s in own
    )
    clocks = [s for s in profiles if s.column.kind in ("number", "date") and s.distinct > 5]
    time = _time(theirs or clocks, outcome or "", repeats)
    follow_up = _follow_up(
        [profile for profile in clocks if profile is not time], time, outcome or ""
    )
    if follow_up is None and time is not None and outcome in table.columns and not theirs:
        follow_up = end_by_values(own, time, table.columns[outcome])
    if time is not None and follow_up is None and not repeats and time.column.kind != "date":
        time = None
    if time is None and repeats:
        follow_up = None
    death = death_date(table)
    if death and not (outcome and named[outcome]):
        outcome, outcomes = death, [death, *outcomes]
    elif not any(one.name == follow_up and one.column.kind == "date" for one in own) or not any(
        one.name == outcome and holds_endings(one.column) for one in own
    ):
        death = None  # it adds something only to the dated endings of PD
    return Proposal(
        death=death,
        outcomes=outcomes,
        outcome=outcome,
        patient=patient,
        centre=centre,
        time=None if time is None else time.name,
        follow_up=follow_up,
    )


def _could_be_outcome(profile: ColumnProfile) -> bool:
    most = MOST_STATUSES if holds_endings(profile.column) else MOST_CLASSES
    few = 2 <= profile.distinct <= most and not (profile.numbers % 1).any()
    return few and profile.column.kind != "date" and not profile.is_centre


def holds_endings(column: Column) -> bool:
    """Such as death, transplant and transfer to haemodialysis."""
    kinds = ("death", "transfer", "transplant", "still")
    found = [any(mentions(text, kind) for text in column.texts[:MOST_STATUSES]) for kind in kinds]
    return found[0] and sum(found) > 1 + (len(column.texts) < 3)


def _named_as_outcome(name: str) -> int:
    """A name such as `smoking status` counts for nothing; on a tie, the last column wins."""
    if says_only(name, ("outcome", "death"), TIME):
        return 2 + mentions(name, "outcome")
    named = mentions(name, "death") or (mentions(name, "outcome") and mentions(name, *TIME))
    return int(named and not mentions(name, "earlier"))


def _time(profiles: Iterable[ColumnProfile], outcome: str, repeats: bool) -> ColumnProfile | None:
    when = (*TIME, "date")
    clocks = [profile for profile in profiles if profile.column.kind in ("number", "date")]
    topics = ("episode", "date", "days") if repeats else ("entry", "episode", "start")
    named = [
        profile
        for profile in clocks
        if says_only(profile.name, topics, when if repeats else (*when, "dialysis"))
        and (profile.column.kind == "date" or not mentions(profile.name, "dialysis"))
        and profile.distinct > 5
        and (mentions(profile.name, *when, "entry") or profile.column.kind == "date")
    ]
    dated = [
        profile
        for profile in clocks
        if profile.column.kind == "date"
        and not (mentions(profile.name, "birth") or records_follow_up(profile, outcome))
        and not (repeats and is_pd_start(profile.name))
    ]
    dated = [
        one
        for one in dated
        if not any(
            ends_later(one, other)
            and not ends_later(other, one)
            and one.filled < 0.95 * other.filled
            for other in dated
        )
    ]
    named.sort(key=lambda profile: is_pd_start(profile.name))  # a later baseline visit comes first
    return next(iter(named or (dated if len(dated) == 1 else [])), None)


def _follow_up(
    profiles: Iterable[ColumnProfile], time: ColumnProfile | None, outcome: str
) -> str | None:
    """It must be filled for nearly everyone who has left, and end after the time on the same clock."""
    for profile in sorted(
        profiles, key=lambda profile: not mentions(profile.name, "follow_up", "end")
    ):
        column = profile.column
        open_ended = column.kind == "date" and not mentions(profile.name, "death")
        if records_follow_up(profile, outcome) and profile.filled > (
            0.2 if open_ended else 0.9
        ) * len(column.codes):
            if time is None and column.kind == "number":
                return profile.name
            if time is not None and column.kind == time.column.kind and ends_later(profile, time):
                return profile.name
    return None
