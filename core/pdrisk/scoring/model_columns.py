"""Finding a model's columns in a new file, and reading them as the model's own were read."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from pdrisk.clinical.dictionary import look_up, spelling, split_unit
from pdrisk.cohort.assemble.join import Joined, join
from pdrisk.cohort.assemble.variables import holds_dates
from pdrisk.cohort.checks.unnamed_follow_up import unit_named
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.schema import Schema
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.findings import Answers, OpenQuestions, Question, finding, question
from pdrisk.support.phrases import listed
from pdrisk.tables.lookup import find_names, similar_names
from pdrisk.tables.read import read_body, read_table
from pdrisk.tables.source import ColumnKind, Source
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import Column


def read_for_model(
    source: Source,
    episodes: Source | None,
    schema: Schema,
    spec: CohortSpec,
    needed: Iterable[str | None],
    optional: Iterable[str | None],
) -> Joined:
    """The table, with the model's columns and those named here under the model's names."""
    if episodes is not None and not schema.episodic:
        raise InputError("This model learned from no episodes. Leave the episode table out.")
    kinds = {v.name: _kind(v) for v in schema.variables if not v.derived}
    starts = [
        v.derivation.column
        for v in schema.variables
        if v.derivation and v.derivation.rule == "elapsed"
    ]
    required = list(dict.fromkeys(filter(None, [*kinds, *starts, *needed])))
    sources = [one for one in (source, episodes) if one]
    written = list(
        dict.fromkeys(name for one in sources for name in read_body(one, spec.reading).columns)
    )
    found = _found([*required, *filter(None, optional)], written, spec.columns, source.name)
    absent = find_names(spec.absent, kinds).values()
    if lacking := [name for name in required if name not in found and name not in absent]:
        spare = [name for name in written if name not in found.values()]
        raise OpenQuestions(
            *(_which_column(source.name, name, spare, name in kinds) for name in lacking)
        )

    reading, names = (
        spec.reading.but(kinds=kinds | spec.reading.kinds),
        {theirs: ours for ours, theirs in found.items()},
    )
    tables = [read_table(one, reading, names) for one in sources]
    joined = join(tables[0], tables[1] if episodes else None, spec)
    columns, notes = dict(joined.table.columns), list(joined.table.notes)
    for name in kinds:
        if name in absent:
            columns[name] = Column(
                name, kinds[name], np.full(len(joined.table), -1), (), np.empty(0)
            )
        elif spelling(found[name]) != spelling(name):
            # The model's own name may end in a unit that was since corrected, and is no evidence.
            columns[name] = replace(
                columns[name], unit=columns[name].unit or split_unit(found[name])[1]
            )
            notes.append(finding("matched_column", column=name, written=found[name]))
    for name in filter(None, (spec.time, spec.follow_up)):
        if name in found and found[name] != name:  # its own name says what it counts
            columns[name] = replace(
                columns[name], unit=unit_named(replace(columns[name], name=found[name]))
            )
    _check_starts(columns, spec.time, filter(None, starts))
    return replace(joined, table=replace(joined.table, columns=columns, notes=tuple(notes)))


def _kind(variable: Variable) -> ColumnKind:
    """One row cannot show what type a column is. As text, no label is reread as yes or no."""
    if variable.kind == "number":
        return "date" if holds_dates(variable) else "number"
    return "category" if "-" in map(fold, variable.levels) else "text"


def _found(
    wanted: list[str], written: list[str], answered: Mapping[str, str], file: str
) -> dict[str, str]:
    """The model's name → the file's: as answered, as spelt, or as spelt but for its unit."""
    found, theirs = {}, find_names(answered.values(), written)
    for name, ours in find_names(answered, wanted).items():
        if answered[name] not in theirs:
            raise InputError(
                f"{file} has no column {answered[name]!r}. Its columns are {listed(written, 20)}.",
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


def _which_column(file: str, name: str, spare: list[str], may_be_absent: bool) -> Question:
    concept = look_up(name, True)
    same_concept = [
        other
        for other in spare
        if concept and (theirs := look_up(other, True)) and theirs[0] == concept[0]
    ]
    close = list(dict.fromkeys([*same_concept, *similar_names(name, spare)]))
    likeliest_first = list(dict.fromkeys([*close, *similar_names(name, spare, 0)]))
    choices: list[Answers] = [{"columns": {name: other}} for other in likeliest_first]
    if may_be_absent:
        choices.insert(min(len(close), 1), {"absent": [name]})
    if not choices:
        raise InputError(f"{file} has no column {name!r}, which this model needs. Add it.")
    return question(finding("ask_column", file=file, column=name), *choices)


def _check_starts(columns: Mapping[str, Column], time: str | None, starts: Iterable[str]) -> None:
    for start in (columns[name] for name in starts):
        if time is not None and start.kind != columns[time].kind and not start.missing.all():
            raise InputError(
                f"{start.name!r} holds {start.kind}s and {time!r} holds {columns[time].kind}s, but the "
                "model counts the time from one to the other. Give both as dates, or both as numbers."
            )
