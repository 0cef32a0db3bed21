"""How the patients of a validation stand to those whom the model learned from."""

from typing import Literal

from pdrisk.cohort.cohort import Cohort

# A later period; the model's own patients; the rest of a file that holds them; none of these.
Setting = Literal["later", "own", "newcomers", "elsewhere"]


def setting_of(cohort: Cohort) -> Setting:
    if cohort.findings.noted("own_patients", "seen_before"):
        return "own"
    if cohort.spec.after:
        return "later"
    return "newcomers" if rows_trained_on(cohort) else "elsewhere"


def rows_trained_on(cohort: Cohort) -> int:
    """That were left out for it."""
    return sum(step.rows for step in cohort.findings.flow if step.what.code == "trained_on")


def patients_trained_on(cohort: Cohort) -> int | None:
    """Of a later period's patients. None if the model's own were not at hand."""
    notes = cohort.findings.noted("trained_earlier")
    return notes[0].facts["patients"] if notes else None
