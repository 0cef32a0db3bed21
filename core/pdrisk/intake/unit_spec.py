"""The answers about a unit's export: proposed for its first, kept for the next, and lent to a model."""

from collections.abc import Mapping
from contextlib import suppress

from pdrisk.clinical.lexicon import TIME, mentions, says_only
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.findings import Answers, ask, finding
from pdrisk.intake.checks.grouping import likely_patient
from pdrisk.intake.checks.profile import profiles_of
from pdrisk.intake.derived import is_pd_start
from pdrisk.intake.ending_kinds import MOST_STATUSES, kind_by_words
from pdrisk.intake.propose import (
    USUAL_STEP,
    death_date,
    propose_roles,
    propose_tables,
    propose_timeline,
    proposed_answers,
    proposed_meanings,
    proposed_tables,
    proposed_treatments,
    shared_key,
    sheets_about,
)
from pdrisk.record.export import Export
from pdrisk.record.outcomes import find_level, has_no_end
from pdrisk.record.register import Register, spelled_out
from pdrisk.record.spec import DEATH, END, NO_ENDINGS, TEMPORARY, CohortSpec, FileSpec, merged
from pdrisk.tables.lookup import column_if_any, find_column, find_names, levels_of
from pdrisk.tables.read import read_table
from pdrisk.tables.table import Column, Table

UNIT_ROLES = ("patient", "time", "follow_up", "outcome", "death")
_NEARLY_ALL = 0.9
_BESIDE_AN_END = ("dialysis", "date", *TIME)
_OF_THE_FILE = (
    *("sheet", "encoding", "day_first", "year_first", "decimal", "table_options", "timeline"),
    *("convert_units", "time_unit", "incomplete", "followed_until", "recorded_from"),
    *("same_test", "as_recorded"),
)
_OF_A_COLUMN = ("units", "real", "kinds", "missing", "same", "scale")


def without_question(export: Export, spec: CohortSpec) -> CohortSpec:
    """Everyone counts, and every table is an ordinary one."""
    time = spec.time
    ends_and_deaths = spec.outcome == spec.death and spec.follow_up not in (None, END, spec.death)
    if spec.episodes and not spec.timeline:  # its time is the episode's
        time = _start(read_table(export.main, export.patient_reading(spec)))
    return spec.but(
        time=time,
        # Its end is that of PD, so a much later death is no question.
        temporary=spec.temporary or (TEMPORARY if ends_and_deaths else None),
        table=[name for name in spec.tables if name != spec.timeline],
        where={table: rules for table, rules in spec.where.items() if table != spec.next},
        **dict.fromkeys(("episodes", "next", "landmark", "every", "centre")),
        **dict.fromkeys(("horizon", "only", "comparator", "keep"), ()),
        exclude=[name for name in spec.exclude if name not in spec.tables],
    )


def with_every_sheet(export: Export, spec: CohortSpec) -> CohortSpec:
    """And the other sheets that have dated rows about its patients."""
    spec = spec.but(reading=export.patient_reading(spec))
    if not spec.patient:
        return spec
    patients = read_table(export.main, spec.reading)
    register = Register(patients.name, find_column(patients, spec.patient))
    return spec.but(table=[*spec.table, *sheets_about(export, spec, register)])


def on_sheet(export: Export, sheet: str) -> FileSpec:
    """Afresh, with the patients on that sheet."""
    spec = propose_tables(export, FileSpec(), [sheet]).answered({"sheet": sheet})
    with suppress(InputError):  # reading it then says what is wrong
        spec = propose_timeline(proposed_tables(export, spec, confirmed=True)[1], spec)
    return spec


def proposed_roles(stored: FileSpec, tables: Mapping[str, Table]) -> Answers:
    """A new unit's columns of endings are still empty, so their names must tell."""
    patients = tables[""]
    if stored.timeline:
        found = proposed_answers(stored.about_the_file(), tables)
        return {role: found[role] for role in UNIT_ROLES}
    found = dict(propose_roles(patients))
    end = _end(patients) or found["follow_up"]
    named = found["patient"] or likely_patient(profiles_of(patients).values())
    others = [one for name, one in tables.items() if name]
    key = shared_key(patients, others, column_if_any(patients, named))
    dates = [name for name, one in patients.columns.items() if one.kind == "date" and name != end]
    lone = dates[0] if len(dates) == 1 and not mentions(dates[0], "birth", "death") else None
    return {
        "patient": key and key.name,
        "time": _start(patients) or found["time"] or lone,
        "follow_up": end,
        "outcome": _outcome(patients, end),
        "death": death_date(patients) or _empty_death_date(patients),
    }


def _start(patients: Table) -> str | None:
    dates = (one.name for one in patients.columns.values() if one.kind == "date")
    return next(filter(is_pd_start, dates), None)


