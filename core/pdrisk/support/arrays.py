"""Names for the array types used throughout, and the base of records of arrays."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Texts = NDArray[np.object_]
Arrays = dict[str, NDArray[Any]]


def rows_by_code(codes: Ints, size: int) -> Ints:
    """How many rows have each of `size` codes. A blank, -1, is not counted."""
    return np.bincount(codes + 1, minlength=size + 1)[1:]


@dataclass(frozen=True)
class ByRow:
    """Each of its arrays has an entry for every row."""

    def take(self, rows: Ints | Bools) -> Self:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        return replace(self, **{name: one[rows] for name, one in values.items() if np.ndim(one)})
