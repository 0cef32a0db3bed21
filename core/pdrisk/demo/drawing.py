"""What the makers of synthetic cohorts share."""

import numpy as np
import pandas as pd

from pdrisk.arrays import Floats, Ints
from pdrisk.demo.demo import CENTRE, PATIENT
from pdrisk.errors import InputError

_CENTRES = [f"Centre {number:02}" for number in range(1, 28)]
_CENTRE_SIZES = np.linspace(4, 1, len(_CENTRES))
# Fixed, evenly spread about zero, and unrelated to size.
_CENTRE_EFFECTS = np.sin(2.4 * np.arange(len(_CENTRES)))


def checked_size(noun: str, asked: int | None, default: int, low: int, high: int) -> int:
    size = default if asked is None else asked
    if not low <= size <= high:
        raise InputError(
            f"This synthetic cohort cannot have {size:,} {noun}. Choose from {low:,} to {high:,}."
        )
    return size


def generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"The seed {seed} is negative. Choose 0 or more.")
    return np.random.default_rng(seed)


def enrol(count: int, rng: np.random.Generator) -> tuple[dict[str, pd.Series], Floats]:
    """Identifier and centre columns, and how each patient's centre differs, from -1 to 1."""
    centre = rng.choice(len(_CENTRES), count, p=_CENTRE_SIZES / _CENTRE_SIZES.sum())
    identifiers = pd.Series([f"S{number:06}" for number in range(1, count + 1)])
    return {PATIENT: identifiers, CENTRE: labelled(centre, _CENTRES)}, _CENTRE_EFFECTS[centre]


def labelled(codes: Ints, levels: list[str]) -> pd.Series:
    return pd.Series(levels).take(codes).reset_index(drop=True)
