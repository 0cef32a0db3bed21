"""Low, medium and high risk."""

import numpy as np

from pdrisk.arrays import Floats, Ints

BAND_NAMES = ("Low", "Medium", "High")


def default_bands(risk: Floats) -> tuple[float, float]:
    """Two distinct cut-offs inside 0 to 1: the thirds of the risks, as round as they can be."""
    thirds = np.quantile(np.asarray(risk, dtype=float), [1 / 3, 2 / 3]).tolist()
    for decimals in (2, 3, 4):
        low, high = (round(third, decimals) for third in thirds)
        if 0 < low < high < 1:
            return low, high
    low = min(max(round(thirds[0], 2), 0.01), 0.98)
    return low, round(min(max(thirds[1], low + 0.01), 0.99), 2)


def band_of(risk: Floats | float, cut_offs: tuple[float, float]) -> Ints:
    """Each risk's place in `BAND_NAMES`. A risk at a cut-off is in the band above it."""
    return np.asarray(np.searchsorted(cut_offs, risk, side="right"))
