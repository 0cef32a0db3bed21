"""Groups of options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

Answers = dict[str, Any]
Command = Callable[..., None]

File = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV or Excel file.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file or a run folder.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. Results do not depend on it.")]
Convert = Annotated[
    bool, typer.Option("--convert-units", help="Convert known units to the model's.")
]


def _column(help: str) -> Any:
    return typer.Option(metavar="COL", help=help)


def reading(
    episodes: Annotated[Path | None, typer.Option(help="A table with one row an episode.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp1254.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2021.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="The decimal mark.")
    ] = None,
) -> Answers:
    return locals() | {"decimal": {"point": ".", "comma": ",", None: None}[decimal]}


def outcome_roles(
    outcome: Annotated[str | None, _column("What is to be predicted.")] = None,
    event: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The outcome that is the event.")
    ] = None,
    patient: Annotated[str | None, _column("Identifies the patient.")] = None,
    centre: Annotated[str | None, _column("The hospital or unit.")] = None,
    time: Annotated[str | None, _column("When each row's prediction is made.")] = None,
    follow_up: Annotated[str | None, _column("When follow-up ends, or how long it lasts.")] = None,
    horizon: Annotated[
        float | None, typer.Option(metavar="N", help="Predict the event within this time.")
    ] = None,
    competing: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="An outcome that rules out the event.")
    ] = None,
) -> Answers:
    return locals()


def predictor_roles(
    exclude: Annotated[list[str] | None, _column("Do not use as a predictor.")] = None,
    keep: Annotated[list[str] | None, _column("Use it although it was set aside.")] = None,
    cohort_spec: Annotated[Path | None, typer.Option(help="Saved answers, as JSON.")] = None,
) -> Answers:
    return {"exclude": exclude, "keep": keep, "spec": cohort_spec}


ROLES = (outcome_roles, predictor_roles, reading)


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
