"""What is searched, and how a point in the unit cube becomes settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pdrisk.support.arrays import Floats

Settings = dict[str, Any]


@dataclass(frozen=True)
class Real:
    low: float
    high: float
    default: float
    log: bool = False
    size = 1

    def decode(self, point: Floats) -> float:
        if self.log:
            return float(self.low * (self.high / self.low) ** point[0])
        return float(self.low + point[0] * (self.high - self.low))


@dataclass(frozen=True)
class Choice:
    """One of several options. List them in order where they have one: optimizers move smoothly."""

    options: tuple[Any, ...]
    default: Any
    size = 1

    def decode(self, point: Floats) -> Any:
        return self.options[min(len(self.options) - 1, int(len(self.options) * point[0]))]


@dataclass(frozen=True)
class Mask:
    """Which of `size` inputs are kept; never none."""

    size: int

    @property
    def default(self) -> tuple[bool, ...]:
        return (True,) * self.size

    def decode(self, point: Floats) -> tuple[bool, ...]:
        kept = point > 0.5
        kept[np.argmax(point)] = True
        return tuple(kept.tolist())


Dimension = Real | Choice | Mask


@dataclass(frozen=True)
class Space:
    dimensions: dict[str, Dimension]

    @property
    def size(self) -> int:
        return sum(dimension.size for dimension in self.dimensions.values())

    @property
    def defaults(self) -> Settings:
        return {name: dimension.default for name, dimension in self.dimensions.items()}

    def decode(self, point: Floats) -> Settings:
        ends = np.cumsum([dimension.size for dimension in self.dimensions.values()])
        return {
            name: dimension.decode(point[end - dimension.size : end])
            for (name, dimension), end in zip(self.dimensions.items(), ends, strict=True)
        }
