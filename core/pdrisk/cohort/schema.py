"""What a model knows of the cohort that it learned from. Models are shared, so it names nobody."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import NONE_YET
from pdrisk.cohort.patients import Variable
from pdrisk.findings import Answers
from pdrisk.record.clock import Clock, Horizon, Schedule
from pdrisk.record.outcomes import find_level
from pdrisk.record.rules import Rule
from pdrisk.record.spec import CohortSpec, FileSpec, TableOptions, merged
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.frozen import Frozen
from pdrisk.support.time_units import day_number
from pdrisk.tables.source import ReadOptions
from pdrisk.tables.table import NO, YES

FEWEST_PATIENTS = 5  # a category or a value of fewer could point to a person
MOST_CODES = 7  # a whole number with so few values may be a category's code
_FEWEST_FOR_CONTINUOUS = 10  # distinct values

# Answers about one file, or that could identify someone. A model keeps all the others.
_PASSING = {*FileSpec.model_fields, "horizon", "other_horizon", "after", "exclude", "keep", "only"}
_OF_EVERY_EXPORT = {
    "table",
    "episodes",
    "where",
    "timeline",
    "on_pd",
    "temporary",
    "death",
    "same_test",
}
_LASTING = ({*CohortSpec.model_fields} - _PASSING) | _OF_EVERY_EXPORT


class Centiles(Frozen):
    """About the 1st, 50th and 99th of a measurement's values above zero."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, low: float, median: float, high: float) -> Self:
        """In a small cohort the outer two are all but its extremes, so they keep two digits."""
        return cls(
            low=_two_digits(low, math.floor),
            median=float(f"{median:.4g}"),
            high=_two_digits(high, math.ceil),
        )


def _two_digits(value: float, way: Callable[[float], int]) -> float:
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{way(value / step) * step:.2g}")


def rounded_out(low: float, high: float) -> tuple[float, float]:
    """Round limits a little beyond the smallest and the largest value, which are a patient's."""
    tenth = (high - low or abs(high) or 1) / 10
    power = 10.0 ** math.floor(math.log10(tenth))
    step = power * max(size for size in (1, 2, 5) if size * power <= tenth * 1.000001)
    below = (math.ceil(low / step - 1e-9) - 1) * step
    above = (math.floor(high / step + 1e-9) + 1) * step
    return float(f"{max(below, 0) if low >= 0 else below:.12g}"), float(f"{above:.12g}")


def safe_range(values: Floats, group: Ints) -> tuple[float, float]:
    """Of values that are all known. An end is exact only if enough patients share it, as 0 and 1."""
    ends = float(values.min()), float(values.max())
    low, high = (
        end if _is_common(values == end, group) else rounded
        for end, rounded in zip(ends, rounded_out(*ends), strict=True)
    )
    return low, high


class VariableSummary(Frozen):
    missing: float  # share of rows
    mean: float | None = None
    sd: float | None = None
    low: float = -math.inf  # see `safe_range`
    high: float = math.inf
    centiles: Centiles | None = None  # only for a continuous variable that is never negative
    shares: tuple[float, ...] = ()  # of each level, among the rows that have one
    codes: tuple[float, ...] = ()  # its values, if they are a few whole numbers

    @classmethod
    def of(cls, variable: Variable, values: Floats, group: Ints) -> Self:
        filled = ~np.isnan(values)
        known, missing = values[filled], 1 - float(filled.mean())
        if np.count_nonzero(np.bincount(group[filled])) < FEWEST_PATIENTS:
            return cls(missing=missing)
        if variable.kind == "category":
            counts = np.bincount(known.astype(int), minlength=len(variable.levels))
            return cls(missing=missing, shares=(counts / len(known)).tolist())
        distinct, centiles, codes = np.unique(known), None, []
        if distinct[0] >= 0 and len(distinct) >= _FEWEST_FOR_CONTINUOUS:
            centiles = Centiles.of(*np.quantile(known[known > 0], [0.01, 0.5, 0.99]).tolist())
        elif len(distinct) <= MOST_CODES and not (distinct % 1).any():
            codes = [code for code in distinct if _is_common(values == code, group)]
        low, high = safe_range(known, group[filled])
        return cls(
            missing=missing,
            mean=known.mean(),
            sd=known.std(),
            low=low,
            high=high,
            centiles=centiles,
            codes=codes,
        )


