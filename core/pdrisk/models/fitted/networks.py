"""Feed-forward networks, of which one layer is a regression, and the LSTM."""

from itertools import pairwise
from typing import Literal

import numpy as np

from pdrisk.models.fitted.base import FittedModel, Walks, row_by_row
from pdrisk.models.objectives import sigmoid
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array

Activation = Literal["relu", "sigmoid", "tanh"]


class Layers(FittedModel):
    kind: Literal["layers"] = "layers"
    weights: tuple[Array, ...]  # each (in, out), float32
    biases: tuple[Array, ...]
    activation: Activation = "relu"
    skip: Array | None = None  # straight from the inputs to the log-odds

    def margins(self, inputs: Floats) -> Floats:
        margins = self._after_first(inputs @ self.weights[0] + self.biases[0])
        return margins if self.skip is None else margins + inputs @ self.skip

    def along(self, walks: Walks) -> Floats:
        margins = row_by_row(self._after_first, walks.times(self.weights[0], self.biases[0]))
        return margins if self.skip is None else margins + walks.times(self.skip)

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


class Recurrent(FittedModel):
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

    def margins(self, inputs: Floats) -> Floats:
        return self.head.margins(self._step(inputs)[0])

    def _step(self, inputs: Floats) -> tuple[Floats, Floats]:
        seen, cell = np.hsplit(inputs, [len(self.weight)])
        admit, forget, content, show = np.hsplit(seen @ self.weight + self.bias, 4)
        cell = sigmoid(forget) * cell + sigmoid(admit) * np.tanh(content)
        return sigmoid(show) * np.tanh(cell), cell
