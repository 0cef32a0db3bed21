"""A finished run in a few lines."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from pdrisk.runs.run import Run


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
