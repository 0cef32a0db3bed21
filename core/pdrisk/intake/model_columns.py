"""Finding a model's columns in a new export, and reading them as its own were read."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from pdrisk.clinical.dictionary import concept_named, dictionary
from pdrisk.clinical.lexicon import mentions, says_only
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.schema import Schema
from pdrisk.cohort.values import holds_dates, outside
from pdrisk.errors import InputError
from pdrisk.findings import Answers, OpenQuestions, finding, question
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.checks.unnamed_follow_up import unit_named
from pdrisk.intake.checks.values import a_letter_apart
from pdrisk.intake.counterparts import is_yes_or_no, named_outcome
from pdrisk.intake.ending_kinds import MOST_STATUSES
from pdrisk.intake.join import join
from pdrisk.intake.model_sheets import with_model_tables
from pdrisk.intake.propose import holds_endings, propose_roles
from pdrisk.intake.roles import ROLES
from pdrisk.record.export import Export
from pdrisk.record.join import Joined
from pdrisk.record.outcomes import find_level
from pdrisk.record.rules import Rule
from pdrisk.record.spec import END, CohortSpec
from pdrisk.support.phrases import listed
from pdrisk.tables.lookup import did_you_mean, find_names, similar_names
from pdrisk.tables.names import spelling, split_unit
from pdrisk.tables.read import read_body, read_table
from pdrisk.tables.source import ColumnKind
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import Column


def read_for_model(
    export: Export,
    schema: Schema,
    spec: CohortSpec,
    needed: Iterable[str | None],
    optional: Iterable[str | None],
    sought: Collection[str] = (),
) -> Joined:
    """The tables, with the model's columns and those named here under the model's names.

    A file may lack a `sought` column, but is asked if it has one that could be it. The outcome is
    sought in any file that has the ends of follow-up.
    """
    export, spec = with_model_tables(export, schema, spec)
    needed = [*needed, *((spec.outcome, spec.time, spec.follow_up) if spec.timeline else ())]
    needed = [name for name in needed if name != END]
    sought = [name for name in sought if name != END]
    kinds = {v.name: kind_of(v) for v in schema.variables if not v.derived}
    rules = [v.derivation for v in schema.used if v.derivation]
    starts = [rule.column for rule in rules if rule.rule == "elapsed"]
    bodies = [
        (export.main, spec.reading),
        *(
            export.dated(name, spec)
            for name in spec.tables
            if name == spec.timeline or name not in spec.dated_tables
        ),
    ]
    written = list(
        dict.fromkeys(
            name for source, reading in bodies for name in read_body(source, reading).columns
        )
    )
    _check_answered(schema, spec, written)
    born = any(mentions(name, "birth") for name in written)
    ruled = [rule.column for rule in map(Rule.parsed, spec.only)]
    required = list(
        dict.fromkeys(
            filter(
                None,
                [
                    *(name for name in kinds if name not in schema.unused),
                    *starts,
                    *needed,
                    *(name for name in ruled if not (born and mentions(name, "age"))),
                ],
            )
        )
    )
    optional = [*optional, *ruled, *(rule.baseline for rule in rules)]
    found = found_columns(
        list(dict.fromkeys([*required, *filter(None, optional)])),
        written,
        spec.columns,
        export.main.name,
    )
    if spec.follow_up in found and spec.outcome and spec.outcome not in required:
        sought.append(spec.outcome)  # or those who have left would be listed as new patients
    dispensable = {*kinds, *ruled, *sought, *filter(None, [spec.death])}
    dispensable -= {spec.outcome, spec.follow_up} if spec.timeline else set()
    absent = {
        *find_names(spec.absent, dispensable).values(),
        *(set(schema.unused) - {*ruled, *needed}),
    }
    if lacking := [
        name for name in dict.fromkeys([*required, *sought]) if name not in {*found, *absent}
    ]:
        tables = [read_table(source, reading) for source, reading in bodies]
        taken = {*found.values(), *(getattr(spec, role) for role in ROLES)}
        spare = [one for table in tables for one in table.columns.values() if one.name not in taken]
        lacking = [
            name
            for name in lacking
            if name in required or any(_fits(one, name, schema) for one in spare)
        ]
        proposal = propose_roles(tables[0], *tables[1:2] * bool(spec.episodes))
        by_role = {getattr(spec, role): getattr(proposal, role) for role in ROLES}
        if lacking:
            raise ask_columns(export.main.name, lacking, spare, schema, dispensable, by_role)
    spec = spec.but(
        only=[rule for rule, name in zip(spec.only, ruled, strict=True) if name not in absent]
    )
    if spec.death not in found or spec.death in absent:
        spec = spec.but(death=None)
    reading = spec.reading.but(kinds=kinds | spec.reading.kinds)
    joined = join(
        export, spec.but(reading=reading), {theirs: ours for ours, theirs in found.items()}
    )
    columns, notes = dict(joined.table.columns), list(joined.table.notes)
    for name in kinds:
        if name in absent or name not in found:
            columns[name] = Column(
                name, kinds[name], np.full(len(joined.table), -1), (), np.empty(0)
            )
        elif spelling(found[name]) != spelling(name):
            columns[name] = under_model_name(columns[name], found[name])
            notes.append(finding("matched_column", column=name, written=found[name]))
    for name in filter(None, (spec.time, spec.follow_up)):
        if name in found and found[name] != name:  # its own name says what it counts
            columns[name] = replace(
                columns[name], unit=unit_named(replace(columns[name], name=found[name]))
            )
    _check_starts(columns, spec.time, filter(None, starts))
    spec = joined.spec.but(reading=spec.reading)
    return replace(
        joined, spec=spec, table=replace(joined.table, columns=columns, notes=tuple(notes))
    )


def _check_answered(schema: Schema, spec: CohortSpec, written: Iterable[str]) -> None:
    """An answer under a misspelt name would be passed over in silence."""
    rules = [one.derivation for one in schema.variables if one.derivation]
    ours = {
        *(one.name for one in schema.variables),
        *(name for rule in rules for name in (rule.column, rule.baseline, rule.table)),
        *(getattr(one, role) for role in ROLES for one in (spec, schema.spec)),
        *(Rule.parsed(rule).column for rule in spec.only),
        *spec.comparator,
        *schema.spec.tables,
        spec.death or "",
        *schema.spec.reading.missing,
        *schema.spec.reading.same,
    } - {None, ""}
    reading = spec.reading
    for names, known in (
        ([*spec.columns, *spec.absent], ours),
        ([*reading.kinds, *reading.missing, *reading.same], {*ours, *written}),
    ):
        for name in (name for name in names if not find_names([name], known)):
            advice = did_you_mean([name], ours) or "Give the model's name for it."
            raise InputError(f"The model has no column {name!r}. {advice}")


def under_model_name(column: Column, written: str) -> Column:
    """The model's own name may end in a unit that was since corrected, and is no evidence."""
    if spelling(written) == spelling(column.name):
        return column
    return replace(column, unit=column.unit or split_unit(written)[1])


