"""`pdrisk demo` and `pdrisk check`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pdrisk.cli.options import ROLES, Answers, File, with_options
from pdrisk.errors import InputError

if TYPE_CHECKING:
    from pdrisk.cohort.cohort import Cohort


def demo(
    name: Annotated[str, typer.Argument(help="pd-cardio or pd-peritonitis.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    patients: int | None = None,
    variables: int | None = None,
    seed: int = 0,
) -> None:
    """Write a synthetic cohort, its roles and each row's true risk."""
    import pandas as pd

    from pdrisk import api
    from pdrisk.cohort.reading.table import Source
    from pdrisk.files import make_folder, write_whole
    from pdrisk.plain_text import csv_bytes

    made = api.demo(name, patients, variables, seed)
    table, episodes = made.sources()
    truth = pd.DataFrame({"true_risk": made.true_risk.round(6)}).reset_index(names="row")
    files = {source.name: source.data for source in (table, episodes) if source}
    files[f"{name}-spec.json"] = made.spec.model_dump_json(indent=2, exclude_defaults=True).encode()
    files[f"{name}-true-risk.csv"] = csv_bytes(truth)
    for file, content in files.items():
        if (out / file).exists() and Source.at(out / file).data != content:
            raise InputError(
                f"{out / file} already exists, and is left as it is. Choose a new folder."
            )
    for file, content in files.items():
        write_whole(make_folder(out) / file, content)
    second = f" --episodes {out / episodes.name}" if episodes else ""
    typer.echo(
        f"Wrote a synthetic cohort of {len(made.table):,} patients to {out}. To train on it:"
    )
    typer.echo(
        f"pdrisk train {out / table.name}{second} --cohort-spec {out / f'{name}-spec.json'} --out {out / 'run'}"
    )


@with_options(*ROLES)
def check(
    answers: Answers,
    file: File,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how a file was read, who is counted and what was set aside."""
    from pdrisk import api

    cohort = api.read_cohort(file, **answers)
    typer.echo(json.dumps(_facts(cohort), indent=2) if as_json else "\n".join(describe(cohort)))


def _facts(cohort: "Cohort") -> dict[str, Any]:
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
        f"{step.rows:,} {step.what}{_where(step.lines)}"
        for step in found.flow
        if step.left_out and step.rows
    ]
    blanked = [f"{one.column}: {one.count}{_where(one.lines)}" for one in found.blanked]
    return [
        *_section("Set aside (--keep brings a predictor back)", aside),
        *_section("Rows left out", left_out),
        *_section("Impossible values, blanked", blanked),
        *_section("Notes", list(found.notes)),
    ]


def _where(lines: tuple[int, ...]) -> str:
    shown = ", ".join(map(str, lines[:8])) + ", …" * (len(lines) > 8)
    return f" (line {shown})" if lines else ""


def describe(cohort: "Cohort") -> list[str]:
    from pdrisk.study.advice import sample_size_advice_for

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
            [f"{one.column}: {one.count}{_where(one.lines)}" for one in found.unusual],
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
