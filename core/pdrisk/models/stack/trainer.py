"""Training any stack: its division into parts, epochs, early stopping, racing and POA's rounds."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from pdrisk.models.families.family import Member, Team, Trained, TrainerOptions, TrainingSet
from pdrisk.models.stack.stack import Stack, Validation, batch_for
from pdrisk.progress import Epoch, Progress, Round, muted
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.parallel import in_threads

EPOCHS_A_ROUND = 3
NOISE = 0.1  # POA's η, relative to each layer's spread of weights
SMALLEST_GAIN = 1e-4
RACING_PATIENCE = 4  # epochs; the winners are trained again with more
RUNGS = (1 / 10, 1 / 5, 2 / 5)  # shares of the epochs at which a race loses its worse half
MANY_ROWS, SOONER = 4000, 3  # an epoch of so many tells the candidates apart so much sooner


class Loop:
    """The stack's members are laid out as (teams, flock, folds)."""

    def __init__(self, stack: Stack, teams: Sequence[Team], training: TrainerOptions) -> None:
        self.stack, self.training = stack, training
        self.shape = (-1, training.flock, len(teams[0]))
        self.results: list[list[Trained]] = [[] for _ in teams]
        self.running = np.arange(len(teams))
        self.best = np.full(len(teams), np.inf)
        self.best_epoch = np.zeros(len(teams), int)
        self.best_members = np.zeros((len(teams), len(teams[0])), int)  # among the team's own
        self.best_margins: list[Floats] = [np.empty(0)] * len(teams)

    def run(self) -> list[list[Trained]]:
        for epoch in range(1, self.training.epochs + 1):
            training_losses = self.stack.train_epoch()
            validation = self.stack.validate()
            criterion = self._by_network(validation.criterion)
            self._remember_improved(epoch, criterion, validation)
            validation_loss = self._by_network(validation.loss)
            team, network = np.unravel_index(criterion.argmin(), criterion.shape)
            self.training.progress(
                Epoch(
                    epoch=epoch,
                    training_loss=float(training_losses(self._members[team, network]).mean()),
                    validation_loss=validation_loss[team, network],
                )
            )
            if self.training.flock > 1 and epoch % EPOCHS_A_ROUND == 0:
                losses = validation_loss[team].tolist()
                self.training.progress(Round(round=epoch // EPOCHS_A_ROUND, losses=losses))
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
            for team, margins in zip(teams, validation.margins.numpy()[members], strict=True):
                self.best_margins[team] = margins
            self.stack.parameters.remember(torch.from_numpy(members.ravel()))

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
        patience = self.stack.patience
        if self.training.race:
            patience = min(patience, RACING_PATIENCE)
        ended = (epoch - self.best_epoch[self.running] >= patience) | np.isinf(criterion)
        if self.training.race:
            many = len(self.stack.folds[0].training) >= MANY_ROWS
            for rung, share in enumerate(RUNGS, 1):
                if epoch == max(rung + 1, round(share * self.training.epochs / SOONER**many)):
                    places = max(1, len(self.best) >> rung)
                    ended |= self.best[self.running] > np.sort(self.best)[places - 1]
        return ended | (epoch == self.training.epochs)

    def _retire(self, ended: Bools) -> None:
        members = self._members
        for place in np.flatnonzero(ended & np.isfinite(self.best[self.running])):
            team = self.running[place]
            self.results[team] = self._trained(
                members[place].ravel()[self.best_members[team]], self.best_margins[team]
            )
        if not ended.all():
            self.stack.keep(members[~ended].ravel())
            self.running = self.running[~ended]

    def _trained(self, positions: Ints, margins: Floats) -> list[Trained]:
        arrays = self.stack.parameters.remembered(positions)
        members = [self.stack.members[position] for position in positions]
        return [
            Trained(
                partial(self.stack.plain, [array[place] for array in arrays], member),
                margins[place, :, : len(member.fold.validation)].T,
            )
            for place, member in enumerate(members)
        ]


Build = Callable[[TrainingSet, Sequence[Member], np.random.Generator, Progress], Stack]

MOST_WEIGHTS = 250_000  # in one stack, so that it stays in the cache
STACK_OVERHEAD = 25_000  # weights whose arithmetic costs as much as one more stack's Python
WORTH_A_THREAD = 3_000_000  # weights x rows in a step; below it, threads only fight for the GIL
_light_work = threading.Lock()


def train_stacks(
    build: Build, examples: TrainingSet, teams: Sequence[Team], training: TrainerOptions
) -> list[list[Trained]]:
    weights = _weights(teams, training.flock)
    first = teams[0][0]
    batch = first.settings["batch"] or batch_for(len(first.fold.training))

    def train(stacked: list[int], training: TrainerOptions) -> list[list[Trained]]:
        members = [one for team in stacked for _ in range(training.flock) for one in teams[team]]
        is_light = weights[stacked].sum() * batch < WORTH_A_THREAD
        with _light_work if is_light else nullcontext(), _plain_arithmetic():
            stack = build(examples, members, training.rng, training.progress)
            return Loop(stack, [teams[team] for team in stacked], training).run()

    # A heavy batch makes two stacks at least, so that a second core has work.
    halves = weights.sum() * batch > 2 * WORTH_A_THREAD
    most = min(MOST_WEIGHTS, weights.max() * -(-len(teams) // 2)) if halves else MOST_WEIGHTS
    stacks = _split(weights, most)
    shown = [training.progress, *[muted(training.progress)] * (len(stacks) - 1)]
    tasks = [
        partial(train, stacked, replace(training, rng=rng, progress=progress))
        for stacked, rng, progress in zip(
            stacks, training.rng.spawn(len(stacks)), shown, strict=True
        )
    ]
    results: dict[int, list[Trained]] = {}
    for stacked, trained in zip(stacks, in_threads(tasks, training.jobs), strict=True):
        results.update(zip(stacked, trained, strict=True))
    return [results[team] for team in range(len(teams))]


@contextmanager
def _plain_arithmetic() -> Iterator[None]:
    """One thread, no autograd, and no denormal numbers, which are many times slower."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.no_grad():
            yield
    finally:
        torch.set_flush_denormal(False)


def _weights(teams: Sequence[Team], flock: int) -> Ints:
    """About how many each team has."""
    inputs = np.any([member.scale for team in teams for member in team], axis=0).sum()
    layers = [np.max([member.settings["layers"] for member in team], axis=0) for team in teams]
    each = [sum(a * b for a, b in pairwise([inputs, *sizes])) for sizes in layers]
    return flock * len(teams[0]) * np.array(each)


def _split(weights: Ints, most: int) -> list[list[int]]:
    """Largest first, sharing a stack while padding costs less than another stack would.

    The split depends on the teams alone, never on the number of jobs, so neither do the results.
    """
    largest, *others = np.argsort(-weights, kind="stable").tolist()
    stacks = [[largest]]
    for team in others:
        joined = [*stacks[-1], team]
        padded = weights[joined[0]] * len(joined)
        if padded <= most and padded - weights[joined].sum() <= STACK_OVERHEAD:
            stacks[-1] = joined
        else:
            stacks.append([team])
    return stacks
