"""The commands that train a model, use it and publish it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pdrisk.cli.options import (
    FOR_A_MODEL,
    ROLES,
    Answers,
    File,
    Jobs,
    ModelFile,
    model_columns,
    outcome_roles,
    with_options,
)
from pdrisk.cli.terminal import progress_bar, say_changes, summarise_run
from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.wording.assessment import parts_doubt

if TYPE_CHECKING:
    import pandas as pd

    from pdrisk.intake.matching import MatchedPatients
    from pdrisk.support.processes import Watch
    from pdrisk.training.risk_model import RiskModel

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Horizon = Annotated[str | None, typer.Option(metavar="SPAN", help="By default, the main one.")]
RunOut = Annotated[Path, typer.Option(metavar="RUN", help="A new folder for the run.")]
CsvOut = Annotated[Path, typer.Option(metavar="CSV", help="The file to write.")]
Threshold = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Flag from this risk, such as 0.2.")
]
ForClass = Annotated[
    str | None, typer.Option("--class", help="Of more than two classes; by default the last.")
]


@with_options(*ROLES, model_columns)
def train(
    answers: Answers,
    file: File,
    out: RunOut,
    preset: Annotated[str | None, typer.Option(help="One of the five papers' methods.")] = None,
    model: str | None = None,
    optimizer: str | None = None,
    effort: Literal["quick", "standard", "thorough"] | None = None,
    validation: Literal["auto", "nested", "holdout", "centre", "temporal"] | None = None,
    loss: Literal["plain", "weighted"] | None = None,
    recipe: Annotated[Path | None, typer.Option(help="A run's recipe.json, to run again.")] = None,
    most_variables: Annotated[
        int | None, typer.Option(help="For logistic, cox and points.")
    ] = None,
    like: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Take its question, variables and method.")
    ] = None,
    with_: Annotated[
        list[Path] | None,
        typer.Option("--with", metavar="MODEL", help="Another unit's model. It may be repeated."),
    ] = None,
    seed: int | None = None,
    jobs: Jobs = None,
) -> None:
    """Tune a model, and test it on patients that it has not seen."""
    _start_a_helper(model, jobs)
    from pdrisk import api

    cohort = api.read_cohort(file, like=like, **answers)
    say_changes(cohort)
    with progress_bar() as progress:
        run = api.train(
            cohort,
            out,
            preset=preset,
            recipe=recipe,
            like=like,
            with_=with_,
            jobs=jobs,
            progress=progress,
            model=model,
            optimizer=optimizer,
            effort=effort,
            validation=validation,
            loss=loss,
            most_variables=most_variables,
            seed=seed,
        )
    summarise_run(run)


def _start_a_helper(model: str | None, jobs: int | None) -> None:
    """The default model's libraries take seconds to load, and a second core has nothing else to do."""
    from pdrisk.support.parallel import default_jobs
    from pdrisk.support.processes import warm_helpers

    if model in (None, "blend") and (jobs or default_jobs()) > 1:
        warm_helpers(1, _load_for_blend)


def _load_for_blend(watch: "Watch") -> None:
    from pdrisk.training import libraries, validation  # noqa: F401

    libraries.get_ready(["blend"], watch)


@with_options(*FOR_A_MODEL)
def predict(
    answers: Answers,
    model: ModelFile,
    file: File,
    out: CsvOut,
    for_class: ForClass = None,
    horizon: Annotated[
        list[str] | None,
        typer.Option(metavar="SPAN", help="By default, the model's own. It may be repeated."),
    ] = None,
    threshold: Threshold = None,
) -> None:
    """Give each row of a file its risk."""
    from pdrisk import api

    loaded, patients = _read(model, file, out, answers)
    _write(
        out, api.predict(loaded, patients, event=for_class, horizon=horizon, threshold=threshold)
    )


@with_options(*FOR_A_MODEL)
def explain(
    answers: Answers,
    model: ModelFile,
    file: File,
    out: CsvOut,
    for_class: ForClass = None,
    horizon: Horizon = None,
    jobs: Jobs = None,
) -> None:
    """Split each row's risk among its variables (SHAP values)."""
    from pdrisk import api

    loaded, patients = _read(model, file, out, answers)
    with progress_bar() as progress:
        reasons = api.explain(
            loaded, patients, event=for_class, horizon=horizon, jobs=jobs, progress=progress
        )
    _write(out, reasons.table())


