"""`pd-cardio`: synthetic patients, and whether each has a cardiovascular event within two years."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from pdrisk.cohort.reading.table import NO, YES
from pdrisk.cohort.spec import CohortSpec
from pdrisk.demo import catalogue
from pdrisk.demo.catalogue import Columns
from pdrisk.demo.demo import CENTRE, PATIENT, SYNTHETIC, Demo
from pdrisk.demo.drawing import checked_size, enrol, generator, labelled

NAME = "pd-cardio"
MOST_CELLS = 150_000_000

_BASELINE = -1.5
# What each driver adds to the log-odds: about zero on average, so that a cohort with too few
# variables to hold them all keeps its event rate.
_EFFECTS: dict[str, Callable[[pd.Series, Columns], pd.Series]] = {
    "Age (years)": lambda age, _: 0.04 * (age - 50),
    "Albumin (g/L)": lambda albumin, _: 0.085 * (36 - albumin),
    # A U with straight sides.
    "Potassium (mmol/L)": lambda potassium, _: 2.2 * np.hypot(1, (potassium - 4.55) / 0.7) - 3,
    "Previous cardiovascular disease": lambda had, _: 0.9 * ((had == YES) - 0.24),
    "Systolic blood pressure (mmHg)": lambda pressure, _: 0.018 * (pressure - 140),
    # Diabetes brings the risk of old age forward: it matters most in the young.
    "Diabetes": lambda has, others: (
        (has == YES) * (0.85 - 0.03 * (others["Age (years)"] - 50)) - 0.2
    ),
    "C-reactive protein (mg/L)": lambda crp, _: 0.6 * np.log(crp.clip(lower=5) / 5) - 0.2,
    "Phosphate (mmol/L)": lambda phosphate, _: 1.4 * (phosphate - 1.78).clip(lower=0) - 0.2,
    "Urine volume (mL/day)": lambda volume, _: 0.0008 * (650 - volume),
    "Haemoglobin (g/L)": lambda haemoglobin, _: 0.022 * (104 - haemoglobin),
}


def make(
    patients: int | None = None,
    variables: int | None = None,
    seed: int = 0,
    *,
    classes: Literal[2, 3] = 2,
) -> Demo:
    """With three classes the outcome is a severity, and the true risk is that of "high"."""
    chosen = catalogue.measures(checked_size("variables", variables, 40, 5, 2_000))
    most_patients = min(1_000_000, MOST_CELLS // len(chosen))
    count = checked_size("patients", patients, 2_500, 20, most_patients)
    rng = generator(seed)

    enrolment, centre_effect = enrol(count, rng)
    luck = rng.logistic(size=count)
    frailty = 0.25 * centre_effect + 0.98 * rng.normal(size=count)
    complete, recorded = catalogue.draw(chosen, frailty, rng)

    drivers = tuple(name for name in _EFFECTS if name in complete)
    effects = [_EFFECTS[name](complete[name], complete) for name in drivers]
    log_odds = _BASELINE + 0.15 * centre_effect + np.sum(effects, axis=0)

    if classes == 2:
        outcome, cuts, levels = "Cardiovascular event within 2 years", [0.0], [NO, YES]
    else:
        outcome, cuts, levels = "Cardiovascular severity", [-2.0, 0.0], ["low", "medium", "high"]
    observed = labelled(np.searchsorted(cuts, log_odds + luck), levels)
    return Demo(
        name=NAME,
        table=pd.DataFrame({**enrolment, **recorded, outcome: observed, **SYNTHETIC}),
        episodes=None,
        spec=CohortSpec(
            outcome=outcome, event=YES if classes == 2 else None, patient=PATIENT, centre=CENTRE
        ),
        true_risk=expit(log_odds),
        drivers=drivers,
        groups=catalogue.groups(chosen),
    )
