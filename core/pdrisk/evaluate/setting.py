"""How the patients of a validation stand to those whom the model learned from."""

from typing import Literal

from pdrisk.cohort.cohort import Cohort

# A later period; the model's own patients; perhaps those; surely others; none of these.
Setting = Literal["later", "own", "unsure", "newcomers", "elsewhere"]
CAUTIONS = ("own_patients", "seen_before", "may_have_learned")  # notes that go with its figures


def setting_of(cohort: Cohort) -> Setting:
    if notes := cohort.findings.noted(*CAUTIONS):
        return "unsure" if notes[0].code == "may_have_learned" else "own"
    if cohort.spec.after:
        return "newcomers" if patients_trained_on(cohort) == 0 else "later"
    return "newcomers" if rows_trained_on(cohort) else "elsewhere"


def rows_trained_on(cohort: Cohort) -> int:
    """That were left out for it."""
    return sum(step.rows for step in cohort.findings.flow if step.what.code == "trained_on")


def patients_trained_on(cohort: Cohort) -> int | None:
    """Of a later period's patients. None if the model's own were not at hand."""
    notes = cohort.findings.noted("trained_earlier")
    return notes[0].facts["patients"] if notes else None
