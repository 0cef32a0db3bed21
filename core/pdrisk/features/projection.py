"""Principal components of the encoded columns."""

from typing import Self

import numpy as np

from pdrisk.arrays import Floats
from pdrisk.frozen import Array, Frozen

# Outcomes often hang on small differences between near-equal columns, which 95% would discard.
VARIANCE_KEPT = 0.999


class Projection(Frozen):
    weight: Array  # (columns, components)
    bias: Array

    @classmethod
    def fit(cls, columns: Floats, to_unit_range: bool) -> Self:
        """Components are rescaled to 0-1, or else to unit variance."""
        from sklearn.decomposition import PCA

        weight = PCA(VARIANCE_KEPT, svd_solver="full").fit(columns).components_.T
        components = columns @ weight
        if to_unit_range:
            centre, spread = components.min(axis=0), np.ptp(components, axis=0)
        else:
            centre, spread = components.mean(axis=0), components.std(axis=0)
        return cls(weight=weight / spread, bias=-centre / spread)

    def __call__(self, columns: Floats) -> Floats:
        return columns @ self.weight.astype(columns.dtype) + self.bias.astype(columns.dtype)
