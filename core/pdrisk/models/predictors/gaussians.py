"""Naive Bayes: one independent normal curve for each class and input."""

from typing import Literal

from pdrisk.arrays import Floats
from pdrisk.frozen import Array
from pdrisk.models.log_odds import from_logs
from pdrisk.models.predictors.predictor import Predictor


class Gaussians(Predictor):
    """Each class's log-density, multiplied out."""

    kind: Literal["gaussians"] = "gaussians"
    quadratic: Array  # (inputs, classes)
    linear: Array
    constant: Array

    def log_odds(self, inputs: Floats) -> Floats:
        return from_logs(inputs**2 @ self.quadratic + inputs @ self.linear + self.constant)
