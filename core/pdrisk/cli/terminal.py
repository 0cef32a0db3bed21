"""What the commands print: progress, what the checks found, and a finished run in a few lines."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from pdrisk.errors import InputError
from pdrisk.support.phrases import counted, on_lines, quoted

if TYPE_CHECKING:
    from pdrisk.cohort.cohort import Cohort
    from pdrisk.findings import CellFinding, Question
    from pdrisk.progress import Event, Progress
    from pdrisk.storage.run import Run


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """On standard error, so that piped output stays clean."""
    from rich import console, progress

    from pdrisk.storage.history import History

    history = History()
    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task("Starting", total=1)

        def show(event: "Event") -> None:
            history.add(event)
            if event.kind == "stage":
                best = (
                    f", best loss {history.generations[-1].best_loss:.4f}"
                    if history.generations
                    else ""
                )
                bar.update(task, completed=history.share, description=history.doing + best)

        yield show


def summarise_run(run: "Run") -> None:

    from pdrisk.evaluate.intervals import Estimate
    from pdrisk.evaluate.setting import setting_of
    from pdrisk.models import MODELS
    from pdrisk.storage.evaluation import RunEvaluation
    from pdrisk.wording.clinic import still_right
    from pdrisk.wording.evaluation import held_out, validation_name
    from pdrisk.wording.risks import outcome_name
    from pdrisk.wording.together import gain, lenders_table, three_figures
    from pdrisk.wording.verdict import against_score, next_step, statements

    metrics, event = run.metrics, run.view().event
    cohort = run.job.cohort_name + " (synthetic)" * run.job.synthetic
    how = validation_name(run).lower()
    typer.echo(f"{run.job.title} on {cohort}: {how}, {metrics['rows']:,} {held_out(run)}rows")
    typer.echo(f"Risk of: {outcome_name(run.cohort, event)}")
    if "classes" in metrics:
        typer.echo(f"AUC is the mean over the classes; the rest is for {metrics['event']!r}.")
    plain = run.baseline_model if run.baseline_model in metrics else ""
    typer.echo(f"{'(95% intervals)':24}{'This model':28}{MODELS[plain].title if plain else ''}")
    for title, key, form in (
        ("AUC", "auc", ".3f"),
        *[("Concordance", "c_index", ".3f")] * ("c_index" in metrics),
        ("Brier score", "brier", ".3f"),
        ("Calibration slope", "calibration_slope", ".2f"),
        ("Mean risk", "mean_risk", ".1%"),
        ("Observed risk", "observed_risk", ".1%"),
    ):
        baseline = Estimate.from_json(metrics[plain], key).text(form) if plain else ""
        typer.echo(f"{title:24}{Estimate.from_json(metrics, key).text(form):28}{baseline}")
    typer.echo(f"{'Youden threshold':24}{metrics['youden_threshold']:.1%}")
    if (view := run.view()).rule != "youden":
        typer.echo(f"{'Threshold in use':24}{run.threshold(view):.1%}")
    for span, block in list(metrics.get("horizons", {}).items())[1:]:
        areas = [
            Estimate.from_json(one, "auc").text(".3f") for one in (block, block.get(plain)) if one
        ]
        typer.echo(f"{f'AUC at {span}':24}" + "".join(f"{area:28}" for area in areas).rstrip())
    if len(run.cohort.horizons) > len(run.horizons):
        typer.echo(
            "This model is a yes or no at the first horizon, and gives no risk at the others."
        )
    if figures := three_figures(run):
        typer.echo("\nAUC with other units' models")
        typer.echo("\n".join(f"{title:24}{one.text('.3f')}" for title, one in figures.items()))
    if run.job.borrowed:
        typer.echo(f"{gain(run)}\n{lenders_table(run).to_string(index=False)}")
    evaluation = RunEvaluation(run, event)
    said = statements(evaluation.verdict)
    later = run.job.validation == "external" and setting_of(run.cohort) == "later"
    if later and not evaluation.verdict.uneven:  # which monitoring does not look for
        said = [still_right(evaluation.monitoring)]
    scores = [against_score(*one) for one in evaluation.comparators.items()]
    typer.echo(
        "\n".join(
            [
                "",
                *map(str, said),
                *scores,
                *filter(None, [next_step(evaluation)]),
                f"Saved in {run.folder.path}",
            ]
        )
    )


def refusal(error: InputError) -> str:
    """In the command line's own words."""
    from pdrisk.findings import OpenQuestions
    from pdrisk.findings.choices import on_command_line, option_name

    if isinstance(error, OpenQuestions):
        return "\n\n".join(
            [
                *(f"Question: {on_command_line(one)}" for one in error.questions),
                "Run the command again with your answers added.",
            ]
        )
    return f"Error: {error.message}" + (f" ({option_name(error.option)})" if error.option else "")


