"""Dated tables as variables: the latest results, their averages and changes, and counts of episodes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import pandas as pd

from pdrisk.clinical.dictionary import dictionary
from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.assemble import Study
from pdrisk.cohort.audit import ConceptMatch, Findings, FlowStep, TableFlow
from pdrisk.cohort.history import NONE_YET, History
from pdrisk.cohort.patients import Derivation, Patients, Variable
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.cohort.values import cell_findings, values_of
from pdrisk.findings import Finding, OpenQuestions, finding
from pdrisk.intake.calendar.reading import Test
from pdrisk.intake.checks.association import determines
from pdrisk.intake.checks.names import NAMES_PEOPLE, suspected, unusable
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.intake.checks.values import as_meant
from pdrisk.intake.conditions import conditions_among
from pdrisk.intake.derived import trends
from pdrisk.intake.resolver import Resolver
from pdrisk.intake.variables import variable_of
from pdrisk.record.dated import DatedTable, Recorded
from pdrisk.record.facts import Facts, moments_of
from pdrisk.record.join import Joined
from pdrisk.record.record import Record
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.tables.lookup import positions_among
from pdrisk.tables.names import spelling, split_unit

_UNCHANGING = 0.95  # of the patients with several rows have one value
_FEWEST_REPEATED = 0.1  # of the predictions have two results, or an average adds nothing


@dataclass(frozen=True)
class Series:
    """One variable's results in a dated table, read as they were meant."""

    table: str
    variable: Variable  # under its column's name
    recorded: Recorded
    records: Facts
    match: ConceptMatch | None = None

    @classmethod
    def of(
        cls,
        dated: DatedTable,
        recorded: Recorded,
        variable: Variable,
        match: ConceptMatch | None = None,
    ) -> "Series":
        values = values_of(recorded.column, variable.but(blank_is_no=False))
        records = Facts.of_results(dated.moments[recorded.rows], values, variable.kind == "number")
        return cls(dated.name, variable, recorded, records, match)

    @property
    def key(self) -> tuple[str, str]:
        return self.table, self.variable.name

    def with_baseline(
        self, variable: Variable, values: Floats, starts: np.ndarray
    ) -> "Series | None":
        """With a patient table's column as the first result. None if it is not on the same scale."""
        own = self.variable
        if own.kind == "category":
            values = variable.recoded(values, own.levels)
        elif (concept := dictionary().concepts.get(own.concept)) and {
            own.unit,
            variable.unit,
        } <= concept.units.keys():
            values = values * concept.units[variable.unit] / concept.units[own.unit]
        elif min(np.isfinite(values).sum(), len(self.records.values)) >= FEWEST_PATIENTS:
            low, high = np.quantile(self.records.values, [0.05, 0.95])
            if not low <= np.nanmedian(values) <= high:
                return None
        return replace(
            self,
            records=self.records.beside(Facts.of_results(starts, values, own.kind == "number")),
        )


def rows_in_use(dated: DatedTable, registered: Ints, predictions: Patients) -> Bools:
    """Up to their patient's last prediction. Later rows play no part, not even in the checks."""
    last = pd.Series(predictions.time).groupby(registered[predictions.row]).max()
    until = last.drop(-1, errors="ignore").reindex(dated.registered).to_numpy()
    return dated.counted & (dated.time <= until)


def start_moments(record: Record) -> np.ndarray:
    start = record.spells.start
    return moments_of(np.where(np.isnan(start), -1, record.registered), start)


