"""The threshold and the bands that go with a model."""

from typing import Self

import numpy as np

from pdrisk.arrays import Floats, Ints
from pdrisk.evaluate.bands import default_bands
from pdrisk.evaluate.thresholds import youden_threshold
from pdrisk.frozen import Array, Frozen


class CutOffs(Frozen):
    """On the scale of risk, for each class against the rest."""

    youden: Array  # (classes,)
    bands: Array  # (classes, 2)

    @classmethod
    def fit(cls, risk: Floats, outcome: Ints, weight: Floats) -> Self:
        """From risks that the model gave to rows it was not trained on."""
        return cls(
            youden=np.array(
                [youden_threshold(outcome == k, one, weight) for k, one in enumerate(risk.T)]
            ),
            bands=np.array([default_bands(one) for one in risk.T]),
        )
