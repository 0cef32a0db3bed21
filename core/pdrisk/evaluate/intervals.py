"""Figures with their 95% intervals."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pdrisk.support.arrays import Floats

Z = 1.959963984540054
TAIL = 0.025
FEW = 10  # with fewer patients of a kind than this, a bootstrap is too sure of itself
SMALLEST_SHOWN = 5  # a figure about fewer patients than this comes close to showing their rows


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. NaN stands for what the data cannot tell."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def from_draws(cls, value: float | Floats, draws: Floats) -> Self:
        """The percentile interval, or none if a whole tail of the draws could be undefined."""
        known = draws[np.isfinite(draws)]
        if np.isnan(value) or len(known) < (1 - TAIL) * len(draws):
            return cls(float(value))
        low, high = np.quantile(known, [TAIL, 1 - TAIL])
        return cls(float(value), float(min(low, value)), float(max(high, value)))

    def widened(self, low: float | Floats, high: float | Floats) -> Self:
        return type(self)(
            self.value, float(np.fmin(self.low, low)), float(np.fmax(self.high, high))
        )

    def excludes(self, figure: float) -> bool:
        return self.low > figure or self.high < figure

    @classmethod
    def from_json(cls, content: dict[str, Any], name: str) -> Self:
        figures = [content.get(name + end) for end in ("", "_low", "_high")]
        return cls(*np.array(figures, float).tolist())

    def as_json(self, name: str) -> dict[str, float | None]:
        figures = {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}
        return {key: finite_or_none(figure) for key, figure in figures.items()}

    def text(self, style: str = ".2f") -> str:
        """Such as "0.81 (0.77 to 0.85)", or "81% (77% to 85%)" in the style ".0%"."""
        interval = self.interval(style)
        return interval if np.isnan(self.value) else f"{self.value:z{style}} ({interval})"

    def interval(self, style: str) -> str:
        if np.isnan(self.value):
            return "cannot be estimated"
        return (
            "no interval" if np.isnan(self.low) else f"{self.low:z{style}} to {self.high:z{style}}"
        )


@dataclass(frozen=True)
class Band:
    """A curve with a 95% interval at each point."""

    x: Floats
    y: Floats
    low: Floats
    high: Floats

    @classmethod
    def from_draws(cls, x: Floats, y: Floats, draws: Floats) -> Self:
        """`draws` has shape (draws, points). Undefined draws are left out, point by point."""
        ordered = np.sort(draws, axis=0)  # NaN sorts last
        last = np.maximum(np.isfinite(draws).sum(axis=0) - 1, 0)
        skipped, points = (TAIL * last).astype(int), np.arange(len(x))
        low, high = ordered[skipped, points], ordered[last - skipped, points]
        return cls(x, y, np.minimum(low, y), np.maximum(high, y))

    def widened(self, low: Floats, high: Floats) -> Self:
        return type(self)(self.x, self.y, np.fmin(self.low, low), np.fmax(self.high, high))


def figures_as_json(record: object, suffix: str = "") -> dict[str, Any]:
    """A record's counts and estimates, under the names of its fields."""
    content: dict[str, Any] = {}
    for name, value in vars(record).items():
        content |= {name: value} if isinstance(value, int) else value.as_json(name + suffix)
    return content


def finite_or_none(figure: float) -> float | None:
    return float(figure) if np.isfinite(figure) else None


def ratio(top: Any, bottom: Any) -> Any:
    """`top / bottom`, and NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)


def effective_count(weight: Floats) -> float:
    """How many equal weights would carry as much information (Kish)."""
    return float(np.nan_to_num(ratio(weight.sum() ** 2, np.square(weight).sum())))


def wilson(share: Any, count: Any) -> tuple[Any, Any]:
    """The score interval of a share, which keeps its width at 0% and 100%."""
    share = np.clip(share, 0, 1)
    centre = count * share + Z**2 / 2
    reach = Z * np.sqrt(count * share * (1 - share) + Z**2 / 4)
    low, high = (centre - reach) / (count + Z**2), (centre + reach) / (count + Z**2)
    return np.clip(low, 0, share), np.clip(high, share, 1)


def proportion(part: Floats, whole: Floats, rows: float) -> Estimate:
    """A share of weights summed by patient, from rows whose effective count is `rows`.

    Wilson's interval, on as many independent patients as would give the variance that is seen.
    """
    total = whole.sum()
    if total <= 0:
        return Estimate()
    share = min(float(part.sum() / total), 1.0)
    variance = np.square(part - share * whole).sum() / total**2
    count = (
        min(share * (1 - share) / variance, rows) if variance > 1e-20 else effective_count(whole)
    )
    low, high = wilson(share, count)
    return Estimate(share, float(low), float(high))