def table_flow(study: Study, dated: DatedTable) -> TableFlow:
    """Rows from before the start are known at a prediction, and so are used. They are listed too."""
    record, spells = study.record, study.record.spells
    start = np.full(len(spells.start), np.nan) if study.spec.episodes else spells.start
    by_patient = pd.DataFrame({"start": start, "stop": spells.stop}).groupby(record.registered)
    first, last = (
        times.drop(-1, errors="ignore").reindex(dated.registered).to_numpy()
        for times in (by_patient["start"].min(), by_patient["stop"].max())
    )
    reasons = list(dated.left_out)
    if not (dated.regimens or dated.layout.rows == "conditions"):  # those span the years
        reasons.append((finding("row_after_end"), dated.time > last + 1e-6))
        reasons.append((finding("row_before_start"), dated.time < np.floor(first)))
    reasons.append((finding("row_repeats"), dated.repeats))
    steps = [FlowStep(what=finding("in_table"), rows=len(dated.table))]
    unlisted = np.ones(len(dated.table), bool)
    for why, rows in reasons:
        if len(lines := dated.table.lines[rows & unlisted]):
            steps.append(FlowStep.of(why, lines, why.code != "row_before_start"))
        unlisted &= ~rows
    return TableFlow(
        name=dated.name, rows="treatments" if dated.regimens else dated.layout.rows, steps=steps
    )


def with_table_cells(findings: Findings, series: Collection[Series]) -> Findings:
    """With the cells that were blanked or changed in the dated tables, each under its table's name."""
    more = {name: list(getattr(findings, name)) for name in ("blanked", "changed", "unusual")}
    for one in series:
        for name, cells in cell_findings(
            one.recorded.table, [one.variable.but(blank_is_no=False)]
        ).items():
            more[name] += [cell.but(table=one.table) for cell in cells]
    return findings.but(**more)


