"""`pd-cardio`: synthetic patients, and whether each has a cardiovascular event within two years.

Each starts as a standard normal score: part its group's shared factor, part the patient's general
frailty, the rest its own. Its shape then turns the score into units or a category.
"""

import csv
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from importlib.resources import files
from statistics import NormalDist
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from pdrisk.demo.synthetic import (
    CENTRE,
    PATIENT,
    SYNTHETIC,
    Demo,
    checked_size,
    enrol,
    generator,
    labelled,
)
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Floats
from pdrisk.support.frozen import Frozen
from pdrisk.tables.table import NO, YES

Columns = Mapping[str, pd.Series]

# Variables that depend on earlier ones, given their own draw.
_ADJUSTED: dict[str, Callable[[pd.Series, Columns], pd.Series]] = {
    "Age (years)": lambda age, _: 18 + (age - 18).abs(),
    "Time on PD (months)": lambda months, _: 160 * np.tanh(months / 160),
    "Height (cm)": lambda height, earlier: height + 9 * (earlier["Sex"] == "male"),
    "Weight (kg)": lambda _, earlier: earlier["BMI (kg/m2)"] * (earlier["Height (cm)"] / 100) ** 2,
}


class Measure(Frozen):
    name: str
    shape: Literal["normal", "log", "category", "derived"]
    typical: float = 0  # the mean, or the median on a log scale
    spread: float = 0  # the standard deviation, of the logarithm on a log scale
    decimals: int = 0
    group: str = ""
    loading: float = 0  # correlation of its score with the group's factor
    frailty: float = 0  # and with frailty
    missing: float = 0
    levels: str = ""  # in order of score, with percentages: "no:70|yes:30"

    def values(self, score: Floats, earlier: Columns) -> pd.Series:
        if self.shape == "category":
            percents = dict(level.split(":") for level in self.levels.split("|"))
            below = np.cumsum([float(percent) / 100 for percent in percents.values()])[:-1]
            cuts = [NormalDist().inv_cdf(share) for share in below]
            return labelled(np.searchsorted(cuts, score), list(percents))
        offset = self.spread * score.clip(-3.2, 3.2)
        drawn = self.typical * np.exp(offset) if self.shape == "log" else self.typical + offset
        values = pd.Series(drawn.clip(min=0))
        if self.name in _ADJUSTED:
            values = _ADJUSTED[self.name](values, earlier)
        return values.round(self.decimals)


def measures(count: int) -> list[Measure]:
    """The named variables, then as many metabolites as needed, in pathways of four."""
    lines = files(__package__).joinpath("cardio_variables.csv").read_text("utf-8").splitlines()
    named = [
        Measure.model_validate({field: cell for field, cell in row.items() if cell})
        for row in csv.DictReader(lines)
    ]
    metabolites = [
        Measure(
            name=f"Metabolite {number + 1} (umol/L)",
            shape="log",
            typical=5 + number % 40,
            spread=0.4,
            decimals=2,
            group=f"pathway {number // 4}",
            loading=0.85,
            missing=0.05,
        )
        for number in range(count - len(named))
    ]
    return named[:count] + metabolites


def draw(
    chosen: list[Measure], frailty: Floats, rng: np.random.Generator
) -> tuple[Columns, Columns]:
    """Every patient's values: complete, and as recorded, with gaps."""
    count = len(frailty)
    factors: dict[str, Floats] = defaultdict(lambda: rng.normal(size=count))
    # A group is one laboratory panel or examination, so its values go missing together.
    attendance: dict[str, Floats] = defaultdict(lambda: rng.random(count))
    complete: dict[str, pd.Series] = {}
    recorded = {}
    for measure in chosen:
        own = math.sqrt(1 - measure.loading**2 - measure.frailty**2) * rng.normal(size=count)
        score = own + measure.loading * factors[measure.group] + measure.frailty * frailty
        complete[measure.name] = values = measure.values(score, complete)
        absent = attendance[measure.group or measure.name] < measure.missing
        recorded[measure.name] = values.mask(absent)
    return complete, recorded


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
    chosen = measures(checked_size("variables", variables, 40, 5, 2_000))
    most_patients = min(1_000_000, MOST_CELLS // len(chosen))
    count = checked_size("patients", patients, 2_500, 20, most_patients)
    rng = generator(seed)

    enrolment, centre_effect = enrol(count, rng)
    luck = rng.logistic(size=count)
    frailty = 0.25 * centre_effect + 0.98 * rng.normal(size=count)
    complete, recorded = draw(chosen, frailty, rng)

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
    )