def _is_common(rows: Bools, group: Ints) -> bool:
    return len(np.unique(group[rows])) >= FEWEST_PATIENTS


def without_rare_names(variable: Variable, common: Sequence[bool]) -> Variable:
    """Each level keeps its position, which is what the model reads."""
    if variable.levels == (NO, YES):
        return variable
    unnamed = [place for place, named in enumerate(common) if not named]
    levels = [
        f"(rare {unnamed.index(place) + 1})" if place in unnamed else level
        for place, level in enumerate(variable.levels)
    ]
    return variable.but(levels=levels, unnamed=unnamed)


def names_people(variable: Variable, spec: CohortSpec) -> bool:
    column = variable.derivation.column if variable.derivation else variable.name
    return column in spec.people and not set(variable.levels) <= {NO, YES}


def without_people(variable: Variable, spec: CohortSpec) -> Variable:
    """As it may be shared. Each level keeps its position, which is what the model reads."""
    if not names_people(variable, spec):
        return variable
    unnamed = [place for place, level in enumerate(variable.levels) if level != NONE_YET]
    levels = [f"(withheld {place + 1})" for place in unnamed]
    return variable.but(levels=(*levels, *variable.levels[len(levels) :]), unnamed=unnamed)


def _about_people(spec: CohortSpec) -> list[Answers]:
    given = spec.given("same", "missing")
    return [answers for answers in given if set[str](*answers.values()) <= set(spec.people)]


class Schema(Frozen):
    variables: tuple[Variable, ...]
    summaries: tuple[VariableSummary, ...]  # one for each variable
    classes: tuple[str, ...]
    statuses: tuple[str, ...]  # the outcome column's values, but for rare ones
    spec: CohortSpec  # the roles, and the answers that hold for any later file too
    schedule: Schedule
    synthetic: bool
    rows: int
    clock: Clock
    horizon: float | None  # that its risks are for, in the clock's unit
    horizons: tuple[Horizon, ...]  # that it was trained and judged for, the main one first
    usual_follow_up: float | None  # the median, by which another file's unit of time shows
    row_name: str
    until: float | None  # the date of its cohort's export, or else the end of its last month
    open_ended: bool  # in that export, a blank end meant that the patient was still followed
    sheet: str | None  # on which the patients were
    events: int  # patients with the event, or in the rarest class
    unused: tuple[str, ...] = ()  # variables that it has no use for, so that no file needs them
    anonymous: bool = True  # False for a version 1 model, until it is exported
    rules_withheld: int = 0  # see `shared`
    lacks_rare_endings: bool = False
    recalibrations: int = 0

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        group, follow_up = cohort.patients.number, cohort.follow_up
        variables, summaries = [], []
        for variable, values in cohort.patients.columns():
            common = [_is_common(values == place, group) for place in range(len(variable.levels))]
            variables.append(without_rare_names(variable, common))
            summaries.append(VariableSummary.of(variable, values, group))
        return cls(
            variables=variables,
            summaries=summaries,
            classes=cohort.classes,
            statuses=cohort.statuses,
            spec=_lasting_answers(cohort),
            schedule=cohort.schedule,
            row_name=cohort.row_name,
            until=data_end(cohort),
            open_ended=cohort.spec.followed_until is not None,
            sheet=cohort.spec.reading.sheet,
            events=int(cohort.patients_by_class.min()),
            synthetic=cohort.synthetic,
            rows=len(cohort),
            clock=cohort.clock,
            horizon=cohort.horizon,
            horizons=cohort.horizons,
            usual_follow_up=None
            if follow_up is None
            else float(f"{np.median(follow_up.duration):.2g}"),
        )

    def shared(self) -> Self:
        """Without the names of staff, or any rule or rare ending that could identify someone."""
        spec = self.spec
        rules = [rule for rule in spec.only if rule not in spec.private_rules]
        for answers in _about_people(spec):
            spec = spec.without(answers)
        common = {
            meaning: [
                value for value in getattr(spec, meaning) if find_level(self.statuses, value) >= 0
            ]
            for meaning in ("censored", "still_on")
        }
        named = (*self.statuses, *spec.event, *spec.competing)
        kinds = {
            one: kind for one, kind in spec.ending_kinds.items() if find_level(named, one) >= 0
        }
        return self.but(
            lacks_rare_endings=self.lacks_rare_endings or spec.but(**common) != spec,
            variables=[without_people(one, spec) for one in self.variables],
            spec=spec.but(only=rules, private_rules=(), ending_kinds=kinds, **common),
            rules_withheld=self.rules_withheld + len(spec.only) - len(rules),
        )

    @property
    def withholds(self) -> bool:
        return bool(self.rules_withheld or self.lacks_rare_endings or self.spec.people)

    def at_home(self, cohort: Cohort) -> Self:
        """With what `shared` withheld, from the cohort of the model's own run."""
        own = _lasting_answers(cohort)
        rules = [rule for rule in own.only if rule in own.private_rules]
        answers = merged([*_about_people(own), *own.given("censored", "still_on")])
        return self.but(
            variables=[
                named if names_people(one, self.spec) else one
                for one, named in zip(self.variables, cohort.patients.variables, strict=True)
            ],
            spec=self.spec.answered(answers).but(
                only=list(dict.fromkeys([*self.spec.only, *rules])), private_rules=rules
            ),
            rules_withheld=max(self.rules_withheld - len(rules), 0),
        )

    @property
    def tables(self) -> list[str]:
        """The dated tables that its variables are from."""
        return list(dict.fromkeys(one.table for one in self.used if one.table))

    @property
    def used(self) -> list[Variable]:
        return [one for one in self.variables if one.name not in self.unused]

    def reading_only(self, places: Ints) -> Self:
        """Those variables, and any that they are worked out from."""
        rules = [rule for place in places if (rule := self.variables[place].derivation)]
        names = {self.variables[place].name for place in places} | {
            name for rule in rules if not rule.table for name in (rule.column, rule.plus)
        }
        results = {(rule.table, rule.column) for rule in rules if rule.table}
        for one in self.variables:
            if one.rule == "latest" and one.source in results:
                names.add(one.name)
        return self.but(unused=[one.name for one in self.variables if one.name not in names])

    def steps_in_one_of(self, cohort: Cohort) -> float:
        """From another cohort's clock to this one. Where a unit is not known, the horizons give it."""
        if self.clock.unit and cohort.clock.unit:
            return cohort.clock.days / self.clock.days
        if self.horizons and cohort.horizons:
            return self.horizons[0].length / cohort.horizons[0].length
        return 1.0