def facts(
    cohort: "Cohort | None", questions: Sequence["Question"], failure: InputError | None
) -> dict[str, Any]:
    """Beside open questions, the cohort is the one that their likely answers give."""
    from pdrisk.findings.choices import on_command_line

    asked = {
        "questions": [
            {
                "code": one.finding.code,
                "text": on_command_line(one),
                "choices": one.choices,
                "likely": one.likely,
            }
            for one in questions
        ]
    }
    if cohort is None:
        return asked | ({"refusal": refusal(failure)} if failure else {})
    return asked | {
        "rows": len(cohort),
        "classes": cohort.classes,
        "synthetic": cohort.synthetic,
        "predictors": {variable.name: variable.kind for variable in cohort.patients.variables},
        "set_aside": cohort.findings.set_aside,
        **_worded({name: found for name, found in cohort.findings if name != "reasons"}),
    }


def _worded(value: Any) -> Any:
    from pdrisk.findings import Finding
    from pdrisk.support.frozen import Frozen

    if isinstance(value, Finding):
        return str(value)
    if isinstance(value, Frozen | dict):
        return {name: _worded(one) for name, one in dict(value).items()}
    return [_worded(one) for one in value] if isinstance(value, tuple) else value


def say_changes(cohort: "Cohort", *more: str) -> None:
    if lines := [*changes(cohort), *more]:
        typer.echo("\n".join(lines).lstrip() + "\n")


def changes(cohort: "Cohort") -> list[str]:
    """All that was left out or altered, which the user must hear of before any result."""
    found = cohort.findings
    aside = [f"{name}: {reason}" for name, reason in found.set_aside.items()]
    left_out = [
        f"{step.rows:,} {step.what}{_where(step.lines, step.rows)}"
        for step in found.flow
        if step.left_out and step.rows
    ]
    dated = [
        f"{table.name}: {step.rows:,} {step.what}{_where(step.lines, step.rows)}"
        for table in found.tables
        for step in table.steps[1:]
    ]

    return [
        *_section("Set aside (--keep brings a predictor back)", aside),
        *_section("Rows left out", left_out),
        *_section("Rows of dated tables", dated),
        *_section("Cells blanked", _cells(found.blanked)),
        *_section("Cells changed", _cells(found.changed)),
        *_section("Notes", list(map(str, found.notes))),
    ]


def _where(lines: tuple[int, ...], total: int) -> str:
    return f" ({on_lines(lines, total)})" if lines else ""


def _cells(found: Iterable["CellFinding"]) -> list[str]:
    return [
        f"{one.place}: {one.finding}.  {counted(one.count, 'cell')}"
        + "".join(f", such as {quoted(text)}" for text in one.texts[:1] if text)
        + _where(one.lines, one.count)
        for one in found
    ]


def describe(
    cohort: "Cohort | None", questions: Sequence["Question"], failure: InputError | None
) -> list[str]:
    from pdrisk.findings.choices import on_command_line

    asked = [f"Question: {on_command_line(one)}\n" for one in questions]
    if asked and (cohort or failure):
        asked.append("Training needs your answers. With the likely ones:\n")
    return [*asked, *(_described(cohort) if cohort else [refusal(failure)] if failure else [])]


def _described(cohort: "Cohort") -> list[str]:
    from pdrisk.wording import definitions
    from pdrisk.wording.methods import uncited
    from pdrisk.wording.risks import the_question
    from pdrisk.wording.sample_size import sample_size_advice_for

    found, variables = cohort.findings, cohort.patients.variables
    kinds = {kind: [v.name for v in variables if v.kind == kind] for kind in ("number", "category")}
    # Several predictions may foresee one event.
    events = "rows followed by the event" if cohort.schedule.repeats else "events"
    how_read = [
        *definitions.definitions(cohort),
        *definitions.corrections(cohort),
        definitions.conditions(cohort, variables),
        definitions.computed_scores(cohort),
    ]
    return [
        f"{cohort.name}{' (synthetic)' * cohort.synthetic}: {len(cohort):,} rows, {found.patients:,} patients, "
        f"{found.events:,} {events}. Classes: {', '.join(cohort.classes)}.",
        the_question(cohort, cohort.horizons),
        *_section("How the records were read", [uncited(one) for one in how_read if one]),
        *_section("Who is counted", [f"{step.rows:>9,}  {step.what}" for step in found.flow]),
        *_section(
            "Predictors",
            [
                f"{kind} ({len(names)}): {', '.join(names)}"
                for kind, names in kinds.items()
                if names
            ],
        ),
        *changes(cohort),
        *_section(
            "Recognised", [f"{one.column}: {one.concept} {one.unit}" for one in found.matches]
        ),
        *_section(
            "Unusual values, kept",
            _cells(found.unusual),
        ),
        *_section(
            "Was each of these known when you would predict? If not, --exclude it",
            [f"{one.column}: AUC {one.auc:.2f} on its own" for one in found.strongest]
            + [
                f"{one.column} = {one.level}: all {one.rows} rows are {one.outcome}"
                for one in found.one_outcome_levels[:10]
            ],
        ),
        *_section("Sample size", [sample_size_advice_for(cohort)]),
    ]


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"\n{title}", *(f"  {line}" for line in lines)] if lines else []
