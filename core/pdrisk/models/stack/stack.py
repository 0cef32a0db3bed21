"""What the training loop needs of a stack, whatever its networks are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pdrisk.models.families.family import Member, TrainingSet
from pdrisk.models.fitted import AnyFittedModel
from pdrisk.models.objectives import Maths
from pdrisk.models.stack.parameters import Parameters
from pdrisk.support.arrays import Floats, Ints

TORCH = Maths(
    lambda x, most: x.clamp_(max=most).exp_(),
    torch.sigmoid,
    functional.softplus,
    torch.softmax,
    torch.log_softmax,
    torch.from_numpy,
)


@dataclass(frozen=True)
class Validation:
    margins: Tensor  # (members, width, rows), padded to the longest fold
    loss: Floats  # (members,)
    criterion: Floats  # what early stopping minimises


class Stack(ABC):
    parameters: Parameters
    patience: int  # epochs without a better criterion before a team stops

    def __init__(self, examples: TrainingSet, members: Sequence[Member], rng: np.random.Generator):
        self.examples, self.members, self.rng = examples, list(members), rng
        self.generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        self.folds = list(dict.fromkeys(member.fold for member in members))
        self.fold_of = torch.tensor([self.folds.index(member.fold) for member in members])
        self.scale = torch.from_numpy(np.array([member.scale for member in members], np.float32))
        self.inputs = torch.from_numpy(examples.inputs)
        self.objective, self.outputs = examples.objective, examples.objective.width
        self.target = torch.from_numpy(np.ascontiguousarray(examples.targets))
        self.weight = torch.from_numpy(examples.weight.astype(np.float32))
        lengths = [len(fold.validation) for fold in self.folds]
        self.validation_rows = cycled([fold.validation for fold in self.folds], max(lengths))
        real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
        self._validation_weight = self.weight[self.validation_rows] * real
        self._validation_target = self.target[self.validation_rows].mT.contiguous()

    @abstractmethod
    def train_epoch(self) -> Callable[[Ints], Floats]:
        """One pass over each member's training rows. Only some members' mean losses are shown."""

    @abstractmethod
    def validation_margins(self) -> Tensor:
        """(members, width, rows), for each member's fold of `validation_rows`."""

    @abstractmethod
    def plain(self, arrays: list[Floats], member: Member) -> AnyFittedModel:
        """One member's share of the parameters as a predictor."""

    def validate(self) -> Validation:
        margins = self.validation_margins()
        weight = self._validation_weight[self.fold_of]
        losses = self.objective.losses(margins, self._validation_target[self.fold_of], TORCH)
        loss = ((losses * weight).sum(1) / weight.sum(1)).numpy()
        return Validation(margins, loss, loss)

    def keep(self, members: Ints) -> None:
        self.members = [self.members[member] for member in members]
        which = torch.from_numpy(members)
        self.fold_of, self.scale = self.fold_of[which], self.scale[which]
        self.parameters.keep(which)

    def setting(self, name: str) -> Tensor:
        """(members, 1, 1)"""
        return torch.tensor([[[float(member.settings[name])]] for member in self.members])

    def layer_masks(self) -> list[Tensor]:
        """For each layer, (members, widest, 1): which of its padded units each member has."""
        sizes = torch.tensor([member.settings["layers"] for member in self.members])
        return [(torch.arange(int(one.max())) < one[:, None]).float()[..., None] for one in sizes.T]

    def uniform(self, shape: tuple[int, int], fan_in: Tensor | int) -> Tensor:
        """torch's own start for a linear layer, for each member."""
        draws = torch.rand(len(self.members), *shape, generator=self.generator)
        return (2 * draws - 1) / fan_in**0.5

    def prior_margins(self) -> Tensor:
        """(members, width, 1): the output bias that knows only each training fold as a whole."""
        target, weight = self.examples.target, self.examples.weight
        priors = [
            self.objective.prior(target.take(fold.training), weight[fold.training])
            for fold in self.folds
        ]
        return torch.from_numpy(np.array(priors)).float()[self.fold_of, :, None]

    def survivors(self, signal: Tensor, dropout: Tensor) -> Tensor:
        """Dropout's mask. Random numbers are slow, so members threshold one shared field."""
        field = torch.rand(signal.shape[1:], generator=self.generator)
        return torch.ge(field, dropout, out=torch.empty_like(signal, requires_grad=False))


def batch_for(rows: int) -> int:
    """A power of two that gives about eight to sixteen steps an epoch, from 32 to 512."""
    return int(np.clip(2 ** np.floor(np.log2(rows / 8)), 32, 512))


def cycled(rows: Sequence[Ints], length: int) -> Tensor:
    """(folds, length): a fold that is too short starts over."""
    return torch.from_numpy(np.array([np.resize(fold, length) for fold in rows]))
