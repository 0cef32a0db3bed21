"""The training loop: epochs, early stopping, racing and POA's rounds, for any stack."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from pdrisk.arrays import Bools, Floats, Ints
from pdrisk.models.family import Team, Trained, Training
from pdrisk.models.stack.stack import Stack, Validation
from pdrisk.progress import Epoch, Round

EPOCHS_A_ROUND = 3
NOISE = 0.1  # POA's η, relative to each layer's spread of weights
SMALLEST_GAIN = 1e-4
RUNGS = (1 / 10, 1 / 5, 2 / 5)  # shares of the epochs at which a race loses its worse half


class Loop:
    """The stack's members are laid out as (teams, flock, folds)."""

    def __init__(self, stack: Stack, teams: Sequence[Team], training: Training) -> None:
        self.stack, self.training = stack, training
        self.shape = (-1, training.flock, len(teams[0]))
        self.results: list[list[Trained]] = [[] for _ in teams]
        self.running = np.arange(len(teams))
        self.best = np.full(len(teams), np.inf)
        self.best_epoch = np.zeros(len(teams), int)
        self.best_members = np.zeros((len(teams), len(teams[0])), int)  # among the team's own
        self.best_log_odds: list[Floats] = [np.empty(0)] * len(teams)

    def run(self) -> list[list[Trained]]:
        for epoch in range(1, self.training.epochs + 1):
            training_loss = self._by_network(self.stack.train_epoch())
            validation = self.stack.validate()
            criterion = self._by_network(validation.criterion)
            self._remember_improved(epoch, criterion, validation)
            self._report(epoch, training_loss, self._by_network(validation.loss), criterion)
            if self.training.flock > 1 and epoch % EPOCHS_A_ROUND == 0:
                self._restart_from_leaders(criterion.argmin(axis=1))
            ended = self._ended(epoch, criterion.min(axis=1))
            if ended.any():
                self._retire(ended)
            if ended.all():
                break
        return self.results

    @property
    def _members(self) -> Ints:
        return np.arange(len(self.stack.members)).reshape(self.shape)

    def _by_network(self, values: Floats) -> Floats:
        """(teams, flock): the mean over folds, with a diverged network last."""
        mean = values.reshape(self.shape).mean(axis=2)
        return np.where(np.isfinite(mean), mean, np.inf)

    def _remember_improved(self, epoch: int, criterion: Floats, validation: Validation) -> None:
        lowest = criterion.min(axis=1)
        improved = np.flatnonzero(lowest < self.best[self.running] - SMALLEST_GAIN)
        if len(improved):
            teams, leaders = self.running[improved], criterion[improved].argmin(axis=1)
            members = self._members[improved, leaders]
            self.best[teams], self.best_epoch[teams] = lowest[improved], epoch
            self.best_members[teams] = self._members[0, leaders]
            for team, log_odds in zip(teams, validation.log_odds.numpy()[members], strict=True):
                self.best_log_odds[team] = log_odds
            self.stack.parameters.remember(torch.from_numpy(members.ravel()))

    def _report(self, epoch: int, training: Floats, validation: Floats, criterion: Floats) -> None:
        team, network = np.unravel_index(criterion.argmin(), criterion.shape)
        self.training.progress(
            Epoch(
                epoch=epoch,
                training_loss=training[team, network],
                validation_loss=validation[team, network],
            )
        )
        if self.training.flock > 1 and epoch % EPOCHS_A_ROUND == 0:
            self.training.progress(
                Round(round=epoch // EPOCHS_A_ROUND, losses=validation[team].tolist())
            )

    def _restart_from_leaders(self, leaders: Ints) -> None:
        members = self._members
        sources = np.broadcast_to(members[np.arange(len(leaders)), leaders][:, None], members.shape)
        others = members != sources
        self.stack.parameters.restart(
            torch.from_numpy(members[others]),
            torch.from_numpy(sources[others]),
            NOISE,
            self.stack.generator,
        )

    def _ended(self, epoch: int, criterion: Floats) -> Bools:
        ended = (epoch - self.best_epoch[self.running] >= self.stack.patience) | np.isinf(criterion)
        if self.training.race:
            for rung, share in enumerate(RUNGS, 1):
                if epoch == max(rung + 1, round(share * self.training.epochs)):
                    places = max(1, len(self.best) >> rung)
                    ended |= self.best[self.running] > np.sort(self.best)[places - 1]
        return ended | (epoch == self.training.epochs)

    def _retire(self, ended: Bools) -> None:
        members = self._members
        for place in np.flatnonzero(ended & np.isfinite(self.best[self.running])):
            team = self.running[place]
            self.results[team] = self._trained(
                members[place].ravel()[self.best_members[team]], self.best_log_odds[team]
            )
        if not ended.all():
            self.stack.keep(members[~ended].ravel())
            self.running = self.running[~ended]

    def _trained(self, positions: Ints, log_odds: Floats) -> list[Trained]:
        arrays = self.stack.parameters.remembered(positions)
        members = [self.stack.members[position] for position in positions]
        return [
            Trained(
                partial(self.stack.plain, [array[place] for array in arrays], member),
                log_odds[place, :, : len(member.fold.validation)].T,
            )
            for place, member in enumerate(members)
        ]
