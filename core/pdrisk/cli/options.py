"""Groups of options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pdrisk.support.time_units import TimeUnit

Answers = dict[str, Any]
Command = Callable[..., None]

Texts = list[str] | None
Pairs = list[tuple[str, str]] | None
Triples = list[tuple[str, str, str]] | None

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A CSV, Excel, Parquet, Stata, SPSS or SAS file.")
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file or a run folder.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. Results do not depend on it.")]


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def _column(help: str) -> Any:
    return _option("COL", help)


def _grouped(pairs: Pairs) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for column, value in pairs or ():
        values.setdefault(column, []).append(value)
    return values


def _nested(triples: Triples) -> dict[str, dict[str, str]]:
    return {
        name: {key: one for own, key, one in triples or () if own == name}
        for name, *_ in triples or ()
    }


def reading(
    table: Annotated[
        Texts, _option("SHEET_OR_FILE", "Dated rows about the patients. It may be repeated.")
    ] = None,
    episodes: Annotated[
        str | None, _option("SHEET_OR_FILE", "Predict at each row of this table.")
    ] = None,
    timeline: Annotated[
        str | None, _option("SHEET_OR_FILE", "Has a row for each stretch of a treatment.")
    ] = None,
    where: Annotated[
        Pairs, _option("TABLE RULE", 'Only such rows count: Admissions "Method = Emergency".')
    ] = None,
    table_option: Annotated[
        Triples, _option("TABLE OPTION VALUE", "For one table, such as: Labs day-first yes.")
    ] = None,
    followed_until: Annotated[
        str | None, _option("DATE", "The date of the export, as 2024-12-31.")
    ] = None,
    recorded_from: Annotated[
        str | None, _option("DATE", "The records are complete from this day.")
    ] = None,
    sheet: Annotated[str | None, _option("NAME", "The workbook's sheet.")] = None,
    encoding: Annotated[str | None, _option("NAME", "Such as cp1254.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2021.")
    ] = None,
    year_first: Annotated[
        bool | None, typer.Option("--year-first/--year-last", help="How to read 21-03-04.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="The decimal mark.")
    ] = None,
    time_unit: Annotated[
        TimeUnit | None, typer.Option(help="What a clock of numbers counts.")
    ] = None,
    convert_units: Annotated[
        bool, typer.Option("--convert-units", help="Convert values that are in another unit.")
    ] = False,
) -> Answers:
    given, marks = dict(locals()), {"point": ".", "comma": ","}
    options: dict[str, dict[str, str]] = {}
    for name, option, value in given.pop("table_option") or ():
        options.setdefault(name, {})[option.replace("-", "_")] = (
            marks.get(value, value) if option == "decimal" else value
        )
    return given | {
        "table_options": options,
        "where": _grouped(where),
        "decimal": marks.get(decimal or ""),
        "convert_units": convert_units or None,
    }


def meanings(
    type: Annotated[Pairs, _option("COL TYPE", "number, category, date or text.")] = None,
    unit: Annotated[Pairs, _option("COL UNIT", "The unit that it is really in.")] = None,
    missing: Annotated[Pairs, _option("COL VALUE", "A code for not known.")] = None,
    real: Annotated[Pairs, _option("COL VALUE", "An odd value that is meant as written.")] = None,
    same: Annotated[Triples, _option("COL VALUE MEANT", "A value that means another.")] = None,
    same_test: Annotated[Pairs, _option("TEST MEANT", "A test that is another, renamed.")] = None,
    scale: Annotated[
        Triples, _option("TEST WHEN FACTOR", 'Multiply its results: CRP "from 2025-10-01" 10.')
    ] = None,
    as_recorded: Annotated[
        Pairs, _option("SERIES DATE", "A gap or a step around that date is real.")
    ] = None,
) -> Answers:
    return {
        "kinds": dict(type or ()),
        "units": dict(unit or ()),
        "missing": _grouped(missing),
        "real": _grouped(real),
        "same": _nested(same),
        "same_test": dict(same_test or ()),
        "scale": _nested(scale),
        "as_recorded": _grouped(as_recorded),
    }


def model_columns(
    column: Annotated[Pairs, _option("COL NAME", "What the file calls the model's column.")] = None,
    absent: Annotated[Texts, _column("A model's column that the file goes without.")] = None,
) -> Answers:
    return {"columns": dict(column or ()), "absent": absent}


def _ending(help: str) -> Any:
    return _option("VALUE", f"An outcome that {help}. It may be repeated.")


def endings(
    event: Annotated[Texts, _ending("is the event")] = None,
    competing: Annotated[Texts, _ending("rules out the event")] = None,
    censored: Annotated[Texts, _ending("ends follow-up, such as moving away")] = None,
    still_on: Annotated[Texts, _ending("means still on PD")] = None,
    on_pd: Annotated[
        Texts, _option("VALUE", "A treatment in the timeline that is PD. It may be repeated.")
    ] = None,
    temporary: Annotated[
        str | None, _option("SPAN", "A shorter stay off PD is bridged. By default, 30d.")
    ] = None,
    death: Annotated[str | None, _column("The date of death.")] = None,
    ending_kind: Annotated[
        Pairs,
        _option(
            "VALUE KIND",
            "What an ending is: death, transfer, transplant, recovered, moved or other.",
        ),
    ] = None,
) -> Answers:
    given = dict(locals())
    return {"ending_kinds": dict(given.pop("ending_kind") or ())} | given


def outcome_roles(
    outcome: Annotated[str | None, _column("What is to be predicted.")] = None,
    patient: Annotated[str | None, _column("Identifies the patient.")] = None,
    centre: Annotated[str | None, _column("The hospital or unit.")] = None,
    time: Annotated[str | None, _column("When each row's prediction is made.")] = None,
    follow_up: Annotated[str | None, _column("When follow-up ends, or how long it lasts.")] = None,
    horizon: Annotated[
        Texts,
        _option(
            "SPAN", "Predict the event by this time: a number, 90d, 6m or 2y. It may be repeated."
        ),
    ] = None,
    landmark: Annotated[str | None, _option("SPAN", "Predict this long after --time.")] = None,
    every: Annotated[str | None, _option("SPAN", "Predict again at this step.")] = None,
    only: Annotated[
        Texts, _option("RULE", 'Who is eligible, such as "Age >= 18". It may be repeated.')
    ] = None,
    comparator: Annotated[
        Texts, _column("An existing score or risk, to judge beside the model.")
    ] = None,
    incomplete: Annotated[
        Literal["last-record", "leave-out"] | None,
        typer.Option(help="What to do with endings that have no date."),
    ] = None,
    ignore_follow_up: Annotated[
        bool,
        typer.Option(
            "--ignore-follow-up", help="Every outcome is known, however short the follow-up."
        ),
    ] = False,
) -> Answers:
    return locals() | {"ignore_follow_up": ignore_follow_up or None}


def predictor_roles(
    next: Annotated[
        str | None, _option("TABLE", "Predict this table's next row, in place of the ending.")
    ] = None,
    exclude: Annotated[Texts, _column("Do not use as a predictor.")] = None,
    keep: Annotated[Texts, _column("Use it although it was set aside.")] = None,
    staff: Annotated[Texts, _column("Names people, who must not be shared.")] = None,
    cohort_spec: Annotated[Path | None, typer.Option(help="Saved answers, as JSON.")] = None,
) -> Answers:
    return {"next": next, "exclude": exclude, "keep": keep, "people": staff, "spec": cohort_spec}


ROLES = (outcome_roles, endings, predictor_roles, reading, meanings)
FOR_A_MODEL = (endings, reading, meanings, model_columns)


def with_options(*groups: Callable[..., Answers]) -> Callable[[Command], Command]:
    """Gives a command the groups' options. It receives their values together, as `answers`."""
    shared = [inspect.signature(group).parameters for group in groups]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_answers(**options: Any) -> None:
            answers: Answers = {}
            for group, names in zip(groups, shared, strict=True):
                answers |= group(**{name: options.pop(name) for name in names})
            command(answers=answers, **options)

        own = [
            one for name, one in inspect.signature(command).parameters.items() if name != "answers"
        ]
        every = own + [one for parameters in shared for one in parameters.values()]
        with_answers.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        with_answers.__annotations__ = {one.name: one.annotation for one in every}
        return with_answers

    return decorate
