"""Every answer that a user can give about a file."""

import math
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, PositiveFloat, field_validator

from pdrisk.findings import Answers
from pdrisk.support.frozen import Frozen
from pdrisk.support.time_units import DAYS_IN, TimeUnit, day_number, parse_span
from pdrisk.tables.lookup import find_names, value_key
from pdrisk.tables.source import ReadOptions

Spec = TypeVar("Spec", bound="FileSpec")
# These name columns or values, and an answer adds to them. Any other replaces the one before.
_LISTS = ("exclude", "keep", "absent", "people", "censored", "still_on", "on_pd")
# What a value of the outcome can mean, where there is follow-up.
ENDINGS = ("event", "competing", "censored", "still_on")
BLANK = "(blank)"  # as a value of the outcome: neither a reason nor an end, so still at risk
NO_REASON = "(no reason)"  # and for an end that has passed, with no reason for it
ANY_OTHER = "(any other)"  # among the censored: all of a first file's values that are not named
# The endings that a date of death and a timeline give, and the column of ends where a file has none.
DEATH, NOTHING_FOLLOWS, ON_PD = "Death", "Nothing follows", "On PD"
STILL_FOLLOWED, LAST_SEEN, END = "Still followed", "Last seen", "End of follow-up"
# The outcome of a unit's file that has no column for one, and the ending of any who left it.
NO_ENDINGS, NO_REASON_GIVEN = "(no outcome)", "No reason given"
TEMPORARY = "30d"
EndingKind = Literal["death", "transfer", "transplant", "recovered", "moved", "other", "still"]
# A column or a value is in just one list of each group.
_EXCLUSIVE = (("exclude", "keep"), (*ENDINGS, "on_pd"))


