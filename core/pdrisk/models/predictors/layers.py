"""A feed-forward network. With a single layer it is logistic regression."""

from typing import Literal

import numpy as np

from pdrisk.arrays import Floats
from pdrisk.frozen import Array
from pdrisk.models.log_odds import sigmoid
from pdrisk.models.predictors.predictor import Predictor
from pdrisk.models.predictors.walks import Walks, row_by_row

Activation = Literal["relu", "sigmoid", "tanh"]


class Layers(Predictor):
    kind: Literal["layers"] = "layers"
    weights: tuple[Array, ...]  # each (in, out), float32
    biases: tuple[Array, ...]
    activation: Activation = "relu"
    skip: Array | None = None  # straight from the inputs to the log-odds

    def log_odds(self, inputs: Floats) -> Floats:
        log_odds = self._after_first(inputs @ self.weights[0] + self.biases[0])
        return log_odds if self.skip is None else log_odds + inputs @ self.skip

    def along(self, walks: Walks) -> Floats:
        log_odds = row_by_row(self._after_first, walks.times(self.weights[0], self.biases[0]))
        return log_odds if self.skip is None else log_odds + walks.times(self.skip)

    def _after_first(self, signal: Floats) -> Floats:
        signal = signal.T  # NumPy adds a bias far faster along the long axis
        for weight, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            signal = weight.T @ self._activate(signal)
            signal += bias[:, None]
        return signal.T

    def _activate(self, signal: Floats) -> Floats:
        if self.activation == "relu":
            return np.maximum(signal, 0, out=signal)
        return sigmoid(signal) if self.activation == "sigmoid" else np.tanh(signal)
