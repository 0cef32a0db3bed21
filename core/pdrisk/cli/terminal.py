"""What the commands print: progress, what the checks found, and a finished run in a few lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from pdrisk.support.phrases import on_lines

if TYPE_CHECKING:
    from pdrisk.progress import Event, Progress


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


if TYPE_CHECKING:
    from pdrisk.storage.run import Run


def summarise_run(run: "Run") -> None:
    from pdrisk.evaluate.difference import paired_difference
    from pdrisk.evaluate.intervals import Estimate
    from pdrisk.evaluate.performance import quality
    from pdrisk.evaluate.verdict import verdict

    metrics, event = run.metrics, run.view().event
    cohort = run.job.cohort_name + " (synthetic)" * run.job.synthetic
    typer.echo(
        f"{run.job.title} on {cohort}: {run.job.validation} validation, {metrics['rows']:,} held-out rows"
    )
    if "classes" in metrics:
        typer.echo(f"AUC is the mean over the classes; the rest is for {metrics['event']!r}.")
    typer.echo(
        f"{'(95% intervals)':24}{'This model':28}{'Logistic regression' * ('logistic' in metrics)}"
    )
    for title, key, form in (
        ("AUC", "auc", ".3f"),
        ("Brier score", "brier", ".3f"),
        ("Calibration slope", "calibration_slope", ".2f"),
        ("Mean risk", "mean_risk", ".1%"),
        ("Observed risk", "observed_risk", ".1%"),
    ):
        baseline = (
            Estimate.from_json(metrics["logistic"], key).text(form) if "logistic" in metrics else ""
        )
        typer.echo(f"{title:24}{Estimate.from_json(metrics, key).text(form):28}{baseline}")
    typer.echo(f"{'Youden threshold':24}{metrics['youden_threshold']:.1%}")
    risks = run.predictions.of(event)
    difference = paired_difference(risks, run.baseline.of(event)) if run.baseline else None
    typer.echo("\n".join(["", *verdict(quality(risks), difference), f"Saved in {run.folder.path}"]))


if TYPE_CHECKING:
    from pdrisk.cohort.cohort import Cohort


def facts(cohort: "Cohort") -> dict[str, Any]:
    return {
        "rows": len(cohort),
        "classes": cohort.classes,
        "synthetic": cohort.synthetic,
        "predictors": {variable.name: variable.kind for variable in cohort.patients.variables},
        **cohort.findings.model_dump(mode="json"),
    }


def changes(cohort: "Cohort") -> list[str]:
    """All that was left out or altered, which the user must hear of before any result."""
    found = cohort.findings
    aside = [f"{name}: {reason}" for name, reason in found.set_aside.items()]
    left_out = [
        f"{step.rows:,} {step.what}{_where(step.lines, step.rows)}"
        for step in found.flow
        if step.left_out and step.rows
    ]
    blanked = [f"{one.column}: {one.count}{_where(one.lines, one.count)}" for one in found.blanked]
    return [
        *_section("Set aside (--keep brings a predictor back)", aside),
        *_section("Rows left out", left_out),
        *_section("Impossible values, blanked", blanked),
        *_section("Notes", list(found.notes)),
    ]


def _where(lines: tuple[int, ...], total: int) -> str:
    return f" ({on_lines(lines, total)})"


def describe(cohort: "Cohort") -> list[str]:
    from pdrisk.training.estimates import sample_size_advice_for

    found, variables = cohort.findings, cohort.patients.variables
    kinds = {kind: [v.name for v in variables if v.kind == kind] for kind in ("number", "category")}
    return [
        f"{cohort.name}{' (synthetic)' * cohort.synthetic}: {len(cohort):,} rows, {found.patients:,} patients, "
        f"{found.events:,} events. Classes: {', '.join(cohort.classes)}.",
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
            [f"{one.column}: {one.count}{_where(one.lines, one.count)}" for one in found.unusual],
        ),
        *_section(
            "Was each of these known when you would predict? If not, --exclude it",
            [f"{one.column}: AUC {one.auc:.2f} on its own" for one in found.strongest]
            + [
                f"{one.column} = {one.level}: all {one.rows} rows are {one.outcome}"
                for one in found.one_outcome_levels
            ],
        ),
        *_section("Sample size", [sample_size_advice_for(cohort)]),
    ]


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"\n{title}", *(f"  {line}" for line in lines)] if lines else []