@with_options(*FOR_A_MODEL)
def clinic(
    answers: Answers,
    model: ModelFile,
    file: File,
    out: CsvOut,
    since: Annotated[
        str | None, typer.Option(metavar="SPAN", help="How long ago the earlier risk is: 3m.")
    ] = None,
    previous: Annotated[
        Path | None, typer.Option(metavar="CSV", help="An earlier list, to set this one against.")
    ] = None,
    show: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A column to add, such as the name.")
    ] = None,
    horizon: Horizon = None,
    threshold: Threshold = None,
) -> None:
    """List an export's current patients by their risk from its date, with what has changed."""
    from pdrisk import api

    _check_output(out, model, file, answers, previous)
    loaded = api.load_model(model)
    with progress_bar() as progress:
        table = api.clinic(
            loaded,
            file,
            since=since,
            previous=previous,
            show=show or (),
            horizon=horizon,
            threshold=threshold,
            progress=progress,
            **answers,
        )
    _say_notes(loaded, table.attrs["notes"])
    _write(out, table)


@with_options(outcome_roles, *FOR_A_MODEL)
def validate(
    answers: Answers,
    model: ModelFile,
    file: File,
    out: RunOut,
    recalibrate: Annotated[
        bool, typer.Option("--recalibrate", help="Adjust the risks to this cohort.")
    ] = False,
    other_horizon: Annotated[
        bool, typer.Option("--other-horizon", help="Judge it at another horizon than its own.")
    ] = False,
    after: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only the predictions made after this date.")
    ] = None,
) -> None:
    """Test a saved model on another cohort. Roles default to the model's own."""
    from pdrisk import api

    cohort = api.read_validation_cohort(
        model, file, other_horizon=other_horizon, after=after, **answers
    )
    say_changes(cohort)
    run = api.validate(model, cohort, out, recalibrate=recalibrate)
    summarise_run(run)


def report(
    run: RunFolder,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ending in .html or .docx.")],
) -> None:
    """Write a run's report as one HTML file, or its manuscript for Word."""
    from pdrisk import api

    with progress_bar() as progress:
        api.report(run, out, progress)
    typer.echo(f"Wrote {out}.")


def formula(
    run: RunFolder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
) -> None:
    """Write the odds or hazard ratios and, for a regression or score, its formula and calculator."""
    from pdrisk import api
    from pdrisk.explain.formula import why_no_formula

    with progress_bar() as progress:
        paths = api.formula(run, out, progress)
    if reason := why_no_formula(api.open_run(run).model):
        typer.echo(f"Note: {reason}", err=True)
    typer.echo(f"Wrote {', '.join(path.name for path in paths)} to {out}. {NOT_A_DEVICE}")


def governance(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")],
    run: Annotated[Path | None, typer.Argument(metavar="RUN", help="Of the model in use.")] = None,
) -> None:
    """Write two sides for the hospital's information governance."""
    from pdrisk import api

    api.governance(run, out)
    typer.echo(f"Wrote {out}.")


def export(
    run: RunFolder,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
) -> None:
    """Write a run's model as a file to share, with its threshold and bands."""
    from pdrisk import api

    api.export_model(run, out)
    typer.echo(f"Wrote {out}.")


def pool(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="One from each unit.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
) -> None:
    """Make one model from several units' models, and forest plots of their figures."""
    from pdrisk.api import together
    from pdrisk.wording.together import forests, unmatched

    model = together.pool(models, out)
    _say_notes(model, list(filter(None, [unmatched(model)])))
    for forest in forests(together.loaded_models(models)):
        typer.echo(f"{forest.title}\n{forest.table.to_string(index=False)}\n")
    typer.echo(f"Wrote {out} and {together.page_beside(out)}.")


def _read(
    model: Path, file: Path, out: Path, answers: Answers
) -> tuple["RiskModel", "MatchedPatients"]:
    from pdrisk import api
    from pdrisk.wording.findings import file_notes

    _check_output(out, model, file, answers)
    loaded = api.load_model(model)
    matched = api.read_patients(loaded, file, **answers)
    marked = sum(map(bool, matched.notes))
    unusual = (
        f"{marked:,} rows have an unusual value or no figure; `pdrisk predict` explains "
        "each in its `note` column."
    )
    _say_notes(
        loaded,
        [
            *file_notes(matched.findings),
            *filter(None, [parts_doubt(loaded)]),
            *[unusual] * bool(marked),
        ],
    )
    return loaded, matched


def _check_output(out: Path, model: Path, file: Path, answers: Answers, *more: Path | None) -> None:
    from pdrisk.storage.outputs import check_output

    tables = filter(None, [answers["episodes"], answers["timeline"], *(answers["table"] or ())])
    check_output(out, "table", [model, file, *more, *map(Path, tables)])


def _say_notes(model: "RiskModel", notes: list[str]) -> None:
    from pdrisk.wording.verdict import cautions

    for note in (*cautions(model), *notes):
        typer.echo(f"Note: {note}", err=True)


def _write(out: Path, table: "pd.DataFrame") -> None:
    from pdrisk.support.files import write_whole
    from pdrisk.support.plain_text import csv_bytes

    write_whole(out, csv_bytes(table))
    typer.echo(f"Wrote {len(table):,} rows to {out}. {NOT_A_DEVICE}")
