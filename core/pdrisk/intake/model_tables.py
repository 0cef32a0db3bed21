"""Reading a new export's dated tables in a model's terms."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pdrisk.cohort.assemble import Study
from pdrisk.cohort.audit import Findings
from pdrisk.cohort.patients import Patients
from pdrisk.cohort.schema import Schema
from pdrisk.cohort.values import values_of
from pdrisk.findings import Answers, OpenQuestions, finding, question
from pdrisk.intake.calendar.questions import check_calendar
from pdrisk.intake.calendar.reading import Calendar, Test
from pdrisk.intake.checks.overwritten import overwritten
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.checks.values import as_meant
from pdrisk.intake.conditions import Conditions, conditions_among
from pdrisk.intake.model_columns import (
    ask_columns,
    found_columns,
    kind_of,
    under_model_name,
)
from pdrisk.intake.model_values import in_model_terms
from pdrisk.intake.roles import check_test_names
from pdrisk.intake.summaries import (
    Series,
    rows_in_use,
    start_moments,
    table_flow,
    with_table_cells,
)
from pdrisk.intake.variables import variable_of
from pdrisk.record.dated import DatedTable
from pdrisk.record.facts import Facts
from pdrisk.record.join import Joined
from pdrisk.record.record import Record
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Bools
from pdrisk.tables.lookup import find_names, label_key, similar_names
from pdrisk.tables.table import Column

_SURELY_SOME = 7  # patients who would be expected to have a condition


def with_model_facts(
    study: Study,
    joined: Joined,
    schema: Schema,
    predictions: Patients,
    findings: Findings,
    events: int | None = None,
) -> tuple[Record, Findings, Calendar | None]:
    """The record with the facts that the model reads, up to each patient's last prediction.

    `events` are counted if the model is to be judged.
    """
    records, series, tests, notes = {}, list[Series](), list[Test](), []
    summaries = {
        one.source: summary
        for one, summary in zip(schema.variables, schema.summaries, strict=True)
        if one.rule == "latest"
    }
    for dated in joined.dated:
        if dated.of_episodes:
            records[dated.name, ""] = dated.episodes
        in_use = rows_in_use(dated, joined.registered, predictions)
        for one, whole, baseline in _series(joined, dated, schema, in_use):
            column = joined.table.columns.get(baseline)
            if column and not column.missing.all():
                merged = _with_baseline(study, one, whole, column)
                if merged is None:
                    notes.append(finding("baseline_unused", column=baseline, table=dated.name))
                one = merged or one
            series.append(one)
            if one.variable.kind == "number":
                centiles = summaries[one.key].centiles
                tests.append(
                    Test(
                        dated,
                        whole.recorded,
                        one.variable.concept,
                        centiles.median if centiles else None,
                    )
                )
    check_test_names(joined.spec, joined.dated, [one.variable.name for one in series])
    if calendar := Calendar.of(study, joined.dated, tests, for_a_model=True):
        check_calendar(calendar, np.asarray(predictions.time), events)
        notes += calendar.notes()
    for table in conditions_among(joined.dated):
        records |= _conditions(table, schema, joined.spec)
    notes += [
        finding("without_table", table=name)
        for name in schema.tables
        if name not in joined.spec.tables
    ]
    findings = findings.but(
        notes=(*findings.notes, *notes),
        tables=[table_flow(study, one) for one in joined.dated],
    )
    record = replace(study.record, facts=records | {one.key: one.records for one in series})
    return record, with_table_cells(findings, series), calendar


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


def _conditions(
    table: Conditions, schema: Schema, spec: CohortSpec
) -> dict[tuple[str, str], Facts]:
    """A rare one may be nobody's. If a common one is, it has probably been given another name."""
    patients, found, questions = len(np.unique(table.dated.registered)), {}, []
    known = [one.source[1] for one in schema.variables if one.table == table.dated.name]
    for variable, summary in zip(schema.variables, schema.summaries, strict=True):
        key = variable.source[1]
        if variable.table != table.dated.name or find_names([key], spec.absent):
            continue
        renamed = [label_key(spec.columns[name]) for name in find_names(spec.columns, [key])]
        theirs = next((one for one in table.keys if label_key(one) in renamed), key)
        expected = patients * (summary.shares or (0, 0))[1]
        if theirs in table.keys or expected < _SURELY_SOME or variable.name in schema.unused:
            found[variable.source] = table.facts(theirs)
            continue
        spare = [one for one in table.keys if one not in known]
        choices: list[Answers] = [{"columns": {key: one}} for one in similar_names(key, spare, 0)]
        about = finding("ask_condition", table=table.dated.table.name, column=key)
        questions.append(
            question(
                about, *choices, {"absent": [key]}, supported=bool(similar_names(key, spare, 0.7))
            )
        )
    if questions:
        raise OpenQuestions(*questions)
    return found


def _with_baseline(study: Study, series: Series, whole: Series, column: Column) -> Series | None:
    """None if this export overwrites the column, or has it on another scale."""
    record, spec = study.record, study.spec
    column = as_meant(record.table, column, spec).settled()
    variable = variable_of(ColumnProfile.of(column), spec.units.get(column.name))[0]
    values = values_of(column, variable)
    alone = replace(
        study.everyone, variables=(variable,), values=values[:, None], time=record.spells.start
    )
    results = {whole.key: (whole.variable, whole.records)}
    if variable.kind != series.variable.kind or overwritten(
        alone, record.registered, None, results
    ):
        return None
    return series.with_baseline(variable, values, start_moments(record))
