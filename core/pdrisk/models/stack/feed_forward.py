"""A stack of feed-forward networks, with back-propagation written out.

These networks are so small that autograd's bookkeeping would cost more than their arithmetic.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from pdrisk.models.families.family import Member, TrainingSet
from pdrisk.models.fitted.networks import Activation, Layers
from pdrisk.models.stack.parameters import Parameters
from pdrisk.models.stack.stack import TORCH, Stack, batch_for, cycled
from pdrisk.progress import Progress
from pdrisk.support.arrays import Floats, Ints

VALIDATION_BLOCK = 256
PATIENCE = ((1000, 8), (20_000, 5), (np.inf, 3))  # below so many training rows, so many epochs
SMALLEST_NORM = 0.01  # lets a faded input come back
_relu_backward = torch.ops.aten.threshold_backward.grad_input
_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input


class FeedForward(Stack):
    """Settings: layers (sizes; equally many for all), learning_rate, penalty, sparsity, dropout,
    skip and batch.

    Parameters are each layer's weight (members, out, in) and bias, then the skip path's weight.
    """

    activation: Activation = "relu"

    def __init__(
        self,
        examples: TrainingSet,
        members: Sequence[Member],
        rng: np.random.Generator,
        progress: Progress,
    ):
        super().__init__(examples, members, rng)
        # Inputs that no member reads are left out of the arithmetic.
        self.read = np.flatnonzero(self.scale.any(0))
        if len(self.read) < self.inputs.shape[1]:
            self.inputs, self.scale = self.inputs[:, self.read], self.scale[:, self.read]
        settings = members[0].settings
        self.training_rows = max(len(fold.training) for fold in self.folds)
        self.batch = min(settings["batch"] or batch_for(self.training_rows), self.training_rows)
        self.patience = next(wait for rows, wait in PATIENCE if self.training_rows < rows)
        self.has_skip = settings["skip"]
        self.units = self.layer_masks()
        self.is_scaled = bool((self.scale != 1).any())
        initial = self.initial_weights(progress)
        # The penalty is on the whole training set's loss, so more rows weaken it, as they should.
        penalty = self.setting("penalty") / self.training_rows
        penalties: list[Tensor | None] = [penalty, None] * (len(self.units) + 1)
        if self.has_skip:
            initial.append(torch.zeros(len(members), self.outputs, self.inputs.shape[1]))
            penalties.append(penalty)
        self.parameters = Parameters(initial, self.setting("learning_rate"), penalties)
        self._derive()

    def initial_weights(self, progress: Progress) -> list[Tensor]:
        initial, present = [], (self.scale != 0)[..., None].float()
        for units in self.units:
            fan_in = present.sum(1, keepdim=True)
            size = units.shape[1]
            initial += [
                self.uniform((size, present.shape[1]), fan_in),
                self.uniform((size, 1), fan_in),
            ]
            present = units
        head = self.uniform((self.outputs, present.shape[1]), present.sum(1, keepdim=True))
        return [*initial, head, self.prior_margins()]

    def _derive(self) -> None:
        """What each step would otherwise work out again."""
        self.dropout = self.setting("dropout")
        self.ridge = self.setting("penalty") / self.training_rows
        # An idle input's gradient is noise that falls with the root of the number of rows.
        self.lasso = self.setting("sparsity") / self.training_rows**0.5
        self.has_sparsity = bool(self.lasso.any())
        self.has_dropout = bool(self.dropout.any())
        # ReLU commutes with a positive factor, so one product applies rate, width and dropout.
        self.gains = [units * self.parameters.rate for units in self.units]
        self.training_gains = [gain / (1 - self.dropout) for gain in self.gains]
        self.transposed = [value.mT for value in self.parameters.values]

    def keep(self, members: Ints) -> None:
        super().keep(members)
        self.units = [units[members] for units in self.units]
        self._derive()

    def gather(self, rows: Tensor) -> Tensor:
        """Rows for each fold, (folds, rows), to inputs for each member, (members, rows, inputs)."""
        inputs = torch.embedding(self.inputs, rows).index_select(0, self.fold_of)
        return inputs.mul_(self.scale[:, None]) if self.is_scaled else inputs

    def shuffled_rows(self) -> Tensor:
        """(steps, folds, batch)"""
        steps = -(-self.training_rows // self.batch)
        orders = [self.rng.permutation(fold.training) for fold in self.folds]
        by_fold = cycled(orders, steps * self.batch).view(-1, steps, self.batch)
        return by_fold.transpose(0, 1).contiguous()

    def _forward(self, inputs: Tensor, training: bool, out: Tensor | None = None) -> list[Tensor]:
        """The inputs, every hidden layer's activations, and the log-odds."""
        values, signals = self.parameters.values, [inputs.mT]
        for layer, gain in enumerate(self.training_gains if training else self.gains):
            signal = torch.baddbmm(values[2 * layer + 1], values[2 * layer], signals[-1])
            if self.activation == "relu":
                signal.relu_().mul_(gain)
            else:
                signal.mul_(self.parameters.rate).sigmoid_().mul_(self.units[layer])
            if training and self.has_dropout:
                signal.mul_(self.survivors(signal, self.dropout))
            signals.append(signal)
        head = 2 * len(self.gains)
        margins = torch.baddbmm(values[head + 1], values[head], signals[-1], out=out)
        if self.has_skip:
            margins.baddbmm_(values[-1], signals[0])
        return [*signals, margins.mul_(self.parameters.rate)]

    def _backward(self, inputs: Tensor, signals: list[Tensor], error: Tensor) -> None:
        gradients = self.parameters.gradients
        if self.has_skip:
            torch.bmm(error, inputs, out=gradients[-1])
        for layer in range(len(self.gains), -1, -1):
            below = signals[layer]
            torch.bmm(error, below.mT if layer else inputs, out=gradients[2 * layer])
            torch.sum(error, 2, keepdim=True, out=gradients[2 * layer + 1])
            if layer:
                weight = self.transposed[2 * layer]
                error = weight * error if error.shape[1] == 1 else torch.bmm(weight, error)
                if self.activation == "relu":
                    _relu_backward(error, below, 0, grad_input=error)
                else:
                    _sigmoid_backward(error, below, grad_input=error)
                error.mul_(self.training_gains[layer - 1])

    def _thin_inputs(self) -> None:
        """A group lasso on each input's outgoing weights, so that useless inputs fade to nothing.

        For one epoch it acts as the L2 penalty with the same gradient, which costs a step nothing.
        """
        values, readers = self.parameters.values, [0, -1] if self.has_skip else [0]
        squares = (values[0] * self.units[0]).square_().sum(1, keepdim=True)
        if self.has_skip:
            squares += values[-1].square().sum(1, keepdim=True)
        norm = squares.sqrt_() * self.parameters.rate + SMALLEST_NORM
        for reader in readers:
            self.parameters.penalise(reader, self.ridge + self.lasso / norm)

    def train_epoch(self) -> Callable[[Ints], Floats]:
        if self.has_sparsity:
            self._thin_inputs()
        rows = self.shuffled_rows()
        targets = torch.embedding(self.target, rows).mT.index_select(1, self.fold_of)
        weights = self.weight.take(rows).index_select(1, self.fold_of)
        shares = weights[:, :, None] * (self.parameters.rate / self.batch)
        margins = torch.empty(*targets.shape[:2], self.outputs, self.batch)
        for batch, target, share, out in zip(rows, targets, shares, margins, strict=True):
            inputs = self.gather(batch)
            signals = self._forward(inputs, training=True, out=out)
            self._backward(inputs, signals, self.objective.gradient(out, target, TORCH).mul_(share))
            self.parameters.step()

        def mean_losses(members: Ints) -> Floats:
            losses = self.objective.losses(margins[:, members], targets[:, members], TORCH)
            return (
                (losses * weights[:, members]).sum((0, 2)) / weights[:, members].sum((0, 2))
            ).numpy()

        return mean_losses

    def validation_margins(self) -> Tensor:
        blocks = self.validation_rows.split(VALIDATION_BLOCK, 1)
        return torch.cat(
            [self._forward(self.gather(rows), training=False)[-1] for rows in blocks], 2
        )

    def plain(self, arrays: list[Floats], member: Member) -> Layers:
        """Without the padding, and with the input scale folded into the weights."""
        sizes = [len(self.read), *member.settings["layers"], self.outputs]
        weights = [
            arrays[2 * layer][: sizes[layer + 1], : sizes[layer]].T.copy()
            for layer in range(len(sizes) - 1)
        ]
        biases = [arrays[2 * layer + 1][:size, 0].copy() for layer, size in enumerate(sizes[1:])]
        weights[0] = self._for_every_input(weights[0], member)
        skip = self._for_every_input(arrays[-1].T, member) if self.has_skip else None
        return Layers(
            weights=tuple(weights), biases=tuple(biases), activation=self.activation, skip=skip
        )

    def _for_every_input(self, weight: Floats, member: Member) -> Floats:
        whole = np.zeros((len(member.scale), weight.shape[1]), np.float32)
        whole[self.read] = weight * member.scale[self.read, None]
        return whole
