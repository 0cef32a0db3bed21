"""A stack of LSTMs over packed episodes: no step is computed for a patient who has ended."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from pdrisk.evaluate.discrimination import auc
from pdrisk.features.sequences import Sequences
from pdrisk.features.word_vectors import SIZE
from pdrisk.models.families.family import Fold, Member, TrainingSet
from pdrisk.models.fitted.networks import Layers, Recurrent
from pdrisk.models.stack.parameters import Parameters
from pdrisk.models.stack.stack import TORCH, Stack, Validation
from pdrisk.progress import Progress
from pdrisk.support.arrays import Floats, Ints

VALIDATION_PATIENTS = 1024
BATCHES = 12  # an epoch
# Most of the cost is Python's, for each step of each batch. Fewer rank the candidates as well.
RACING_BATCHES, RACING_STEPS = 6, 4


class Lstms(Stack):
    """Settings: layers (LSTM units, dense units), learning_rate, penalty, dropout, batch.

    All members read the same batch of patients, and a patient whom a member holds out weighs
    nothing for it. Categories arrive one-hot, and the embeddings are multiplied into the input
    weights once a step, which is far less work than looking them up for every episode.
    """

    patience = 5

    def __init__(
        self,
        examples: TrainingSet,
        members: Sequence[Member],
        rng: np.random.Generator,
        progress: Progress,
        sequences: Sequences,
        vectors: dict[Fold, Floats],
        race: bool = False,
    ):
        super().__init__(examples, members, rng)
        self.learners = sequences.among([fold.training for fold in self.folds])
        self.judges = sequences.among([fold.validation for fold in self.folds])
        if race:
            self.learners = self.learners.in_pieces(RACING_STEPS)
            self.judges = self.judges.in_pieces(RACING_STEPS)
        self.batch = members[0].settings["batch"] or int(
            np.clip(len(self.learners.start) // (RACING_BATCHES if race else BATCHES), 32, 512)
        )
        self.training_weight = torch.zeros(len(self.folds), len(self.inputs))
        for weight, fold in zip(self.training_weight, self.folds, strict=True):
            weight[fold.training] = self.weight[fold.training]
        self.category_of = torch.zeros(len(examples.categories), 1, self.inputs.shape[1])
        for marks, columns in zip(self.category_of, examples.categories, strict=True):
            marks[0, columns] = 1

        self.units, self.dense_units = self.layer_masks()
        units, dense, inputs = self.units.shape[1], self.dense_units.shape[1], self.inputs.shape[1]
        fan_in, embedded = self.units.sum(1, keepdim=True), SIZE * len(examples.categories)
        initial = [
            self.uniform((4 * units, inputs), fan_in),
            self.uniform((4 * units, embedded), max(embedded, 1)),
            torch.from_numpy(np.array([vectors[member.fold].T for member in members])),
            self.uniform((4 * units, units), fan_in),
            self.uniform((4 * units, 1), fan_in),
            self.uniform((dense, units), fan_in),
            self.uniform((dense, 1), fan_in),
            self.uniform((self.outputs, dense), self.dense_units.sum(1, keepdim=True)),
            self.prior_margins(),
        ]
        l2 = self.setting("penalty") / max(
            len(fold.training) * fold.stands_for for fold in self.folds
        )
        penalties = [l2, l2, None, l2, None, l2, None, l2, None]
        self.parameters = Parameters(initial, self.setting("learning_rate"), penalties)

    def keep(self, members: Ints) -> None:
        super().keep(members)
        self.units, self.dense_units = self.units[members], self.dense_units[members]

    def _input_weight(self, numbers: Tensor, embedded: Tensor, vectors: Tensor) -> Tensor:
        """(members, 4 x units, inputs): a level's column is its category's weights times its vector."""
        placed = (vectors[:, None] * self.category_of).flatten(1, 2)
        return torch.baddbmm(numbers * (1 - self.category_of.sum(0)), embedded, placed)

    def _forward(self, values: list[Tensor], steps: list[Ints], training: bool) -> Tensor:
        """Log-odds for the rows of every step in turn: (members, width, rows)."""
        weights = [value * self.parameters.rate for value in values]
        recurrent, bias, dense, dense_bias, head, head_bias = weights[3:]
        input_weight = self._input_weight(*weights[:3]) * self.scale[:, None]
        # tanh(x) = 2 sigmoid(2x) - 1, so one fast sigmoid serves all four gates.
        double = torch.tensor([1.0, 1, 2, 1]).repeat_interleave(self.units.shape[1])[:, None]
        input_weight, recurrent, bias = input_weight * double, recurrent * double, bias * double
        outputs: list[Tensor] = []
        cell = torch.empty(0)
        for rows in steps:
            gates = torch.addmm(bias.flatten(0, 1), input_weight.flatten(0, 1), self.inputs[rows].T)
            gates = gates.unflatten(0, (len(self.members), -1))
            if outputs:
                gates = torch.baddbmm(gates, recurrent, outputs[-1][..., : len(rows)])
            admit, forget, content, show = gates.sigmoid().chunk(4, 1)
            fresh = admit * (2 * content - 1)
            cell = torch.addcmul(fresh, forget, cell[..., : len(rows)]) if outputs else fresh
            outputs.append(show * _tanh(cell) * self.units)
        signal = self._dropped(torch.cat(outputs, 2), training)
        signal = _tanh(torch.baddbmm(dense_bias, dense, signal)) * self.dense_units
        return torch.baddbmm(head_bias, head, self._dropped(signal, training))

    def _dropped(self, signal: Tensor, training: bool) -> Tensor:
        dropout = self.setting("dropout")
        if not training or not dropout.any():
            return signal
        return signal * self.survivors(signal, dropout).div_(1 - dropout)

    def train_epoch(self) -> Callable[[Ints], Floats]:
        total = torch.zeros(len(self.members))
        weight_of = self.training_weight[self.fold_of]
        batches = self.learners.batches(self.batch, self.rng)
        share = len(batches) / weight_of.sum(1)
        for steps in batches:
            rows = np.concatenate(steps)
            values = [value.detach().requires_grad_() for value in self.parameters.values]
            with torch.enable_grad():
                losses = self.objective.losses(
                    self._forward(values, steps, training=True), self.target[rows].T, TORCH
                )
                loss = (losses * weight_of[:, rows]).sum(1) * share
                gradients = torch.autograd.grad(loss.sum(), values, materialize_grads=True)
            for stored, gradient in zip(self.parameters.gradients, gradients, strict=True):
                stored.copy_(gradient)
            self.parameters.step()
            total += loss
        return (total / len(batches)).numpy().take

    def validation_margins(self) -> Tensor:
        margins = torch.empty(len(self.members), self.outputs, len(self.inputs))
        for steps in self.judges.batches(VALIDATION_PATIENTS):
            margins[..., np.concatenate(steps)] = self._forward(
                self.parameters.values, steps, training=False
            )
        return margins.take_along_dim(self.validation_rows[self.fold_of, None], 2)

    def validate(self) -> Validation:
        """The paper stops on AUC; with more than one margin the loss stands in for it."""
        validation = super().validate()
        if self.outputs > 1:
            return validation
        criterion = validation.loss.copy()
        for place in np.flatnonzero(np.isfinite(criterion)):
            rows = self.members[place].fold.validation
            outcome = self.examples.target.label[rows]
            margins = validation.margins[place, 0, : len(rows)].numpy()
            if outcome.min() < outcome.max():
                criterion[place] = -auc(outcome == 1, margins, self.examples.weight[rows])
        return Validation(validation.margins, validation.loss, criterion)

    def plain(self, arrays: list[Floats], member: Member) -> Recurrent:
        units, dense_units = member.settings["layers"]
        recurrent, bias, dense, dense_bias, head, head_bias = arrays[3:]
        [reading] = self._input_weight(*(torch.from_numpy(array)[None] for array in arrays[:3]))
        padded = np.hstack([reading.numpy() * member.scale, recurrent[:, :units], bias])
        by_gate = padded.reshape(4, -1, padded.shape[1])[:, :units]
        gates = by_gate.reshape(4 * units, -1).T.astype(np.float32)
        after = Layers(
            weights=(dense[:dense_units, :units].T.copy(), head[:, :dense_units].T.copy()),
            biases=(dense_bias[:dense_units, 0].copy(), head_bias[:, 0].copy()),
            activation="tanh",
        )
        return Recurrent(weight=gates[:-1], bias=gates[-1], head=after)


def _tanh(signal: Tensor) -> Tensor:
    return 2 * (2 * signal).sigmoid() - 1