class TableOptions(Frozen):
    """How one dated table is read and laid out. `None` leaves it to the table's own evidence."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    year_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    patient: str | None = None
    prefix: str | None = None  # that identifiers have in one table alone; "A or B" for several
    time: str | None = None
    since: date | None = Field(None, alias="from")  # it is complete from this day
    rows: Literal["results", "episodes", "conditions", "patients"] | None = None
    until: str | None = None  # the column of each row's end. Empty says that there is none
    # With one row a test, the columns of its name, value and unit. An empty `test` says it is wide.
    test: str | None = None
    value: str | None = None
    unit: str | None = None
    # Of conditions, `test` is the column that names them, and this says what it holds.
    names: Literal["icd", "diagnoses", "medicines"] | None = None
    # Of peritonitis: a rule that picks out the relapses or, without one, what tells them.
    relapse: str | None = None
    organism: str | None = None
    sterile: str | None = None  # the organism of a culture that grew nothing

    @property
    def by_organism(self) -> bool:
        """Whether that is what tells its relapses."""
        return self.relapse is None and bool(self.organism)

    def given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class FileSpec(Frozen):
    """What a file's columns and values mean."""

    reading: ReadOptions = Field(default_factory=ReadOptions)
    units: dict[str, str] = Field(default_factory=dict)
    real: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # odd values, meant as written
    convert_units: bool = False
    time_unit: TimeUnit | None = None
    followed_until: date | None = None  # the date of the export; nothing later counts
    recorded_from: date | None = None  # the records are complete from this day
    # By test: a name that is another's, and factors for its results "from DATE" or "before DATE".
    same_test: dict[str, str] = Field(default_factory=dict)
    scale: dict[str, dict[str, PositiveFloat]] = Field(default_factory=dict)
    # By test, table or outcome: the dates of gaps and steps that are real.
    as_recorded: dict[str, tuple[date, ...]] = Field(default_factory=dict)
    # For endings without a date: at the patient's last dated row, or not at all.
    incomplete: Literal["last-record", "leave-out"] | None = None
    # Dated tables about the patients, each by the name of its sheet or file:
    table: tuple[str, ...] = ()
    episodes: str | None = None  # the one at whose rows the predictions are made
    table_options: dict[str, dict[str, Any]] = Field(default_factory=dict)
    where: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # rules for a table's rows
    timeline: str | None = None  # the one with a row for each stretch of a treatment
    on_pd: tuple[str, ...] = ()  # those of its treatments that are PD
    temporary: float | str | None = None  # a shorter stay off PD is bridged
    death: str | None = None  # a date of death among the patients' columns
    # For a file that is given to a model:
    columns: dict[str, str] = Field(default_factory=dict)  # the model's name → the file's
    absent: tuple[str, ...] = ()

    @field_validator("table_options")
    @classmethod
    def _are_options(cls, given: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        return {
            name: TableOptions.checked(one, f"the options of {name}").given()
            for name, one in given.items()
        }

    @field_validator("scale")
    @classmethod
    def _are_periods(cls, given: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
        for period in (period for factors in given.values() for period in factors):
            days_of(period)
        return given

    @property
    def windows(self) -> dict[str, float]:
        """The first complete day of each table in use for which one is stated, and under "" of all."""
        since = {name: self.options_of(name).since for name in self.tables} | {
            "": self.recorded_from
        }
        unused = getattr(self, "exclude", ())
        return {name: day_number(day) for name, day in since.items() if day and name not in unused}

    @property
    def tables(self) -> list[str]:
        """All that stand beside the patients'."""
        return list(dict.fromkeys(filter(None, (self.episodes, self.timeline, *self.table))))

    @property
    def dated_tables(self) -> list[str]:
        """Those that give facts."""
        return [
            name
            for name in self.tables
            if name != self.episodes and self.options_of(name).rows != "patients"
        ]

    @property
    def temporary_days(self) -> float:
        if not (span := self.temporary or (self.timeline and TEMPORARY)):
            return 0
        length, unit = parse_span(span)
        return round(length * DAYS_IN[unit or "days"])

    @property
    def last_day(self) -> float:
        """The date of the export on a dated clock, or infinity if none is given."""
        return day_number(self.followed_until) if self.followed_until else math.inf

    @property
    def settled_until(self) -> date | None:
        """In a timeline, a later stop may yet prove temporary, so it is no use for learning."""
        wait = timedelta(self.temporary_days if self.timeline else 0)
        return self.followed_until and self.followed_until - wait

    def options_of(self, table: str) -> TableOptions:
        own = find_names(self.table_options, [table])
        return TableOptions(**next((self.table_options[name] for name in own), {}))

    def answered(self, answers: Answers) -> Self:
        """With these answers too. `None` is no answer."""
        fields = self._flat()
        answers = {
            name: [one]
            if name in (*_LISTS, *ENDINGS) and not isinstance(one, list | tuple)
            else one
            for name, one in answers.items()
            if one is not None
        }
        for name, answer in answers.items():
            fields[name] = _added(fields.get(name), answer, self._extends(name, answer))
            for group in _EXCLUSIVE:
                for other in group if name in group else ():
                    if other in fields and not answers.get(other):
                        fields[other] = [one for one in fields[other] if one not in answer]
        return self._from_flat(fields)

    def _extends(self, name: str, answer: Any) -> bool:
        return name in _LISTS

    def given(self, *names: str) -> list[Answers]:
        """The answers in these fields, one at a time."""
        fields, each = self._flat(), list[Answers]()
        for name in names:
            answer = fields.get(name)
            if answer is None:
                continue
            if isinstance(answer, dict):
                each += [{name: {column: one}} for column, one in answer.items()]
            elif name in _LISTS:
                each += [{name: [column]} for column in answer]
            elif answer or name in ReadOptions.model_fields:
                each.append({name: answer})
        return each

    def without(self, answers: Answers) -> Self:
        """With one of the `given` answers taken back."""
        fields = self._flat()
        for name, answer in answers.items():
            if isinstance(answer, dict):
                fields[name] = {key: one for key, one in fields[name].items() if key not in answer}
            elif name in (*_LISTS, *ENDINGS):
                fields[name] = [column for column in fields[name] if column not in answer]
            else:
                del fields[name]
        return self._from_flat(fields)

    def about_the_file(self) -> "FileSpec":
        """Without any roles."""
        return FileSpec(**{name: getattr(self, name) for name in FileSpec.model_fields})

    def is_real(self, column: str, value: str) -> bool:
        return value_key(value) in map(value_key, self.real.get(column, ()))

    def _flat(self) -> dict[str, Any]:
        return {name: one for name, one in self if name != "reading"} | dict(self.reading)

    def _from_flat(self, fields: dict[str, Any]) -> Self:
        reading = {name: fields.pop(name) for name in ReadOptions.model_fields if name in fields}
        return self.checked(fields | {"reading": reading})


def days_of(period: str) -> tuple[float, float]:
    """The first day of "from DATE" or "before DATE", and the day after its last."""
    way, _, day = period.strip().partition(" ")
    if way not in ("from", "before"):
        raise ValueError("say when, as in 'from 2024-12-31' or 'before 2024-12-31'")
    number = day_number(date.fromisoformat(day.strip()))
    return (number, math.inf) if way == "from" else (-math.inf, number)


def _added(before: Any, answer: Any, extends: bool) -> Any:
    if isinstance(before, dict) and isinstance(answer, dict):
        return before | {key: _added(before.get(key), one, True) for key, one in answer.items()}
    if extends and isinstance(before, list | tuple) and isinstance(answer, list | tuple):
        return list(dict.fromkeys([*before, *answer]))
    return answer


class CohortSpec(FileSpec):
    """And what is to be predicted, for whom and from what."""

    outcome: str
    event: tuple[str, ...] = ()  # any of these values is the event
    patient: str | None = None
    centre: str | None = None
    time: str | None = None
    follow_up: str | None = None
    horizon: tuple[float | str, ...] = ()  # numbers in the follow-up's unit, or spans such as 2y
    competing: tuple[str, ...] = ()
    censored: tuple[str, ...] = ()  # the patient has left, and the event could still have come
    still_on: tuple[str, ...] = ()  # the patient has not left
    ending_kinds: dict[str, EndingKind] = Field(default_factory=dict)  # whatever the question
    next: str | None = None  # a dated table whose next row is predicted, in place of the ending
    ignore_follow_up: bool = False
    other_horizon: bool = False  # the user means to validate at another than the model's
    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    landmark: float | str | None = None  # predict this long after `time`
    every: float | str | None = None  # and again at this step
    only: tuple[str, ...] = ()  # rules of eligibility, such as "Age >= 18"
    comparator: tuple[str, ...] = ()  # existing scores, which are judged beside the model
    after: date | None = None  # in a validation, only predictions made later count
    # Kept out of all that is shared:
    people: tuple[str, ...] = ()  # columns whose values name staff or patients, found or given
    private_rules: tuple[str, ...] = ()  # those of `only` that could identify someone

    @field_validator(*ENDINGS, "horizon", "only", "comparator", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return () if given is None else given if isinstance(given, list | tuple) else (given,)

    @field_validator("horizon")
    @classmethod
    def _are_spans(cls, horizons: tuple[float | str, ...]) -> tuple[float | str, ...]:
        spans = (parse_span(horizon) for horizon in horizons)
        return tuple(
            dict.fromkeys(
                given if unit else length
                for given, (length, unit) in zip(horizons, spans, strict=True)
            )
        )

    @field_validator("landmark", "every")
    @classmethod
    def _is_span(cls, span: float | str | None) -> float | str | None:
        return span and cls._are_spans((span,))[0]

    @property
    def tables(self) -> list[str]:
        return list(dict.fromkeys([*super().tables, *filter(None, [self.next])]))

    @property
    def all_competing(self) -> tuple[str, ...]:
        """The endings that rule out what is predicted."""
        return (*self.event, *self.competing) if self.next else self.competing

    @property
    def next_title(self) -> str:
        """The predicted table, with the rules that pick out its rows."""
        rules = self.where.get(self.next or "")
        return f"{self.next} ({'; '.join(rules)})" if rules else str(self.next)

    def kind_of(self, ending: str) -> EndingKind | None:
        kinds = {value_key(value): kind for value, kind in self.ending_kinds.items()}
        return kinds.get(value_key(ending))

    @property
    def endings(self) -> dict[str, str]:
        """Each value of the outcome that has a meaning, with that one of `ENDINGS`."""
        return {value: meaning for meaning in reversed(ENDINGS) for value in getattr(self, meaning)}

    @property
    def endings_settled(self) -> bool:
        """Every value of some file was given a meaning, so any other is new."""
        return bool({*self.censored, *self.still_on} - {NO_REASON, ANY_OTHER})

    def _extends(self, name: str, answer: Any) -> bool:
        """A new ending joins the events. Naming one that has a meaning states them afresh."""
        if name in ENDINGS and self.endings_settled and answer:
            known = set(map(value_key, self.endings))
            return name in _LISTS or known.isdisjoint(value_key(str(one)) for one in answer)
        return name in _LISTS


def merged(each: Iterable[Answers]) -> Answers:
    """Several answers as one set of keywords."""
    together: Answers = {}
    for answers in each:
        together |= {
            name: _added(together.get(name), one, name in (*_LISTS, *ENDINGS))
            for name, one in answers.items()
            if one is not None
        }
    return together
