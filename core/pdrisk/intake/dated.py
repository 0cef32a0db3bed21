"""Reading a dated table, with a guess where the spec leaves open its patient and its time."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pdrisk.clinical.dictionary import look_up
from pdrisk.clinical.lexicon import TIME, has_title, mentions, says_only
from pdrisk.errors import InputError
from pdrisk.findings import ask, finding
from pdrisk.intake.checks.association import rank_correlations
from pdrisk.intake.checks.grouping import with_merged_cells_filled
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.derived import is_pd_start
from pdrisk.intake.layouts import Unsettled, without_twins
from pdrisk.record.dated import DatedTable
from pdrisk.record.export import Export, reading_table
from pdrisk.record.join import Joined
from pdrisk.record.register import Register
from pdrisk.record.rules import Rule
from pdrisk.record.spec import CohortSpec, TableOptions
from pdrisk.support.arrays import Floats
from pdrisk.tables.cells import matching
from pdrisk.tables.layout import Body
from pdrisk.tables.lookup import column_if_any, find_column, find_names
from pdrisk.tables.read import Untyped, read_body, read_table, typed_columns
from pdrisk.tables.source import ReadOptions
from pdrisk.tables.spellings import SODIUM
from pdrisk.tables.table import Column, Table

_CLEAR_LEAD, _BARELY = 0.1, 0.01  # as rank correlations
_FEWEST_PREFIXED, _MOST_LOOKED_AT = 3, 200  # identifiers
_FEWEST_TO_MATCH = 10  # patients; fewer may well have had no episode between them


def read_dated(
    export: Export,
    name: str,
    spec: CohortSpec,
    register: Register,
    dated: bool,
    names: Mapping[str, str] | None = None,
    starts: Floats | None = None,
) -> DatedTable:
    """`dated` says whether the patients' times are dates, and `starts` has each one's first."""
    source, reading = export.dated(name, spec)
    given = spec.options_of(name)
    with reading_table(name):
        as_read = read_table(source, reading, names)
        table = with_merged_cells_filled(as_read, spec)
        patient = matched_column(register, table, name, given)
        time = dating_column(table, name, given.time, dated, patient.name).settled()
        body, registered = read_body(source, reading), register.find(patient, given.prefix)
        days = np.floor(time.values) if dated else time.values
        wide = given.test == "" or given.rows in ("episodes", "conditions")
        as_tests = {} if wide else _with_sodium(as_read, body, reading)
        early = (
            0 if starts is None else (days < np.floor(np.append(starts, np.nan)[registered])).mean()
        )
        given = given.but(patient=patient.name, time=time.name)
        layout = Unsettled(name, table, given, as_tests, float(early)).layout()
        if layout.until:
            table.columns[layout.until].settled()
        if layout.test in as_tests:
            columns = as_read.columns | {layout.test: as_tests[layout.test]}
            table = with_merged_cells_filled(replace(as_read, columns=columns), spec)
        found = DatedTable(name, layout, table, registered, days, body, reading, spec)
        for rule in map(Rule.parsed, found.rules):
            _check_rule(rule, table, spec)
    return found


def holds_episodes_of(dated: DatedTable, topic: str) -> bool:
    named = mentions(dated.name, topic) or mentions(str(dated.layout.time), topic)
    return named and dated.of_episodes


def _check_rule(rule: Rule, table: Table, spec: CohortSpec) -> None:
    """A model that is shared cannot do without it, so it must name nobody."""
    column = find_column(table, rule.column).settled()
    profile = ColumnProfile.of(column)
    if profile.is_staff or column.name in (spec.patient, *spec.people) or has_title(rule.value):
        raise InputError(
            f"The rule {str(rule)!r} names people, and would be shared with the model. Choose another.",
            "where",
        )
    rule.met(column, must_occur=len(table) >= _FEWEST_TO_MATCH)


def read_schedule(
    export: Export, joined: Joined, register: Register, names: Mapping[str, str] | None
) -> DatedTable:
    """The table at whose rows the predictions are made. Its own times set the clock."""
    spec, name = joined.spec, str(joined.spec.episodes)
    with reading_table(name):
        columns = read_table(*export.dated(name, spec), names).columns
    layout = {"test": "", "rows": "episodes"}
    dated = any(one.kind == "date" for one in columns.values())
    if spec.time and (own := find_names([spec.time], columns)):
        layout["time"], dated = spec.time, columns[own[spec.time]].kind == "date"
    elif spec.time and not find_names([spec.time], joined.patients.columns):
        layout["time"] = spec.time  # its refusal lists the columns
    spec = spec.answered({"table_options": {name: layout}})
    episodes = read_dated(export, name, spec, register, dated, names)
    if (episodes.registered < 0).all():
        raise register.no_match(
            episodes.table, episodes.table.columns[str(episodes.layout.patient)]
        )
    return episodes


def matched_column(register: Register, table: Table, name: str, given: TableOptions) -> Column:
    """As `patient_column`, once it is clear whose the identifiers with another prefix are."""
    named = column_if_any(table, given.patient or register.column.name)
    column = named or patient_column(register, table, given.patient)
    # An empty one among them says that there are no more.
    known = [] if given.prefix is None else given.prefix.split(" or ")
    if "" not in known and (prefix := _lost_prefix(register, column, given.prefix)):
        lines = table.lines[
            (register.find(column, given.prefix) < 0) & (register.find(column, prefix) >= 0)
        ]
        raise ask(
            finding(
                "ask_prefix",
                table=table.name,
                prefix=prefix,
                rows=len(lines),
                lines=lines[:8].tolist(),
            ),
            *(
                {"table_options": {name: {"prefix": " or ".join([*known, one])}}}
                for one in (prefix, "")
            ),
        )
    return column if given.prefix else patient_column(register, table, column.name)


def _lost_prefix(register: Register, column: Column, known: str | None) -> str:
    """One that is all that keeps many of the unknown identifiers from being known."""
    each = replace(column, codes=np.flatnonzero(column.used))
    strangers = replace(column, codes=each.codes[register.find(each, known) < 0])
    if len(strangers.codes) < _FEWEST_PREFIXED:
        return ""
    written = [column.texts[code] for code in strangers.codes[:_MOST_LOOKED_AT]]
    prefixes = Counter(
        found[0]
        for text in (*written, *register.column.texts[-_MOST_LOOKED_AT:])
        for found in [re.match(r"\d*\D+?(?=[^\W\d]?\d)", text), re.match(r"\d*\D+", text)]
        if found
    )
    shares = {
        one: (register.find(strangers, one) >= 0).mean() for one, _ in prefixes.most_common(6)
    }
    best = max(shares, key=shares.__getitem__, default="")
    found = shares.get(best, 0) * len(strangers.codes)
    return best if found >= max(_FEWEST_PREFIXED, len(strangers.codes) / 5) else ""


def patient_column(register: Register, table: Table, named: str | None) -> Column:
    """The column of that table that names the register's patients."""
    if named or find_names([register.column.name], table.columns):
        column = find_column(table, named or register.column.name)
        register.check_digits(table, column)
        if len(register) >= _FEWEST_TO_MATCH and (register.find(column) < 0).all():
            raise register.no_match(table, column)
        return column
    for column in table.columns.values():
        could = column.kind != "number" or ColumnProfile.of(column).is_identifier
        if could and column.kind != "date" and (register.find(column) >= 0).mean() > 0.5:
            register.check_digits(table, column)
            return column
    return find_column(table, register.column.name)


