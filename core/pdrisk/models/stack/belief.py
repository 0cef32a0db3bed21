"""A stack of deep belief networks: Boltzmann machines pre-trained in turn, then fine-tuned."""

import torch
from torch import Tensor

from pdrisk.models.families.family import Member
from pdrisk.models.fitted.networks import Layers
from pdrisk.models.stack.feed_forward import FeedForward
from pdrisk.progress import Progress, Reconstruction
from pdrisk.support.arrays import Floats

RATE = 0.12


class Machines:
    """One restricted Boltzmann machine a member. `visible` and `hidden` mask the padding."""

    def __init__(self, visible: Tensor, hidden: Tensor, generator: torch.Generator) -> None:
        self.visible, self.hidden, self.generator = visible, hidden, generator
        shape = (len(hidden), hidden.shape[1], visible.shape[1])
        fan_in = visible.sum(1, keepdim=True)
        # Four times Glorot's range, as sigmoid units need for a signal to cross several layers.
        reach = 4 * (6 / (fan_in + hidden.sum(1, keepdim=True))).sqrt()
        self.weight = (2 * torch.rand(shape, generator=generator) - 1) * reach * hidden * visible.mT
        self.visible_bias = torch.zeros_like(visible)
        self.hidden_bias = -self.weight.sum(2, keepdim=True) / 2

    def up(self, visible: Tensor) -> Tensor:
        return torch.baddbmm(self.hidden_bias, self.weight, visible).sigmoid_().mul_(self.hidden)

    def down(self, hidden: Tensor) -> Tensor:
        return (
            torch.baddbmm(self.visible_bias, self.weight.mT, hidden).sigmoid_().mul_(self.visible)
        )

    def learn(self, data: Tensor) -> Tensor:
        """One step of contrastive divergence on (members, visible, rows); gives the squared error."""
        hidden = self.up(data)
        field = torch.rand(hidden.shape[1:], generator=self.generator)
        dream = self.down(torch.gt(hidden, field, out=torch.empty_like(hidden)))
        dreamt = self.up(dream)
        step = RATE / data.shape[2]
        self.weight.baddbmm_(hidden, data.mT, alpha=step).baddbmm_(dreamt, dream.mT, alpha=-step)
        self.hidden_bias.add_(hidden.sub_(dreamt).sum(2, keepdim=True), alpha=step)
        excess = dream.sub_(data)
        self.visible_bias.sub_(excess.sum(2, keepdim=True), alpha=step)
        return excess.square_().sum() / (self.visible.sum() * data.shape[2])


class BeliefNetworks(FeedForward):
    activation = "sigmoid"
    steps_a_layer = 100

    def initial_weights(self, progress: Progress) -> list[Tensor]:
        machines: list[Machines] = []
        for visible, hidden in zip(
            [(self.scale != 0)[..., None].float(), *self.units], self.units, strict=False
        ):
            machines.append(Machines(visible, hidden, self.generator))
            self._pretrain(machines, progress)
        initial = [
            tensor for machine in machines for tensor in (machine.weight, machine.hidden_bias)
        ]
        # Fine-tune the same function on standardised inputs: on 0-1 inputs that barely vary, Adam
        # needs far more epochs.
        centre, spread = self.inputs.mean(0), self.inputs.std(0).clamp(min=0.02)
        self.centre, self.spread = centre.numpy(), spread.numpy()
        initial[1] = initial[1] + initial[0] @ (centre * self.scale)[..., None]
        initial[0] = initial[0] * spread
        self.inputs = (self.inputs - centre) / spread
        return initial + super().initial_weights(progress)[-2:]

    def _pretrain(self, machines: list[Machines], progress: Progress) -> None:
        """Train the last machine on what those before it make of the training rows."""
        epochs = max(2, round(self.steps_a_layer * self.batch / self.training_rows))
        for epoch in range(1, epochs + 1):
            errors = []
            for rows in self.shuffled_rows()[: self.steps_a_layer]:
                signal = self.gather(rows).mT.contiguous()
                for machine in machines[:-1]:
                    signal = machine.up(signal)
                errors.append(machines[-1].learn(signal))
            progress(
                Reconstruction(
                    layer=len(machines), epoch=epoch, error=float(torch.stack(errors).mean())
                )
            )

    def plain(self, arrays: list[Floats], member: Member) -> Layers:
        weight = arrays[0] / self.spread
        bias = arrays[1] - weight @ (self.centre * member.scale[self.read])[:, None]
        return super().plain([weight, bias, *arrays[2:]], member)


class RacingBeliefNetworks(BeliefNetworks):
    """Pre-training is most of the cost, and a little of it is enough to rank a search's candidates."""

    steps_a_layer = 15
