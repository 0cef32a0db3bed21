"""Whether a cohort has enough events, by Riley's criteria."""

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.evaluate.sample_size import TYPICAL_AUC, patients_needed
from pdrisk.support.phrases import counted


def _counts(cohort: Cohort) -> tuple[int, int, float]:
    """The patients whose outcome is known, the parameters, and the share of the rarest class."""
    parameters = sum(max(1, len(variable.levels) - 1) for variable in cohort.patients.variables)
    return (
        len(np.unique(cohort.patients.group[cohort.weight > 0])),
        parameters,
        float(cohort.class_shares.min()),
    )


def sample_size_advice_for(cohort: Cohort, expected_auc: float = TYPICAL_AUC) -> str:
    """Riley's advice; with more than two classes, for the rarest against the rest."""
    counts = _counts(cohort)
    advice, lost = (
        sample_size_advice(*counts, expected_auc),
        len(np.unique(cohort.patients.group)) - counts[0],
    )
    return f"{advice} That leaves out {lost:,} whose follow-up was too short." if lost else advice


def sample_size_methods(cohort: Cohort) -> str:
    patients, parameters, share = _counts(cohort)
    return (
        f"For a regression of {counted(parameters, 'parameter')} with an expected AUC of "
        f"{TYPICAL_AUC}, Riley's criteria [@riley] ask for "
        f"{patients_needed(parameters, share, TYPICAL_AUC):,} patients. The cohort had "
        f"{patients:,} with a known outcome."
    )


def sample_size_advice(
    patients: int, parameters: int, event_share: float, auc: float = TYPICAL_AUC
) -> str:
    needed = patients_needed(parameters, event_share, auc)
    finding = (
        f"With {counted(parameters, 'parameter')} and an expected AUC of {auc:.2f}, a regression needs about "
        f"{needed:,} patients, and you have {patients:,}"
    )
    if patients >= needed:
        return f"{finding}: enough for a regression, though a network may need more."
    affordable = parameters * patients // needed
    if affordable and patients_needed(affordable, event_share, auc) <= patients:
        return (
            f"{finding}: you can still train, but expect less stable risks, or keep to about "
            f"{counted(affordable, 'parameter')} chosen on clinical grounds."
        )
    return f"{finding}: you can still train, but treat the result as a first look."