def dating_column(table: Table, name: str, named: str | None, dated: bool, patient: str) -> Column:
    kind = "date" if dated else "number"
    clocks = [one for one in table.columns.values() if one.kind == kind and one.name != patient]
    if named:
        column = find_column(table, named)
        if column.kind == kind or column.missing.all():
            return column
    if named or not clocks:
        raise InputError(
            f"{table.name} needs a column of {kind}s that says when each row was, since the patients' "
            f"times are {kind}s. Add one, or say which it is and give its type.",
            "kinds",
        )
    clocks = without_twins(clocks)
    if dated and len(clocks) == 1:
        return clocks[0]
    moves = {one.name: _moves_on(one, table.columns[patient]) for one in clocks}
    # A date that stands still, such as the start of PD, would make later results known at once.
    moving = [one for one in clocks if moves[one.name] > 0] or clocks
    by_name = [
        one
        for one in moving
        if not (
            mentions(one.name, "birth", "death", "end", "discharge", "until", "follow_up")
            or is_pd_start(one.name)
        )
        and (dated or says_only(one.name, TIME, ("illness", "results", "dialysis")))
    ]
    excused = [
        one
        for one in clocks
        if not moves[one.name]
        and any(moves.values())
        and not (is_pd_start(one.name) or mentions(one.name, "birth", "end", "follow_up"))
    ]
    if len(by_name) == 1 and not (dated and excused):
        return by_name[0]
    ranked = sorted(
        clocks, key=lambda one: (not any(one is other for other in by_name), -moves[one.name])
    )
    best, *rivals = (moves[one.name] for one in (ranked[: len(by_name)] or ranked))
    raise ask(
        finding("ask_table_time", table=table.name),
        *({"table_options": {name: {"time": one.name}}} for one in ranked),
        supported=bool(by_name or best > 0) and best - max(rivals, default=-1) > _CLEAR_LEAD,
    )


def _moves_on(column: Column, patient: Column) -> float:
    """A time spans more for patients with more rows, far more closely than a measurement does."""
    rows = pd.Series(column.values).groupby(patient.codes)
    span = (rows.max() - rows.min()).to_numpy()
    if not np.nansum(span) or look_up(column.name, bool(column.unit)):
        return 0.0
    return max(_BARELY, float(rank_correlations(span[:, None], rows.size().to_numpy(float))[0]))


def _with_sodium(table: Table, body: Body, reading: ReadOptions) -> dict[str, Column]:
    """The columns of labels that hold NA, as each would be if it named tests."""
    parts = {
        name: Untyped(body.columns[name], body.lines, "", names_tests=True)
        for name, column in table.columns.items()
        if (column.kind in ("category", "text") or not column.texts)
        and matching(body.columns[name].texts, SODIUM).any()
    }
    return typed_columns(parts, reading, {}, body.separator)
