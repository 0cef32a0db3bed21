"""One predictor, as the cohort and every model made from it describe it."""

import math
import re
from typing import Literal

from pdrisk.cohort.dictionary import spelling
from pdrisk.frozen import Frozen

_BRACKETED_END = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")


class Origin(Frozen):
    """How a derived variable is computed, so that new patients get it the same way."""

    rule: Literal["so_far", "since_last", "recent", "same", "elapsed"]
    days: float = 1  # in one step of the cohort's clock
    column: str = ""  # `same`: the category compared. `elapsed`: the time counted from, or 0
    per: float = 1  # `elapsed`: days in the variable's unit
    plus: str = ""  # `elapsed`: a variable that is added, such as the age at the start


class Variable(Frozen):
    name: str  # as in the file
    kind: Literal["number", "category"]
    levels: tuple[str, ...] = ()
    unit: str = ""
    concept: str = ""  # its entry in the clinical dictionary, if it was recognised
    target: tuple[float | None, float | None] = (None, None)  # clinical limits, in `unit`
    derived: bool = False  # computed from a patient's episodes, not read from a column
    origin: Origin | None = None  # of a derived variable
    plausible: tuple[float, float] = (-math.inf, math.inf)  # a value outside is unusual
    possible: tuple[float, float] = (-math.inf, math.inf)  # a value outside is blanked

    @property
    def bare_name(self) -> str:
        """Without the unit, where the column's name ends in it."""
        found = _BRACKETED_END.fullmatch(self.name)
        return found[1] if found and spelling(found[2]) == spelling(self.unit) else self.name

    @property
    def title(self) -> str:
        """With the unit, once."""
        unit = self.unit.strip("()")
        return f"{self.bare_name} ({unit})" if unit else self.name

    def show(self, value: float) -> str:
        if math.isnan(value):
            return "missing"
        if self.kind == "category":
            return self.levels[int(value)]
        number = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return f"{number} {self.unit}".strip()
