"""The commands that need no model."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pdrisk.cli.options import ROLES, Answers, File, with_options
from pdrisk.cli.terminal import describe, facts
from pdrisk.errors import InputError
from pdrisk.support.phrases import NOT_A_DEVICE

if TYPE_CHECKING:
    from pdrisk.demo.synthetic import Demo


def demo(
    name: Annotated[
        str, typer.Argument(help="pd-unit, pd-unit-renal, pd-cardio or pd-peritonitis.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    patients: int | None = None,
    variables: int | None = None,
    seed: int = 0,
) -> None:
    """Write a synthetic cohort, its roles and each row's true risk."""
    from pdrisk import api
    from pdrisk.demo import DEMOS
    from pdrisk.support.files import make_folder, write_whole
    from pdrisk.tables.source import Source

    made = api.demo(name, patients, variables, seed)
    files, commands = _files_of(made, out)
    if companion := DEMOS[name].companion:
        others, (train, *_) = _files_of(
            api.demo(companion, patients, variables, seed), out, "-renal"
        )
        files |= others
        commands += [f"For the same unit as a renal system exports it:\n{train}"]
    for file, content in files.items():
        if (out / file).exists() and Source.at(out / file).data != content:
            raise InputError(
                f"{out / file} already exists, and is left as it is. Choose a new folder."
            )
    for file, content in files.items():
        write_whole(make_folder(out) / file, content)
    typer.echo(
        f"Wrote a synthetic cohort of {len(made.table):,} patients to {out}. To train on it:"
    )
    typer.echo("\n".join(commands))


def _files_of(made: "Demo", out: Path, suffix: str = "") -> tuple[dict[str, bytes], list[str]]:
    """By name, and the commands that use them. `suffix` ends the name of their run."""
    import pandas as pd

    from pdrisk.support.plain_text import csv_bytes

    export, later = made.export(), made.later and made.later.export().main
    table, episodes = export.main, export.files.get("Episodes")
    files = {source.name: source.data for source in (table, episodes, later) if source}
    spec, run = f"{made.name}-spec.json", out / f"run{suffix}"
    files[spec] = made.spec.model_dump_json(indent=2, exclude_defaults=True).encode()
    if len(made.true_risk):
        truth = pd.DataFrame({"true_risk": made.true_risk.round(6)}).reset_index(
            names="prediction" if made.tables else "row"
        )
        files[f"{made.name}-true-risk.csv"] = csv_bytes(truth)
    second = f" --episodes {out / episodes.name}" if episodes else ""
    commands = [f"pdrisk train {out / table.name}{second} --cohort-spec {out / spec} --out {run}"]
    if later:
        commands.append(
            f"Then, for the same unit two years on:\npdrisk clinic {run} "
            f"{out / later.name} --out {out / 'clinic.csv'}"
        )
    return files, commands


@with_options(*ROLES)
def check(
    answers: Answers,
    file: File,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how a file was read, who is counted, what was set aside and what is still open."""
    from pdrisk import api
    from pdrisk.findings import OpenQuestions

    try:
        found: Any = api.read_cohort(file, **answers), (), None
    except OpenQuestions as error:
        found = error.provisional, error.questions, error.refusal
    typer.echo(json.dumps(facts(*found), indent=2) if as_json else "\n".join(describe(*found)))


@with_options(*ROLES)
def audit(
    answers: Answers,
    file: File,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
) -> None:
    """Write a unit's audit, its rates by year, and its current patients' alerts."""
    from pdrisk import api

    for note in api.audit(file, out, **answers).attrs["notes"]:
        typer.echo(f"Note: {note}", err=True)
    typer.echo(
        f"Wrote audit.html and audit.docx to {out}, to share. Beside them, rates.csv withholds "
        f"nothing and alerts.csv names patients. {NOT_A_DEVICE}"
    )
