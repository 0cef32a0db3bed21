"""`pdrisk compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pdrisk.cli.options import ROLES, Answers, File, Jobs, with_options
from pdrisk.cli.terminal import progress_bar, say_changes

if TYPE_CHECKING:
    from pdrisk.compare.comparison import Comparison

_SHOWN = ("auc", "sensitivity", "specificity", "brier", "seconds")
_STUDIES = "ablation, inputs, learning-curve, pca, missing or loss."


@with_options(*ROLES)
def compare(
    answers: Answers,
    file: File,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or one to resume.")],
    model: Annotated[list[str] | None, typer.Option(help="Give it once for each.")] = None,
    optimizer: Annotated[list[str] | None, typer.Option(help="Give it once for each.")] = None,
    study: Annotated[str | None, typer.Option(help=_STUDIES)] = None,
    repeats: Annotated[int, typer.Option(help="How many 80/20 splits.")] = 10,
    effort: Literal["quick", "standard", "thorough"] = "quick",
    seed: int = 0,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask cluster. It is sent the cohort.")
    ] = None,
) -> None:
    """Compare models and optimizers on the same splits and budget."""
    from pdrisk import api
    from pdrisk.compare.plan import make_plan

    cohort = api.read_cohort(file, **answers)
    plan = make_plan(cohort, model or (), optimizer or (), study, repeats, seed, effort)
    say_changes(cohort, *(f"Skipped {reason}" for reason in plan.skipped))
    try:
        with progress_bar() as progress:
            done = api.compare(
                cohort, out, plan=plan, jobs=jobs, scheduler=scheduler, progress=progress
            )
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished results are kept, and the same command resumes.", err=True)
        raise
    _summarise(done)


def _summarise(comparison: "Comparison") -> None:
    from pdrisk.compare.cell import MEASURES
    from pdrisk.compare.results import mean_and_sd

    job, results = comparison.job, comparison.results()
    cohort = f"{job.cohort_name} (synthetic)" if job.synthetic else job.cohort_name
    typer.echo(f"{job.title} on {cohort}: mean ± sd over {results.plan.repeats} splits")
    if len(comparison.classes) > 2:
        typer.echo(f"AUC is the mean over the classes; the rest is for {comparison.classes[-1]!r}.")
    board, width = results.leaderboard(), max(map(len, results.ranking)) + 2
    columns = [[MEASURES[measure].title, *mean_and_sd(board, measure)] for measure in _SHOWN]
    for name, *texts in zip(["", *board["contender"]], *columns, strict=True):
        typer.echo((name.ljust(width) + "".join(text.ljust(15) for text in texts)).rstrip())
    said = [*results.failures(), results.verdict.headline, *results.verdict.details]
    typer.echo("\n".join(["", *said, f"The tables are in {comparison.folder.path}"]))
