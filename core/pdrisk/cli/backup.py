"""The commands that copy the home folder."""

from pathlib import Path
from typing import Annotated

import typer


def backup(
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="A new file to write.")],
) -> None:
    """Save the dashboard's cohorts, meetings, runs and models in one file of patient data."""
    from pdrisk.api.backup import HOLDS_PATIENTS, back_up

    typer.echo(f"{back_up(out)}\n{HOLDS_PATIENTS}")


def restore(file: Annotated[Path, typer.Argument(help="A backup.")]) -> None:
    """Add a backup's cohorts, meetings, runs and models to the dashboard. Nothing is overwritten."""
    from pdrisk.api.backup import HOLDS_PATIENTS, restore

    typer.echo(f"{restore(file)}\n{HOLDS_PATIENTS}")
