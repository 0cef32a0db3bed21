"""How a model did on patients whom it had not seen. It travels in the model's file."""

from collections.abc import Mapping
from typing import Any, Self

from pdrisk.evaluate.intervals import Estimate
from pdrisk.support.frozen import Frozen

Figure = tuple[float | None, float | None, float | None]  # with its interval
_FIGURES = ("auc", "observed_expected", "calibration_slope")


class Tested(Frozen):
    """At one horizon."""

    patients: int
    auc: Figure
    observed_expected: Figure
    calibration_slope: Figure

    @classmethod
    def of_each(cls, metrics: Mapping[str, Any]) -> tuple[Self, ...]:
        """From a run's metrics.json."""
        return tuple(
            cls(
                patients=block["patients"],
                **{
                    name: [block.get(name + end) for end in ("", "_low", "_high")]
                    for name in _FIGURES
                },
            )
            for block in metrics.get("horizons", {"": metrics}).values()
        )

    def estimate(self, name: str) -> Estimate:
        return Estimate(*(float("nan") if one is None else one for one in getattr(self, name)))
