"""What to tell a user before training."""

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.evaluate.sample_size import TYPICAL_AUC, sample_size_advice


def sample_size_advice_for(cohort: Cohort, expected_auc: float = TYPICAL_AUC) -> str:
    """Riley's advice; with more than two classes, for the rarest against the rest."""
    parameters = sum(max(1, len(variable.levels) - 1) for variable in cohort.patients.variables)
    share = cohort.class_shares.min()
    patients = len(np.unique(cohort.patients.group[cohort.weight > 0]))
    advice = sample_size_advice(patients, parameters, float(share), expected_auc)
    lost = len(np.unique(cohort.patients.group)) - patients
    return advice + f" That leaves out {lost:,} whose follow-up was too short." * (lost > 0)