def kind_of(variable: Variable) -> ColumnKind:
    """One row cannot show what type a column is. As text, no label is reread as yes or no."""
    if variable.kind == "number":
        return "date" if holds_dates(variable) else "number"
    return "category" if "-" in map(fold, variable.levels) else "text"


def found_columns(
    wanted: list[str], written: list[str], answered: Mapping[str, str], file: str
) -> dict[str, str]:
    """The model's name → the file's: as answered, as spelt, or as spelt but for its unit."""
    found, theirs = dict[str, str](), find_names(answered.values(), written)
    for name, ours in find_names(answered, wanted).items():
        if answered[name] not in theirs:
            raise InputError(
                f"{file} has no column {answered[name]!r}. Its columns are {listed(written, 20)}.",
                "columns",
            )
        for other in (one for one in found if found[one] == theirs[answered[name]]):
            raise InputError(
                f"{answered[name]!r} is given for both {other!r} and {ours!r}. Choose one.",
                "columns",
            )
        found[ours] = theirs[answered[name]]
    found = (
        find_names(
            [name for name in wanted if name not in found], set(written) - set(found.values())
        )
        | found
    )
    spare = [name for name in written if name not in found.values()]
    for name in wanted:
        alike = [
            other
            for other in spare
            if spelling(split_unit(other)[0]) == spelling(split_unit(name)[0])
        ]
        if (
            name not in found
            and len(alike) == 1
            and (split_unit(name)[1] or split_unit(alike[0])[1])
        ):
            found[name] = spare.pop(spare.index(alike[0]))
    return found


