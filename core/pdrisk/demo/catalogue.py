"""The variables of `pd-cardio`, and how their values are drawn.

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

from pdrisk.arrays import Floats
from pdrisk.demo.drawing import labelled
from pdrisk.frozen import Frozen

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
            names, percents = zip(
                *(level.split(":") for level in self.levels.split("|")), strict=True
            )
            below = np.cumsum([float(percent) / 100 for percent in percents[:-1]])
            cuts = [NormalDist().inv_cdf(share) for share in below]
            return labelled(np.searchsorted(cuts, score), list(names))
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


def groups(chosen: list[Measure]) -> tuple[tuple[str, ...], ...]:
    members = defaultdict(list)
    for measure in chosen:
        members[measure.group].append(measure.name)
    return tuple(tuple(names) for group, names in members.items() if group and len(names) > 1)