def _end(patients: Table) -> str | None:
    ends = [
        one
        for one in patients.columns.values()
        if (one.kind == "date" or not one.texts)
        and says_only(one.name, ("end",), _BESIDE_AN_END)
        and (one.texts or mentions(one.name, "date") or not mentions(one.name, "outcome"))
    ]
    return next((one.name for one in sorted(ends, key=lambda one: not one.texts)), None)


def _outcome(patients: Table, follow_up: str | None) -> str | None:
    """The one that most plainly lists ways of leaving or staying. Any ticked column would be a guess."""
    end = column_if_any(patients, follow_up)

    def evidence(column: Column) -> tuple[float, bool]:
        few = column.kind == "category" and len(column.texts) <= MOST_STATUSES
        kinds = {kind_by_words(text) for text in column.texts} - {None} if few else set()
        named = mentions(column.name, "outcome", "reason", "end") and not (
            mentions(column.name, "date", "earlier") or column.name == _end(patients)
        )
        own_name = says_only(column.name, ("outcome", "reason"), ("end", "dialysis", "now"))
        waiting = bool(end and not end.texts and not column.texts)  # for the first to leave
        by_words = len(kinds) * (named or len(kinds) > 1) + 0.5 * (named and (own_name or waiting))
        return by_words + _in_step(column, end), named

    best = max(patients.columns.values(), key=evidence)
    return best.name if evidence(best)[0] else None


def _in_step(column: Column, end: Column | None) -> float:
    """The share of the leavers for whom it has a label, if it has none for those who stay."""
    if end is None or column is end or column.kind not in ("category", "text"):
        return 0
    left = ~has_no_end(end)
    if left.all() or not left.any():
        return 0
    says = column.rows_where(lambda text: kind_by_words(text) != "still")
    share = float(says[left].mean())
    return share if share >= 0.5 and left[says].mean() >= _NEARLY_ALL else 0


def _empty_death_date(patients: Table) -> str | None:
    empty = (one.name for one in patients.columns.values() if not one.texts)
    return next((one for one in empty if says_only(one, ("death",), ("date",))), None)


def with_unit_roles(stored: FileSpec, tables: Mapping[str, Table], roles: Answers) -> CohortSpec:
    """With a meaning for each ending, and the usual question for when there is enough to learn from."""
    if stored.timeline and not roles["outcome"]:
        raise InputError(f"Choose the column of {stored.timeline!r} that names each treatment.")
    outcome = roles["outcome"] or roles["death"] or NO_ENDINGS
    follow_up = roles["follow_up"] or (END if roles["death"] or stored.timeline else None)
    on_pd = {"on_pd": roles.get("on_pd") or None}
    roles = {role: roles[role] for role in UNIT_ROLES} | {
        "outcome": outcome,
        "follow_up": follow_up,
    }
    if isinstance(stored, CohortSpec) and outcome == stored.outcome:
        return stored.but(**roles, on_pd=()).answered(on_pd)
    own, meanings = tables[stored.timeline or ""], Answers()
    if column := column_if_any(own, None if outcome == roles["death"] else outcome):
        levels = levels_of(column)[1]
        meanings = proposed_treatments(levels)
        if not stored.timeline:
            named = {one: meanings[one] for one in ("event", "competing")}
            meanings = proposed_meanings(column, column_if_any(own, follow_up), named)
        # One of no known kind is left open, and so is asked about.
        meanings["censored"] = list(filter(kind_by_words, meanings["censored"]))
        if roles["death"] and "death" not in map(kind_by_words, levels):
            meanings["event"] = [*meanings["event"], DEATH]
    question = (
        {"horizon": ["1y"], "every": USUAL_STEP if stored.table else None} if follow_up else {}
    )
    spec = CohortSpec.checked(dict(stored.about_the_file()) | roles | meanings | question)
    return spec.but(on_pd=()).answered(on_pd) if on_pd["on_pd"] else spec


def check_no_endings(patients: Table, spec: CohortSpec) -> None:
    """A unit that began with a bare list gains such columns once someone leaves."""
    found = {
        "follow_up": (spec.follow_up in (None, END) and _end(patients), "when PD ended"),
        "outcome": (
            spec.outcome in (NO_ENDINGS, spec.death) and _outcome(patients, spec.follow_up),
            "how PD ended",
        ),
        "death": (spec.outcome == NO_ENDINGS and death_date(patients), "when they died"),
    }
    for role, (name, what) in found.items():
        if not name or find_names([name], spec.exclude):
            continue
        column = patients.columns[name]
        kinds = {kind_by_words(text) for text in column.texts} - {None, "still"}
        in_step = _in_step(column, column_if_any(patients, spec.follow_up))
        if kinds or in_step if role == "outcome" else column.texts:
            answer = {role: name} | ({"outcome": name} if role == "death" else {})
            raise ask(
                finding("ask_new_endings", column=name, what=what), answer, {"exclude": [name]}
            )