@dataclass
class Summaries:
    """What a cohort to train on takes from its dated tables."""

    joined: Joined
    series: list[Series] = field(default_factory=list)
    whole: dict[tuple[str, str], tuple[Variable | None, Facts]] = field(default_factory=dict)
    # Columns that are the same on all of a patient's rows, with each joined row's value.
    attributes: dict[tuple[str, str], tuple[Variable, Floats]] = field(default_factory=dict)
    people: list[str] = field(default_factory=list)  # kept columns that name some
    baselines: dict[tuple[str, str], str] = field(default_factory=dict)
    tests: list[Test] = field(default_factory=list)  # for the calendar
    conditions: dict[Variable, Facts] = field(default_factory=dict)

    @classmethod
    def of(cls, joined: Joined, resolver: Resolver, predictions: Patients) -> "Summaries":
        wanted = tuple(one for one in joined.dated if one.name not in resolver.spec.exclude)
        found = cls(replace(joined, dated=wanted))
        for dated in found.joined.dated:
            in_use = rows_in_use(dated, joined.registered, predictions)
            if dated.of_episodes:
                found.whole[dated.name, ""] = None, dated.episodes
            for recorded in dated.recorded(
                dated.reading, {name: name for name in dated.written}
            ).values():
                found._read(dated, recorded, in_use, resolver)
            if dated.of_episodes:
                found._drop_twins(dated, resolver)
        for table in conditions_among(wanted):
            if table.dated.layout.test not in resolver.spec.exclude:
                for variable in table.variables(joined.registered, predictions):
                    found.conditions[variable] = table.facts(variable.source[1])
        if questions := [
            one.recorded.column.question for one in found.series if one.recorded.column.question
        ]:
            raise OpenQuestions(*questions)
        return found

    def _shown(self, table: str, column: str) -> str:
        return f"{column} ({table})" if column in self.joined.table.columns else column

    def _read(
        self, dated: DatedTable, recorded: Recorded, in_use: Bools, resolver: Resolver
    ) -> None:
        name, whole, spec = recorded.column.name, ColumnProfile.of(recorded.column), resolver.spec
        if name.casefold() == "synthetic":
            return
        if not (firm := unusable(whole)) and whole.column.kind in ("number", "category"):
            variable = variable_of(whole, None)[0]
            self.whole[dated.name, name] = variable, Series.of(dated, recorded, variable).records
            if not dated.layout.test:
                self._note_attribute(dated, variable, values_of(whole.column, variable))
        every_row, recorded = (
            recorded,
            recorded.take(np.flatnonzero(in_use[recorded.rows] & (recorded.column.codes >= 0))),
        )
        if np.count_nonzero(np.bincount(dated.registered[recorded.rows])) < FEWEST_PATIENTS:
            firm = firm or "too_few_results"
        doubt = "excluded" if name in spec.exclude else suspected(whole, spec)
        if dated.of_episodes and whole.column.kind == "number":
            doubt = doubt or "of_an_episode"
        if dated.layout.until and mentions(name, "reason"):  # as for a change of treatment
            doubt = doubt or "follow_up"
        why = finding(code) if (code := firm or doubt) else None
        if not resolver.allows(name, why, bool(firm), self._shown(dated.name, name)):
            return
        column = as_meant(recorded.table, recorded.column, spec)
        recorded = replace(recorded, table=replace(recorded.table, columns={name: column}))
        if people := doubt in NAMES_PEOPLE:
            self.people.append(name)
        variable, match = variable_of(
            ColumnProfile.of(column), spec.units.get(name), whole.is_staff, people
        )
        self.series.append(Series.of(dated, recorded, variable, match))
        if variable.kind == "number":
            self.tests.append(Test(dated, every_row, match.concept if match else ""))

    def _drop_twins(self, dated: DatedTable, resolver: Resolver) -> None:
        """Of a code and its description, the description is enough."""
        own = [
            one for one in self.series if one.table == dated.name and len(one.variable.levels) > 2
        ]
        own.sort(key=lambda one: -sum(map(len, one.variable.levels)))
        for kept, twin in combinations(own, 2):
            first, second = (dated.table.columns[one.variable.name].codes for one in (kept, twin))
            if determines(first, second) and determines(second, first):
                name, why = twin.variable.name, finding("twin", source=kept.variable.name)
                if not resolver.allows(name, why, shown=self._shown(dated.name, name)):
                    self.series = [one for one in self.series if one is not twin]

    def _note_attribute(self, dated: DatedTable, variable: Variable, values: Floats) -> None:
        rows = pd.Series(np.nan_to_num(values, nan=np.inf)).groupby(dated.registered)
        several = rows.size() > 1
        if (
            several.sum() >= FEWEST_PATIENTS
            and (rows.min() == rows.max())[several].mean() >= _UNCHANGING
        ):
            own = (
                rows.min()
                .replace(np.inf, np.nan)
                .drop(-1, errors="ignore")
                .reindex(self.joined.registered)
            )
            self.attributes[dated.name, variable.name] = variable, own.to_numpy()

    def with_attributes(self, everyone: Patients) -> Patients:
        """As columns of the patients' own, for the checks."""
        if not self.attributes:
            return everyone
        added = [one.but(name=self._shown(*key)) for key, (one, _) in self.attributes.items()]
        values = np.column_stack([everyone.values, *(own for _, own in self.attributes.values())])
        return replace(everyone, variables=(*everyone.variables, *added), values=values)

    def drop_attributes(self, reasons: Mapping[str, Finding], resolver: Resolver) -> None:
        """Those that leak."""
        for table, column in self.attributes:
            shown = self._shown(table, column)
            if not resolver.allows(column, reasons.get(shown), shown=shown):
                self.series = [one for one in self.series if one.key != (table, column)]

    def merge_baselines(self, everyone: Patients, record: Record) -> list[str]:
        """A baseline column is the first of its dated results. Gives the columns that became so."""
        starts = start_moments(record)
        for place, series in enumerate(self.series):
            for variable, values in everyone.columns():
                own = series.variable
                same = spelling(variable.bare_name) == spelling(own.bare_name) or (
                    own.concept and own.concept == variable.concept
                )
                if (
                    not same
                    or variable.kind != own.kind
                    or variable.name in self.baselines.values()
                ):
                    continue
                if set(variable.levels) - set(own.levels) and own.kind == "category":
                    unknown = np.isnan(positions_among(variable.levels, own.levels))
                    own = own.but(levels=(*own.levels, *np.array(variable.levels, object)[unknown]))
                if merged := replace(series, variable=own).with_baseline(variable, values, starts):
                    self.series[place], self.baselines[series.key] = merged, variable.name
                    break
        return list(self.baselines.values())

    @property
    def facts(self) -> dict[tuple[str, str], Facts]:
        episodes = {key: records for key, (variable, records) in self.whole.items() if not variable}
        conditions = {variable.source: facts for variable, facts in self.conditions.items()}
        return episodes | conditions | {one.key: one.records for one in self.series}

    @property
    def matches(self) -> list[ConceptMatch]:
        return [one.match for one in self.series if one.match]

    def notes(self, derived: Collection[Variable]) -> Iterator[Finding]:
        for dated in self.joined.dated:
            if all(variable.table != dated.name for variable in derived) and not dated.regimens:
                yield finding("table_unused", table=dated.name)
        for (table, _), name in self.baselines.items():
            yield finding("one_variable", column=name, table=table)

    def possible_names(self) -> Iterator[str]:
        """Of every variable that these tables could give, whenever the predictions are made."""
        for table in conditions_among(self.joined.dated):
            yield from map(table.title, table.keys)
        for dated in self.joined.dated:
            variables = list(_of_episodes(dated.name)) if dated.of_episodes else []
            for name in dated.written:
                plain = Variable(name=name, kind="number", unit=split_unit(name)[1])
                variables += _of_results(dated.name, plain, "", dated.of_episodes, True)
            for variable in variables:
                yield from (variable.name, f"{variable.name} ({dated.name})")

    def variables(self, predictions: Patients, taken: Collection[str]) -> list[Variable]:
        """Those that tell these predictions apart. None has a name that is `taken`."""
        history, found = History(self.facts, self.joined.registered), dict[str, Variable]()
        for dated in self.joined.dated:
            offered = (
                list(_of_episodes(dated.name))
                if dated.of_episodes and history.known((dated.name, ""), predictions).so_far.any()
                else []
            )
            for series in (one for one in self.series if one.table == dated.name):
                repeated = (
                    series.variable.kind == "number"
                    and np.isfinite(history.known(series.key, predictions).change).mean()
                    >= _FEWEST_REPEATED
                )
                offered += _of_results(
                    dated.name,
                    series.variable,
                    self.baselines.get(series.key, ""),
                    dated.of_episodes,
                    bool(repeated),
                )
            for variable in (
                *offered,
                *(one for one in self.conditions if one.table == dated.name),
            ):
                name = (
                    f"{variable.name} ({dated.name})"
                    if variable.name in {*taken, *found}
                    else variable.name
                )
                found[name] = variable.but(name=name)
        return list(found.values())


def _of_episodes(table: str) -> Iterator[Variable]:
    title = table[:1].upper() + table[1:]
    names: Mapping[str, str] = {
        "so_far": f"{title} so far",
        "recent": f"{title} in the last 6 months",
        "since_last": f"Days since {table.lower() if table.istitle() else table}",
    }
    for rule, name in names.items():
        yield Variable(name=name, kind="number", derivation=Derivation(rule=rule, table=table))


def _of_results(
    table: str, variable: Variable, baseline: str, of_episodes: bool, repeated: bool
) -> Iterator[Variable]:
    own = variable.but(blank_is_no=False)
    latest = Derivation(rule="latest", table=table, column=own.name)
    if of_episodes and not baseline:
        own = own.but(
            name=f"Last {own.name.lower() if own.name.istitle() else own.name}",
            levels=(*own.levels, NONE_YET) if own.levels else (),
        )
    yield own.but(derivation=latest.but(baseline=baseline))
    if repeated:
        yield from trends(own, latest.but(rule="average"))