def _lasting_answers(cohort: Cohort) -> CohortSpec:
    """One new patient cannot show that 999 is a code, so the model remembers it."""
    given, layout = cohort.spec, set(TableOptions.model_fields) - set(ReadOptions.model_fields)
    spec = CohortSpec(
        **{role: getattr(given, role) for role in _LASTING},
        only=[rule for rule in given.only if Rule.parsed(rule).column != given.patient],
        table_options={
            table: {name: one for name, one in options.items() if name in layout}
            for table, options in given.table_options.items()
        },
    )
    numbers = {one.source[1] for one in cohort.patients.variables if one.kind == "number"}
    for cells in (*cohort.findings.blanked, *cohort.findings.changed):
        code, facts = cells.finding.code, cells.finding.facts
        if code == "missing_code":
            common = [
                text
                for text, count in Counter(cells.texts).items()
                if count >= FEWEST_PATIENTS or len(text) < 6
            ]
            spec = spec.answered({"missing": {cells.column: common}})
        elif code == "same" and (cells.count >= FEWEST_PATIENTS or cells.column in numbers):
            spec = spec.answered({"same": {cells.column: {facts["value"]: facts["meant"]}}})
    return spec


def data_end(cohort: Cohort) -> float | None:
    if not cohort.clock.dated or cohort.patients.time is None:
        return None
    if cohort.spec.settled_until:
        return day_number(cohort.spec.settled_until)
    ends = cohort.patients.time + (0 if cohort.follow_up is None else cohort.follow_up.duration)
    last = np.datetime64(int(np.nanmax(ends, initial=0)), "D")
    return float((last.astype("M8[M]") + 1).astype("M8[D]").astype(int) - 1)