def ask_columns(
    file: str,
    lacking: list[str],
    spare: list[Column],
    schema: Schema,
    dispensable: Collection[str],
    by_role: Mapping[str, str | None],
) -> OpenQuestions:
    """A column is the likely one if its name or role points to it, and its values fit."""
    questions, taken = [], set[str]()
    for name in lacking:
        fitting = [one.name for one in spare if one.name not in taken and _fits(one, name, schema)]
        if name == schema.spec.outcome and len(fitting) == 1:
            by_role = {**by_role, name: fitting[0]}
        likely = next(
            (one for one in (by_role.get(name), *_namesakes(name, fitting)) if one in fitting), None
        )
        if likely and name == schema.spec.outcome and _says_otherwise(schema, likely):
            likely = None
        taken.update(filter(None, [likely]))
        ranked = [likely, *similar_names(name, fitting, 0), *(one.name for one in spare)]
        choices: list[Answers] = [
            {"columns": {name: one}} for one in dict.fromkeys(filter(None, ranked))
        ]
        if name in dispensable:
            choices.insert(1 if likely else 0, {"absent": [name]})
        if not choices:
            raise InputError(f"{file} has no column {name!r}, which this model needs. Add it.")
        supported = bool(likely) or (name in dispensable and not fitting)
        questions.append(
            question(finding("ask_column", file=file, column=name), *choices, supported=supported)
        )
    return OpenQuestions(*questions)


def _says_otherwise(schema: Schema, column: str) -> bool:
    ours, theirs = named_outcome(schema.spec.outcome), named_outcome(column)
    other_time = ours.days and theirs.days and not np.isclose(ours.days, theirs.days, rtol=0.02)
    return is_yes_or_no(schema.spec) and (ours.words.isdisjoint(theirs.words) or bool(other_time))


def _namesakes(name: str, others: list[str]) -> list[str]:
    """Prealbumin is spelt like albumin, so a name in the dictionary must be found there."""
    if concept := concept_named(name):
        return [
            other
            for other in others
            if concept_named(other) == concept or a_letter_apart(name, other)
        ]
    if says_only(name, ("sex",)):
        return [other for other in others if says_only(other, ("sex",))]
    bare = {split_unit(other)[0]: other for other in others}
    return [bare[one] for one in similar_names(split_unit(name)[0], bare)]


def _fits(column: Column, name: str, schema: Schema) -> bool:
    """Whether its values could be those of the model's column of that name."""
    ours, theirs = concept_named(name), concept_named(column.name)
    if ours and theirs and ours != theirs:
        return False
    for variable, summary in zip(schema.variables, schema.summaries, strict=True):
        if variable.source[1] != name:
            continue
        if variable.kind == "category":
            most_levels = 2 * len(variable.levels)  # a new file may add as many again
            return ColumnProfile.of(column).distinct <= most_levels
        if column.kind != kind_of(variable) or holds_dates(variable) or column.missing.all():
            return column.kind == kind_of(variable)
        concept = dictionary().concepts.get(variable.concept)
        unit_sizes = list(concept.units.values()) if concept else [1.0]
        converted_medians = np.nanmedian(column.values) * np.divide.outer(unit_sizes, unit_sizes)
        return not outside(converted_medians, (summary.low, summary.high)).all()
    if name == schema.spec.death:
        return column.kind == "date" and not mentions(column.name, "birth", "start")
    if name == schema.spec.outcome:
        return holds_endings(column) or (
            any(find_level(schema.statuses, one) >= 0 for one in column.texts[:MOST_STATUSES])
            and len(column.texts) <= MOST_STATUSES
        )
    if name == schema.spec.patient:
        return column.kind != "date"
    if mentions(column.name, "birth") != mentions(name, "birth"):
        return False
    if name == schema.spec.follow_up and column.kind == "number":
        return not schema.clock.dated or bool(unit_named(column))
    return column.kind == ("date" if schema.clock.dated else "number")


def _check_starts(columns: Mapping[str, Column], time: str | None, starts: Iterable[str]) -> None:
    for start in (columns[name] for name in starts):
        if time is not None and start.kind != columns[time].kind and not start.missing.all():
            raise InputError(
                f"{start.name!r} holds {start.kind}s and {time!r} holds {columns[time].kind}s, but the "
                "model counts the time from one to the other. Give both as dates, or both as numbers."
            )
