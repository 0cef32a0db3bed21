"""All the members' weights in one buffer, stepped by one fused Adam."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pdrisk.support.arrays import Floats, Ints

BETAS = (0.9, 0.99)
EPSILON = 1e-12  # gradients here carry a factor of the learning rate, so this must be tiny
_VALUE, _GRADIENT, _MEAN, _SQUARE, _BEST = range(5)


class Parameters:
    """Adam takes one learning rate. So each member stores weight / rate, Adam steps at rate 1, and
    the network multiplies by `rate` again: the same as a rate for each member.
    """

    def __init__(self, initial: Sequence[Tensor], rate: Tensor, penalty: Sequence[Tensor | None]):
        """`rate` is (members, 1, 1); so is each tensor's L2 `penalty`, where it has one."""
        self.rate = rate
        self._pull = [None if strength is None else strength * rate**2 for strength in penalty]
        self._steps = torch.zeros(())
        self._allocate([tensor.shape for tensor in initial])
        for views, tensor in zip(self._views, initial, strict=True):
            views[_VALUE] = tensor / rate

    def _allocate(self, shapes: Sequence[Sequence[int]]) -> None:
        sizes = [torch.Size(shape).numel() for shape in shapes]
        buffer = torch.zeros(5, sum(sizes))
        self._views = [
            part.unflatten(1, shape)
            for part, shape in zip(buffer.split(sizes, 1), shapes, strict=True)
        ]
        self._flat = buffer.unbind()
        self.values = [views[_VALUE] for views in self._views]
        self.gradients = [views[_GRADIENT] for views in self._views]

    def penalise(self, tensor: int, strength: Tensor) -> None:
        """Change one tensor's L2 penalty; `strength` may differ from column to column."""
        self._pull[tensor] = strength * self.rate**2

    def step(self) -> None:
        for gradient, value, pull in zip(self.gradients, self.values, self._pull, strict=True):
            if pull is not None:
                gradient.addcmul_(value, pull)
        self._steps += 1
        # The kernel behind torch.optim.Adam(fused=True), whose import alone takes over a second.
        torch._fused_adam_(
            [self._flat[_VALUE]],
            [self._flat[_GRADIENT]],
            [self._flat[_MEAN]],
            [self._flat[_SQUARE]],
            [],
            [self._steps],
            lr=1.0,
            beta1=BETAS[0],
            beta2=BETAS[1],
            weight_decay=0.0,
            eps=EPSILON,
            amsgrad=False,
            maximize=False,
        )

    def remember(self, members: Tensor) -> None:
        for views in self._views:
            views[_BEST].index_copy_(0, members, views[_VALUE].index_select(0, members))

    def remembered(self, members: Ints) -> list[Floats]:
        """The true weights at these members' best epoch."""
        rate = self.rate.numpy()[members]
        return [views.numpy()[_BEST, members] * rate for views in self._views]

    def restart(
        self, members: Tensor, leaders: Tensor, noise: float, generator: torch.Generator
    ) -> None:
        """Copy each leader's weights and momentum, then add noise relative to each layer's spread."""
        for views in (views for views in self._views if views.numel()):
            copied = views[:_BEST, leaders]
            spread = copied[_VALUE].std(dim=(1, 2), correction=0, keepdim=True)
            copied[_VALUE] += noise * spread * torch.randn(copied.shape[1:], generator=generator)
            views[:_BEST, members] = copied

    def keep(self, members: Tensor) -> None:
        old = self._views
        self.rate = self.rate[members]
        self._pull = [None if pull is None else pull[members] for pull in self._pull]
        self._allocate([(len(members), *views.shape[2:]) for views in old])
        for views, before in zip(self._views, old, strict=True):
            views.copy_(before.index_select(1, members))
