"""Finding a model's dated tables in a new export, and reading their results in the model's terms."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pdrisk.cohort.assemble import Study
from pdrisk.cohort.audit import Findings
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.schema import Schema
from pdrisk.cohort.values import values_of
from pdrisk.findings import finding
from pdrisk.intake.checks.overwritten import overwritten
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.checks.values import as_meant
from pdrisk.intake.join import Joined
from pdrisk.intake.model_columns import (
    ask_columns,
    found_columns,
    kind_of,
    under_model_name,
)
from pdrisk.intake.model_values import in_model_terms
from pdrisk.intake.summaries import (
    Series,
    rows_in_use,
    start_moments,
    table_flow,
    with_table_cells,
)
from pdrisk.intake.variables import variable_of
from pdrisk.record.dated import DatedTable
from pdrisk.record.facts import Records
from pdrisk.record.record import Record
from pdrisk.support.arrays import Bools, Floats
from pdrisk.tables.lookup import find_names


def with_model_facts(
    study: Study, joined: Joined, schema: Schema, until: Floats, findings: Findings
) -> tuple[Study, Findings]:
    """`until` is the time of each row's last prediction."""
    records, series, notes = {}, list[Series](), []
    for dated in joined.dated:
        if dated.of_episodes:
            records[dated.name, ""] = Records.of_episodes(dated.moments)
        for one, whole, baseline in _series(
            joined, dated, schema, rows_in_use(dated, joined.whose, until)
        ):
            if (
                baseline in joined.table.columns
                and not joined.table.columns[baseline].missing.all()
            ):
                merged = _with_baseline(joined, one, whole, baseline, study.record)
                if merged is None:
                    notes.append(finding("baseline_unused", column=baseline, table=dated.name))
                one = merged or one
            series.append(one)
    notes += [
        finding("without_table", table=name)
        for name in schema.tables
        if name not in joined.spec.table
    ]
    findings = findings.but(
        notes=(*findings.notes, *notes),
        tables=[table_flow(study, one) for one in joined.dated],
    )
    record = replace(study.record, facts=records | {one.key: one.records for one in series})
    return replace(study, record=record), with_table_cells(findings, series)


def _series(
    joined: Joined, dated: DatedTable, schema: Schema, in_use: Bools
) -> Iterator[tuple[Series, Series, str]]:
    """For each of the model's variables: its results in use, all of them, and its baseline column."""
    spec = joined.spec
    wanted = {
        rule.column: (variable.but(name=rule.column), summary, rule.baseline)
        for variable, summary in zip(schema.variables, schema.summaries, strict=True)
        if (rule := variable.derivation)
        and (rule.table, rule.rule) == (dated.name, "latest")
        and variable.name not in schema.unused
    }
    found = found_columns(list(wanted), dated.written, spec.columns, dated.table.name)
    absent = find_names(spec.absent, wanted).values()
    if lacking := [name for name in wanted if name not in found and name not in absent]:
        others = {name: name for name in dated.written if name not in found.values()}
        spare = [one.column for one in dated.recorded(dated.reading, others).values()]
        raise ask_columns(dated.table.name, lacking, spare, schema, lacking, {})
    kinds = {name: kind_of(variable) for name, (variable, *_) in wanted.items()}
    names = {theirs: ours for ours, theirs in found.items() if ours not in absent}
    for name, whole in dated.recorded(
        dated.reading.but(kinds=kinds | dated.reading.kinds), names
    ).items():
        variable, summary, baseline = wanted[name]
        own = whole.take(np.flatnonzero(in_use[whole.rows]))
        table = replace(own.table, columns={name: under_model_name(own.column, found[name])})
        column = in_model_terms(table, variable, summary, spec).settled()
        own = replace(own, table=replace(table, columns={name: column}))
        yield Series.of(dated, own, variable), Series.of(dated, whole, variable), baseline


def _with_baseline(
    joined: Joined, series: Series, whole: Series, name: str, record: Record
) -> Series | None:
    """None if this export overwrites the column, or has it on another scale."""
    column = as_meant(joined.table, joined.table.columns[name], joined.spec).settled()
    variable = variable_of(ColumnProfile.of(column), joined.spec.units.get(name))[0]
    values, rows = values_of(column, variable), np.arange(len(joined.table))
    alone = Patients(
        (variable,),
        values[:, None],
        rows,
        rows,
        rows.astype(object),
        record.spells.start,
        record.spells.clock,
    )
    if variable.kind != series.variable.kind or overwritten(
        alone, joined.whose, None, {whole.key: (whole.variable, whole.records)}
    ):
        return None
    return series.with_baseline(variable, values, start_moments(record))
