"""One predictor, as the cohort and every model made from it describe it."""

import math
from typing import Literal

from pdrisk.frozen import Frozen


class Variable(Frozen):
    name: str  # as in the file
    kind: Literal["number", "category"]
    levels: tuple[str, ...] = ()
    unit: str = ""
    concept: str = ""  # its entry in the clinical dictionary, if it was recognised
    target: tuple[float | None, float | None] = (None, None)  # clinical limits, in `unit`
    derived: bool = False  # computed from a patient's episodes, not read from a column

    def show(self, value: float) -> str:
        if math.isnan(value):
            return "missing"
        if self.kind == "category":
            return self.levels[int(value)]
        number = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return f"{number} {self.unit}".strip()
