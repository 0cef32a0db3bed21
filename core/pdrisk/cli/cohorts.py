"""`pdrisk demo` and `pdrisk check`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pdrisk.cli.options import ROLES, Answers, File, with_options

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
    from pdrisk.files import make_folder, write_whole
    from pdrisk.plain_text import csv_bytes

    made = api.demo(name, patients, variables, seed)
    table, episodes = made.sources()
    truth = pd.DataFrame({"true_risk": made.true_risk.round(6)}).reset_index(names="row")
    files = {source.name: source.data for source in (table, episodes) if source}
    files[f"{name}-spec.json"] = made.spec.model_dump_json(indent=2, exclude_defaults=True).encode()
    files[f"{name}-true-risk.csv"] = csv_bytes(truth)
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


def set_aside(cohort: "Cohort") -> list[str]:
    return _section(
        "Set aside (--keep brings one back)",
        [f"{name}: {why}" for name, why in cohort.findings.set_aside.items()],
    )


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
        *set_aside(cohort),
        *_section(
            "Recognised", [f"{one.column}: {one.concept} {one.unit}" for one in found.matches]
        ),
        *_section(
            "Impossible values, blanked",
            [f"{one.column}: {one.count}, first on line {one.lines[0]}" for one in found.blanked],
        ),
        *_section(
            "Unusual values, kept",
            [f"{one.column}: {one.count}, first on line {one.lines[0]}" for one in found.unusual],
        ),
        *_section(
            "Was each of these known when you would predict? If not, --exclude it",
            [f"{one.column}: AUC {one.auc:.2f} on its own" for one in found.strongest]
            + [
                f"{one.column} = {one.level}: all {one.rows} rows are {one.outcome}"
                for one in found.one_outcome_levels
            ],
        ),
        *_section("Notes", [*found.notes, sample_size_advice_for(cohort)]),
    ]


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"\n{title}", *(f"  {line}" for line in lines)] if lines else []
