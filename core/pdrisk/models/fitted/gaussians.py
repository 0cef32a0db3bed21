"""Naive Bayes: one independent normal curve for each class and input."""

from dataclasses import replace
from typing import Literal

from pdrisk.models.fitted.base import FittedModel, Walks
from pdrisk.models.objectives import from_logs
from pdrisk.support.arrays import Floats
from pdrisk.support.frozen import Array


class Gaussians(FittedModel):
    """Each class's log-density, multiplied out."""

    kind: Literal["gaussians"] = "gaussians"
    quadratic: Array  # (inputs, classes)
    linear: Array
    constant: Array

    def margins(self, inputs: Floats) -> Floats:
        return from_logs(inputs**2 @ self.quadratic + inputs @ self.linear + self.constant)

    def along(self, walks: Walks) -> Floats:
        squared = replace(walks, start=walks.start**2, end=walks.end**2)
        return from_logs(squared.times(self.quadratic) + walks.times(self.linear, self.constant))
