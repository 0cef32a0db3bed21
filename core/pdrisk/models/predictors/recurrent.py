"""An LSTM as a function of one episode and the memory of the episodes before it."""

from itertools import pairwise
from typing import Literal

import numpy as np

from pdrisk.arrays import Floats, Ints
from pdrisk.frozen import Array
from pdrisk.models.log_odds import sigmoid
from pdrisk.models.predictors.layers import Layers
from pdrisk.models.predictors.predictor import Predictor


class Recurrent(Predictor):
    """Its inputs are an episode's columns followed by `memories`."""

    kind: Literal["recurrent"] = "recurrent"
    weight: Array  # (columns + units, 4 x units); embeddings are multiplied in
    bias: Array  # the gates in torch's order: input, forget, cell, output
    head: Layers

    @property
    def memory_size(self) -> int:
        return len(self.bias) // 2

    def memories(self, columns: Floats, steps: list[Ints]) -> Floats:
        """For each row, the hidden and cell state left by that patient's earlier episodes."""
        memories = np.zeros((len(columns), self.memory_size), columns.dtype)
        for earlier, later in pairwise(steps):
            rows = earlier[: len(later)]
            memories[later] = np.hstack(self._step(np.hstack([columns[rows], memories[rows]])))
        return memories

    def log_odds(self, inputs: Floats) -> Floats:
        return self.head.log_odds(self._step(inputs)[0])

    def _step(self, inputs: Floats) -> tuple[Floats, Floats]:
        seen, cell = np.hsplit(inputs, [len(self.weight)])
        admit, forget, content, show = np.hsplit(seen @ self.weight + self.bias, 4)
        cell = sigmoid(forget) * cell + sigmoid(admit) * np.tanh(content)
        return sigmoid(show) * np.tanh(cell), cell