def for_next_export(before: Export, after: Export, spec: CohortSpec) -> CohortSpec:
    """Without its date or the sheets that are gone, and with any sheet that is renamed or new."""
    offered, spec = [*after.sheets, *after.files], spec.but(followed_until=None)
    if spec.reading.sheet and not find_names([spec.reading.sheet], after.sheets):
        spec = spec.but(reading=spec.reading.but(sheet=None))
    spec = _with_renamed_sheets(before, after, spec)
    kept = [one for one in spec.table if find_names([spec.options_of(one).sheet or one], offered)]
    gone = set(spec.table) - set(kept)
    spec = spec.but(
        table=kept,
        next=None if spec.next in gone else spec.next,
        table_options={name: one for name, one in spec.table_options.items() if name not in gone},
        where={name: rules for name, rules in spec.where.items() if name not in gone},
    )
    with suppress(InputError):  # reading the unit then says what is wrong
        more = with_every_sheet(after, spec).table[len(kept) :]
        spec = spec.but(table=[*kept, *(one for one in more if one not in before.sheets)])
    return spec


def _with_renamed_sheets(before: Export, after: Export, spec: CohortSpec) -> CohortSpec:
    """A table keeps its name, and so its answers, on the new sheet that has most of its rows."""
    fresh = [one for one in after.sheets if not find_names([one], before.sheets)]
    for name in (one for one in spec.tables if one not in before.files):
        if find_names([spec.options_of(name).sheet or name], after.sheets):
            continue
        moved = {one: spec.answered({"table_options": {name: {"sheet": one}}}) for one in fresh}
        shares = {}
        for sheet, there in moved.items():
            with suppress(InputError):
                tables = (
                    read_table(*before.dated(name, spec)),
                    read_table(*after.dated(name, there)),
                )
                shares[sheet] = _rows_kept(*tables)
        if shares.get(best := max(shares, key=shares.__getitem__, default=""), 0) > 0.5:
            spec = moved[best]
            fresh.remove(best)
    return spec


def _rows_kept(stored: Table, other: Table) -> float:
    """The share of them that the other has too, if the two have most columns in common."""
    shared = find_names(list(stored.columns), other.columns)
    if len(shared) <= max(1, len(stored.columns) / 2):
        return 0
    ours, theirs = (
        set(zip(*(spelled_out(table.columns[name]) for name in names), strict=True))
        for table, names in ((stored, shared.keys()), (other, shared.values()))
    )
    return len(ours & theirs) / len(ours) if ours else len(shared) == len(other.columns)


def answers_for_model(unit: CohortSpec, schema: Schema) -> Answers:
    """What is settled about the unit's file, so that a model asks only what is its own."""
    model = schema.spec
    known = {one.source[1] for one in schema.used} | {getattr(model, role) for role in UNIT_ROLES}
    # A test that was named for the alerts keeps, for a model, the name that the model knows.
    its_own = find_names(unit.same_test, known - {None})
    unit = unit.without(
        {"same_test": {name: "" for name in its_own if unit.same_test[name] not in known}}
    )
    answers = unit.given(*_OF_THE_FILE) + [
        one
        for one in unit.given(*_OF_A_COLUMN)
        if find_names(set[str](*one.values()), known - {None})
    ]
    if unit.timeline:
        answers.append({"on_pd": list(unit.on_pd), "temporary": model.temporary or unit.temporary})
    if not model.episodes:
        pairs = {getattr(model, role): getattr(unit, role) for role in UNIT_ROLES}
        renamed = {
            ours: theirs
            for ours, theirs in pairs.items()
            if ours and theirs and ours != theirs and not {ours, theirs} & {END, NO_ENDINGS}
        }
        answers.append({"columns": renamed})
    return merged([*answers, *_endings_for(unit, model)])


def _endings_for(unit: CohortSpec, model: CohortSpec) -> list[Answers]:
    """For those that the model has not met: as it takes their kind, or else if both ask the same."""
    ours = tuple(model.endings)
    places = {value: find_level(ours, value) for value in unit.endings}
    alike = all(
        unit.endings[value] == model.endings[ours[place]]
        for value, place in places.items()
        if place >= 0
    ) and any(places[value] >= 0 for value in unit.event)
    answers: list[Answers] = []
    for value in (one for one, place in places.items() if place < 0):
        kind, meaning = unit.kind_of(value), unit.endings[value]
        of_its_kind = {model.endings[one] for one in ours if kind and model.kind_of(one) == kind}
        if meaning == "still_on" or alike:
            answers.append({meaning: [value]})
        elif len(of_its_kind) == 1:
            answers.append({of_its_kind.pop(): [value]})
    return answers
