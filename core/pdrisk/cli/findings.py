"""What the checks found in a cohort, as text for the terminal and as JSON."""

from typing import TYPE_CHECKING, Any

from pdrisk.phrases import on_lines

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
