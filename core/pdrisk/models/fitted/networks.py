"""Feed-forward networks, of which one layer is a regression, and the LSTM."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from pdrisk.models.fitted.base import FittedModel, Walks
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
        margins = inputs @ self.weights[0] + self.biases[0]
        if len(self.weights) > 1:
            margins = self._after_first(self._activate(margins))
        return margins if self.skip is None else margins + inputs @ self.skip

    @staticmethod
    def summed_along(shared: Sequence[tuple[float, "Layers"]], walks: Walks) -> Floats:
        """Their margins at every point, each times its share. All their first layers walk as one."""
        deep = [(share, one) for share, one in shared if len(one.weights) > 1]
        width = len(shared[0][1].biases[-1])
        straight = np.zeros((walks.start.shape[1], width), np.float32)
        level = np.zeros(width, np.float32)
        for share, one in shared:
            if one.skip is not None:
                straight += share * one.skip
            if len(one.weights) == 1:
                straight += share * one.weights[0]
                level += share * one.biases[0]
        margins = walks.times(straight, level)
        if deep:
            first = [
                np.hstack([getattr(one, part)[0] for _, one in deep])
                for part in ("weights", "biases")
            ]
            hidden = deep[0][1]._activate(walks.times(*first)).reshape(-1, len(first[1]))
            ends = np.cumsum([len(one.biases[0]) for _, one in deep])
            for (share, one), own in zip(deep, np.hsplit(hidden, ends[:-1]), strict=True):
                margins += share * one._after_first(own).reshape(margins.shape)
        return margins

    def _after_first(self, hidden: Floats) -> Floats:
        signal = hidden.T  # NumPy adds a bias far faster along the long axis
        for layer in range(1, len(self.weights)):
            signal = self.weights[layer].T @ (signal if layer == 1 else self._activate(signal))
            signal += self.biases[layer][:, None]
        return signal.T

    def _activate(self, signal: Floats) -> Floats:
        if self.activation == "relu":
            return np.clip(signal, 0, np.inf, out=signal)  # several times faster than `maximum`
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
