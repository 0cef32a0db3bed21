"""Every answer that a user can give about a file, and the loop that finds all that is still open."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import Any, Literal, Self, TypeVar, cast

from pydantic import Field, field_validator

from pdrisk.errors import InputError
from pdrisk.findings import Answers, OpenQuestions, Question
from pdrisk.support.frozen import Frozen
from pdrisk.support.time_units import TimeUnit, parse_span
from pdrisk.tables.lookup import find_names, value_key
from pdrisk.tables.source import ReadOptions

Spec = TypeVar("Spec", bound="FileSpec")
Result = TypeVar("Result")
_MOST_ROUNDS = 20
_OPPOSITES = {"exclude": "keep", "keep": "exclude"}
# These name columns, and an answer adds to them. Any other answer replaces the one before.
_LISTS = ("exclude", "keep", "absent", "people")


class TableOptions(Frozen):
    """How one dated table is read and laid out. `None` leaves it to the table's own evidence."""

    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    year_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    patient: str | None = None
    time: str | None = None
    rows: Literal["results", "episodes"] | None = None
    # With one row a test, the columns of its name, value and unit. An empty `test` says it is wide.
    test: str | None = None
    value: str | None = None
    unit: str | None = None


class FileSpec(Frozen):
    """What a file's columns and values mean."""

    reading: ReadOptions = Field(default_factory=ReadOptions)
    units: dict[str, str] = Field(default_factory=dict)
    real: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # odd values, meant as written
    convert_units: bool = False
    time_unit: TimeUnit | None = None
    followed_until: date | None = None  # the date of the export; nothing later counts
    # Dated tables about the patients, each by the name of its sheet or file:
    table: tuple[str, ...] = ()
    episodes: str | None = None  # the one at whose rows the predictions are made
    table_options: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # For a file that is given to a model:
    columns: dict[str, str] = Field(default_factory=dict)  # the model's name → the file's
    absent: tuple[str, ...] = ()

    @field_validator("table_options")
    @classmethod
    def _are_options(cls, given: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        return {
            name: TableOptions.checked(one, f"the options of {name}").model_dump(exclude_none=True)
            for name, one in given.items()
        }

    def options_of(self, table: str) -> TableOptions:
        own = find_names(self.table_options, [table])
        return TableOptions(**next((self.table_options[name] for name in own), {}))

    def answered(self, answers: Answers) -> Self:
        """With these answers too. `None` is no answer."""
        fields = self._flat()
        for name, answer in answers.items():
            if answer is not None:
                fields[name] = _added(fields.get(name), answer, name in _LISTS)
                if (opposite := _OPPOSITES.get(name)) and not answers.get(opposite):
                    fields[opposite] = [
                        one for one in fields.get(opposite, ()) if one not in answer
                    ]
        return self._from_flat(fields)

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
            elif name in _LISTS:
                fields[name] = [column for column in fields[name] if column not in answer]
            else:
                del fields[name]
        return self._from_flat(fields)

    def is_real(self, column: str, value: str) -> bool:
        return value_key(value) in map(value_key, self.real.get(column, ()))

    def _flat(self) -> dict[str, Any]:
        return {name: one for name, one in self if name != "reading"} | dict(self.reading)

    def _from_flat(self, fields: dict[str, Any]) -> Self:
        reading = {name: fields.pop(name) for name in ReadOptions.model_fields if name in fields}
        return self.checked(fields | {"reading": reading})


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
    ignore_follow_up: bool = False
    other_horizon: bool = False  # the user means to validate at another than the model's
    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    landmark: float | str | None = None  # predict this long after `time`
    every: float | str | None = None  # and again at this step
    only: tuple[str, ...] = ()  # rules of eligibility, such as "Age >= 18"
    comparator: tuple[str, ...] = ()  # existing scores, which are judged beside the model
    after: date | None = None  # in a validation, only predictions made later count
    # Found as the cohort is assembled, and kept out of all that is shared:
    people: tuple[str, ...] = ()  # columns in use whose values name staff or patients
    private_rules: tuple[str, ...] = ()  # those of `only` that could identify someone

    @field_validator("event", "horizon", "competing", "only", "comparator", mode="before")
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


def unless_questions(work: Callable[[Spec], Result], spec: Spec) -> Result:
    """Raises every open question at once, each as if those before it had their likely answers."""
    asked: list[Question] = []
    result = None
    for _ in range(_MOST_ROUNDS):
        try:
            result = work(spec)
            break
        except OpenQuestions as error:
            # One answer about dates or decimals serves every column.
            fresh = {
                repr(one.choices): one for one in reversed(error.questions) if one not in asked
            }
            if not fresh:
                break
            for one in reversed(fresh.values()):
                asked.append(one)
                spec = spec.answered(one.likely)
        except InputError:
            if not asked:
                raise
            break  # it may be the fault of a likely answer, which was never the user's
    if asked:
        raise OpenQuestions(*asked, provisional=result)
    return cast(Result, result)


def merged(each: Iterable[Answers]) -> Answers:
    """Several answers as one set of keywords."""
    together: Answers = {}
    for answers in each:
        together |= {
            name: _added(together.get(name), one, name in _LISTS)
            for name, one in answers.items()
            if one is not None
        }
    return together
