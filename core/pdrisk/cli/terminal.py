"""Progress bars and summaries for the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from pdrisk.errors import InputError

if TYPE_CHECKING:
    from pdrisk.progress import Event, Progress
    from pdrisk.runs.run import Run


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """On standard error, so that piped output stays clean."""
    from rich import console, progress

    from pdrisk.runs.recording import History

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


def check_output(out: Path, *inputs: Path | None) -> None:
    """Before the work starts, so that none is wasted and no input is overwritten."""
    from pdrisk.files import make_folder

    if out.is_dir() or out.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"{out} is a folder or one of the inputs. Give --out another file name.")
    make_folder(out.parent)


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
