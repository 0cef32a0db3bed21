"""Reading a new file with the column names and types that a model expects."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from pdrisk.cohort.assemble.join import Joined, join
from pdrisk.cohort.assemble.variables import holds_dates
from pdrisk.cohort.patients import Derivation, Variable
from pdrisk.cohort.schema import Schema
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.tables.lookup import find_names, no_such_columns
from pdrisk.tables.read import read_table
from pdrisk.tables.source import ColumnKind, ReadOptions, Source
from pdrisk.tables.spellings import fold
from pdrisk.tables.table import Table


def read_for_model(
    source: Source,
    episodes: Source | None,
    schema: Schema,
    roles: CohortSpec,
    needed: Iterable[str | None],
    optional: Iterable[str | None],
) -> Joined:
    """The table, with the model's columns and those named here spelt as they are asked for."""
    if episodes is not None and not schema.episodic:
        raise InputError("This model learned from no episodes. Leave the episode table out.")
    kinds = {
        variable.name: _kind(variable) for variable in schema.variables if not variable.derived
    }
    clocks = [
        v.derivation for v in schema.variables if v.derivation and v.derivation.rule != "same"
    ]
    starts = [derivation.column for derivation in clocks]
    required = list(dict.fromkeys(filter(None, [*kinds, *starts, *needed])))
    wanted, reading = [*required, *filter(None, optional)], roles.reading
    episode_table = None if episodes is None else _read(episodes, reading, kinds, wanted)
    joined = join(_read(source, reading, kinds, wanted), episode_table, roles)
    if missing := [name for name in required if name not in joined.table.columns]:
        spare = {name: c for name, c in joined.table.columns.items() if name not in wanted}
        raise no_such_columns(missing, replace(joined.table, columns=spare or joined.table.columns))
    _check_clocks(joined.table, roles.time, clocks)
    return joined


def _kind(variable: Variable) -> ColumnKind:
    """One row cannot show what type a column is. As text, no label is reread as yes or no."""
    if variable.kind == "number":
        return "date" if holds_dates(variable) else "number"
    return "category" if "-" in map(fold, variable.levels) else "text"


def _read(
    source: Source, reading: ReadOptions, kinds: dict[str, ColumnKind], wanted: Collection[str]
) -> Table:
    table = read_table(source, reading.but(kinds=reading.kinds | kinds))
    found = find_names(wanted, table.columns)
    respelt = {
        found[name]: kind
        for name, kind in kinds.items()
        if name in found and fold(found[name]) != fold(name)
    }
    if respelt:
        table = read_table(source, reading.but(kinds=reading.kinds | kinds | respelt))
    renamed = {theirs: ours for ours, theirs in found.items()}
    columns = [replace(c, name=renamed.get(name, name)) for name, c in table.columns.items()]
    return replace(table, columns={column.name: column for column in columns})


def _check_clocks(table: Table, time: str | None, derivations: list[Derivation]) -> None:
    if not derivations:
        return
    if time is None:
        raise InputError("This model needs the time of each prediction. Name that column (--time).")
    kind = table.columns[time].kind
    for derivation in derivations:
        start = table.columns[derivation.column or time]
        unlike = start.kind != kind and not start.missing.all()
        if unlike or (kind == "date" and derivation.days != 1):
            raise InputError(
                f"Column {start.name!r} is not on the clock that the model learned with. "
                "Give all times as dates, or all as numbers, as its own file did."
            )
